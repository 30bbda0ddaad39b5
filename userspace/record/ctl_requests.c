// SPDX-License-Identifier: GPL-2.0-only
#include "record/ctl_requests.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"

static void describe(const struct record_options *options, const struct collector *collector,
		     const struct storage *storage, FILE *out)
{
	struct collector_status status = collector_status(collector);

	fprintf(out, "pid        %d\n", getpid());
	fprintf(out, "state      %s\n", status.is_paused ? "paused" : "recording");
	if (options->store.last)
		fprintf(out, "mode       the last %s\n", text_duration(options->store.last).text);
	else if (options->store.rotate)
		fprintf(out, "mode       a file every %s\n",
			text_duration(options->store.rotate).text);
	else
		fprintf(out, "mode       one file\n");
	fprintf(out, "output     %s\n", options->store.output);
	if (options->collect.segment.tags)
		fprintf(out, "tags       %s\n", options->collect.segment.tags);
	fprintf(out, "frequency  %u Hz\n", options->source.frequency);
	fprintf(out, "running    %s\n", text_duration(status.elapsed).text);
	fprintf(out, "recorded   %s\n", text_duration(status.recorded).text);
	fprintf(out, "samples    %" PRIu64 "\n", status.summary.samples);
	fprintf(out, "events     %" PRIu64 "\n", status.summary.events);
	fprintf(out, "lost       %" PRIu64 "\n", tallies_lost(status.summary.tallies));
	if (options->store.last || options->store.rotate)
		fprintf(out, "files      %u\n", storage->files);
	if (storage->dropped)
		fprintf(out, "dropped    %u\n", storage->dropped);
	if (storage->files)
		fprintf(out, "newest     %s\n", storage->last_path);
}

static bool enable(struct collector *collector, const char *glob, bool on, FILE *out,
		   struct error *error)
{
	const char *verb = on ? "enable" : "disable";
	size_t matches;

	if (collector_enable(collector, glob, on, &matches)) {
		fprintf(out, "%sd %s: %zu %s\n", verb, glob, matches,
			matches == 1 ? "match" : "matches");
		if (!matches)
			fputs("It holds for markers that come later. Other events need -e, --syscalls or --off-cpu from the start.\n",
			      out);
		return true;
	}
	if (matches || !strchr(glob, ':')) {
		error_set(error, "cannot %s '%s': the rules for markers have no room for it", verb,
			  glob);
		return error_advise(error,
				    "Use fewer or shorter globs; '*' replaces all earlier ones.");
	}
	error_set(error, "cannot %s '%s': none of the recording's events or markers matches", verb,
		  glob);
	return error_advise(error, "It can steer the markers that 'ringprof list -p PID' shows, "
				   "and what it began with by -e, --syscalls or --off-cpu.");
}

static bool carry_out(char *request, const struct record_options *options,
		      struct collector *collector, struct storage *storage, FILE *out,
		      struct error *error)
{
	const char *verb = strsep(&request, " ");

	if (!strcmp(verb, "status")) {
		describe(options, collector, storage, out);
		return true;
	}
	if (!strcmp(verb, "pause")) {
		collector_pause(collector);
		return true;
	}
	if (!strcmp(verb, "resume"))
		return collector_resume(collector, error);
	if (request && (!strcmp(verb, "enable") || !strcmp(verb, "disable")))
		return enable(collector, request, !strcmp(verb, "enable"), out, error);
	if (!strcmp(verb, "dump")) {
		error_set(error, "cannot dump: recorder %d writes everything to %s as it goes",
			  getpid(), options->store.output);
		return error_advise(error, "Read that file, or record with --last or --rotate.");
	}
	error_set(error, "recorder %d does not know the request '%s'", getpid(), verb);
	return error_advise(error, "Use the ringprof that it runs, version " RINGPROF_VERSION ".");
}

void ctl_requests_serve(struct ctl_socket *ctl, const struct record_options *options,
			struct collector *collector, struct storage *storage)
{
	char request[CTL_MAX_TEXT], answer[CTL_MAX_TEXT];
	int client = ctl_receive(ctl, request);
	struct error error = { "cannot answer: out of memory", "" };

	if (client < 0)
		return;
	if (!strcmp(request, "dump") && storage_request(storage, "ctl dump")) {
		vec_push(&ctl->awaiting_file, client);
		return;
	}

	FILE *out = fmemopen(answer, sizeof(answer), "w+");
	bool done = out && carry_out(request, options, collector, storage, out, &error);

	if (out)
		fclose(out);
	ctl_answer(client, done ? answer : NULL, &error);
}
