// SPDX-License-Identifier: GPL-2.0-only
#include "base/clock.h"
#include "base/text.h"
#include "collect/state.h"

#define SWEEP_INTERVAL (200 * NS_PER_MS)

enum {
	POLL_MS = 100,
	BUSY_POLL_MS = 10, /* see clients_are_busy() and runtimes_patience() */
	/* Bytes of records. The holds of one batch stay well below the module's cap. */
	REPLAY_BATCH = RINGPROF_MAX_HOLDS / 8 * sizeof(struct ringprof_map),
	/* A queue may hold millions of notes, so their events are written as they are read. */
	NOTE_BATCH = 16384,
	NOTE_BATCHES_A_POLL = 32,
};

/* Returns true if it has left some for later. This may end the segment. */
static bool read_queue(struct collector *collector, struct note_queue *queue, uint64_t until,
		       size_t batches)
{
	struct error ignored; /* a writer that fails here says so again at the next poll */
	bool has_more = collector->began;

	for (; has_more && batches; batches--) {
		has_more = note_queue_read(&collector->clients.reader, queue, until, NOTE_BATCH);
		if (collector->segment.profile.events.count >= NOTE_BATCH / 4)
			collector_flush(collector, true, &ignored);
	}
	return has_more;
}

/* Reads no more than the queues can hold, since the client may go on writing. */
static void read_client(struct collector *collector, struct sdk_client *client, uint64_t until)
{
	vec_for_each(queue, &client->queues)
		read_queue(collector, *queue, until, (*queue)->words / NOTE_BATCH + 1);
}

static void end_client(struct collector *collector, struct sdk_client *client, uint64_t time,
		       bool is_exec)
{
	const struct tracked_process *process = client->process;

	/* The two clocks agree only so well, and the last notes come just before the end. */
	read_client(collector, client, time + NS_PER_MS);
	clients_remove(&collector->clients, client, time);
	pauses_end(&collector->clients.pauses, &process->identity, time, is_exec);
}

/* A client's calls are named by its mappings, so they are read before a record changes those. */
static void catch_up_with_client(struct collector *collector, const struct ringprof_record *record)
{
	const struct tracked_process *process =
		map_get_pointer(&collector->processes.by_id, record->id);

	if (!process || !process->client)
		return;
	if (process_is_superseded(process, record))
		end_client(collector, process->client, record->time, process->is_alive);
	else if (record->type == RINGPROF_RECORD_EXIT && process_is_current(process, record))
		end_client(collector, process->client, record->time, false);
	else if (record->type == RINGPROF_RECORD_MAP && !(record->flags & RINGPROF_MAP_SHARED) &&
		 collector->settings->sdk.calls && process->is_alive)
		read_client(collector, process->client, record->time);
}

static void take_notice(struct collector *collector, const struct ringprof_process *notice)
{
	processes_take_notice(&collector->processes, notice);
	events_see_process(&collector->events, &notice->record);
}

/* A waker's stack belongs to the wait that it ends, whoever the waker is. */
static void take_sample(struct collector *collector, unsigned int cpu,
			const struct ringprof_record *record, struct handler *handler)
{
	if (record->type == RINGPROF_RECORD_WAKE || processes_want(&collector->processes, record))
		samples_take(&collector->samples, cpu, (const struct ringprof_sample *)record,
			     handler);
}

static void take(struct record_sink *sink, unsigned int cpu, const struct ringprof_record *record)
{
	struct collector *collector = (struct collector *)sink;
	struct handler *handler = NULL;

	/* The segment may end here, but not after the handling of the record has begun. */
	if (collector->clients.all.count)
		catch_up_with_client(collector, record);

	if (record->type == RINGPROF_RECORD_SAMPLE ||
	    (handler = events_find_handler(&collector->events, record)))
		take_sample(collector, cpu, record, handler);
	else if (record->type == RINGPROF_RECORD_MAP && record->flags & RINGPROF_MAP_SHARED)
		clients_take_map(&collector->clients, (const struct ringprof_map *)record);
	else if (record->type == RINGPROF_RECORD_MAP)
		processes_take_map(&collector->processes, (const struct ringprof_map *)record);
	else if (record->type >= RINGPROF_RECORD_FORK && record->type <= RINGPROF_RECORD_EXISTING)
		take_notice(collector, (const struct ringprof_process *)record);
}

static void mark_stale(struct record_sink *sink)
{
	struct collector *collector = (struct collector *)sink;

	processes_mark_stale(&collector->processes);
	collector->replay_from = 1;
}

struct collector *collector_create(const struct collector_settings *settings,
				   struct sample_source *source, struct child *broker,
				   struct profile_writer *writer, warning_observer *warn,
				   void *context)
{
	struct collector *collector = alloc_zeroed(1, sizeof(*collector));
	struct segment *segment = &collector->segment;

	collector->sink = (struct record_sink){ take, mark_stale, segment->profile.tallies };
	collector->settings = settings;
	collector->writer = writer;
	collector->warn = warn;
	collector->context = context;
	segment_init(segment, &settings->segment, source, broker);
	collector->namer = namer_create(segment);
	files_init(&collector->files, segment, collector->namer);
	processes_init(&collector->processes, segment, &collector->files);
	samples_init(&collector->samples, &collector->processes);
	clients_init(&collector->clients, &settings->sdk, &collector->samples.runtimes.user,
		     settings->paused);
	return collector;
}

void collector_destroy(struct collector *collector)
{
	clients_deinit(&collector->clients);
	events_deinit(&collector->events);
	processes_deinit(&collector->processes);
	samples_deinit(&collector->samples);
	files_deinit(&collector->files);
	namer_destroy(collector->namer);
	segment_deinit(&collector->segment);
	free(collector);
}

static void poll_clients(struct collector *collector)
{
	size_t batches = NOTE_BATCHES_A_POLL / (collector->clients.by_inode.count + 1) + 1;

	collector->has_unread_notes = false;
	vec_for_each(client, &collector->clients.all) {
		/* After lost records, its calls cannot be named until it has been replayed. */
		if (!(*client)->process->is_alive)
			continue;
		vec_for_each(queue, &(*client)->queues)
			collector->has_unread_notes |=
				read_queue(collector, *queue, collector->segment.now, batches);
	}
	clients_poll(&collector->clients);
}

/* Asks the source about some more of the running processes, for the next drain to deliver. */
static void replay_batch(struct collector *collector)
{
	struct sample_source *source = collector->segment.source;

	collector->has_replayed = collector->replay_from;
	for (size_t size = 0; collector->replay_from && size < REPLAY_BATCH;) {
		struct replayed replayed;
		bool found = source->replay(source, collector->replay_from, &replayed);

		collector->replay_from = found ? replayed.id + 1 : 0;
		size += found ? replayed.size : 0;
	}
}

static void drain(struct collector *collector)
{
	struct segment *segment = &collector->segment;

	segment->round++;
	segment->now = segment->source->now(segment->source);
	clients_prepare(&collector->clients);
	segment->now = segment->source->drain(segment->source, &collector->sink);
	poll_clients(collector);
	replay_batch(collector);
	collector_extend_interval(collector);
}

const char *collector_sdk_variable(const struct collector *collector)
{
	return collector->clients.variable;
}

bool collector_start_events(struct collector *collector, struct error *error)
{
	return events_start(&collector->events, &collector->settings->events, &collector->processes,
			    error);
}

bool collector_start(struct collector *collector, int niceness, struct error *error)
{
	struct segment *segment = &collector->segment;
	struct interval *first = &segment->profile.intervals.items[0];

	if (!namer_start(collector->namer, niceness, error))
		return false;
	collector->replay_from = 1;
	do
		drain(collector);
	while (collector->has_replayed);
	collector->is_paused = collector->settings->paused;
	if (!collector->is_paused && !segment->source->start(segment->source, error))
		return false;
	segment->now = collector->began = segment->source->now(segment->source);
	collector->clients.pauses.counted_until = segment->now;
	first->start = first->end = segment->now + segment->epoch;
	return true;
}

static void sweep(struct collector *collector)
{
	uint64_t now = collector->swept_at = collector->segment.now;

	kernel_frames_expire(&collector->samples.kernel);
	runtimes_trim(&collector->samples.runtimes);
	if (collector->has_replayed)
		return;
	for (size_t i = collector->clients.all.count; i--;)
		if (process_has_expired(collector->clients.all.items[i]->process, now))
			end_client(collector, collector->clients.all.items[i], now, false);
	processes_sweep(&collector->processes);
	files_sweep(&collector->files);
}

static void begin_interval(struct segment *segment)
{
	uint64_t start = segment->now + segment->epoch;
	struct interval *last =
		&segment->profile.intervals.items[segment->profile.intervals.count - 1];

	if (last->start == last->end)
		last->start = last->end = start;
	else
		vec_push(&segment->profile.intervals,
			 (struct interval){ start, start, segment->origin });
}

static bool resume(struct collector *collector, struct error *error)
{
	struct segment *segment = &collector->segment;

	if (!collector->is_paused)
		return true;
	drain(collector);
	collector_review_events(collector);
	if (!segment->source->start(segment->source, error))
		return false;
	collector->is_paused = false;
	collector->clients.pauses.counted_until = segment->now;
	vec_push(&collector->clients.reader.gaps,
		 (struct pause_interval){ collector->paused_at, segment->now });
	begin_interval(segment);
	return true;
}

/* This comes one poll after the step was found, so that a file can end in between. */
static void take_clock_step(struct collector *collector)
{
	collector_review_events(collector);
	segment_take_step(&collector->segment, collector->clock_step);
	ticks_restart(&collector->clients.reader.ticks, collector->segment.source);
	if (!collector->is_paused)
		begin_interval(&collector->segment);
}

bool collector_poll(struct collector *collector, struct error *error)
{
	struct sdk_clients *clients = &collector->clients;

	if (collector->clock_step)
		take_clock_step(collector);
	events_poll(&collector->events, false);
	drain(collector);
	collector->clock_step = segment_find_step(&collector->segment);
	if (collector->clock_step)
		collector_cut(collector);
	samples_retry(&collector->samples, false);
	if (!collector->samples.waiting.count)
		events_settle(&collector->events, false);
	if (collector->segment.now - collector->swept_at >= SWEEP_INTERVAL)
		sweep(collector);
	collector_review_events(collector);
	/* After --paused, and until `ctl` is used, a client may start the recording. */
	if (clients->is_asked_to_resume && clients->seat.flags & RINGPROF_SEAT_ASLEEP) {
		if (!resume(collector, error))
			return false;
		clients_end_standby(clients);
	}
	return collector_flush(collector, false, error);
}

static void take_snapshot(struct collector *collector, enum ringprof_snapshot_kind kind)
{
	struct sample_source *source = collector->segment.source;

	for (uint32_t id = 1; id; drain(collector)) {
		if (!source->snapshot(source, kind, &id)) {
			segment_warn(
				&collector->segment,
				"the kernel had no memory to take the stacks of waiting threads, so some are missing");
			return;
		}
	}
}

void collector_cut(struct collector *collector)
{
	if (collector->is_paused)
		return;
	if (collector->clients.has_queues) {
		drain(collector);
		clients_cut(&collector->clients);
	}
	for (uint32_t kind = 0; collector->events.snapshots >> kind; kind++)
		if (collector->events.snapshots >> kind & 1)
			take_snapshot(collector, kind);
}

static void stop_source(struct collector *collector)
{
	collector_cut(collector);
	collector->segment.source->stop(collector->segment.source);
	drain(collector);
}

void collector_stop(struct collector *collector)
{
	struct sdk_clients *clients = &collector->clients;

	events_poll(&collector->events, true);
	stop_source(collector);
	while (clients->all.count)
		end_client(collector, clients->all.items[clients->all.count - 1],
			   collector->segment.now, false);
	clients_warn_if_unused(clients);
}

void collector_pause(struct collector *collector)
{
	clients_end_standby(&collector->clients);
	if (collector->is_paused)
		return;
	stop_source(collector);
	if (collector->settings->events.heap_interval)
		segment_warn(&collector->segment,
			     "what is freed during a pause still counts as live");
	collector->is_paused = true;
	collector->paused_at = collector->segment.now;
}

bool collector_resume(struct collector *collector, struct error *error)
{
	if (!resume(collector, error))
		return false;
	collector->clients.pauses.only_resumed = false;
	clients_end_standby(&collector->clients);
	return true;
}

bool collector_enable(struct collector *collector, const char *glob, bool on, size_t *matches)
{
	size_t events = events_enable(&collector->events, glob, on);

	*matches = events + clients_count_markers(&collector->clients, glob);
	/* A marker may yet come, but a colon suggests a kernel event, and none of those will. */
	if (!*matches && strchr(glob, ':'))
		return false;
	return clients_enable(&collector->clients, glob, on) || events;
}

void collector_forget_causes(struct collector *collector)
{
	memset(collector->clients.causes, 0, sizeof(collector->clients.causes));
}

void collector_warn_of_gap(struct collector *collector, uint64_t nanoseconds)
{
	segment_warn(&collector->segment, "dropped the last %s, which could not be written",
		     text_duration(nanoseconds).text);
}

struct collector_status collector_status(const struct collector *collector)
{
	const struct sdk_clients *clients = &collector->clients;
	uint64_t patience =
		clients_are_busy(clients) ? 0 : runtimes_patience(&collector->samples.runtimes);
	int timeout_ms = (int)MAX(MIN(patience / NS_PER_MS, POLL_MS), BUSY_POLL_MS);
	bool has_work =
		collector->has_replayed || collector->has_unread_notes || collector->clock_step;

	return (struct collector_status){
		.summary = collector->summary,
		.elapsed = collector->segment.now - collector->began,
		.recorded = collector->segment_start.recorded +
			    profile_duration(&collector->segment.profile),
		.bytes = profile_writer_size(collector->writer),
		.segment_start = collector->segment_start,
		.timeout_ms = has_work ? 0 : timeout_ms,
		.clock_fd = collector->segment.clock_fd,
		.is_paused = collector->is_paused,
		.clock_has_jumped = collector->clock_step,
		.has_processes = collector->processes.alive || collector->has_replayed,
		.unnamed = namer_unanswered(collector->namer),
		.causes = { clients->causes[INSIDER], clients->causes[OUTSIDER] },
	};
}
