// SPDX-License-Identifier: GPL-2.0-only
/* libsystemd is loaded on demand, since a machine without a journal need not have it. */
#include "events/journal.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/vec.h"

enum { SD_JOURNAL_LOCAL_ONLY = 1 };

struct sd_journal;

struct journal {
	struct sd_journal *handle;

	/* Each is sd_journal_NAME. */
	int (*open)(struct sd_journal **handle, int flags);
	void (*close)(struct sd_journal *handle);
	int (*get_fd)(struct sd_journal *handle);
	int (*process)(struct sd_journal *handle);
	int (*seek_tail)(struct sd_journal *handle);
	int (*previous)(struct sd_journal *handle);
	int (*next)(struct sd_journal *handle);
	int (*get_realtime_usec)(struct sd_journal *handle, uint64_t *time);
	int (*get_data)(struct sd_journal *handle, const char *name, const void **data,
			size_t *size);
};

#define BIND(name) (journal->name = dlsym(library, "sd_journal_" #name))

static bool bind_library(struct journal *journal)
{
	void *library = dlopen("libsystemd.so.0", RTLD_NOW);

	return library && BIND(open) && BIND(close) && BIND(get_fd) && BIND(process) &&
	       BIND(seek_tail) && BIND(previous) && BIND(next) && BIND(get_realtime_usec) &&
	       BIND(get_data);
}

struct journal *journal_create(void)
{
	struct journal *journal = alloc_zeroed(1, sizeof(*journal));

	/* Asking for the descriptor is what makes the library follow a rotation of its files. */
	if (bind_library(journal) && journal->open(&journal->handle, SD_JOURNAL_LOCAL_ONLY) >= 0 &&
	    journal->get_fd(journal->handle) >= 0 && journal->seek_tail(journal->handle) >= 0 &&
	    journal->previous(journal->handle) > 0)
		return journal;
	journal_destroy(journal);
	return NULL;
}

void journal_destroy(struct journal *journal)
{
	if (journal && journal->handle)
		journal->close(journal->handle);
	free(journal);
}

bool journal_next(struct journal *journal, uint64_t *time)
{
	uint64_t microseconds = 0;
	char text[32];

	if (journal->next(journal->handle) <= 0 &&
	    (journal->process(journal->handle) <= 0 || journal->next(journal->handle) <= 0))
		return false;
	/* When it was sent, if that is known; else when it was stored. */
	if (!parse_number(journal_field(journal, "_SOURCE_REALTIME_TIMESTAMP", text, sizeof(text)),
			  &microseconds))
		journal->get_realtime_usec(journal->handle, &microseconds);
	*time = microseconds * NS_PER_US;
	return true;
}

const char *journal_field(struct journal *journal, const char *name, char *text, size_t size)
{
	size_t skipped = strlen(name) + strlen("="), length;
	const void *data;

	*text = '\0';
	if (journal->get_data(journal->handle, name, &data, &length) >= 0 && length >= skipped)
		snprintf(text, size, "%.*s", (int)MIN(length - skipped, size),
			 (const char *)data + skipped);
	return text;
}
