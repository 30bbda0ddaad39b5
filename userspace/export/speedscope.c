// SPDX-License-Identifier: GPL-2.0-only
/* speedscope's JSON: a table of functions, and each thread's weighted samples in time order. */
#include <inttypes.h>

#include "export/encode.h"
#include "export/export.h"
#include "export/tracks.h"

struct speedscope {
	const struct view *view;
	FILE *out;
	uint32_t *numbers;	 /* of each function in `functions`, plus one */
	VEC(uint32_t) functions; /* those that a sample has used */
	struct path path;
};

static void write_stack(struct speedscope *writer, uint32_t stack)
{
	view_expand(writer->view, stack, &writer->path);
	for (size_t i = 0; i < writer->path.count; i++) {
		uint32_t function = view_entry(writer->view, writer->path.items[i])->function;

		if (!writer->numbers[function]) {
			vec_push(&writer->functions, function);
			writer->numbers[function] = (uint32_t)writer->functions.count;
		}
		fprintf(writer->out, "%c%u", i ? ',' : '[', writer->numbers[function] - 1);
	}
	putc(']', writer->out);
}

static void write_track(struct speedscope *writer, const struct track *track)
{
	const struct view *view = writer->view;
	FILE *out = writer->out;
	char *name = alloc_printf("%s (%u)", track->name,
				  view->profile->threads.items[track->events.items[0]->thread].tid);

	json_write_member(out, "\n{\"type\":\"sampled\",", "name", name);
	free(name);
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[",
		view->measure == MEASURE_COUNT ? "none" : "nanoseconds", track->weight);
	for (size_t i = 0; i < track->events.count; i++) {
		fputs(json_comma(i), out);
		write_stack(writer, track->events.items[i]->stack);
	}
	fputs("],\"weights\":[", out);
	for (size_t i = 0; i < track->events.count; i++)
		fprintf(out, "%s%" PRIu64, json_comma(i), track->events.items[i]->weight);
	fputs("]}", out);
}

static void write_speedscope(const struct view *view, FILE *out)
{
	struct speedscope writer = {
		.view = view,
		.out = out,
		.numbers = alloc_zeroed(view->functions.count, sizeof(*writer.numbers)),
	};
	struct tracks tracks;

	tracks_init(&tracks, view);
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	      "\"exporter\":\"ringprof " RINGPROF_VERSION "\",\"activeProfileIndex\":0",
	      out);
	json_write_member(out, ",", "name", export_title(view->profile));
	fputs(",\"profiles\":[", out);
	for (size_t i = 0; i < tracks.count; i++) {
		fputs(json_comma(i), out);
		write_track(&writer, &tracks.items[i]);
	}
	fputs("],\n\"shared\":{\"frames\":[", out);
	for (size_t i = 0; i < writer.functions.count; i++) {
		const struct function *function = &view->functions.items[writer.functions.items[i]];

		json_write_member(out, i ? ",\n{" : "\n{", "name", function->name);
		if (*function->file || *function->module)
			json_write_member(out, ",", "file",
					  *function->file ? function->file : function->module);
		putc('}', out);
	}
	fputs("]}}\n", out);

	tracks_deinit(&tracks);
	free(writer.numbers);
	vec_free(&writer.functions);
	vec_free(&writer.path);
}

const struct export_format speedscope_format = {
	.name = "speedscope",
	.patterns = { "*.speedscope.json", "*.speedscope", "speedscope.json" },
	.files = { { .write = write_speedscope } },
	.in_order = true,
};
