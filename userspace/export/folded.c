// SPDX-License-Identifier: GPL-2.0-only
/* One sorted line for each distinct stack: "thread;outermost;..;innermost COUNT". */
#include <inttypes.h>

#include "export/encode.h"
#include "export/export.h"
#include "export/paths.h"

/* The format has no escapes, and flamegraph.pl takes a name's last number for a second count. */
static char *format_name(const struct path_node *node)
{
	char *text = alloc_printf("%s%s", node->name, node->suffix);
	char *space = strrchr(text, ' ');

	for (char *at = text; (at = strchr(at, ';'));)
		*at = ':';
	if (node->category != CATEGORY_THREAD && space && space[1] &&
	    !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return text;
}

struct folded_line {
	const uint32_t *nodes;
	size_t depth;
	uint64_t weight;
};

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct folded_line *a = left, *b = right;
	char **texts = context;

	for (size_t i = 0; i < a->depth && i < b->depth; i++) {
		if (a->nodes[i] == b->nodes[i])
			continue;

		int order = strcmp(texts[a->nodes[i]], texts[b->nodes[i]]);

		if (order)
			return order;
	}
	return COMPARE(a->depth, b->depth);
}

static void write_folded(const struct view *view, FILE *out)
{
	struct paths paths = { 0 };
	uint32_t *ids = paths_add_view(&paths, view);
	size_t count = paths_count(&paths);
	struct folded_line *lines = alloc_zeroed(count, sizeof(*lines));
	char **texts = alloc_zeroed(paths.nodes.count, sizeof(*texts));
	struct rounding rounding = rounding_start(view->unit);

	for (size_t i = 0; i < paths.nodes.count; i++)
		texts[i] = format_name(&paths.nodes.items[i]);
	for (uint32_t i = 0; i < count; i++)
		lines[i].nodes = paths_nodes(&paths, i, &lines[i].depth);
	for (size_t i = 0; i < view->events.count; i++)
		lines[ids[i]].weight += view->events.items[i]->weight;
	qsort_r(lines, count, sizeof(*lines), compare_lines, texts);

	for (const struct folded_line *line = lines; line < lines + count; line++) {
		uint64_t amount = rounding_next(&rounding, line->weight);

		if (!amount)
			continue;
		for (size_t i = 0; i < line->depth; i++) {
			fputs_unlocked(texts[line->nodes[i]], out);
			putc_unlocked(i + 1 < line->depth ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", amount);
	}

	for (size_t i = 0; i < paths.nodes.count; i++)
		free(texts[i]);
	free(texts);
	free(lines);
	free(ids);
	paths_deinit(&paths);
}

const struct export_format folded_format = {
	.name = "folded",
	.patterns = { "*.folded", "*.collapsed" },
	.files = { { .write = write_folded } },
	.only_sums = true,
};
