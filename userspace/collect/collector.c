// SPDX-License-Identifier: GPL-2.0-only
#include "collect/collector.h"

#include <poll.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "collect/samples.h"
#include "events/logs.h"
#include "events/machine_meters.h"
#include "profile/fields.h"
#include "sdk_reader/clients.h"
#include "source/validate.h"

#define FLUSH_INTERVAL (500 * NS_PER_MS)
#define SWEEP_INTERVAL (200 * NS_PER_MS)
#define LONGEST_SEGMENT (600 * NS_PER_S)
#define LONGEST_WAIT_FOR_NAMES (30 * NS_PER_S)

enum {
	/* Short of the time after which the module takes the reader for stopped. */
	TIMEOUT_MS = RINGPROF_HOLD_MS * 2 / 3,
	/* The holds of one batch stay well below the module's cap. */
	REPLAY_BATCH = RINGPROF_MAX_HOLDS / 8 * sizeof(struct ringprof_map),
	POLL_MS = 100,
	SEGMENT_BYTES_PER_CPU = 3 << 20,
	LARGEST_SEGMENT_BYTES = 256 << 20,
	MAX_EVENTS_WITHOUT_NAMES = 250000,
};

struct collector {
	struct record_sink sink; /* first, so that the one leads to the other */
	struct segment segment;
	struct namer *namer;
	struct files files;
	struct processes processes;
	struct samples samples;
	struct sdk_clients clients;
	struct machine_meters *counters; /* or NULL */
	struct logs *logs;		 /* or NULL */
	struct profile_writer *writer;

	warning_observer *warn;
	void *context;
	size_t warnings_told;

	uint64_t began, segment_began, flushed_at, swept_at;
	size_t segment_budget; /* bytes of tables */
	uint32_t replay_from;  /* the next id to ask for, or 0 */
	bool has_replayed;     /* since the last drain */
	struct summary summary;

	bool is_paused;
	uint64_t paused_at;
	struct collector_mark segment_start;
	size_t events_reviewed;
	uint64_t longest_syscall;
};

static void take_map(struct collector *collector, const struct ringprof_map *map)
{
	if (map->record.flags & RINGPROF_MAP_SHARED) {
		clients_take_map(&collector->clients, map);
		return;
	}
	clients_catch_up(&collector->clients, &map->record);
	processes_take_map(&collector->processes, map);
}

static void take(struct record_sink *sink, unsigned int cpu, const struct ringprof_record *record)
{
	struct collector *collector = (struct collector *)sink;

	if (record->type == RINGPROF_RECORD_SAMPLE || record_is_event(record))
		samples_take(&collector->samples, cpu, (const struct ringprof_sample *)record);
	else if (record->type == RINGPROF_RECORD_MAP)
		take_map(collector, (const struct ringprof_map *)record);
	else if (record->type >= RINGPROF_RECORD_FORK && record->type <= RINGPROF_RECORD_EXISTING)
		processes_take_notice(&collector->processes,
				      (const struct ringprof_process *)record);
}

static void mark_stale(struct record_sink *sink)
{
	struct collector *collector = (struct collector *)sink;

	processes_mark_stale(&collector->processes);
	collector->replay_from = 1;
}

static string_id add_command(struct profile *profile, char **command)
{
	VEC(char) line = { 0 };

	for (; command && *command; command++) {
		if (line.count)
			vec_push(&line, ' ');
		vec_append(&line, *command, strlen(*command));
	}
	string_id id = line.count ? profile_add_text(profile, line.items, line.count) : 0;

	vec_free(&line);
	return id;
}

static void begin_segment(struct collector *collector)
{
	struct segment *segment = &collector->segment;
	const struct record_options *options = segment->options;
	struct profile *profile = &segment->profile;
	uint64_t start = segment->now + segment->epoch;
	struct utsname system = { 0 };

	profile_init(profile);
	uname(&system);

	const char *host = options->host       ? options->host :
			   options->is_private ? "" :
						 system.nodename;
	struct origin origin = {
		.host = profile_add_string(profile, host),
		.kernel = profile_add_string(profile, system.release),
		.source = profile_add_string(profile, segment->source->name),
		.recorder = profile_add_string(profile, RINGPROF_VERSION),
		.command = options->is_private ? 0 : add_command(profile, options->command),
		.tags = profile_add_string(profile, options->tags ? options->tags : ""),
		.cpus = (uint32_t)get_nprocs_conf(),
		.frequency = options->frequency,
	};

	segment->origin = profile_add_origin(profile, origin);
	vec_push(&profile->intervals, (struct interval){ start, start, segment->origin });
	samples_begin_segment(&collector->samples);
	note_reader_begin_segment(&collector->clients.reader);
	files_begin_segment(&collector->files);
	collector->segment_began = segment->now;
	collector->warnings_told = 0;
}

static void spill(void *context);

/* Being preempted between the two clocks would shift every time, so the quickest try counts. */
static void find_epoch(struct segment *segment)
{
	uint64_t quickest = UINT64_MAX;

	for (int try = 0; try < 3; try++) {
		uint64_t before = clock_ns(CLOCK_REALTIME);

		segment->now = segment->source->now(segment->source);

		uint64_t after = clock_ns(CLOCK_REALTIME);

		if (after - before < quickest) {
			quickest = after - before;
			segment->epoch = after - segment->now;
		}
	}
}

struct collector *collector_create(const struct record_options *options,
				   struct sample_source *source, struct broker *broker,
				   struct profile_writer *writer, warning_observer *warn,
				   void *context)
{
	struct collector *collector = alloc_zeroed(1, sizeof(*collector));
	struct segment *segment = &collector->segment;
	size_t budget = (size_t)source->cpus * SEGMENT_BYTES_PER_CPU;

	collector->sink = (struct record_sink){ take, mark_stale, segment->profile.tallies };
	collector->writer = writer;
	collector->warn = warn;
	collector->context = context;
	collector->segment_budget = budget < LARGEST_SEGMENT_BYTES ? budget : LARGEST_SEGMENT_BYTES;
	segment->options = options;
	segment->source = source;
	find_epoch(segment);
	broker_channel_init(&segment->channel, broker, TIMEOUT_MS);

	collector->namer = namer_create(segment);
	files_init(&collector->files, segment, collector->namer);
	processes_init(&collector->processes, segment, &collector->files);
	samples_init(&collector->samples, &collector->processes);
	clients_init(&collector->clients, &collector->samples, spill, collector);
	begin_segment(collector);
	return collector;
}

void collector_destroy(struct collector *collector)
{
	logs_destroy(collector->logs);
	machine_meters_destroy(collector->counters);
	clients_deinit(&collector->clients);
	samples_deinit(&collector->samples);
	processes_deinit(&collector->processes);
	files_deinit(&collector->files);
	namer_destroy(collector->namer);
	broker_channel_deinit(&collector->segment.channel);
	profile_deinit(&collector->segment.profile);
	free(collector);
}

static void drain(struct collector *collector)
{
	struct segment *segment = &collector->segment;

	segment->round++;
	segment->now = segment->source->now(segment->source);
	clients_prepare(&collector->clients);
	segment->now = segment->source->drain(segment->source, &collector->sink);
	clients_poll(&collector->clients);
	collector->has_replayed = false;
	for (size_t size = 0; collector->replay_from && size < REPLAY_BATCH;) {
		struct replayed replayed;
		bool found =
			segment->source->replay(segment->source, collector->replay_from, &replayed);

		collector->replay_from = found ? replayed.id + 1 : 0;
		collector->has_replayed = true;
		size += found ? replayed.size : 0;
	}
}

bool collector_start(struct collector *collector, struct error *error)
{
	struct segment *segment = &collector->segment;

	collector->replay_from = 1;
	do
		drain(collector);
	while (collector->has_replayed);
	if (segment->options->counters)
		collector->counters = machine_meters_create(&collector->processes, "/");
	if (segment->options->logs && !(collector->logs = logs_create(segment, error)))
		return false;
	if (!events_start(&collector->samples.events, error))
		return false;
	collector->is_paused = segment->options->paused;
	if (!collector->is_paused && !segment->source->start(segment->source, error))
		return false;
	segment->now = collector->began = segment->source->now(segment->source);
	segment->profile.intervals.items[0].start = segment->now + segment->epoch;
	segment->profile.intervals.items[0].end = segment->now + segment->epoch;
	return true;
}

const char *collector_sdk_setting(const struct collector *collector)
{
	return collector->clients.setting;
}

bool collector_start_naming(struct collector *collector, int niceness, struct error *error)
{
	return namer_start(collector->namer, niceness, error);
}

static void tell_warnings(struct collector *collector)
{
	struct segment *segment = &collector->segment;
	const struct profile *profile = &segment->profile;

	if (segment->source->warning)
		segment_warn(segment, "%s", segment->source->warning);
	while (collector->warnings_told < profile->warnings.count)
		collector->warn(
			collector->context,
			profile_string(profile,
				       profile->warnings.items[collector->warnings_told++]));
}

/* Counters, logs and programs' buffers know nothing of pauses, so what they add then goes here. */
static void review_new_events(struct collector *collector)
{
	struct segment *segment = &collector->segment;
	struct profile *profile = &segment->profile;
	size_t kept = collector->events_reviewed;

	clients_filter(&collector->clients, kept);
	if (!collector->is_paused && !segment->options->stall)
		kept = profile->events.count;
	for (size_t i = kept; i < profile->events.count; i++) {
		const struct event *event = &profile->events.items[i];

		if (collector->is_paused && event->time > collector->paused_at + segment->epoch)
			continue;
		if (event->weight > collector->longest_syscall &&
		    event->weight >= segment->options->stall &&
		    !strcmp(event_kind_name(profile, event), KIND_SYSCALL))
			collector->longest_syscall = event->weight;
		profile->events.items[kept++] = *event;
	}
	collector->events_reviewed = profile->events.count = kept;
}

static bool flush(struct collector *collector, bool end_segment, struct error *error)
{
	struct profile *profile = &collector->segment.profile;

	if (end_segment)
		processes_end_segment(&collector->processes);
	labels_place(&collector->samples.labels, profile, namer_unanswered(collector->namer));
	tell_warnings(collector);
	review_new_events(collector);
	collector->events_reviewed = 0;
	summary_add(&collector->summary, profile);
	collector->flushed_at = collector->segment.now;
	return end_segment ? profile_writer_finish(collector->writer, profile, error) :
			     profile_writer_flush(collector->writer, profile, error);
}

/* Roughly, with the caches that lead to each entry, but without what the next would start with. */
static size_t segment_bytes(const struct collector *collector)
{
	const struct profile *profile = &collector->segment.profile;

	return profile->stacks.arena.size - collector->clients.reader.rebuilt_bytes +
	       profile->strings.arena.size + profile->field_lists.arena.size +
	       profile->field_lists.entries.count * 32 +
	       (profile_stack_count(profile) + profile->strings.entries.count) * 32 +
	       (profile->frames.count + profile->threads.count) * 80 +
	       profile->processes.count * 128 + collector->files.count * 1024;
}

/* A segment ends at a moment when it waits for nothing; only a very full one is worth a wait. */
static bool segment_should_end(struct collector *collector)
{
	size_t bytes = segment_bytes(collector);

	if (bytes < collector->segment_budget &&
	    collector->segment.now - collector->segment_began < LONGEST_SEGMENT)
		return false;
	return collector_settle(collector, 0) ||
	       (bytes > 2 * collector->segment_budget && collector_settle(collector, 20));
}

static void sweep(struct collector *collector)
{
	collector->swept_at = collector->segment.now;
	kernel_frames_doubt_loadable(&collector->samples.kernel);
	if (collector->has_replayed)
		return;
	processes_sweep(&collector->processes);
	files_sweep(&collector->files);
}

static void extend_span(struct collector *collector)
{
	struct segment *segment = &collector->segment;

	if (!collector->is_paused)
		segment->profile.intervals.items[segment->profile.intervals.count - 1].end =
			segment->now + segment->epoch;
}

bool collector_next_segment(struct collector *collector, struct error *error)
{
	struct profile *profile = &collector->segment.profile;

	if (!flush(collector, true, error))
		return false;
	collector->segment_start.bytes = profile_writer_size(collector->writer);
	collector->segment_start.recorded += profile_duration(profile);
	profile_deinit(profile);
	begin_segment(collector);
	return true;
}

/* A writer that fails here says so again at the next flush. */
static void spill(void *context)
{
	struct collector *collector = context;
	struct error ignored;

	if (!collector->began)
		return;
	extend_span(collector);
	if (!collector->clients.needs_segment && segment_should_end(collector))
		collector_next_segment(collector, &ignored);
	else
		flush(collector, false, &ignored);
}

static bool resume(struct collector *collector, struct error *error);

/* After --paused, and until someone steers, a program may resume its own recording. */
static bool serve_clients(struct collector *collector, struct error *error)
{
	struct sdk_clients *clients = &collector->clients;

	if (!clients->is_asked_to_resume || !(clients->settings.flags & RINGPROF_SEAT_ASLEEP))
		return true;

	bool resumed = resume(collector, error);

	clients_end_standby(clients);
	return resumed;
}

static bool flush_is_due(struct collector *collector)
{
	struct segment *segment = &collector->segment;
	uint64_t last = collector->flushed_at;

	if (!segment->options->is_live)
		return segment->now - last >= FLUSH_INTERVAL;
	return collector_settle(collector, 5) ||
	       segment->now - (last ? last : collector->began) >= LONGEST_WAIT_FOR_NAMES ||
	       segment->profile.events.count >= MAX_EVENTS_WITHOUT_NAMES;
}

bool collector_poll(struct collector *collector, struct error *error)
{
	struct segment *segment = &collector->segment;

	if (segment_should_end(collector) && !collector_next_segment(collector, error))
		return false;
	machine_meters_poll(collector->counters, false);
	logs_poll(collector->logs, false);
	drain(collector);
	extend_span(collector);
	samples_retry(&collector->samples, false);
	if (segment->now - collector->swept_at >= SWEEP_INTERVAL)
		sweep(collector);

	namer_exchange(collector->namer, 0);
	review_new_events(collector);
	return serve_clients(collector, error) &&
	       (!flush_is_due(collector) || flush(collector, false, error));
}

void collector_cut(struct collector *collector)
{
	struct segment *segment = &collector->segment;
	const struct record_options *options = segment->options;
	enum ringprof_snapshot_kind kind =
		options->every_thread ? RINGPROF_SNAPSHOT_THREADS : RINGPROF_SNAPSHOT_WAITS;
	uint32_t id = 1;

	if (!collector->is_paused && collector->clients.has_queues) {
		drain(collector);
		clients_cut(&collector->clients);
		extend_span(collector);
	}
	if (collector->is_paused || (!options->off_cpu && !options->every_thread))
		return;
	while (id) {
		if (!segment->source->snapshot(segment->source, kind, &id)) {
			segment_warn(
				segment,
				"the kernel had no memory to take the stacks of waiting threads, so some are missing");
			break;
		}
		drain(collector);
	}
	extend_span(collector);
}

void collector_stop(struct collector *collector)
{
	struct segment *segment = &collector->segment;

	machine_meters_poll(collector->counters, true);
	logs_poll(collector->logs, true);
	collector_cut(collector);
	segment->source->stop(segment->source);
	drain(collector);
	clients_stop(&collector->clients);
	extend_span(collector);
}

void collector_pause(struct collector *collector)
{
	struct segment *segment = &collector->segment;

	clients_end_standby(&collector->clients);
	if (collector->is_paused)
		return;
	collector_cut(collector);
	segment->source->stop(segment->source);
	drain(collector);
	extend_span(collector);
	collector->is_paused = true;
	collector->paused_at = segment->now;
}

static bool resume(struct collector *collector, struct error *error)
{
	struct segment *segment = &collector->segment;

	if (!collector->is_paused)
		return true;
	drain(collector);
	review_new_events(collector);

	uint64_t start = segment->now + segment->epoch;
	struct interval *last =
		&segment->profile.intervals.items[segment->profile.intervals.count - 1];

	if (!segment->source->start(segment->source, error))
		return false;
	collector->is_paused = false;
	vec_push(&collector->clients.reader.gaps,
		 (struct pause_interval){ collector->paused_at, segment->now });
	if (last->start == last->end)
		last->start = last->end = start;
	else
		vec_push(&segment->profile.intervals,
			 (struct interval){ start, start, segment->origin });
	return true;
}

bool collector_resume(struct collector *collector, struct error *error)
{
	if (!resume(collector, error))
		return false;
	collector->clients.pauses.only_resumed = false;
	clients_end_standby(&collector->clients);
	return true;
}

void collector_forget_stalls(struct collector *collector)
{
	collector->longest_syscall = collector->clients.reader.longest_stall = 0;
}

bool collector_enable(struct collector *collector, const char *glob, bool on, size_t *matches)
{
	size_t events = events_enable(&collector->samples.events, glob, on);

	*matches = events + clients_count_markers(&collector->clients, glob);
	/* A marker may yet come, but a colon suggests a kernel event, and none of those will. */
	if (!*matches && strchr(glob, ':'))
		return false;
	return clients_enable(&collector->clients, glob, on) || events;
}

bool collector_settle(struct collector *collector, int wait_ms)
{
	samples_retry(&collector->samples, false);
	if (collector->samples.waiting.count && !namer_unanswered(collector->namer))
		poll(NULL, 0, wait_ms);
	namer_exchange(collector->namer, namer_unanswered(collector->namer) ? wait_ms : 0);
	return !collector->samples.waiting.count && !namer_unanswered(collector->namer);
}

bool collector_finish(struct collector *collector, struct error *error)
{
	samples_retry(&collector->samples, true);
	if (namer_unanswered(collector->namer))
		segment_warn(
			&collector->segment,
			"naming was interrupted; 'ringprof symbolize' can add the missing names");
	return flush(collector, true, error);
}

struct collector_status collector_status(const struct collector *collector)
{
	return (struct collector_status){
		.summary = collector->summary,
		.elapsed = collector->segment.now - collector->began,
		.recorded = collector->segment_start.recorded +
			    profile_duration(&collector->segment.profile),
		.bytes = profile_writer_size(collector->writer),
		.segment_start = collector->segment_start,
		.longest_syscall = collector->longest_syscall,
		.timeout_ms =
			clients_timeout(&collector->clients, collector->has_replayed ? 0 : POLL_MS),
		.is_paused = collector->is_paused,
		.unnamed = namer_unanswered(collector->namer),
		.live_processes = collector->processes.alive,
		.dump_requests = collector->clients.dump_requests,
		.longest_stall = collector->is_paused ? 0 : collector->clients.reader.longest_stall,
		.heartbeat_silence = collector->is_paused ? 0 : collector->clients.silence,
		.is_replaying = collector->has_replayed,
	};
}
