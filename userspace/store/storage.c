// SPDX-License-Identifier: GPL-2.0-only
#include "store/storage.h"

#include <errno.h>

#include "base/clock.h"
#include "base/file.h"

/* A segment waits this long for its names between two polls, while the rings fill. */
#define NAMING_TIMEOUT (30 * NS_PER_MS)
#define NAMING_DEADLINE (10 * NS_PER_S)
/* After a failure, a rotation with a longer period than this does not wait for the period's end. */
#define RETRY_INTERVAL (10 * NS_PER_S)

bool storage_init(struct storage *storage, const struct store_settings *settings,
		  file_observer *wrote, void *context, struct error *error)
{
	*storage = (struct storage){ .settings = settings,
				     .wrote = wrote,
				     .context = context,
				     .single.fd = -1,
				     .file_process.socket = -1,
				     .file.fd = -1,
				     .flight.fd = -1,
				     .rotate_at = settings->rotate };
	if (!settings->last && !settings->rotate) {
		if (!single_file_prepare(&storage->single, settings->output, error))
			return false;
		storage->writer = profile_writer_create(storage->single.fd, storage->single.path);
		return !storage->single.temporary ||
		       file_process_start_single(&storage->file_process, &storage->single, error);
	}
	/* A flight recorder makes a trial file, so that a bad path fails now and not at a dump. */
	if (!file_process_start(&storage->file_process, settings, error) ||
	    !file_process_ask(&storage->file_process, FILE_PROCESS_BEGIN, &storage->file, error))
		return false;
	if (settings->rotate) {
		storage->writer = profile_writer_create(storage->file.fd, storage->file.path);
		return true;
	}
	if (!file_process_ask(&storage->file_process, FILE_PROCESS_DISCARD, &storage->file,
			      error) ||
	    !flight_init(&storage->flight, settings, error))
		return false;
	storage->writer = profile_writer_create(storage->flight.fd, "the recording in memory");
	return true;
}

void storage_deinit(struct storage *storage)
{
	profile_writer_destroy(storage->writer);
	new_file_deinit(&storage->single);
	flight_deinit(&storage->flight);
	close_if_open(storage->file.fd);
	file_process_stop(&storage->file_process);
}

bool storage_commit(struct storage *storage, struct error *error)
{
	if (!storage->single.path || !storage->file_process.pid)
		return true;

	bool done = file_process_ask(&storage->file_process, FILE_PROCESS_FINISH, &storage->file,
				     error);

	file_process_stop(&storage->file_process);
	return done;
}

bool storage_request(struct storage *storage, const char *cause)
{
	if (!storage->settings->last && !storage->settings->rotate)
		return false;
	storage->requested = cause;
	return true;
}

/* `failure` is the errno value of a write that failed, or 0. Such a file is deleted. */
static bool finish_file(struct storage *storage, int failure, struct error *error)
{
	struct child *process = &storage->file_process;
	struct error ignored;

	errno = failure;
	if (failure) {
		error_cannot_write(error, storage->file.path);
	} else if (file_process_ask(process, FILE_PROCESS_FINISH, &storage->file, error)) {
		memcpy(storage->last_path, storage->file.path, sizeof(storage->last_path));
		storage->files++;
		return true;
	}
	file_process_ask(process, FILE_PROCESS_DISCARD, &storage->file, &ignored);
	return false;
}

static bool finish_period(struct storage *storage, struct error *error)
{
	if (storage->file.fd >= 0)
		return finish_file(storage, profile_writer_failure(storage->writer), error);
	*error = storage->failure;
	return false;
}

static bool write_dump(struct storage *storage, const struct collector_status *status,
		       enum file_process_step begin, struct error *error)
{
	flight_note_dump(&storage->flight, status);
	return file_process_ask(&storage->file_process, begin, &storage->file, error) &&
	       finish_file(storage,
			   flight_copy(&storage->flight, status, storage->file.fd) ? 0 : errno,
			   error);
}

/* `failure` is NULL if the file is complete. */
static void tell_of_file(struct storage *storage, const char *cause, const struct error *failure)
{
	storage->dropped += failure != NULL;
	storage->requested = NULL;
	storage->wrote(storage->context, failure ? NULL : storage->last_path, cause, failure);
}

/* A dump that fails does not end the recording: the next may find room. */
static void dump(struct storage *storage, const struct collector_status *status)
{
	const char *cause = storage->requested ? storage->requested : storage->flight.cause;
	struct error error;
	bool is_spare = !storage->requested && storage->flight.is_for_outsider;
	bool written = write_dump(storage, status,
				  is_spare ? FILE_PROCESS_BEGIN_SPARE : FILE_PROCESS_BEGIN, &error);

	tell_of_file(storage, cause, written ? NULL : &error);
}

/* A period that cannot be written is dropped. Only the death of the file process is an error. */
static bool rotate(struct storage *storage, struct collector *collector, uint64_t recorded,
		   struct error *error)
{
	bool finished = finish_period(storage, error);

	if (!file_process_ask(&storage->file_process, FILE_PROCESS_BEGIN, &storage->file,
			      &storage->failure) &&
	    storage->file_process.socket < 0) {
		*error = storage->failure;
		return false;
	}
	profile_writer_redirect(storage->writer, storage->file.fd, storage->file.path);
	storage->gap = finished ? 0 : storage->gap + recorded - storage->rotated_at;
	storage->rotated_at = recorded;
	if (!finished)
		collector_warn_of_gap(collector, storage->gap);
	tell_of_file(storage, storage->requested, finished ? NULL : error);
	return true;
}

static void schedule_rotation(struct storage *storage, const struct collector_status *status)
{
	uint64_t period = storage->settings->rotate;

	storage->rotate_at = (status->elapsed / period + 1) * period;
}

static bool wants_file(struct storage *storage, const struct collector_status *status)
{
	if (storage->settings->last)
		return storage->requested || flight_wants_dump(&storage->flight, status);
	if (status->clock_has_jumped || (profile_writer_failure(storage->writer) &&
					 status->recorded - storage->rotated_at >= RETRY_INTERVAL))
		storage->rotate_at = 0;
	/* Empty files would push the last real ones out of --keep. */
	if (status->recorded == storage->rotated_at)
		schedule_rotation(storage, status);
	return storage->requested || status->elapsed >= storage->rotate_at;
}

static bool wait_for_names(struct collector *collector)
{
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + NAMING_TIMEOUT;

	while (!collector_settle(collector, 5))
		if (clock_ns(CLOCK_MONOTONIC) > deadline)
			return false;
	return true;
}

bool storage_stops_waiting(struct storage *storage)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (!storage->names_due)
		storage->names_due = now + NAMING_DEADLINE;
	return (storage->settings->last || storage->settings->rotate) && now >= storage->names_due;
}

bool storage_advance(struct storage *storage, struct collector *collector, struct error *error)
{
	const struct store_settings *settings = storage->settings;

	if (!settings->last && !settings->rotate)
		return true;

	struct collector_status status = collector_status(collector);

	if (settings->last)
		flight_update(&storage->flight, &status);
	collector_forget_causes(collector);

	bool ends_file = wants_file(storage, &status);

	if (!ends_file && !(settings->last && flight_wants_segment(&storage->flight, &status)))
		return true;
	/* The collector has made the cut for a jump of the clock, and the next poll is too late. */
	if (ends_file && !storage->has_cut && !status.clock_has_jumped) {
		collector_cut(collector);
		storage->has_cut = true;
		return true;
	}

	/* Without a dump there is no hurry, until the segment outgrows all that is to be kept. */
	bool is_overdue = ends_file ? storage_stops_waiting(storage) :
				      status.recorded - status.segment_start.recorded >
					      settings->last + NAMING_DEADLINE;

	if (!wait_for_names(collector) && !is_overdue)
		return true;
	if (!collector_next_segment(collector, error))
		return false;
	storage->has_cut = false;
	storage->names_due = 0;
	status = collector_status(collector);
	if (settings->rotate) {
		schedule_rotation(storage, &status);
		return rotate(storage, collector, status.recorded, error);
	}
	if (ends_file)
		dump(storage, &status);
	return true;
}

uint64_t storage_time_left(const struct storage *storage, const struct collector_status *status)
{
	if (storage->requested || storage->has_cut)
		return 0;
	if (storage->settings->last)
		return flight_segment_time_left(&storage->flight, status);
	if (!storage->settings->rotate)
		return UINT64_MAX;
	return storage->rotate_at > status->elapsed ? storage->rotate_at - status->elapsed : 0;
}

bool storage_finish(struct storage *storage, const struct collector_status *status,
		    struct error *error)
{
	if (storage->settings->rotate) {
		if (!finish_period(storage, error))
			return false;
		tell_of_file(storage, NULL, NULL);
		return true;
	}
	if (!storage->settings->last)
		return new_file_close(&storage->single, error);
	flight_update(&storage->flight, status);
	if (storage->requested || flight_wants_dump(&storage->flight, status))
		dump(storage, status);
	return write_dump(storage, status, FILE_PROCESS_BEGIN_PLAIN, error);
}
