// SPDX-License-Identifier: GPL-2.0-only
/*
 * Zipkin's JSON, version 2. A span's parent is the one that holds it in its thread, and an
 * outermost span starts a trace. Markers become annotations of the innermost span around them.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/export.h"
#include "export/tracks.h"
#include "profile/fields.h"

#define ID_FORMAT "%016" PRIx64

struct open_span {
	const struct event *event;
	uint64_t id;
	size_t first_marker;
};

struct zipkin {
	const struct view *view;
	const struct track *track;
	const char *host; /* of the track */
	struct json *json;
	VEC(struct open_span) open;
	struct event_list markers; /* of the open spans */
};

/* Other kinds with a duration are far too many, unless they are asked for. */
static bool is_span(const struct view *view, const struct event *event)
{
	return view->defaulted ? event->kind == view->span_kind : view_is_slice(view, event);
}

/* A span gets the same id in every export, so that Zipkin can tell when it is sent twice. */
static uint64_t make_id(const struct zipkin *zipkin, const struct event *event)
{
	uint64_t key[] = { hash_bytes(zipkin->host, strlen(zipkin->host)),
			   zipkin->view->profile->threads.items[event->thread].tid, event->time,
			   event->weight, zipkin->open.count };

	return hash_bytes(key, sizeof(key)) | 1;
}

/* Tags must be strings. */
static void write_tags(const struct zipkin *zipkin, const struct event *event)
{
	const struct profile *profile = zipkin->view->profile;
	const struct thread *thread = &profile->threads.items[event->thread];
	struct json *json = zipkin->json;

	json_object(json, "tags");
	json_string(json, "ringprof.host", zipkin->host);
	json_string(json, "ringprof.kind", event_kind_name(profile, event));
	json_string(json, "thread.name", profile_string(profile, thread->name));
	json_string(json, "thread.id", text_format("%u", thread->tid).text);
	json_string(json, "process.pid", text_format("%u", zipkin->track->process->pid).text);
	event_for_each_field(field, profile, event) {
		const char *name = profile_string(profile, field->name);
		char *value = field_text(profile, field);

		if (strcmp(name, "name") != 0)
			json_string(json, name, value);
		free(value);
	}
	json_end(json);
}

static void write_annotations(struct zipkin *zipkin, size_t first)
{
	json_array(zipkin->json, "annotations");
	for (size_t i = first; i < zipkin->markers.count; i++) {
		const struct event *marker = zipkin->markers.items[i];

		json_object(zipkin->json, NULL);
		json_uint(zipkin->json, "timestamp", marker->time / NS_PER_US);
		json_string(zipkin->json, "value", view_title(zipkin->view, marker));
		json_end(zipkin->json);
	}
	json_end(zipkin->json);
	zipkin->markers.count = first;
}

static void close_span(struct zipkin *zipkin)
{
	const struct open_span *root = zipkin->open.items, *span = root + --zipkin->open.count;
	const struct event *event = span->event;
	uint64_t start = event->time / NS_PER_US, end = (event->time + event->weight) / NS_PER_US;
	struct json *json = zipkin->json;
	char trace[33];

	snprintf(trace, sizeof(trace), ID_FORMAT ID_FORMAT, root->event->time, root->id);
	json_object(json, NULL);
	json_string(json, "traceId", trace);
	json_string(json, "id", text_format(ID_FORMAT, span->id).text);
	if (span != root)
		json_string(json, "parentId", text_format(ID_FORMAT, span[-1].id).text);
	json_string(json, "name", view_title(zipkin->view, event));
	json_uint(json, "timestamp", start);
	/* A duration of 0 would mean that the span is not over. */
	json_uint(json, "duration", end > start ? end - start : 1);
	json_object(json, "localEndpoint");
	json_string(json, "serviceName", zipkin->track->process_name);
	json_end(json);
	write_tags(zipkin, event);
	write_annotations(zipkin, span->first_marker);
	json_end(json);
}

/* Closes spans until the innermost one lasts to `time`. */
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
	const struct origin *origin = &view->profile->origins.items[zipkin->track->process->origin];
	int marker_kind = kind_find(view->profile, KIND_MARKER, MEASURE_COUNT);

	zipkin->host = profile_string(view->profile, origin->host);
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
	close_spans(zipkin, UINT64_MAX);
}

static void write_zipkin(const struct view *view, FILE *out)
{
	struct json json = { .out = out };
	struct zipkin zipkin = { .view = view, .json = &json };
	struct tracks tracks;

	tracks_init(&tracks, view);
	json_array(&json, NULL);
	json_lines(&json);
	vec_for_each(track, &tracks) {
		zipkin.track = track;
		write_track(&zipkin);
	}
	json_end(&json);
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
