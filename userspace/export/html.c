// SPDX-License-Identifier: GPL-2.0-only
/* One HTML file: all that is in flamegraph/, and the data that its recording.js reads. */
#include "base/clock.h"
#include "export/encode.h"
#include "export/flamegraph.h"
#include "export/palette.h"
#include "profile/fields.h"

#define PART(file) ".incbin \"userspace/export/flamegraph/" file "\"\n"
#define EMBED(name, parts)                                                          \
	__asm__(".pushsection .rodata\n" #name ":\n" parts ".byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT: a declarator */

EMBED(flamegraph_style, PART("page.css"));
EMBED(flamegraph_body, PART("page.html"));
/* clang-format off */
EMBED(flamegraph_script,
      PART("recording.js") PART("tree.js") PART("search.js") PART("functions.js") PART("text.js")
      PART("view.js") PART("scene.js") PART("picker.js") PART("labels.js") PART("paint.js")
      PART("flames.js") PART("strip.js") PART("table.js") PART("page.js"));
/* clang-format on */

enum { MAX_KINDS = 16 };

struct page_thread {
	const struct profile *profile;
	uint32_t thread, node;
};

struct page {
	struct json json;
	const struct flamegraph_side *sides;
	size_t side_count;
	bool has_times;
	uint64_t start, end;
	struct paths stacks;
	struct bytes events; /* and places */
	struct interner files;
	VEC(struct page_thread) threads;
	struct map thread_numbers;
};

static uint32_t add_thread(struct page *page, const struct profile *profile, uint32_t thread)
{
	bool is_old = profile == page->sides[0].view->profile;
	size_t number = map_number(&page->thread_numbers, (uint64_t)thread << 1 | is_old);

	if (number == page->threads.count)
		vec_push(&page->threads,
			 (struct page_thread){ profile, thread,
					       paths_add_thread(&page->stacks, profile, thread) });
	return (uint32_t)number;
}

static void add_events(struct page *page, const struct view *view)
{
	uint32_t *stacks = paths_add_view(&page->stacks, view);
	uint64_t last = 0;

	for (size_t i = 0; i < view->events.count; i++) {
		const struct event *event = view->events.items[i];
		uint64_t time = page->has_times ? (event->time - page->start) / NS_PER_US : 0;

		encode_varint(&page->events, time - last);
		encode_varint(&page->events, add_thread(page, view->profile, event->thread));
		encode_varint(&page->events, stacks[i]);
		encode_varint(&page->events, event->weight);
		last = time;
	}
	free(stacks);
}

struct place {
	uint32_t node, file, line;
};

/* A box stands for all of a function's lines, and shows the one with the most weight. */
static size_t add_places(struct page *page, const struct view *view)
{
	uint64_t *by_entry = alloc_zeroed(view->entries.count, sizeof(*by_entry));
	uint64_t *by_place = alloc_zeroed(view->entries.count, sizeof(*by_place));
	struct path path = { 0 }, busiest = { 0 }; /* by node: a place plus one */
	struct interner places = { 0 };
	size_t count = 0;

	vec_for_each(used, &view->stacks) {
		view_expand(view, used->stack, &path);
		vec_for_each(id, &path)
			by_entry[*id] += used->weight;
	}
	for (uint32_t id = 0; id < view->entries.count; id++) {
		const struct entry *entry = view_entry(view, id);
		const char *file = profile_string(view->profile, entry->file);

		if (!by_entry[id] || !*file)
			continue;

		struct place place = { paths_add_entry(&page->stacks, view, id),
				       interner_add(&page->files, file, strlen(file)),
				       entry->line };
		uint32_t number = interner_add(&places, &place, sizeof(place));

		vec_extend(&busiest, (size_t)place.node + 1);

		uint32_t *best = &busiest.items[place.node];

		by_place[number] += by_entry[id];
		if (!*best || by_place[number] > by_place[*best - 1])
			*best = number + 1;
	}
	vec_for_each(best, &busiest) {
		const struct place *place = *best ? places.entries.items[*best - 1].data : NULL;

		/* Where functions of several modules share a box, no line is true of it. */
		if (!place || !*page->stacks.nodes.items[place->node].module)
			continue;
		encode_varint(&page->events, place->node);
		encode_varint(&page->events, place->file);
		encode_varint(&page->events, place->line);
		count++;
	}
	interner_deinit(&places);
	vec_free(&busiest);
	vec_free(&path);
	free(by_place);
	free(by_entry);
	return count;
}

/* `sides` are those that are shown together, of which this is one. */
static void write_heading(struct page *page, const struct flamegraph_side *side,
			  const struct flamegraph_side *sides, size_t count)
{
	const struct view *view = side->view;
	enum measure measure = flamegraph_measure(sides, count);
	char *subtitle = flamegraph_subtitle(sides, count);
	struct json *json = &page->json;

	add_events(page, view);
	json_object(json, NULL);
	json_string(json, "kind", view->kind);
	json_string(json, "subtitle", subtitle);
	json_string(json, "unit", measure_unit_name(measure));
	json_uint(json, "perUnit",
		  measure == MEASURE_DURATION ? NS_PER_US : sides[count - 1].view->unit);
	json_number(json, "scale", "%.17g", side->scale);
	json_uint(json, "events", view->events.count);
	json_uint(json, "places", add_places(page, view));
	json_end(json);
	free(subtitle);
}

static void write_packed(struct page *page)
{
	struct bytes packed = { 0 };
	size_t total = 0, depth;

	for (uint32_t stack = 0; stack < paths_count(&page->stacks); stack++) {
		const uint32_t *nodes = paths_nodes(&page->stacks, stack, &depth);

		encode_varint(&packed, depth);
		for (size_t i = 0; i < depth; i++)
			encode_varint(&packed, nodes[i]);
		total += depth;
	}
	vec_append(&packed, page->events.items, page->events.count);
	encode_gzip(&packed);

	char *text = encode_base64(&packed);

	json_newline(&page->json);
	json_uint(&page->json, "stacks", paths_count(&page->stacks));
	json_uint(&page->json, "stackFrames", total);
	json_string(&page->json, "packed", text);
	free(text);
	vec_free(&packed);
}

static void write_names(struct page *page)
{
	struct json *json = &page->json;

	json_array(json, "frames");
	json_lines(json);
	vec_for_each(node, &page->stacks.nodes) {
		json_array(json, NULL);
		json_string(json, NULL, node->name);
		json_string(json, NULL, palette_label(node));
		json_string(json, NULL, text_base_name(node->module));
		json_string(json, NULL, palette_colour(node).text);
		json_end(json);
	}
	json_end(json);
	json_array(json, "files");
	json_lines(json);
	vec_for_each(file, &page->files.entries)
		json_string(json, NULL, file->data);
	json_end(json);
	json_array(json, "threads");
	json_lines(json);
	vec_for_each(each, &page->threads) {
		const struct profile *profile = each->profile;
		const struct thread *thread = &profile->threads.items[each->thread];
		const struct process *process = &profile->processes.items[thread->process];

		json_array(json, NULL);
		json_string(json, NULL, thread_name(profile, each->thread));
		json_uint(json, NULL, thread->tid);
		json_string(json, NULL, profile_string(profile, process->name));
		json_uint(json, NULL, process->pid);
		json_number(json, NULL, "%d", each->node == NO_NODE ? -1 : (int)each->node);
		json_end(json);
	}
	json_end(json);
}

/* Views of the other kinds of event that have stacks, unless the user has named the kind. */
static size_t view_other_kinds(const struct view *view, struct view *others)
{
	if (!view->defaulted)
		return 0;

	const struct profile *profile = view->profile;
	bool *has_stacks = alloc_zeroed(profile->kinds.count, sizeof(*has_stacks));
	size_t count = 0;

	vec_for_each(event, &profile->events)
		has_stacks[event->kind] |= event_has_frames(profile, event);
	for (size_t i = 0; i < profile->kinds.count && count < MAX_KINDS; i++) {
		char *name = (char *)kind_name(profile, i);
		struct filter filter = *view->filter;
		struct error of_two_units;

		filter.kinds = (struct word_list){ &name, 1, 1 };
		if (has_stacks[i] && !view->kinds[i] &&
		    view_init(&others[count], profile, &filter, &of_two_units))
			timeline_sort(&others[count++].events, profile);
	}
	free(has_stacks);
	return count;
}

static void cover(struct page *page, const struct view *view)
{
	page->start = MIN(page->start, export_start(view));
	if (view->events.count)
		page->end = MAX(page->end, view->events.items[view->events.count - 1]->time +
						   MAX(view->profile->time_step, NS_PER_US));
}

static void write_data(struct page *page)
{
	const struct view *view = page->sides[page->side_count - 1].view;
	struct json *json = &page->json;
	struct view others[MAX_KINDS];
	size_t other_count = page->side_count == 1 ? view_other_kinds(view, others) : 0;

	page->has_times = page->side_count == 1 && !profile_is_folded(view->profile);
	page->start = view->start;
	page->end = view->end;
	cover(page, view);
	for (size_t i = 0; i < other_count; i++)
		cover(page, &others[i]);
	json_object(json, NULL);
	json_string(json, "title", export_title(view->profile));
	json_bool(json, "isDifference", page->side_count > 1);
	json_uint(json, "duration", page->has_times ? (page->end - page->start) / NS_PER_US : 0);
	json_uint(json, "step", view->profile->time_step / NS_PER_US);
	json_array(json, "headings");
	json_lines(json);
	for (size_t i = 0; i < page->side_count; i++)
		write_heading(page, &page->sides[i], page->sides, page->side_count);
	for (size_t i = 0; i < other_count; i++) {
		struct flamegraph_side side = { &others[i], 1 };

		write_heading(page, &side, &side, 1);
	}
	json_end(json);
	write_names(page);
	write_packed(page);
	json_end(json);
	for (size_t i = 0; i < other_count; i++)
		view_deinit(&others[i]);
}

/* Its content security policy keeps the page from fetching anything. */
void flamegraph_write_html(const struct flamegraph_side *sides, size_t count, FILE *out)
{
	struct page page = { .json.out = out,
			     .sides = sides,
			     .side_count = count,
			     .stacks = flamegraph_paths(sides, count) };

	page.stacks.without_threads = true;
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
		"<title>ringprof</title>\n<style>\n%s</style>\n%s"
		"<script id=\"data\" type=\"application/json\">\n",
		flamegraph_style, flamegraph_body);
	write_data(&page);
	fprintf(out, "</script>\n<script>\n%s</script>\n</html>\n", flamegraph_script);
	paths_deinit(&page.stacks);
	vec_free(&page.events);
	interner_deinit(&page.files);
	vec_free(&page.threads);
	map_deinit(&page.thread_numbers);
}
