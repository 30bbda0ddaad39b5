// SPDX-License-Identifier: GPL-2.0-only
/* A flame graph as a still picture, without scripts, which ticket systems remove. */
#include "base/fit.h"
#include "export/encode.h"
#include "export/flamegraph.h"
#include "export/palette.h"

enum { WIDTH = 1200, MARGIN = 10, TOP = 66, ROW_HEIGHT = 17, FONT_SIZE = 12 };
#define GLYPH_WIDTH (0.61 * FONT_SIZE)
#define NARROWEST_BOX 0.3

/* Box 0 is the root. A box's number is above its parent's. */
struct box {
	uint32_t number, parent, node, depth;
	double sides[2];
	double next_x; /* where its next child starts */
};

struct picture {
	const struct flamegraph_side *sides;
	size_t side_count;
	struct paths paths;
	VEC(struct box) boxes;
	struct map numbers; /* of boxes, by parent and node */
	FILE *out;
};

static double width_of(const struct box *box)
{
	return box->sides[0] + box->sides[1];
}

static void add_path(struct picture *picture, uint32_t path, size_t side, double weight)
{
	size_t depth;
	const uint32_t *nodes = paths_nodes(&picture->paths, path, &depth);

	picture->boxes.items[0].sides[side] += weight;
	for (uint32_t i = 0, parent = 0; i < depth; i++) {
		uint32_t number = 1 + (uint32_t)map_number(&picture->numbers,
							   (uint64_t)parent << 32 | nodes[i]);

		if (number == picture->boxes.count)
			vec_push(&picture->boxes,
				 (struct box){ number, parent, nodes[i], .depth = i + 1 });
		picture->boxes.items[number].sides[side] += weight;
		parent = number;
	}
}

static void add_side(struct picture *picture, size_t side)
{
	const struct view *view = picture->sides[side].view;
	uint32_t *ids = paths_add_view(&picture->paths, view);
	uint64_t *weights = alloc_zeroed(paths_count(&picture->paths), sizeof(*weights));

	for (size_t i = 0; i < view->events.count; i++)
		weights[ids[i]] += view->events.items[i]->weight;
	for (uint32_t path = 0; path < paths_count(&picture->paths); path++)
		if (weights[path])
			add_path(picture, path, side,
				 (double)weights[path] * picture->sides[side].scale);
	free(weights);
	free(ids);
}

/* Parents come before their children, and of those the widest first. */
static int compare_boxes(const void *left, const void *right)
{
	const struct box *a = left, *b = right;

	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	return width_of(a) != width_of(b) ? COMPARE(width_of(b), width_of(a)) :
					    COMPARE(a->number, b->number);
}

static void write_escaped(FILE *out, const char *text)
{
	for (; *text; text++) {
		/* XML has no way to spell U+FFFE and U+FFFF. */
		if (text_starts_with(text, "\xef\xbf\xbe") ||
		    text_starts_with(text, "\xef\xbf\xbf")) {
			fputc('?', out);
			text += 2;
		} else if (strchr("<>&", *text)) {
			fprintf(out, "&#%d;", *text);
		} else {
			fputc(*text, out);
		}
	}
}

static void write_text(FILE *out, double x, unsigned int y, double room, const char *text)
{
	char *fitted = alloc_string(text);

	text_fit(fitted, (size_t)(room / GLYPH_WIDTH), FIT_NAME);
	fprintf(out, "<text x=\"%.1f\" y=\"%u\">", x, y);
	write_escaped(out, fitted);
	fputs("</text>", out);
	free(fitted);
}

static struct short_text amount_text(const struct picture *picture, double weight)
{
	const struct view *view = picture->sides[picture->side_count - 1].view;
	enum measure measure = flamegraph_measure(picture->sides, picture->side_count);
	uint64_t whole = weight_round(weight);

	return measure == MEASURE_SAMPLED ? text_count(view_count(view, whole)) :
					    measure_text(measure, whole);
}

static void write_box(const struct picture *picture, const struct box *box, double x, double width)
{
	static const struct path_node all = { "all", "", "", CATEGORY_OTHER };
	const struct path_node *node = box->number ? &picture->paths.nodes.items[box->node] : &all;
	enum measure measure = flamegraph_measure(picture->sides, picture->side_count);
	bool is_difference = picture->side_count > 1;
	unsigned int y = TOP + box->depth * ROW_HEIGHT;
	FILE *out = picture->out;

	fputs("<g><title>", out);
	write_escaped(out, node->name);
	fprintf(out, " (%s", amount_text(picture, box->sides[0]).text);
	if (is_difference)
		fprintf(out, " → %s", amount_text(picture, box->sides[1]).text);
	if (!measure_is_time(measure) ? measure != MEASURE_BYTES : measure == MEASURE_SAMPLED)
		fprintf(out, " %s", measure_unit_name(measure));
	if (!is_difference)
		fprintf(out, ", %.2f%%", 100 * width / (WIDTH - 2 * MARGIN));
	fprintf(out,
		")</title><rect x=\"%.1f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"%s\"/>", x,
		y, width - MIN(1, width / 4), ROW_HEIGHT - 1,
		(is_difference ? palette_change(box->sides[0], box->sides[1]) :
				 palette_colour(node))
			.text);
	if (width > 6 * GLYPH_WIDTH)
		write_text(out, x + 3, y + FONT_SIZE, width - 6, node->name);
	fputs("</g>\n", out);
}

static void write_key(FILE *out, double *x, const char *label, struct short_text colour)
{
	fprintf(out, "<rect x=\"%.1f\" y=\"%d\" width=\"10\" height=\"10\" fill=\"%s\"/>", *x,
		TOP - 19, colour.text);
	write_text(out, *x + 14, TOP - 10, WIDTH, label);
	*x += 28 + GLYPH_WIDTH * (double)strlen(label);
}

static void write_legend(const struct picture *picture)
{
	struct interner seen = { 0 };
	double x = MARGIN;

	if (picture->side_count > 1) {
		write_key(picture->out, &x, "less", palette_change(2, 1));
		write_key(picture->out, &x, "same", palette_change(1, 1));
		write_key(picture->out, &x, "more", palette_change(1, 2));
		return;
	}
	vec_for_each(node, &picture->paths.nodes) {
		const char *label = palette_label(node);
		size_t known = seen.entries.count;

		if (*label && interner_add(&seen, label, strlen(label)) == known)
			write_key(picture->out, &x, label, palette_colour(node));
	}
	interner_deinit(&seen);
}

static void write_picture(struct picture *picture)
{
	struct box *boxes = picture->boxes.items;
	double scale = (WIDTH - 2 * MARGIN) / MAX(width_of(boxes), 1e-9);
	char *subtitle = flamegraph_subtitle(picture->sides, picture->side_count);
	VEC(struct box) drawn = { 0 };
	unsigned int height = TOP + ROW_HEIGHT + MARGIN;

	vec_for_each(box, &picture->boxes) {
		if (!box->number || width_of(box) * scale < NARROWEST_BOX)
			continue;
		vec_push(&drawn, *box);
		height = MAX(height, TOP + (box->depth + 1) * ROW_HEIGHT + MARGIN);
	}
	vec_sort(&drawn, compare_boxes);
	fprintf(picture->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		"viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"%d\">\n"
		"<title>Flame graph</title><rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, height, WIDTH, height, FONT_SIZE);
	write_text(picture->out, MARGIN, 20, WIDTH - 2 * MARGIN,
		   export_title(picture->sides[picture->side_count - 1].view->profile));
	write_text(picture->out, MARGIN, 38, WIDTH - 2 * MARGIN, subtitle);
	write_legend(picture);
	boxes->next_x = MARGIN;
	write_box(picture, boxes, MARGIN, WIDTH - 2 * MARGIN);
	vec_for_each(box, &drawn) {
		double *x = &boxes[box->parent].next_x, width = width_of(box) * scale;

		boxes[box->number].next_x = *x;
		write_box(picture, box, *x, width);
		*x += width;
	}
	fputs("</svg>\n", picture->out);
	vec_free(&drawn);
	free(subtitle);
}

void flamegraph_write_svg(const struct flamegraph_side *sides, size_t count, FILE *out)
{
	struct picture picture = { sides, count, flamegraph_paths(sides, count), .out = out };

	vec_push(&picture.boxes, (struct box){ 0 });
	for (size_t side = 0; side < count; side++)
		add_side(&picture, side);
	write_picture(&picture);
	paths_deinit(&picture.paths);
	vec_free(&picture.boxes);
	map_deinit(&picture.numbers);
}
