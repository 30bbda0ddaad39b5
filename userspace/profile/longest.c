// SPDX-License-Identifier: GPL-2.0-only
#include "profile/longest.h"

#include <fnmatch.h>

#include "profile/fields.h"

/*
 * A thread is idle in a stack where it sleeps for this much of the time that its process is seen.
 * Less will do in a pool of threads that sleep alike.
 */
enum { IDLE_PERCENT = 50, POOL_IDLE_PERCENT = 25, POOL_THREADS = 3 };

/* Numbers events alike if they have the same kind, name and state, and pass the same functions. */
struct likeness {
	const struct view *view;
	struct map stacks; /* to the number of its functions, plus one */
	struct interner functions, keys;
	struct path path;
};

static uint32_t number_stack(struct likeness *likeness, uint32_t stack)
{
	uint64_t number = map_get(&likeness->stacks, stack);
	struct path *path = &likeness->path;

	if (!number) {
		view_expand(likeness->view, stack, path);
		vec_for_each(id, path)
			*id = view_entry(likeness->view, *id)->function;
		number = 1 + interner_add(&likeness->functions, path->items,
					  path->count * sizeof(*path->items));
		map_put(&likeness->stacks, stack, number);
	}
	return (uint32_t)number - 1;
}

static uint32_t likeness_number(struct likeness *likeness, const struct event *event)
{
	const struct profile *profile = likeness->view->profile;
	uint32_t key[] = { event->kind, number_stack(likeness, event->stack),
			   event_string(profile, event, "name"),
			   event_string(profile, event, "state") };

	return interner_add(&likeness->keys, key, sizeof(key));
}

static void likeness_deinit(struct likeness *likeness)
{
	map_deinit(&likeness->stacks);
	interner_deinit(&likeness->functions);
	interner_deinit(&likeness->keys);
	vec_free(&likeness->path);
}

/* The like events of one thread. */
struct habit {
	const struct event *example;
	uint32_t like;
	uint64_t count, weight;
	bool judged;
	bool restful; /* it sleeps, and not for a lock */
	bool idle;    /* and does so nearly all the time */
};

/* When a process is seen, and in how many threads. */
struct presence {
	struct window window;
	uint32_t tid;
	bool threaded;
};

struct ranker {
	struct likeness likeness;
	struct presence *presences; /* by process */
	VEC(struct habit) habits;
	struct map pools;      /* from process and likeness to a number of threads */
	uint32_t *habit_of;    /* by index in the view, plus one; 0 if it is not to be ranked */
	struct map entries;    /* from likeness and openness to an index in the ranking, plus one */
	struct map attendance; /* the pairs of entry and habit seen */
};

static void note_presence(struct ranker *ranker, const struct event *event)
{
	const struct thread *thread = &ranker->likeness.view->profile->threads.items[event->thread];
	struct presence *presence = &ranker->presences[thread->process];
	uint64_t end = event->time + event->weight;

	if (!presence->window.to)
		*presence = (struct presence){ { event->time, end }, thread->tid, false };
	presence->threaded |= presence->tid != thread->tid;
	if (event->time < presence->window.from)
		presence->window.from = event->time;
	if (end > presence->window.to)
		presence->window.to = end;
}

static uint64_t pool_key(const struct profile *profile, const struct habit *habit)
{
	return (uint64_t)profile->threads.items[habit->example->thread].process << 32 | habit->like;
}

static void find_habits(struct ranker *ranker)
{
	const struct view *view = ranker->likeness.view;
	struct interner keys = { 0 };

	for (size_t i = 0; i < view->events.count; i++) {
		const struct event *event = view->events.items[i];

		if (!view_is_slice(view, event))
			continue;

		uint32_t like = likeness_number(&ranker->likeness, event);
		uint64_t key[] = { like, thread_identity(view->profile, event->thread) };
		uint32_t id = interner_add(&keys, key, sizeof(key));

		if (id >= ranker->habits.count)
			vec_push(&ranker->habits, (struct habit){ .example = event, .like = like });
		ranker->habits.items[id].count++;
		ranker->habits.items[id].weight += event->weight;
		ranker->habit_of[i] = id + 1;
		note_presence(ranker, event);
	}
	vec_for_each(habit, &ranker->habits) {
		uint64_t key = pool_key(view->profile, habit);

		map_put(&ranker->pools, key, map_get(&ranker->pools, key) + 1);
	}
	interner_deinit(&keys);
}

/* A thread that wants a lock has work to do. One in a condition variable has none. */
static bool wants_lock(struct likeness *likeness, const struct event *event)
{
	static const char *const patterns[] = { "*pthread_mutex_*lock*", "*pthread_rwlock_*",
						"*lll_lock_wait*", "*::lock_contended*" };

	view_expand(likeness->view, event->stack, &likeness->path);
	vec_for_each(id, &likeness->path)
		for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
			if (!fnmatch(patterns[i], view_function(likeness->view, *id)->name, 0))
				return true;
	return false;
}

static void judge_habit(struct ranker *ranker, struct habit *habit)
{
	const struct profile *profile = ranker->likeness.view->profile;
	const struct event *event = habit->example;
	const struct presence *presence =
		&ranker->presences[profile->threads.items[event->thread].process];
	const char *state = event_text(profile, event, "state");
	uint64_t seen = presence->window.to - presence->window.from;
	bool pooled = map_get(&ranker->pools, pool_key(profile, habit)) >= POOL_THREADS;
	bool sleeps =
		!strcmp(state, "sleep") || !strcmp(event_kind_name(profile, event), KIND_SYSCALL);

	habit->judged = true;
	habit->restful = sleeps && !wants_lock(&ranker->likeness, event);
	/* The one long wait of a lone thread is what held its program up. */
	habit->idle = habit->restful && (presence->threaded || habit->count > 1) &&
		      habit->weight >= seen / 100 * (pooled ? POOL_IDLE_PERCENT : IDLE_PERCENT);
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
static bool is_folded(const struct view *view, const struct event *event)
{
	return event_has_frames(view->profile, event) && event->kind != view->stall_kind &&
	       event->kind != view->span_kind;
}

static void rank_event(struct ranker *ranker, const struct event *event, uint32_t id,
		       struct ranking *ranking)
{
	const struct view *view = ranker->likeness.view;
	struct habit *habit = &ranker->habits.items[id];
	bool open = event->kind == view->wait_kind && event_string(view->profile, event, "open");

	if (!habit->judged)
		judge_habit(ranker, habit);

	bool idle = habit->idle || (open && habit->restful);
	uint64_t key = (uint64_t)habit->like << 2 | (uint64_t)(open && !idle) << 1 | idle;
	uint64_t number = map_get(&ranker->entries, key);

	if (!is_folded(view, event)) {
		vec_push(ranking, (struct ranked){ { event }, 1, 1, event->weight, idle });
		return;
	}
	if (!number) {
		vec_push(ranking, (struct ranked){ .idle = idle });
		map_put(&ranker->entries, key, number = ranking->count);
	}

	struct ranked *entry = &ranking->items[number - 1];

	if (!map_get(&ranker->attendance, number << 32 | id)) {
		map_put(&ranker->attendance, number << 32 | id, 1);
		entry->threads++;
	}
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
		.likeness.view = view,
		.presences = alloc_zeroed(view->profile->processes.count, sizeof(struct presence)),
		.habit_of = alloc_zeroed(view->events.count, sizeof(uint32_t)),
	};

	*ranking = (struct ranking){ 0 };
	find_habits(&ranker);
	for (size_t i = 0; ranker.habits.count && i < view->events.count; i++)
		if (ranker.habit_of[i])
			rank_event(&ranker, view->events.items[i], ranker.habit_of[i] - 1, ranking);
	vec_sort(ranking, compare_ranked);
	vec_for_each(entry, ranking)
		ranking->busy_count += !entry->idle;

	likeness_deinit(&ranker.likeness);
	free(ranker.presences);
	free(ranker.habit_of);
	vec_free(&ranker.habits);
	map_deinit(&ranker.pools);
	map_deinit(&ranker.entries);
	map_deinit(&ranker.attendance);
}

static int compare_series(const struct profile *profile, const struct event *a,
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
	int order = compare_series(profile, a, b);

	return order ? order : COMPARE(a->time, b->time);
}

void history_init(struct history *history, const struct profile *profile,
		  const struct filter *filter)
{
	char *kind = KIND_WALL;
	struct filter wall = filter_for_kind(filter, &kind);
	const struct view *view = &history->view;
	struct error none_recorded;

	*history = (struct history){ 0 };
	wall.longest = false;
	if (!view_init(&history->view, profile, &wall, &none_recorded))
		return;
	vec_for_each(event, &view->events)
		if ((*event)->kind != view->wait_kind || view_is_slice(view, *event))
			vec_push(&history->events, *event);
	if (history->events.count)
		qsort_r(history->events.items, history->events.count,
			vec_item_size(&history->events), compare_history, (void *)profile);
}

void history_deinit(struct history *history)
{
	view_deinit(&history->view);
	vec_free(&history->events);
}

/* Where to start looking for events like `probe`: at the last that began before it. */
static size_t find_start(const struct history *history, const struct event *probe)
{
	const struct profile *profile = history->view.profile;
	size_t low = 0, high = history->events.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (compare_history(&history->events.items[middle], &probe, (void *)profile) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low && !compare_series(profile, history->events.items[low - 1], probe) ? low - 1 :
											low;
}

static void add_series(const struct history *history, const struct event *probe,
		       struct likeness *likeness, struct activities *activities)
{
	const struct profile *profile = history->view.profile;
	struct window window = { probe->time, probe->time + probe->weight };

	for (size_t i = find_start(history, probe); i < history->events.count; i++) {
		const struct event *event = history->events.items[i];
		uint64_t weight = window_overlap(window, event);

		if (compare_series(profile, event, probe) || event->time >= window.to)
			break;
		if (event_measure(profile, event) == MEASURE_SAMPLED)
			weight = event->time >= window.from ? event->weight : 0;
		if (!weight)
			continue;

		uint32_t id = likeness_number(likeness, event);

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

void history_find(const struct history *history, const struct event *during,
		  struct activities *activities)
{
	struct likeness likeness = { .view = &history->view };
	struct event probe = *during;

	activities->count = 0;
	for (size_t i = 0; history->events.count && i < history->view.profile->kinds.count; i++) {
		probe.kind = (uint16_t)i;
		if (history->view.kinds[i])
			add_series(history, &probe, &likeness, activities);
	}
	vec_sort(activities, compare_activities);
	likeness_deinit(&likeness);
}
