// SPDX-License-Identifier: GPL-2.0-only
/* One HTML file: the page's sources from beside this one, and data as flamegraph_model.js reads. */
#include "export/flamegraph.h"

#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/encode.h"
#include "export/export.h"
#include "export/output.h"
#include "export/paths.h"

#define EMBED(name, file)                                                                   \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"userspace/export/" file "\"\n" \
		".byte 0\n.popsection");                                                    \
	extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT: a declarator */

EMBED(flamegraph_style, "flamegraph.css");
EMBED(flamegraph_body, "flamegraph.html");
EMBED(flamegraph_model_script, "flamegraph_model.js");
EMBED(flamegraph_draw_script, "flamegraph_draw.js");
EMBED(flamegraph_page_script, "flamegraph_page.js");

struct page {
	struct paths paths;
	struct bytes events;
	size_t event_count;
	VEC(uint32_t) threads; /* the profile's, in the order of the page's numbers */
};

static void page_deinit(struct page *page)
{
	paths_deinit(&page->paths);
	vec_free(&page->events);
	vec_free(&page->threads);
}

static void add_event(struct page *page, uint64_t delay, uint32_t thread, uint32_t path,
		      uint64_t weight)
{
	encode_varint(&page->events, delay);
	encode_varint(&page->events, thread);
	encode_varint(&page->events, path);
	encode_varint(&page->events, weight);
	page->event_count++;
}

/* Returns how many microseconds the page must show to hold them all. */
static uint64_t add_timeline(struct page *page, const struct view *view)
{
	uint32_t *paths = paths_add_view(&page->paths, view);
	uint32_t *numbers = alloc_zeroed(view->profile->threads.count, sizeof(*numbers));
	uint64_t start = export_start(view), last = 0;
	uint64_t duration = (view->end - start) / NS_PER_US;

	for (size_t i = 0; i < view->events.count; i++) {
		const struct event *event = view->events.items[i];
		uint64_t time = (event->time - start) / NS_PER_US;

		if (!numbers[event->thread]) {
			vec_push(&page->threads, event->thread);
			numbers[event->thread] = (uint32_t)page->threads.count;
		}
		add_event(page, time - last, numbers[event->thread] - 1, paths[i], event->weight);
		last = time;
	}
	free(numbers);
	free(paths);
	return duration > last ? duration : last + 1;
}

/* A difference has no times or threads: each path is one event, whose thread is its side. */
static void add_side(struct page *page, const struct view *view, uint32_t side)
{
	uint32_t *paths = paths_add_view(&page->paths, view);
	uint64_t *weights = alloc_zeroed(paths_count(&page->paths), sizeof(*weights));

	for (size_t i = 0; i < view->events.count; i++)
		weights[paths[i]] += view->events.items[i]->weight;
	for (uint32_t path = 0; path < paths_count(&page->paths); path++)
		if (weights[path])
			add_event(page, 0, side, path, weights[path]);
	free(weights);
	free(paths);
}

static void write_base64(FILE *out, const struct bytes *bytes)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < bytes->count; at += 3) {
		size_t count = bytes->count - at < 3 ? bytes->count - at : 3;
		uint32_t group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)bytes->items[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i <= count ? digits[group >> (18 - 6 * i) & 63] : '=', out);
	}
}

static void write_packed(FILE *out, const struct page *page)
{
	struct bytes packed = { 0 };
	size_t total = 0, depth;

	for (uint32_t path = 0; path < paths_count(&page->paths); path++) {
		const uint32_t *labels = paths_labels(&page->paths, path, &depth);

		encode_varint(&packed, depth);
		for (size_t i = 0; i < depth; i++)
			encode_varint(&packed, labels[i]);
		total += depth;
	}
	vec_append(&packed, page->events.items, page->events.count);
	encode_gzip(&packed);
	fprintf(out, ",\n\"paths\":%zu,\"pathFrames\":%zu,\"events\":%zu,\"packed\":\"",
		paths_count(&page->paths), total, page->event_count);
	write_base64(out, &packed);
	putc('"', out);
	vec_free(&packed);
}

static void write_names(FILE *out, const struct page *page, const struct profile *profile)
{
	fputs(",\n\"frames\":[", out);
	vec_for_each(label, &page->paths.labels) {
		fputs(label == page->paths.labels.items ? "[" : ",\n[", out);
		text_write_json(out, label->name);
		fprintf(out, ",\"%s\",", category_names[label->category]);
		text_write_json(out, text_basename(label->module));
		putc(']', out);
	}
	fputs("],\n\"threads\":[", out);
	vec_for_each(id, &page->threads) {
		const struct thread *thread = &profile->threads.items[*id];
		const struct process *process = &profile->processes.items[thread->process];

		fputs(id == page->threads.items ? "[" : ",\n[", out);
		text_write_json(out, thread_name(profile, *id));
		fprintf(out, ",%u,", thread->tid);
		text_write_json(out, profile_string(profile, process->name));
		fprintf(out, ",%u]", process->pid);
	}
	putc(']', out);
}

/* Leaves the data's object open. The policy keeps the page from fetching anything. */
static void begin_page(FILE *out, const struct view *view, const char *subtitle)
{
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
		"<title>ringprof</title>\n<style>\n%s</style>\n%s"
		"<script id=\"data\" type=\"application/json\">\n",
		flamegraph_style, flamegraph_body);
	json_write_member(out, "{", "title", export_title(view->profile));
	json_write_member(out, ",", "subtitle", subtitle);
	json_write_member(out, ",", "unit", measure_unit_name(view->measure));
	fprintf(out, ",\"perUnit\":%" PRIu64, view->unit);
}

static void end_page(FILE *out, const struct page *page, const struct view *view)
{
	write_names(out, page, view->profile);
	write_packed(out, page);
	fprintf(out, "}\n</script>\n<script>\n%s\n%s\n%s</script>\n</html>\n",
		flamegraph_model_script, flamegraph_draw_script, flamegraph_page_script);
}

static void write_flamegraph(const struct view *view, FILE *out)
{
	struct page page = { 0 };
	uint64_t duration = add_timeline(&page, view);
	time_t seconds = (time_t)(view->start / NS_PER_S);
	char date[64] = "";
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(date, sizeof(date), "%F %T %Z", &local);

	char *subtitle = alloc_printf("%s, %s from %s", view->kind,
				      text_duration(view->end - view->start).text, date);

	begin_page(out, view, subtitle);
	fprintf(out, ",\"duration\":%" PRIu64 ",\"scales\":[]", duration);
	end_page(out, &page, view);
	free(subtitle);
	page_deinit(&page);
}

bool flamegraph_write_difference(struct flamegraph_side before, struct flamegraph_side after,
				 const char *path, struct error *error)
{
	struct output output;
	bool done = output_init(&output, path, error);

	if (done) {
		char *subtitle = alloc_printf("%s, old against new", after.view->kind);
		struct page page = { 0 };

		add_side(&page, before.view, 0);
		add_side(&page, after.view, 1);
		begin_page(output.stream, after.view, subtitle);
		fprintf(output.stream, ",\"duration\":0,\"scales\":[%.17g,%.17g]", before.scale,
			after.scale);
		end_page(output.stream, &page, after.view);
		page_deinit(&page);
		free(subtitle);
		done = output_commit(&output, error);
	}
	output_deinit(&output);
	return done;
}

const struct export_format flamegraph_format = {
	.name = "flamegraph",
	.patterns = { "*.html", "*.htm" },
	.files = { { .write = write_flamegraph } },
	.in_order = true,
};
