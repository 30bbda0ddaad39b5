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
	PATIENCE_MS = RINGPROF_HOLD_MS * 2 / 3,
	/* The holds of one batch stay well below the module's cap. */
	REPLAY_BATCH = RINGPROF_MAX_HOLDS / 8 * sizeof(struct ringprof_map),
	POLL_MS = 100,
	SEGMENT_BYTES_PER_CPU = 3 << 20,
	LARGEST_SEGMENT_BYTES = 256 << 20,
	MOST_EVENTS_WITHOUT_NAMES = 250000,
};

struct recorder {
	struct record_sink sink; /* first, so that the one leads to the other */
	struct capture capture;
	struct namer *namer;
	struct files files;
	struct tasks tasks;
	struct samples samples;
	struct programs programs;
	struct counters *counters; /* or NULL */
	struct logs *logs;	   /* or NULL */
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
	struct recorder_mark segment;
	size_t events_reviewed;
	uint64_t longest_syscall;
};

static void take_map(struct recorder *recorder, const struct ringprof_map *map)
{
	if (map->record.flags & RINGPROF_MAP_SHARED) {
		programs_take_map(&recorder->programs, map);
		return;
	}
	programs_catch_up(&recorder->programs, &map->record);
	tasks_take_map(&recorder->tasks, map);
}

static void take(struct record_sink *sink, unsigned int cpu, const struct ringprof_record *record)
{
	struct recorder *recorder = (struct recorder *)sink;

	if (record->type == RINGPROF_RECORD_SAMPLE || record_is_event(record))
		samples_take(&recorder->samples, cpu, (const struct ringprof_sample *)record);
	else if (record->type == RINGPROF_RECORD_MAP)
		take_map(recorder, (const struct ringprof_map *)record);
	else if (record->type >= RINGPROF_RECORD_FORK && record->type <= RINGPROF_RECORD_EXISTING)
		tasks_take_process(&recorder->tasks, (const struct ringprof_process *)record);
}

static void distrust(struct record_sink *sink)
{
	struct recorder *recorder = (struct recorder *)sink;

	tasks_distrust(&recorder->tasks);
	recorder->replay_from = 1;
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

static void begin_segment(struct recorder *recorder)
{
	struct capture *capture = &recorder->capture;
	const struct record_options *options = capture->options;
	struct profile *profile = &capture->profile;
	uint64_t start = capture->now + capture->epoch;
	struct utsname system = { 0 };

	profile_init(profile);
	uname(&system);

	const char *host = options->host       ? options->host :
			   options->is_private ? "" :
						 system.nodename;
	struct origin origin = {
		.host = profile_add_string(profile, host),
		.kernel = profile_add_string(profile, system.release),
		.source = profile_add_string(profile, capture->source->name),
		.recorder = profile_add_string(profile, RINGPROF_VERSION),
		.command = options->is_private ? 0 : add_command(profile, options->command),
		.tags = profile_add_string(profile, options->tags ? options->tags : ""),
		.cpus = (uint32_t)get_nprocs_conf(),
		.frequency = options->frequency,
	};

	capture->origin = profile_add_origin(profile, origin);
	vec_push(&profile->intervals, (struct interval){ start, start, capture->origin });
	samples_begin_segment(&recorder->samples);
	channel_reader_begin_segment(&recorder->programs.reader);
	files_begin_segment(&recorder->files);
	recorder->segment_began = capture->now;
	recorder->warnings_told = 0;
}

static void spill(void *context);

/* Being preempted between the two clocks would shift every time, so the quickest try counts. */
static void find_epoch(struct capture *capture)
{
	uint64_t quickest = UINT64_MAX;

	for (int try = 0; try < 3; try++) {
		uint64_t before = clock_ns(CLOCK_REALTIME);

		capture->now = capture->source->now(capture->source);

		uint64_t after = clock_ns(CLOCK_REALTIME);

		if (after - before < quickest) {
			quickest = after - before;
			capture->epoch = after - capture->now;
		}
	}
}

struct recorder *recorder_create(const struct record_options *options, struct sample_source *source,
				 struct helper *helper, struct profile_writer *writer,
				 warning_observer *warn, void *context)
{
	struct recorder *recorder = alloc_zeroed(1, sizeof(*recorder));
	struct capture *capture = &recorder->capture;
	size_t budget = (size_t)source->cpus * SEGMENT_BYTES_PER_CPU;

	recorder->sink = (struct record_sink){ take, distrust, capture->profile.tallies };
	recorder->writer = writer;
	recorder->warn = warn;
	recorder->context = context;
	recorder->segment_budget = budget < LARGEST_SEGMENT_BYTES ? budget : LARGEST_SEGMENT_BYTES;
	capture->options = options;
	capture->source = source;
	find_epoch(capture);
	helper_channel_init(&capture->channel, helper, PATIENCE_MS);

	recorder->namer = namer_create(capture);
	files_init(&recorder->files, capture, recorder->namer);
	tasks_init(&recorder->tasks, capture, &recorder->files);
	samples_init(&recorder->samples, &recorder->tasks);
	programs_init(&recorder->programs, &recorder->samples, spill, recorder);
	begin_segment(recorder);
	return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
	logs_destroy(recorder->logs);
	counters_destroy(recorder->counters);
	programs_deinit(&recorder->programs);
	samples_deinit(&recorder->samples);
	tasks_deinit(&recorder->tasks);
	files_deinit(&recorder->files);
	namer_destroy(recorder->namer);
	helper_channel_deinit(&recorder->capture.channel);
	profile_deinit(&recorder->capture.profile);
	free(recorder);
}

static void drain(struct recorder *recorder)
{
	struct capture *capture = &recorder->capture;

	capture->round++;
	capture->now = capture->source->now(capture->source);
	programs_prepare(&recorder->programs);
	capture->now = capture->source->drain(capture->source, &recorder->sink);
	programs_poll(&recorder->programs);
	recorder->has_replayed = false;
	for (size_t size = 0; recorder->replay_from && size < REPLAY_BATCH;) {
		struct replayed replayed;
		bool found =
			capture->source->replay(capture->source, recorder->replay_from, &replayed);

		recorder->replay_from = found ? replayed.id + 1 : 0;
		recorder->has_replayed = true;
		size += found ? replayed.size : 0;
	}
}

bool recorder_start(struct recorder *recorder, struct error *error)
{
	struct capture *capture = &recorder->capture;

	recorder->replay_from = 1;
	do
		drain(recorder);
	while (recorder->has_replayed);
	if (capture->options->counters)
		recorder->counters = counters_create(&recorder->tasks, "/");
	if (capture->options->logs && !(recorder->logs = logs_create(capture, error)))
		return false;
	if (!events_start(&recorder->samples.events, error))
		return false;
	recorder->is_paused = capture->options->paused;
	if (!recorder->is_paused && !capture->source->start(capture->source, error))
		return false;
	capture->now = recorder->began = capture->source->now(capture->source);
	capture->profile.intervals.items[0].start = capture->now + capture->epoch;
	capture->profile.intervals.items[0].end = capture->now + capture->epoch;
	return true;
}

const char *recorder_sdk_setting(const struct recorder *recorder)
{
	return recorder->programs.setting;
}

bool recorder_start_naming(struct recorder *recorder, int niceness, struct error *error)
{
	return namer_start(recorder->namer, niceness, error);
}

static void tell_warnings(struct recorder *recorder)
{
	struct capture *capture = &recorder->capture;
	const struct profile *profile = &capture->profile;

	if (capture->source->warning)
		capture_warn(capture, "%s", capture->source->warning);
	while (recorder->warnings_told < profile->warnings.count)
		recorder->warn(recorder->context,
			       profile_string(profile,
					      profile->warnings.items[recorder->warnings_told++]));
}

/* Counters, logs and programs' buffers know nothing of pauses, so what they add then goes here. */
static void review_new_events(struct recorder *recorder)
{
	struct capture *capture = &recorder->capture;
	struct profile *profile = &capture->profile;
	size_t kept = recorder->events_reviewed;

	programs_filter(&recorder->programs, kept);
	if (!recorder->is_paused && !capture->options->stall)
		kept = profile->events.count;
	for (size_t i = kept; i < profile->events.count; i++) {
		const struct event *event = &profile->events.items[i];

		if (recorder->is_paused && event->time > recorder->paused_at + capture->epoch)
			continue;
		if (event->weight > recorder->longest_syscall &&
		    event->weight >= capture->options->stall &&
		    !strcmp(event_kind_name(profile, event), KIND_SYSCALL))
			recorder->longest_syscall = event->weight;
		profile->events.items[kept++] = *event;
	}
	recorder->events_reviewed = profile->events.count = kept;
}

static bool flush(struct recorder *recorder, bool end_segment, struct error *error)
{
	struct profile *profile = &recorder->capture.profile;

	if (end_segment)
		tasks_end_segment(&recorder->tasks);
	labels_place(&recorder->samples.labels, profile, namer_unanswered(recorder->namer));
	tell_warnings(recorder);
	review_new_events(recorder);
	recorder->events_reviewed = 0;
	summary_add(&recorder->summary, profile);
	recorder->flushed_at = recorder->capture.now;
	return end_segment ? profile_writer_finish(recorder->writer, profile, error) :
			     profile_writer_flush(recorder->writer, profile, error);
}

/* Roughly, with the caches that lead to each entry, but without what the next would start with. */
static size_t segment_bytes(const struct recorder *recorder)
{
	const struct profile *profile = &recorder->capture.profile;

	return profile->stacks.arena.size - recorder->programs.reader.rebuilt_bytes +
	       profile->strings.arena.size + profile->field_lists.arena.size +
	       profile->field_lists.entries.count * 32 +
	       (profile_stack_count(profile) + profile->strings.entries.count) * 32 +
	       (profile->frames.count + profile->threads.count) * 80 +
	       profile->processes.count * 128 + recorder->files.count * 1024;
}

/* A segment ends at a moment when it waits for nothing; only a very full one is worth a wait. */
static bool segment_should_end(struct recorder *recorder)
{
	size_t bytes = segment_bytes(recorder);

	if (bytes < recorder->segment_budget &&
	    recorder->capture.now - recorder->segment_began < LONGEST_SEGMENT)
		return false;
	return recorder_settle(recorder, 0) ||
	       (bytes > 2 * recorder->segment_budget && recorder_settle(recorder, 20));
}

static void sweep(struct recorder *recorder)
{
	recorder->swept_at = recorder->capture.now;
	kernel_frames_doubt_loadable(&recorder->samples.kernel);
	if (recorder->has_replayed)
		return;
	tasks_sweep(&recorder->tasks);
	files_sweep(&recorder->files);
}

static void extend_span(struct recorder *recorder)
{
	struct capture *capture = &recorder->capture;

	if (!recorder->is_paused)
		capture->profile.intervals.items[capture->profile.intervals.count - 1].end =
			capture->now + capture->epoch;
}

bool recorder_next_segment(struct recorder *recorder, struct error *error)
{
	struct profile *profile = &recorder->capture.profile;

	if (!flush(recorder, true, error))
		return false;
	recorder->segment.bytes = profile_writer_size(recorder->writer);
	recorder->segment.recorded += profile_duration(profile);
	profile_deinit(profile);
	begin_segment(recorder);
	return true;
}

/* A writer that fails here says so again at the next flush. */
static void spill(void *context)
{
	struct recorder *recorder = context;
	struct error ignored;

	if (!recorder->began)
		return;
	extend_span(recorder);
	if (!recorder->programs.needs_segment && segment_should_end(recorder))
		recorder_next_segment(recorder, &ignored);
	else
		flush(recorder, false, &ignored);
}

static bool resume(struct recorder *recorder, struct error *error);

/* After --paused, and until someone steers, a program may resume its own recording. */
static bool serve_programs(struct recorder *recorder, struct error *error)
{
	struct programs *programs = &recorder->programs;

	if (!programs->is_asked_to_resume || !(programs->wishes.flags & RINGPROF_SEAT_ASLEEP))
		return true;

	bool resumed = resume(recorder, error);

	programs_wake(programs);
	return resumed;
}

static bool flush_is_due(struct recorder *recorder)
{
	struct capture *capture = &recorder->capture;
	uint64_t last = recorder->flushed_at;

	if (!capture->options->is_watched)
		return capture->now - last >= FLUSH_INTERVAL;
	return recorder_settle(recorder, 5) ||
	       capture->now - (last ? last : recorder->began) >= LONGEST_WAIT_FOR_NAMES ||
	       capture->profile.events.count >= MOST_EVENTS_WITHOUT_NAMES;
}

bool recorder_poll(struct recorder *recorder, struct error *error)
{
	struct capture *capture = &recorder->capture;

	if (segment_should_end(recorder) && !recorder_next_segment(recorder, error))
		return false;
	counters_poll(recorder->counters, false);
	logs_poll(recorder->logs, false);
	drain(recorder);
	extend_span(recorder);
	samples_retry(&recorder->samples, false);
	if (capture->now - recorder->swept_at >= SWEEP_INTERVAL)
		sweep(recorder);

	namer_exchange(recorder->namer, 0);
	review_new_events(recorder);
	return serve_programs(recorder, error) &&
	       (!flush_is_due(recorder) || flush(recorder, false, error));
}

void recorder_cut(struct recorder *recorder)
{
	struct capture *capture = &recorder->capture;
	const struct record_options *options = capture->options;
	enum ringprof_snapshot_kind kind =
		options->every_thread ? RINGPROF_SNAPSHOT_THREADS : RINGPROF_SNAPSHOT_WAITS;
	uint32_t id = 1;

	if (!recorder->is_paused && recorder->programs.has_channels) {
		drain(recorder);
		programs_cut(&recorder->programs);
		extend_span(recorder);
	}
	if (recorder->is_paused || (!options->off_cpu && !options->every_thread))
		return;
	while (id) {
		if (!capture->source->snapshot(capture->source, kind, &id)) {
			capture_warn(
				capture,
				"the kernel had no memory to take the stacks of waiting threads, so some are missing");
			break;
		}
		drain(recorder);
	}
	extend_span(recorder);
}

void recorder_stop(struct recorder *recorder)
{
	struct capture *capture = &recorder->capture;

	counters_poll(recorder->counters, true);
	logs_poll(recorder->logs, true);
	recorder_cut(recorder);
	capture->source->stop(capture->source);
	drain(recorder);
	programs_stop(&recorder->programs);
	extend_span(recorder);
}

void recorder_pause(struct recorder *recorder)
{
	struct capture *capture = &recorder->capture;

	programs_wake(&recorder->programs);
	if (recorder->is_paused)
		return;
	recorder_cut(recorder);
	capture->source->stop(capture->source);
	drain(recorder);
	extend_span(recorder);
	recorder->is_paused = true;
	recorder->paused_at = capture->now;
}

static bool resume(struct recorder *recorder, struct error *error)
{
	struct capture *capture = &recorder->capture;

	if (!recorder->is_paused)
		return true;
	drain(recorder);
	review_new_events(recorder);

	uint64_t start = capture->now + capture->epoch;
	struct interval *last =
		&capture->profile.intervals.items[capture->profile.intervals.count - 1];

	if (!capture->source->start(capture->source, error))
		return false;
	recorder->is_paused = false;
	vec_push(&recorder->programs.reader.gaps,
		 (struct recorder_gap){ recorder->paused_at, capture->now });
	if (last->start == last->end)
		last->start = last->end = start;
	else
		vec_push(&capture->profile.intervals,
			 (struct interval){ start, start, capture->origin });
	return true;
}

bool recorder_resume(struct recorder *recorder, struct error *error)
{
	if (!resume(recorder, error))
		return false;
	recorder->programs.pauses.only_resumed = false;
	programs_wake(&recorder->programs);
	return true;
}

void recorder_forget_stalls(struct recorder *recorder)
{
	recorder->longest_syscall = recorder->programs.reader.longest_stall = 0;
}

bool recorder_enable(struct recorder *recorder, const char *glob, bool on, size_t *matches)
{
	size_t events = events_enable(&recorder->samples.events, glob, on);

	*matches = events + programs_count_markers(&recorder->programs, glob);
	/* A marker may yet come, but a colon suggests a kernel event, and none of those will. */
	if (!*matches && strchr(glob, ':'))
		return false;
	return programs_enable(&recorder->programs, glob, on) || events;
}

bool recorder_settle(struct recorder *recorder, int wait_ms)
{
	samples_retry(&recorder->samples, false);
	if (recorder->samples.waiting.count && !namer_unanswered(recorder->namer))
		poll(NULL, 0, wait_ms);
	namer_exchange(recorder->namer, namer_unanswered(recorder->namer) ? wait_ms : 0);
	return !recorder->samples.waiting.count && !namer_unanswered(recorder->namer);
}

bool recorder_finish(struct recorder *recorder, struct error *error)
{
	samples_retry(&recorder->samples, true);
	if (namer_unanswered(recorder->namer))
		capture_warn(
			&recorder->capture,
			"naming was interrupted; 'ringprof symbolize' can add the missing names");
	return flush(recorder, true, error);
}

struct recorder_status recorder_status(const struct recorder *recorder)
{
	return (struct recorder_status){
		.summary = recorder->summary,
		.elapsed = recorder->capture.now - recorder->began,
		.recorded =
			recorder->segment.recorded + profile_duration(&recorder->capture.profile),
		.bytes = profile_writer_size(recorder->writer),
		.segment = recorder->segment,
		.longest_syscall = recorder->longest_syscall,
		.patience_ms = programs_patience(&recorder->programs,
						 recorder->has_replayed ? 0 : POLL_MS),
		.is_paused = recorder->is_paused,
		.unnamed = namer_unanswered(recorder->namer),
		.live_processes = recorder->tasks.alive,
		.dump_requests = recorder->programs.dump_requests,
		.longest_stall = recorder->is_paused ? 0 : recorder->programs.reader.longest_stall,
		.heartbeat_silence = recorder->is_paused ? 0 : recorder->programs.silence,
		.is_replaying = recorder->has_replayed,
	};
}
