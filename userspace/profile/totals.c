// SPDX-License-Identifier: GPL-2.0-only
#include "profile/totals.h"

struct ranking {
	const struct grouping *grouping;
	enum order order;
};

static int compare_totals(const void *left, const void *right, void *context)
{
	const struct total *a = left, *b = right;
	const struct ranking *ranking = context;

	if (ranking->order == ORDER_SELF && a->self != b->self)
		return COMPARE(b->self, a->self);
	if (a->total != b->total)
		return COMPARE(b->total, a->total);
	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	if (a->label != b->label)
		return grouping_compare(ranking->grouping, a->label, b->label);
	return grouping_compare(ranking->grouping, a->event_label, b->event_label);
}

/* Numbers pairs from 0 up, and remembers the last stack that each was counted for. */
struct counter {
	struct map numbers;
	VEC(const struct share *) last;
};

static size_t counter_find(struct counter *counter, uint32_t first, uint32_t second)
{
	uint64_t key = (uint64_t)first << 32 | second, number = map_get(&counter->numbers, key);

	if (!number) {
		vec_push(&counter->last, NULL);
		map_put(&counter->numbers, key, number = counter->last.count);
	}
	return number - 1;
}

static uint64_t counter_once(struct counter *counter, size_t number, const struct share *share)
{
	bool repeated = counter->last.items[number] == share;

	counter->last.items[number] = share;
	return repeated ? 0 : share->weight;
}

static void counter_deinit(struct counter *counter)
{
	map_deinit(&counter->numbers);
	vec_free(&counter->last);
}

static void add_up(const struct grouping *grouping, bool combine, enum order order,
		   struct totals *totals)
{
	struct counter counter = { 0 };
	struct path path = { 0 };

	*totals = (struct totals){ 0 };
	vec_for_each(share, &grouping->shares) {
		grouping_expand(grouping, share, &path);
		for (size_t i = combine && path.count > 1; i < path.count; i++) {
			uint32_t event_label = combine ? share->label : path.items[i];
			size_t number = counter_find(&counter, event_label, path.items[i]);

			if (number >= totals->count)
				vec_push(totals, (struct total){ .label = path.items[i],
								 .event_label = event_label });
			totals->items[number].total += counter_once(&counter, number, share);
			if (i == path.count - 1) {
				totals->items[number].self += share->weight;
				totals->items[number].events += share->events;
			}
		}
	}
	if (totals->count)
		qsort_r(totals->items, totals->count, sizeof(struct total), compare_totals,
			&(struct ranking){ grouping, order });
	counter_deinit(&counter);
	vec_free(&path);
}

void totals_flat(const struct grouping *grouping, enum order order, struct totals *totals)
{
	add_up(grouping, grouping->event_columns, order, totals);
}

void totals_by_label(const struct grouping *grouping, enum order order, struct totals *totals)
{
	add_up(grouping, false, order, totals);
}

/*
 * The tree is never built whole: most of its nodes are too light to show. Each node that is shown
 * owns a run of the stacks, and sorts that run by their next label to find its children.
 */
struct strand {
	size_t next, end; /* in `labels` */
	uint64_t weight, events;
	uint32_t label;
};

struct branch {
	struct total total; /* first, for compare_totals() */
	size_t first, end;  /* in `strands` */
};

struct tree {
	struct ranking ranking;
	uint64_t least;
	bool inverted, pruned;
	struct path labels;
	VEC(struct strand) strands;
	VEC(struct branch) pending;
};

#define NO_LABEL UINT32_MAX

static int compare_strands(const void *left, const void *right)
{
	return COMPARE(((const struct strand *)left)->label, ((const struct strand *)right)->label);
}

static int compare_branches(const void *left, const void *right, void *context)
{
	return compare_totals(right, left, context);
}

static void push_children(struct tree *tree, size_t first, size_t end, uint32_t depth)
{
	struct strand *strands = tree->strands.items;
	size_t before = tree->pending.count;

	for (struct strand *strand = strands + first; strand < strands + end; strand++)
		strand->label =
			strand->next < strand->end ? tree->labels.items[strand->next++] : NO_LABEL;
	qsort(strands + first, end - first, sizeof(*strands), compare_strands);
	while (first < end && strands[first].label != NO_LABEL) {
		struct branch child = { { .label = strands[first].label, .depth = depth },
					first,
					0 };

		for (; first < end && strands[first].label == child.total.label; first++) {
			bool ends = strands[first].next == strands[first].end;

			child.total.total += strands[first].weight;
			child.total.self += ends ? strands[first].weight : 0;
			child.total.events += ends || tree->inverted ? strands[first].events : 0;
		}
		child.total.event_label = child.total.label;
		child.end = first;
		if (child.total.total >= tree->least)
			vec_push(&tree->pending, child);
		else
			tree->pruned = true;
	}
	if (tree->pending.count > before)
		qsort_r(tree->pending.items + before, tree->pending.count - before,
			sizeof(struct branch), compare_branches, &tree->ranking);
}

bool totals_tree(const struct grouping *grouping, bool inverted, uint64_t least,
		 struct totals *totals)
{
	struct tree tree = { .ranking = { grouping, ORDER_TOTAL },
			     .least = least,
			     .inverted = inverted };
	size_t fixed = grouping->event_columns ? 1 : 0; /* an event's label stays the root */
	struct path path = { 0 };

	*totals = (struct totals){ 0 };
	vec_for_each(share, &grouping->shares) {
		size_t start = tree.labels.count;

		grouping_expand(grouping, share, &path);
		vec_reserve(&tree.labels, path.count);
		for (size_t i = 0; i < path.count; i++)
			vec_push(&tree.labels,
				 path.items[inverted && i >= fixed ? path.count - 1 - i + fixed :
								     i]);
		vec_push(&tree.strands, (struct strand){ start, tree.labels.count, share->weight,
							 share->events, 0 });
	}
	if (tree.strands.count)
		push_children(&tree, 0, tree.strands.count, 0);
	while (tree.pending.count) {
		struct branch branch = tree.pending.items[--tree.pending.count];

		if (inverted)
			branch.total.self = branch.total.depth == fixed ? branch.total.total : 0;
		vec_push(totals, branch.total);
		push_children(&tree, branch.first, branch.end, branch.total.depth + 1);
	}
	vec_free(&path);
	vec_free(&tree.labels);
	vec_free(&tree.strands);
	vec_free(&tree.pending);
	return tree.pruned;
}

static int compare_calls(const void *left, const void *right, void *grouping)
{
	const struct call *a = left, *b = right;

	if (a->label != b->label)
		return COMPARE(a->label, b->label);
	if (a->other_is_caller != b->other_is_caller)
		return a->other_is_caller ? -1 : 1;
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) :
					grouping_compare(grouping, a->other, b->other);
}

void calls_find(const struct grouping *grouping, const bool *wanted, struct calls *calls)
{
	struct counter counter = { 0 };
	struct calls edges = { 0 };
	struct path path = { 0 };

	*calls = (struct calls){ 0 };
	vec_for_each(share, &grouping->shares) {
		grouping_expand(grouping, share, &path);
		for (size_t i = 1; i < path.count; i++) {
			uint32_t caller = path.items[i - 1], callee = path.items[i];

			if (!wanted[caller] && !wanted[callee])
				continue;

			size_t number = counter_find(&counter, caller, callee);

			if (number >= edges.count)
				vec_push(&edges, (struct call){ caller, callee, false, 0, 0 });
			edges.items[number].weight += counter_once(&counter, number, share);
			edges.items[number].events += i == path.count - 1 ? share->events : 0;
		}
	}
	counter_deinit(&counter);
	vec_for_each(edge, &edges) {
		if (wanted[edge->label])
			vec_push(calls, *edge);
		if (wanted[edge->other])
			vec_push(calls, (struct call){ edge->other, edge->label, true, edge->weight,
						       edge->events });
	}
	if (calls->count)
		qsort_r(calls->items, calls->count, sizeof(struct call), compare_calls,
			(void *)grouping);
	vec_free(&edges);
	vec_free(&path);
}
