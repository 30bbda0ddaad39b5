// SPDX-License-Identifier: GPL-2.0-only
/*
 * Zipkin's JSON, version 2. A span's parent is the one that holds it in its thread, and an
 * outermost span starts a trace. Markers become annotations of the innermost span around them.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/encode.h"
#include "export/export.h"
#include "export/tracks.h"
#include "profile/fields.h"

struct open_span {
	const struct event *event;
	uint64_t id;
	size_t first_marker;
};

struct zipkin {
	const struct view *view;
	const struct track *track;
	FILE *out;
	VEC(struct open_span) open;
	struct event_list markers; /* of the open spans */
	size_t written;
};

/* Other kinds with a duration are far too many, unless they are asked for. */
static bool is_span(const struct view *view, const struct event *event)
{
	return view->defaulted ? event->kind == view->span_kind : view_is_slice(view, event);
}

static const char *host_name(const struct zipkin *zipkin)
{
	const struct profile *profile = zipkin->view->profile;

	return profile_string(profile, profile->origins.items[zipkin->track->process->origin].host);
}

/* The same in every export, so that a span that is sent twice is known for one. */
static uint64_t make_id(const struct zipkin *zipkin, const struct event *event)
{
	const char *host = host_name(zipkin);
	uint64_t key[] = { hash_bytes(host, strlen(host)),
			   zipkin->view->profile->threads.items[event->thread].tid, event->time,
			   event->weight, zipkin->open.count };

	return hash_bytes(key, sizeof(key)) | 1;
}

/* Tags must be strings. */
static void write_tags(const struct zipkin *zipkin, const struct event *event)
{
	const struct profile *profile = zipkin->view->profile;
	const struct thread *thread = &profile->threads.items[event->thread];
	size_t count;
	const struct field *fields = profile_fields(profile, event->fields, &count);
	FILE *out = zipkin->out;

	json_write_member(out, ",\"tags\":{", "ringprof.host", host_name(zipkin));
	json_write_member(out, ",", "ringprof.kind", event_kind_name(profile, event));
	json_write_member(out, ",", "thread.name", profile_string(profile, thread->name));
	fprintf(out, ",\"thread.id\":\"%u\",\"process.pid\":\"%u\"", thread->tid,
		zipkin->track->process->pid);
	for (size_t i = 0; i < count; i++) {
		const char *name = profile_string(profile, fields[i].name);
		char *value = field_text(profile, &fields[i]);

		if (strcmp(name, "name") != 0) {
			putc(',', out);
			text_write_json(out, name);
			putc(':', out);
			text_write_json(out, value);
		}
		free(value);
	}
	putc('}', out);
}

static void write_annotations(struct zipkin *zipkin, size_t first)
{
	FILE *out = zipkin->out;

	fputs(",\"annotations\":[", out);
	for (size_t i = first; i < zipkin->markers.count; i++) {
		const struct event *marker = zipkin->markers.items[i];

		fprintf(out, "%s{\"timestamp\":%" PRIu64, json_comma(i - first),
			marker->time / NS_PER_US);
		json_write_member(out, ",", "value", view_title(zipkin->view, marker));
		putc('}', out);
	}
	putc(']', out);
	zipkin->markers.count = first;
}

static void close_span(struct zipkin *zipkin)
{
	const struct open_span *root = zipkin->open.items, *span = root + --zipkin->open.count;
	const struct event *event = span->event;
	uint64_t start = event->time / NS_PER_US, end = (event->time + event->weight) / NS_PER_US;
	FILE *out = zipkin->out;

	fprintf(out, "%s\n{\"traceId\":\"%016" PRIx64 "%016" PRIx64 "\",\"id\":\"%016" PRIx64 "\"",
		json_comma(zipkin->written++), root->event->time, root->id, span->id);
	if (span != root)
		fprintf(out, ",\"parentId\":\"%016" PRIx64 "\"", span[-1].id);
	json_write_member(out, ",", "name", view_title(zipkin->view, event));
	/* A duration of 0 would mean that the span is not over. */
	fprintf(out, ",\"timestamp\":%" PRIu64 ",\"duration\":%" PRIu64, start,
		end > start ? end - start : 1);
	json_write_member(out, ",\"localEndpoint\":{", "serviceName",
			  track_process_name(zipkin->track, zipkin->view->profile));
	putc('}', out);
	write_tags(zipkin, event);
	write_annotations(zipkin, span->first_marker);
	putc('}', out);
}

/* Until one is left that lasts to `time`. */
static void close_spans(struct zipkin *zipkin, uint64_t time)
{
	while (zipkin->open.count) {
		const struct event *last = zipkin->open.items[zipkin->open.count - 1].event;

		if (last->time + last->weight >= time)
			break;
		close_span(zipkin);
	}
}

static void write_track(struct zipkin *zipkin)
{
	const struct view *view = zipkin->view;
	int marker_kind = kind_find(view->profile, KIND_MARKER, MEASURE_COUNT);

	vec_for_each(item, &zipkin->track->events) {
		const struct event *event = *item;

		if (is_span(view, event)) {
			close_spans(zipkin, event->time + event->weight);
			vec_push(&zipkin->open, (struct open_span){ event, make_id(zipkin, event),
								    zipkin->markers.count });
		} else if (event->kind == marker_kind) {
			close_spans(zipkin, event->time);
			if (zipkin->open.count)
				vec_push(&zipkin->markers, event);
		}
	}
	while (zipkin->open.count)
		close_span(zipkin);
}

static void write_zipkin(const struct view *view, FILE *out)
{
	struct zipkin zipkin = { .view = view, .out = out };
	struct tracks tracks;

	tracks_init(&tracks, view);
	putc('[', out);
	vec_for_each(track, &tracks) {
		zipkin.track = track;
		write_track(&zipkin);
	}
	fputs("\n]\n", out);
	tracks_deinit(&tracks);
	vec_free(&zipkin.open);
	vec_free(&zipkin.markers);
}

static bool check_zipkin(const struct view *view, struct error *error)
{
	vec_for_each(event, &view->events)
		if (is_span(view, *event))
			return true;
	error_set(error, "cannot export as zipkin: there are no spans to write");
	return error_advise(error, "Record a program's RINGPROF_SPAN() with --markers, or name "
				   "another kind with a duration, as in --event call.");
}

const struct export_format zipkin_format = {
	.name = "zipkin",
	.patterns = { "*.zipkin.json", "zipkin.json" },
	.files = { { .write = write_zipkin } },
	.check = check_zipkin,
	.in_order = true,
	.many_kinds = true,
};
