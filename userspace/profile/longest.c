// SPDX-License-Identifier: GPL-2.0-only
#include "profile/longest.h"

#include <fnmatch.h>

#include "profile/fields.h"

/*
 * A thread counts as idle if it sleeps in one stack for this share of its process's lifetime. The
 * share is lower in a pool, where at least POOL_THREADS threads sleep in that stack.
 */
enum { IDLE_PERCENT = 50, POOL_IDLE_PERCENT = 25, POOL_THREADS = 3 };

/* Events are in one class if they have the same kind, name, state and functions in the stack. */
struct classifier {
	const struct view *view;
	struct map stacks; /* from a stack to its list in `functions`, plus one */
	struct interner functions, keys;
	struct path path;
};

static uint32_t number_stack(struct classifier *classifier, uint32_t stack)
{
	uint64_t number = map_get(&classifier->stacks, stack);
	struct path *path = &classifier->path;

	if (!number) {
		view_expand(classifier->view, stack, path);
		vec_for_each(id, path)
			*id = view_entry(classifier->view, *id)->function;
		number = 1 + interner_add(&classifier->functions, path->items,
					  path->count * sizeof(*path->items));
		map_put(&classifier->stacks, stack, number);
	}
	return (uint32_t)number - 1;
}

static uint32_t classify(struct classifier *classifier, const struct event *event)
{
	const struct profile *profile = classifier->view->profile;
	uint32_t key[] = { event->kind, number_stack(classifier, event->stack),
			   event_string(profile, event, "name"),
			   event_string(profile, event, "state") };

	return interner_add(&classifier->keys, key, sizeof(key));
}

static void classifier_deinit(struct classifier *classifier)
{
	map_deinit(&classifier->stacks);
	interner_deinit(&classifier->functions);
	interner_deinit(&classifier->keys);
	vec_free(&classifier->path);
}

/* The events of one class in one thread. */
struct series {
	const struct event *example;
	uint32_t class_id;
	uint64_t count, weight;
	bool is_plain_sleep; /* it sleeps, and not for a lock */
	bool idle;	     /* and does so nearly all the time */
	bool counted[2];     /* among the threads of its entry, and of that for open waits */
};

/* From a process's first event to its last, and whether they are in several threads. */
struct lifetime {
	struct window window;
	uint32_t tid;
	bool threaded;
};

struct ranker {
	struct classifier classifier;
	struct lifetime *lifetimes; /* by process */
	VEC(struct series) all_series;
	struct map pools;    /* from process and class to a number of threads */
	uint32_t *series_of; /* by index in the view, plus one; 0 if it is not to be ranked */
	struct map entries;  /* from class, open and idle to an index in the ranking, plus one */
};

static void extend_lifetime(struct ranker *ranker, const struct event *event)
{
	const struct thread *thread =
		&ranker->classifier.view->profile->threads.items[event->thread];
	struct lifetime *lifetime = &ranker->lifetimes[thread->process];
	uint64_t end = event->time + event->weight;

	if (!lifetime->window.to)
		*lifetime = (struct lifetime){ { event->time, end }, thread->tid, false };
	lifetime->threaded |= lifetime->tid != thread->tid;
	lifetime->window.from = MIN(lifetime->window.from, event->time);
	lifetime->window.to = MAX(lifetime->window.to, end);
}

static uint64_t pool_key(const struct profile *profile, const struct series *series)
{
	return (uint64_t)profile->threads.items[series->example->thread].process << 32 |
	       series->class_id;
}

static void find_series(struct ranker *ranker)
{
	const struct view *view = ranker->classifier.view;
	struct interner keys = { 0 };

	for (size_t i = 0; i < view->events.count; i++) {
		const struct event *event = view->events.items[i];

		if (!view_is_slice(view, event))
			continue;

		uint32_t class_id = classify(&ranker->classifier, event);
		uint64_t key[] = { class_id, thread_identity(view->profile, event->thread) };
		uint32_t id = interner_add(&keys, key, sizeof(key));

		if (id >= ranker->all_series.count)
			vec_push(&ranker->all_series,
				 (struct series){ .example = event, .class_id = class_id });
		ranker->all_series.items[id].count++;
		ranker->all_series.items[id].weight += event->weight;
		ranker->series_of[i] = id + 1;
		extend_lifetime(ranker, event);
	}
	vec_for_each(series, &ranker->all_series) {
		uint64_t key = pool_key(view->profile, series);

		map_put(&ranker->pools, key, map_get(&ranker->pools, key) + 1);
	}
	interner_deinit(&keys);
}

/* A thread that wants a lock has work to do. One in a condition variable has none. */
static bool waits_for_lock(struct classifier *classifier, const struct event *event)
{
	static const char *const patterns[] = { "*pthread_mutex_*lock*", "*pthread_rwlock_*",
						"*lll_lock_wait*", "*::lock_contended*" };

	view_expand(classifier->view, event->stack, &classifier->path);
	vec_for_each(id, &classifier->path)
		for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
			if (!fnmatch(patterns[i], view_function(classifier->view, *id)->name, 0))
				return true;
	return false;
}

static void judge_series(struct ranker *ranker, struct series *series)
{
	const struct profile *profile = ranker->classifier.view->profile;
	const struct event *event = series->example;
	const struct lifetime *lifetime =
		&ranker->lifetimes[profile->threads.items[event->thread].process];
	const char *state = event_text(profile, event, "state");
	uint64_t seen = lifetime->window.to - lifetime->window.from;
	bool pooled = map_get(&ranker->pools, pool_key(profile, series)) >= POOL_THREADS;
	bool sleeps =
		!strcmp(state, "sleep") || !strcmp(event_kind_name(profile, event), KIND_SYSCALL);

	series->is_plain_sleep = sleeps && !waits_for_lock(&ranker->classifier, event);
	/* The one long wait of a lone thread is what held its program up. */
	series->idle = series->is_plain_sleep && (lifetime->threaded || series->count > 1) &&
		       series->weight >= seen / 100 * (pooled ? POOL_IDLE_PERCENT : IDLE_PERCENT);
}

static void keep_if_long(struct ranked *entry, const struct event *event)
{
	for (size_t i = 0; event && i < RANKED_KEPT; i++) {
		const struct event *kept = entry->longest[i];

		if (!kept || event->weight > kept->weight) {
			entry->longest[i] = event;
			event = kept;
		}
	}
}

/* Spans and stalls have no stack to tell them apart by, and each is of interest. */
static bool is_grouped(const struct view *view, const struct event *event)
{
	return event_has_frames(view->profile, event) && event->kind != view->stall_kind &&
	       event->kind != view->span_kind;
}

static void rank_event(struct ranker *ranker, const struct event *event, uint32_t id,
		       struct ranking *ranking)
{
	const struct view *view = ranker->classifier.view;
	struct series *series = &ranker->all_series.items[id];
	bool open = event->kind == view->wait_kind && event_string(view->profile, event, "open");
	bool idle = series->idle || (open && series->is_plain_sleep);
	uint64_t key = (uint64_t)series->class_id << 2 | (uint64_t)(open && !idle) << 1 | idle;
	uint64_t number = map_get(&ranker->entries, key);
	bool *counted = &series->counted[open && !series->idle];

	if (!is_grouped(view, event)) {
		vec_push(ranking, (struct ranked){ { event }, 1, 1, event->weight, idle });
		return;
	}
	if (!number) {
		vec_push(ranking, (struct ranked){ .idle = idle });
		map_put(&ranker->entries, key, number = ranking->count);
	}

	struct ranked *entry = &ranking->items[number - 1];

	entry->threads += !*counted;
	*counted = true;
	entry->count++;
	entry->weight += event->weight;
	keep_if_long(entry, event);
}

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->idle != b->idle)
		return COMPARE(a->idle, b->idle);
	if (a->longest[0]->weight != b->longest[0]->weight)
		return COMPARE(b->longest[0]->weight, a->longest[0]->weight);
	return COMPARE(a->longest[0]->time, b->longest[0]->time);
}

void ranking_init(struct ranking *ranking, const struct view *view)
{
	struct ranker ranker = {
		.classifier.view = view,
		.lifetimes = alloc_zeroed(view->profile->processes.count, sizeof(struct lifetime)),
		.series_of = alloc_zeroed(view->events.count, sizeof(uint32_t)),
	};

	*ranking = (struct ranking){ 0 };
	find_series(&ranker);
	vec_for_each(series, &ranker.all_series)
		judge_series(&ranker, series);
	for (size_t i = 0; ranker.all_series.count && i < view->events.count; i++)
		if (ranker.series_of[i])
			rank_event(&ranker, view->events.items[i], ranker.series_of[i] - 1,
				   ranking);
	vec_sort(ranking, compare_ranked);
	vec_for_each(entry, ranking)
		ranking->busy_count += !entry->idle;

	classifier_deinit(&ranker.classifier);
	free(ranker.lifetimes);
	free(ranker.series_of);
	vec_free(&ranker.all_series);
	map_deinit(&ranker.pools);
	map_deinit(&ranker.entries);
}

static int compare_thread_and_kind(const struct profile *profile, const struct event *a,
				   const struct event *b)
{
	int order =
		COMPARE(thread_identity(profile, a->thread), thread_identity(profile, b->thread));

	return order ? order : COMPARE(a->kind, b->kind);
}

static int compare_history(const void *left, const void *right, void *profile)
{
	const struct event *a = *(const struct event *const *)left;
	const struct event *b = *(const struct event *const *)right;
	int order = compare_thread_and_kind(profile, a, b);

	return order ? order : COMPARE(a->time, b->time);
}

void history_init(struct view *history, const struct profile *profile, const struct filter *filter)
{
	char *kind = KIND_WALL;
	struct filter wall = *filter;
	struct event_list *events = &history->events;
	struct error none_recorded;
	size_t kept = 0;

	wall.kinds = (struct word_list){ &kind, 1, 1 };
	wall.longest = false;
	if (!view_init(history, profile, &wall, &none_recorded))
		return;
	vec_for_each(event, events)
		if ((*event)->kind != history->wait_kind || view_is_slice(history, *event))
			events->items[kept++] = *event;
	events->count = kept;
	qsort_r(events->items, kept, vec_item_size(events), compare_history, (void *)profile);
}

/* Finds the last event of `probe`'s thread and kind that began before it, or else the first. */
static size_t find_start(const struct view *history, const struct event *probe)
{
	const struct profile *profile = history->profile;
	size_t low = 0, high = history->events.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_history(&history->events.items[middle], &probe, (void *)profile) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && !compare_thread_and_kind(profile, history->events.items[low - 1], probe) ?
		       low - 1 :
		       low;
}

static void add_activities(const struct view *history, const struct event *probe,
			   struct classifier *classifier, struct activities *activities)
{
	const struct profile *profile = history->profile;
	struct window window = { probe->time, probe->time + probe->weight };

	for (size_t i = find_start(history, probe); i < history->events.count; i++) {
		const struct event *event = history->events.items[i];
		uint64_t weight = window_overlap(window, event);

		if (compare_thread_and_kind(profile, event, probe) || event->time >= window.to)
			break;
		if (event_measure(profile, event) == MEASURE_SAMPLED)
			weight = event->time >= window.from ? event->weight : 0;
		if (!weight)
			continue;

		uint32_t id = classify(classifier, event);

		if (id >= activities->count)
			vec_push(activities, (struct activity){ event, 0 });
		activities->items[id].weight += weight;
	}
}

static int compare_activities(const void *left, const void *right)
{
	const struct activity *a = left, *b = right;

	return a->weight != b->weight ? COMPARE(b->weight, a->weight) :
					COMPARE(a->example->time, b->example->time);
}

void history_find(const struct view *history, const struct event *during,
		  struct activities *activities)
{
	struct classifier classifier = { .view = history };
	struct event probe = *during;

	activities->count = 0;
	for (size_t i = 0; history->events.count && i < history->profile->kinds.count; i++) {
		probe.kind = (uint16_t)i;
		if (history->kinds[i])
			add_activities(history, &probe, &classifier, activities);
	}
	vec_sort(activities, compare_activities);
	classifier_deinit(&classifier);
}
