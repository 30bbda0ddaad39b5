// SPDX-License-Identifier: GPL-2.0-only
/* For fuzzers that play a source: its dull parts, and the check of what was recorded. */
#pragma once

#include "collect/collector.h"
#include "profile/reader.h"

static uint64_t clock_now;

static uint64_t now(struct sample_source *source)
{
	(void)source;
	return clock_now;
}

static bool start(struct sample_source *source, struct error *error)
{
	(void)source, (void)error;
	return true;
}

static void stop(struct sample_source *source)
{
	(void)source;
}

static bool replay(struct sample_source *source, uint32_t id, struct replayed *replayed)
{
	(void)source, (void)id, (void)replayed;
	return false;
}

static void drop_hold(struct sample_source *source, uint64_t hold)
{
	(void)source, (void)hold;
}

static void ignore_warning(void *context, const char *text)
{
	(void)context, (void)text;
}

static void read_back(int fd)
{
	FILE *in = fdopen(fd, "r");
	struct profile profile;
	struct error error;

	rewind(in);
	profile_init(&profile);
	if (!profile_read_stream(&profile, in, "output", NULL, &error))
		abort();
	vec_for_each(warning, &profile.warnings)
		if (strstr(profile_string(&profile, *warning), "output is cut or damaged"))
			abort();
	profile_deinit(&profile);
	fclose(in);
}
