// SPDX-License-Identifier: GPL-2.0-only
#include "store/flight_recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define SHORTEST_DUMP_INTERVAL NS_PER_S
#define OUTSIDERS_DUMP_INTERVAL (60 * NS_PER_S)
/* A dump waits up to this long for a stall to end, so that it holds all of the stall. */
#define STALL_TIMEOUT NS_PER_S

/* Old data goes a segment at a time. More segments would trim closer, but each names all anew. */
enum { SEGMENTS = 10, MAX_BYTES = 64 << 20 };

bool flight_init(struct flight_recorder *flight, const struct store_settings *settings,
		 struct error *error)
{
	*flight = (struct flight_recorder){ .fd = memfd_create("ringprof-last", MFD_CLOEXEC),
					    .settings = settings };
	vec_push(&flight->segments, (struct collector_mark){ 0 });
	if (flight->fd >= 0)
		return true;
	error_set(error, "cannot keep a recording in memory: %s", strerror(errno));
	return error_advise(error, "Allow memfd_create in this sandbox, or use --rotate.");
}

void flight_deinit(struct flight_recorder *flight)
{
	close_if_open(flight->fd);
	vec_free(&flight->segments);
}

static uint64_t subtract_or_zero(uint64_t number, uint64_t amount)
{
	return number > amount ? number - amount : 0;
}

static void drop_old_segments(struct flight_recorder *flight, const struct collector_status *status)
{
	struct collector_mark *segments = flight->segments.items;
	uint64_t since = subtract_or_zero(status->recorded, flight->settings->last);
	size_t old = 0;

	if (flight->cause)
		since = MIN(since, flight->keep_since);
	for (; old + 1 < flight->segments.count; old++) {
		if (segments[old + 1].recorded <= since)
			continue;
		if (status->bytes - segments[old].bytes <= MAX_BYTES)
			break;
		if (!flight->was_cut_short)
			warning_print(
				"the last %s take over %d MiB, so dumps will hold less; record fewer events",
				text_duration(flight->settings->last).text, MAX_BYTES >> 20);
		flight->was_cut_short = true;
	}
	if (!old)
		return;
	fallocate(flight->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
		  (off_t)segments[old].bytes);
	flight->segments.count -= old;
	memmove(segments, segments + old, flight->segments.count * sizeof(*segments));
}

static void request_dump(struct flight_recorder *flight, const struct collector_status *status,
			 enum standing standing, const char *cause, uint64_t length)
{
	if (flight->cause) {
		flight->is_for_outsider &= standing == OUTSIDER;
	} else if (standing == INSIDER || status->elapsed >= flight->next_for_outsiders) {
		flight->cause = cause;
		flight->keep_since = subtract_or_zero(status->recorded, length);
		flight->is_for_outsider = standing == OUTSIDER;
	} else if (status->elapsed >= flight->next_warning) {
		warning_print(
			"refused a dump for %s: other users get one a minute at most, unless -p or --cgroup names their process",
			cause);
		flight->next_warning = flight->next_for_outsiders;
	}
}

static void notice_causes(struct flight_recorder *flight, const struct collector_status *status,
			  enum standing standing)
{
	const struct dump_causes *causes = &status->causes[standing];
	uint64_t stall = flight->settings->stall;
	bool hears_beats = stall && !status->is_paused;
	bool hangs = hears_beats && causes->silence >= stall + STALL_TIMEOUT;

	if (hears_beats && causes->stall >= stall)
		request_dump(flight, status, standing, "a late heartbeat", causes->stall);
	if (hangs && !flight->has_seen_hang[standing])
		request_dump(flight, status, standing, "a missing heartbeat", causes->silence);
	if (stall && causes->syscall >= stall)
		request_dump(flight, status, standing, "a slow system call", causes->syscall);
	if (causes->is_requested)
		request_dump(flight, status, standing, "ringprof_dump()", 0);
	flight->has_seen_hang[standing] = hangs;
}

void flight_update(struct flight_recorder *flight, const struct collector_status *status)
{
	if (status->segment_start.bytes > flight->segments.items[flight->segments.count - 1].bytes)
		vec_push(&flight->segments, status->segment_start);
	notice_causes(flight, status, INSIDER);
	notice_causes(flight, status, OUTSIDER);
	drop_old_segments(flight, status);
}

uint64_t flight_segment_time_left(const struct flight_recorder *flight,
				  const struct collector_status *status)
{
	if (status->is_paused)
		return UINT64_MAX;
	return subtract_or_zero(flight->settings->last / SEGMENTS,
				status->recorded - status->segment_start.recorded);
}

bool flight_wants_segment(const struct flight_recorder *flight,
			  const struct collector_status *status)
{
	return !flight_segment_time_left(flight, status) ||
	       status->bytes - status->segment_start.bytes > MAX_BYTES / SEGMENTS;
}

bool flight_wants_dump(const struct flight_recorder *flight, const struct collector_status *status)
{
	return flight->cause && status->elapsed >= flight->next_allowed;
}

void flight_note_dump(struct flight_recorder *flight, const struct collector_status *status)
{
	uint64_t last = flight->settings->last;

	/* However often programs stall, their dumps take no more room than a plain recording. */
	if (flight->cause && flight->is_for_outsider)
		flight->next_for_outsiders = status->elapsed + MAX(last, OUTSIDERS_DUMP_INTERVAL);
	else if (flight->cause)
		flight->next_allowed = status->elapsed + MAX(last, SHORTEST_DUMP_INTERVAL);
	flight->cause = NULL;
}

bool flight_copy(const struct flight_recorder *flight, const struct collector_status *status,
		 int fd)
{
	off_t at = (off_t)flight->segments.items[0].bytes;

	while ((uint64_t)at < status->bytes)
		if (sendfile(fd, flight->fd, &at, status->bytes - (uint64_t)at) <= 0)
			return false;
	return true;
}
