// SPDX-License-Identifier: GPL-2.0-only
#include "report/report.h"

enum { HAS_EARLIER = 1, HAS_LATER = 2 };

struct branches {
	const char *fork, *last, *through;
};

/* For each row, whether it has siblings before and after it. The caller frees the result. */
static uint8_t *find_siblings(const struct path *depths, size_t *deepest)
{
	uint8_t *siblings = alloc_zeroed(depths->count, 1);
	VEC(size_t) latest = { 0 }; /* the row at each depth on the way to this one */

	for (size_t row = 0; row < depths->count; row++) {
		size_t depth = depths->items[row];

		if (depth < latest.count) {
			siblings[latest.items[depth]] |= HAS_LATER;
			siblings[row] = HAS_EARLIER;
			latest.count = depth;
		}
		vec_push(&latest, row);
		*deepest = MAX(depth, *deepest);
	}
	vec_free(&latest);
	return siblings;
}

void outline_print(struct table *table, const struct path *depths, const struct terminal *terminal)
{
	static const struct branches unicode = { "├ ", "└ ", "│ " }, ascii = { "|-", "`-", "| " };
	const struct branches *branches = terminal->unicode ? &unicode : &ascii;
	size_t deepest = 0;
	uint8_t *siblings = find_siblings(depths, &deepest);
	bool compact = terminal->width && deepest * 2 > terminal->width / 5;
	size_t *lengths = alloc_zeroed(deepest + 2, sizeof(*lengths)); /* of `lead`, by depth */
	VEC(char) lead = { 0 };

	for (size_t row = 0; row < depths->count; row++) {
		size_t depth = depths->items[row];
		bool steps = depth && (siblings[row] || !compact),
		     later = siblings[row] & HAS_LATER;
		const char *own = !steps ? "" : later ? branches->fork : branches->last;
		const char *below = !steps ? "" : later ? branches->through : "  ";

		if (compact && depth == 1 && !steps) {
			own = branches->last; /* so that only roots touch the margin */
			below = "  ";
		}
		lead.count = lengths[depth];
		vec_append(&lead, own, strlen(own));
		table_last_cell(table, row)->lead =
			arena_copy(&table->arena, lead.items, lead.count);
		lead.count = lengths[depth];
		vec_append(&lead, below, strlen(below));
		lengths[depth + 1] = lead.count;
	}
	table_print(table, terminal);
	if (compact)
		terminal_say(terminal, STYLE_DIM,
			     "To save width, an only child is shown straight below its parent.");
	vec_free(&lead);
	free(lengths);
	free(siblings);
}
