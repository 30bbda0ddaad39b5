// SPDX-License-Identifier: GPL-2.0-only
/* The options of a recorder that is left running. */
#include <ctype.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/record_options.h"
#include "source/module_probe.h"

#define SHORTEST_PERIOD (100 * NS_PER_MS)
#define PERIOD_ADVICE "give 0.1 seconds or more, such as 30 or 5m"
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum { LONGEST_TAGS = 2048 };

/* A bare number is milliseconds here. */
static int take_stall(const struct option_use *use)
{
	bool has_unit = *use->value && isalpha((unsigned char)use->value[strlen(use->value) - 1]);
	char *text = alloc_printf("%s%s", use->value, has_unit ? "" : "ms");
	uint64_t *stall = use->target;
	bool valid = parse_duration(text, stall) && *stall >= NS_PER_MS;

	free(text);
	return valid ? 0 : option_refuse(use, "give 1 millisecond or more, such as 100");
}

static int take_on_rotate(const struct option_use *use)
{
	if (!use->value[strspn(use->value, " \t\n")])
		return command_misused("bad --on-rotate '': give a command");
	return option_set_text(use);
}

static bool is_plain_text(const char *text)
{
	char *clean = alloc_string(text);

	text_sanitize(clean);

	bool same = !strcmp(clean, text);

	free(clean);
	return same;
}

static int take_tag(const struct option_use *use)
{
	struct record_options *options = use->target;
	const char *tag = use->value;
	size_t key_length = strspn(tag, KEY_CHARACTERS);
	char *before = options->collect.segment.tags;

	if (!key_length || tag[key_length] != '=' || !tag[key_length + 1])
		return option_refuse(use,
				     "give KEY=VALUE, with only letters, digits and _.- in KEY");
	if (strchr(tag, ',') || !is_plain_text(tag))
		return option_refuse(use, "a value has no comma and no control character; "
					  "repeat --tag for several");
	if (tags_find(before, tag, key_length))
		return option_refuse(use, "that key has a value already");
	if (text_starts_with(tag, "host="))
		options->collect.segment.host = tag + strlen("host=");
	options->collect.segment.tags =
		before ? alloc_printf("%s,%s", before, tag) : alloc_string(tag);
	free(before);
	if (strlen(options->collect.segment.tags) > LONGEST_TAGS)
		return command_misused("too many tags: together they may have %d bytes",
				       LONGEST_TAGS);
	return 0;
}

const struct option_row always_options[] = {
	{ "last", 0, "SECONDS", option_set_time, RECORD_AT(store.last),
	  "keep only this much, in at most 64 MiB of memory; dump it on SIGUSR2, on 'ctl dump' "
	  "or when the program asks, and write it to FILE at exit",
	  .least = SHORTEST_PERIOD, .advice = PERIOD_ADVICE },
	{ "stall", 0, "MS", take_stall, RECORD_AT(store.stall),
	  "also dump when a heartbeat is this late, or a call of --syscalls this slow" },
	{ "rotate", 0, "SECONDS", option_set_time, RECORD_AT(store.rotate),
	  "write one file a period, named FILE with the time added; FILE may be a directory",
	  .least = SHORTEST_PERIOD, .advice = PERIOD_ADVICE },
	{ "keep", 0, "N", option_set_number, RECORD_AT(store.keep),
	  "delete all but the newest N such files or dumps, those of earlier runs too", 1,
	  UINT32_MAX, "give a number of files, 1 or more" },
	{ "on-rotate", 0, "COMMAND", take_on_rotate, RECORD_AT(store.on_rotate),
	  "run this shell command with each finished file's name as one more argument" },
	{ "paused", 0, NULL, STORE(struct record_options, collect.paused),
	  "wait for 'ctl resume'" },
	{ "tag", 0, "KEY=VALUE", take_tag,
	  .help = "a pprof label, and a key for reports; may be repeated; "
		  "the key host replaces the machine's name" },
	{ 0 },
};

static bool module_is_usable(const struct record_options *options)
{
	struct module_probe probe;
	struct error error;

	if (options->source.choice != SOURCE_BEST)
		return options->source.choice == SOURCE_MODULE;
	if (!module_probe(true, &probe, &error))
		return false;
	close(probe.fd);
	return true;
}

/* A thread that stalls by blocking is never sampled: only its waits say where it was. */
static void record_waits_for_stalls(struct record_options *options)
{
	if (!module_is_usable(options)) {
		warning_print("without the module, a stall has a stack only while it computes");
		return;
	}
	options->collect.events.off_cpu = true;
	options->collect.events.min_wait =
		MAX(options->collect.events.min_wait, options->store.stall / 100);
}

int record_always_complete(struct record_options *options)
{
	if (options->store.last && options->store.rotate)
		return command_misused(
			"--last and --rotate exclude each other: run two recorders to have both");
	if (options->store.stall && !options->store.last)
		return command_misused("--stall needs --last SECONDS, which says how much to dump");
	if (!options->store.last && !options->store.rotate &&
	    (options->store.keep || options->store.on_rotate))
		return command_misused("%s needs --rotate or --last",
				       options->store.keep ? "--keep" : "--on-rotate");
	if ((options->store.last || options->store.rotate) && !strcmp(options->store.output, "-"))
		return command_misused("%s writes several files, so -o cannot be -",
				       options->store.last ? "--last" : "--rotate");
	options->collect.outlives_writer = options->store.rotate;
	if (options->store.stall && !options->collect.events.off_cpu)
		record_waits_for_stalls(options);
	return 0;
}
