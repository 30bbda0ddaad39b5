// SPDX-License-Identifier: GPL-2.0-only
#include "sdk_reader/pauses.h"

#include "base/clock.h"

/* Samples that wait for a remote file may be unwound this long after their process's exit. */
#define HISTORY_DELAY (5 * NS_PER_S)

enum { MAX_SWITCHES = 4096 };

struct pause_switch {
	uint64_t time;
	enum pause_state state;
};

struct history {
	uint64_t start_time, exit_time;
	VEC(struct pause_switch) switches; /* in time order, and never empty */
};

static void destroy_history(struct history *history)
{
	if (history)
		vec_free(&history->switches);
	free(history);
}

void pauses_deinit(struct pauses *pauses)
{
	map_for_each(slot, &pauses->by_pid)
		destroy_history(slot->pointer);
	map_deinit(&pauses->by_pid);
}

static struct history *find(const struct pauses *pauses, uint32_t pid, uint64_t start_time)
{
	struct history *history = map_get_pointer(&pauses->by_pid, pid);

	return history && history->start_time == start_time ? history : NULL;
}

void pauses_note(struct pauses *pauses, const struct ringprof_record *process, uint64_t time,
		 enum pause_state state)
{
	struct history *history = find(pauses, process->pid, process->start_time);

	if (!history) {
		destroy_history(map_get_pointer(&pauses->by_pid, process->pid));
		history = alloc_zeroed(1, sizeof(*history));
		history->start_time = process->start_time;
		map_put_pointer(&pauses->by_pid, process->pid, history);
	}
	if (history->switches.count == MAX_SWITCHES) {
		history->switches.count /= 2;
		memcpy(history->switches.items, history->switches.items + MAX_SWITCHES / 2,
		       MAX_SWITCHES / 2 * sizeof(struct pause_switch));
	}
	vec_push(&history->switches, (struct pause_switch){ time, state });

	/* A process's boards are read one after the other, so a switch may come out of order. */
	struct pause_switch *switches = history->switches.items;

	for (size_t i = history->switches.count - 1; i && switches[i - 1].time > time; i--) {
		switches[i] = switches[i - 1];
		switches[i - 1] = (struct pause_switch){ time, state };
	}
}

void pauses_end(struct pauses *pauses, const struct ringprof_record *process, uint64_t time,
		bool is_exec)
{
	struct history *history = find(pauses, process->pid, process->start_time);

	if (!history)
		return;
	history->exit_time = time;
	if (is_exec)
		pauses_note(pauses, process, time, PAUSE_NEITHER);
}

/* When the process exited, or UINT64_MAX. A switch after an exec is the new program's. */
static uint64_t end_of(const struct history *history)
{
	uint64_t last = history->switches.items[history->switches.count - 1].time;

	return history->exit_time && history->exit_time >= last ? history->exit_time : UINT64_MAX;
}

void pauses_sweep(struct pauses *pauses, uint64_t now)
{
	map_for_each(slot, &pauses->by_pid) {
		while (slot->pointer && now > HISTORY_DELAY &&
		       end_of(slot->pointer) < now - HISTORY_DELAY)
			destroy_history(map_remove(&pauses->by_pid, slot->key));
	}
}

static enum pause_state state_at(const struct history *history, uint64_t time)
{
	size_t before = history ? vec_count_up_to(&history->switches, time, time) : 0;

	return before ? history->switches.items[before - 1].state : PAUSE_NEITHER;
}

enum pause_state pauses_latest(const struct pauses *pauses, const struct ringprof_record *process)
{
	return state_at(find(pauses, process->pid, process->start_time), UINT64_MAX);
}

void pauses_filter(const struct pauses *pauses, struct segment *segment, size_t from)
{
	struct profile *profile = &segment->profile;
	size_t kept = from;

	if (!pauses->by_pid.count && !pauses->only_resumed)
		return;
	for (size_t i = from; i < profile->events.count; i++) {
		const struct event *event = &profile->events.items[i];
		const struct process *process =
			&profile->processes.items[profile->threads.items[event->thread].process];
		const struct history *history = map_get_pointer(&pauses->by_pid, process->pid);
		bool is_its = history &&
			      segment_wall_time(segment, history->start_time) == process->start;
		enum pause_state state =
			state_at(is_its ? history : NULL, event->time - segment->epoch);

		if (state == PAUSE_RESUMED || (state == PAUSE_NEITHER && !pauses->only_resumed))
			profile->events.items[kept++] = *event;
	}
	profile->events.count = kept;
}

uint64_t pauses_count(struct pauses *pauses, uint64_t until)
{
	uint64_t total = 0;

	map_for_each(slot, &pauses->by_pid) {
		const struct history *history = slot->pointer;
		uint64_t start = MAX(pauses->counted_until, history->start_time);
		uint64_t end = MIN(until, end_of(history));

		for (size_t i = history->switches.count; i-- && end > start;) {
			const struct pause_switch *change = &history->switches.items[i];

			if (change->time < end && change->state == PAUSE_PAUSED)
				total += end - MAX(change->time, start);
			end = MIN(end, change->time);
		}
	}
	pauses->counted_until = MAX(pauses->counted_until, until);
	return total;
}
