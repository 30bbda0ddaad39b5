// SPDX-License-Identifier: GPL-2.0-only
#include "store/storage.h"

#include "base/clock.h"
#include "base/file.h"

/* A segment cannot end before its names are there, and meanwhile the rings fill. */
#define NAMING_TIMEOUT (30 * NS_PER_MS)

bool storage_init(struct storage *storage, const struct store_settings *settings,
		  struct storage_observer observer, struct error *error)
{
	*storage = (struct storage){ .settings = settings,
				     .observer = observer,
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

static bool finish_file(struct storage *storage, unsigned int then, struct error *error)
{
	memcpy(storage->last_path, storage->file.path, sizeof(storage->last_path));
	if (!file_process_ask(&storage->file_process, FILE_PROCESS_FINISH | then, &storage->file,
			      error))
		return false;
	storage->files++;
	return true;
}

static bool write_dump(struct storage *storage, const struct collector_status *status,
		       unsigned int begin, struct error *error)
{
	struct error ignored;

	flight_note_dump(&storage->flight, status);
	if (!file_process_ask(&storage->file_process, begin, &storage->file, error))
		return false;
	if (flight_copy(&storage->flight, status, storage->file.fd))
		return finish_file(storage, 0, error);
	error_cannot_write(error, storage->file.path);
	file_process_ask(&storage->file_process, FILE_PROCESS_DISCARD, &storage->file, &ignored);
	return false;
}

/* A dump that fails does not end the recording: the next may find room. */
static void dump(struct storage *storage, const struct collector_status *status)
{
	const char *cause = storage->requested ? storage->requested : storage->flight.cause;
	struct error error;
	bool is_spare = !storage->requested && storage->flight.is_for_outsider;
	bool written = write_dump(storage, status,
				  FILE_PROCESS_BEGIN | (is_spare ? FILE_PROCESS_SPARE : 0), &error);

	storage->requested = NULL;
	storage->observer.wrote(storage->observer.context, written ? storage->last_path : NULL,
				cause, &error);
}

static bool rotate(struct storage *storage, const struct collector_status *status,
		   struct error *error)
{
	if (!finish_file(storage, FILE_PROCESS_BEGIN, error))
		return false;
	profile_writer_redirect(storage->writer, storage->file.fd, storage->file.path);
	storage->rotated_at = status->recorded;
	storage->observer.wrote(storage->observer.context, storage->last_path, storage->requested,
				NULL);
	storage->requested = NULL;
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
	if (ends_file && !storage->has_cut) {
		collector_cut(collector);
		storage->has_cut = true;
		return true;
	}
	if (!wait_for_names(collector))
		return true;
	if (!collector_next_segment(collector, error))
		return false;
	storage->has_cut = false;
	status = collector_status(collector);
	if (settings->rotate) {
		schedule_rotation(storage, &status);
		return rotate(storage, &status, error);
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
		if (!finish_file(storage, 0, error))
			return false;
		storage->observer.wrote(storage->observer.context, storage->last_path, NULL, NULL);
		return true;
	}
	if (!storage->settings->last)
		return new_file_close(&storage->single, error);
	flight_update(&storage->flight, status);
	if (storage->requested || flight_wants_dump(&storage->flight, status))
		dump(storage, status);
	return write_dump(storage, status, FILE_PROCESS_BEGIN_PLAIN, error);
}
