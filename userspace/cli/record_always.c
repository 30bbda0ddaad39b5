// SPDX-License-Identifier: GPL-2.0-only
#include "cli/record_always.h"

#include <ctype.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "source/module_probe.h"

#define SHORTEST_PERIOD (100 * NS_PER_MS)
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum { LONGEST_TAGS = 2048 };

static int take_period(const char *name, const char *value, uint64_t *period)
{
	if (!parse_duration(value, period) || *period < SHORTEST_PERIOD)
		return command_misused("bad %s '%s': give 0.1 seconds or more, such as 30 or 5m",
				       name, value);
	return 0;
}

/* A bare number is milliseconds here. */
static int take_stall(const char *value, uint64_t *stall)
{
	bool has_unit = *value && isalpha((unsigned char)value[strlen(value) - 1]);
	char *text = alloc_printf("%s%s", value, has_unit ? "" : "ms");
	bool valid = parse_duration(text, stall) && *stall >= NS_PER_MS;

	free(text);
	return valid ? 0 :
		       command_misused("bad --stall '%s': give 1 millisecond or more, such as 100",
				       value);
}

static bool is_plain_text(const char *text)
{
	char *clean = alloc_string(text);

	text_sanitize(clean);

	bool same = !strcmp(clean, text);

	free(clean);
	return same;
}

static bool has_key(const char *tags, const char *tag, size_t key_length)
{
	for (; tags; tags = strchr(tags, ',')) {
		tags += *tags == ',';
		if (!strncmp(tags, tag, key_length + 1))
			return true;
	}
	return false;
}

static int take_tag(struct record_options *options, const char *tag)
{
	size_t key_length = strspn(tag, KEY_CHARACTERS);
	char *before = options->tags;

	if (!key_length || tag[key_length] != '=' || !tag[key_length + 1])
		return command_misused(
			"bad --tag '%s': give KEY=VALUE, with only letters, digits and _.- in KEY",
			tag);
	if (strchr(tag, ',') || !is_plain_text(tag))
		return command_misused(
			"bad --tag '%s': a value has no comma and no control character; repeat --tag for several",
			tag);
	if (has_key(before, tag, key_length))
		return command_misused("bad --tag '%s': that key has a value already", tag);
	if (!strncmp(tag, "host=", strlen("host=")))
		options->host = tag + strlen("host=");
	options->tags = before ? alloc_printf("%s,%s", before, tag) : alloc_string(tag);
	free(before);
	if (strlen(options->tags) > LONGEST_TAGS)
		return command_misused("too many tags: together they may have %d bytes",
				       LONGEST_TAGS);
	return 0;
}

int record_always_take(struct record_options *options, int option, const char *value)
{
	uint64_t number;

	switch (option) {
	case ALWAYS_OPTION_LAST:
		return take_period("--last", value, &options->last);
	case ALWAYS_OPTION_ROTATE:
		return take_period("--rotate", value, &options->rotate);
	case ALWAYS_OPTION_STALL:
		return take_stall(value, &options->stall);
	case ALWAYS_OPTION_KEEP:
		if (!parse_number(value, &number) || !number || number > UINT32_MAX)
			return command_misused("bad --keep '%s': give a number of files, 1 or more",
					       value);
		options->keep = (uint32_t)number;
		return 0;
	case ALWAYS_OPTION_ON_ROTATE:
		options->on_rotate = value;
		return value[strspn(value, " \t\n")] ?
			       0 :
			       command_misused("bad --on-rotate '': give a command");
	case ALWAYS_OPTION_PAUSED:
		options->paused = true;
		return 0;
	default:
		return take_tag(options, value);
	}
}

static bool module_is_usable(const struct record_options *options)
{
	struct module_probe probe;
	struct error error;

	if (options->source != SOURCE_BEST)
		return options->source == SOURCE_MODULE;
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
	options->off_cpu = true;
	if (options->stall / 100 > options->min_wait)
		options->min_wait = options->stall / 100;
}

int record_always_complete(struct record_options *options)
{
	if (options->last && options->rotate)
		return command_misused(
			"--last and --rotate exclude each other: run two recorders to have both");
	if (options->stall && !options->last)
		return command_misused("--stall needs --last SECONDS, which says how much to dump");
	if (!options->last && !options->rotate && (options->keep || options->on_rotate))
		return command_misused("%s needs --rotate or --last",
				       options->keep ? "--keep" : "--on-rotate");
	if ((options->last || options->rotate) && !strcmp(options->output, "-"))
		return command_misused("%s writes several files, so -o cannot be -",
				       options->last ? "--last" : "--rotate");
	if (options->stall && !options->off_cpu)
		record_waits_for_stalls(options);
	return 0;
}
