// SPDX-License-Identifier: GPL-2.0-only
#include "profile/totals.h"

struct sorting {
	const struct grouping *grouping;
	enum order order;
};

static int compare_totals(const void *left, const void *right, void *context)
{
	const struct total *a = left, *b = right;
	const struct sorting *sorting = context;

	if (sorting->order == ORDER_SELF && a->self != b->self)
		return COMPARE(b->self, a->self);
	if (a->total != b->total)
		return COMPARE(b->total, a->total);
	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	if (a->group != b->group)
		return grouping_compare(sorting->grouping, a->group, b->group);
	return grouping_compare(sorting->grouping, a->event_group, b->event_group);
}

static void add_up(const struct grouping *grouping, bool combine, enum order order,
		   struct totals *totals)
{
	struct map pairs = { 0 };
	struct path path = { 0 };

	*totals = (struct totals){ 0 };
	vec_for_each(share, &grouping->shares) {
		grouping_expand(grouping, share, &path);
		for (size_t i = combine && path.count > 1; i < path.count; i++) {
			uint32_t event_group = combine ? share->group : path.items[i];
			size_t number =
				map_number(&pairs, (uint64_t)event_group << 32 | path.items[i]);

			if (number >= totals->count)
				vec_push(totals, (struct total){ .group = path.items[i],
								 .event_group = event_group });

			struct total *total = &totals->items[number];

			total->total += total->last_counted == share ? 0 : share->weight;
			total->last_counted = share;
			if (i == path.count - 1) {
				total->self += share->weight;
				total->events += share->events;
			}
		}
	}
	if (totals->count)
		qsort_r(totals->items, totals->count, sizeof(struct total), compare_totals,
			&(struct sorting){ grouping, order });
	map_deinit(&pairs);
	vec_free(&path);
}

void totals_flat(const struct grouping *grouping, enum order order, struct totals *totals)
{
	add_up(grouping, grouping->event_columns, order, totals);
}

void totals_by_group(const struct grouping *grouping, enum order order, struct totals *totals)
{
	add_up(grouping, false, order, totals);
}

/*
 * The tree is never built whole: most of its nodes are too light to show. Each node that is shown
 * owns a run of the stacks, and sorts that run by their next group to find its children. A
 * cursor is one stack, and how far down it the walk has come.
 */
struct cursor {
	const uint32_t *next, *end; /* in `paths` */
	uint64_t weight, events;
	uint32_t group;
};

struct branch {
	struct total total; /* first, for compare_totals() */
	size_t first, end;  /* in `cursors` */
};

struct call_tree {
	struct sorting sorting;
	uint64_t least;
	bool inverted, pruned;
	struct interner paths; /* of groups: many stacks differ only in their addresses */
	VEC(struct cursor) cursors;
	VEC(struct branch) pending;
};

#define NO_GROUP UINT32_MAX

static int compare_cursors(const void *left, const void *right)
{
	return COMPARE(((const struct cursor *)left)->group, ((const struct cursor *)right)->group);
}

static int compare_branches(const void *left, const void *right, void *context)
{
	return compare_totals(right, left, context);
}

static void push_children(struct call_tree *tree, size_t first, size_t end, uint32_t depth)
{
	struct cursor *cursors = tree->cursors.items;
	size_t before = tree->pending.count;

	for (struct cursor *cursor = cursors + first; cursor < cursors + end; cursor++)
		cursor->group = cursor->next < cursor->end ? *cursor->next++ : NO_GROUP;
	qsort(cursors + first, end - first, sizeof(*cursors), compare_cursors);
	while (first < end && cursors[first].group != NO_GROUP) {
		struct branch child = { { .group = cursors[first].group, .depth = depth },
					first,
					0 };

		for (; first < end && cursors[first].group == child.total.group; first++) {
			bool ends = cursors[first].next == cursors[first].end;

			child.total.total += cursors[first].weight;
			child.total.self += ends ? cursors[first].weight : 0;
			child.total.events += ends || tree->inverted ? cursors[first].events : 0;
		}
		child.total.event_group = child.total.group;
		child.end = first;
		if (child.total.total >= tree->least)
			vec_push(&tree->pending, child);
		else
			tree->pruned = true;
	}
	if (tree->pending.count > before)
		qsort_r(tree->pending.items + before, tree->pending.count - before,
			sizeof(struct branch), compare_branches, &tree->sorting);
}

bool totals_tree(const struct grouping *grouping, bool inverted, uint64_t least,
		 struct totals *totals)
{
	struct call_tree tree = { .sorting = { grouping, ORDER_TOTAL },
				  .least = least,
				  .inverted = inverted };
	size_t fixed = grouping->event_columns ? 1 : 0; /* an event's group stays the root */
	struct path path = { 0 };

	*totals = (struct totals){ 0 };
	vec_for_each(share, &grouping->shares) {
		grouping_expand(grouping, share, &path);
		for (size_t low = fixed, high = path.count; inverted && low + 1 < high; low++) {
			uint32_t inner = path.items[--high];

			path.items[high] = path.items[low];
			path.items[low] = inner;
		}

		uint32_t id =
			interner_add(&tree.paths, path.items, path.count * sizeof(*path.items));
		const uint32_t *groups = tree.paths.entries.items[id].data;

		if (id == tree.cursors.count)
			vec_push(&tree.cursors,
				 (struct cursor){ groups, .end = groups + path.count });
		tree.cursors.items[id].weight += share->weight;
		tree.cursors.items[id].events += share->events;
	}
	if (tree.cursors.count)
		push_children(&tree, 0, tree.cursors.count, 0);
	while (tree.pending.count) {
		struct branch branch = tree.pending.items[--tree.pending.count];

		if (inverted)
			branch.total.self = branch.total.depth == fixed ? branch.total.total : 0;
		vec_push(totals, branch.total);
		push_children(&tree, branch.first, branch.end, branch.total.depth + 1);
	}
	vec_free(&path);
	interner_deinit(&tree.paths);
	vec_free(&tree.cursors);
	vec_free(&tree.pending);
	return tree.pruned;
}

static int compare_calls(const void *left, const void *right, void *grouping)
{
	const struct call *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) :
					grouping_compare(grouping, a->other, b->other);
}

static void sort_calls(struct calls *calls, const struct grouping *grouping)
{
	if (calls->count)
		qsort_r(calls->items, calls->count, sizeof(struct call), compare_calls,
			(void *)grouping);
}

struct neighbours *neighbours_find(const struct grouping *grouping, const struct totals *totals)
{
	struct neighbours *all = alloc_zeroed(totals->count, sizeof(*all));
	struct neighbours **wanted = alloc_zeroed(grouping_group_count(grouping), sizeof(*wanted));
	struct map pairs = { 0 };
	struct calls edges = { 0 };
	struct path path = { 0 };

	for (size_t i = 0; i < totals->count; i++)
		wanted[totals->items[i].group] = &all[i];
	vec_for_each(share, &grouping->shares) {
		grouping_expand(grouping, share, &path);
		for (size_t i = 1; i < path.count; i++) {
			uint32_t caller = path.items[i - 1], callee = path.items[i];

			if (!wanted[caller] && !wanted[callee])
				continue;

			size_t number = map_number(&pairs, (uint64_t)caller << 32 | callee);

			if (number >= edges.count)
				vec_push(&edges, (struct call){ .group = caller, .other = callee });

			struct call *edge = &edges.items[number];

			edge->weight += edge->last_counted == share ? 0 : share->weight;
			edge->last_counted = share;
			edge->events += i == path.count - 1 ? share->events : 0;
		}
	}
	vec_for_each(edge, &edges) {
		if (wanted[edge->group])
			vec_push(&wanted[edge->group]->callees, *edge);
		if (wanted[edge->other])
			vec_push(&wanted[edge->other]->callers,
				 (struct call){ edge->other, edge->group, edge->weight,
						edge->events, NULL });
	}
	for (size_t i = 0; i < totals->count; i++) {
		sort_calls(&all[i].callers, grouping);
		sort_calls(&all[i].callees, grouping);
	}
	map_deinit(&pairs);
	vec_free(&edges);
	vec_free(&path);
	free(wanted);
	return all;
}
