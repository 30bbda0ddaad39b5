// SPDX-License-Identifier: GPL-2.0-only
/* Where a recorder's segments go: into one file, a file a period, or a flight recorder. */
#pragma once

#include "store/file_process.h"
#include "store/flight_recorder.h"
#include "store/single_file.h"

/* A file of a series is complete, or, if `path` is NULL, `error` says why it was dropped. */
typedef void file_observer(void *context, const char *path, const char *cause,
			   const struct error *error);

struct storage {
	const struct store_settings *settings;
	file_observer *wrote;
	void *context;
	struct profile_writer *writer;
	struct new_file single;
	struct child file_process;
	struct series_file file;
	struct flight_recorder flight;

	const char *requested; /* why a file is wanted now, or NULL */
	bool has_cut;	       /* the waits in progress are in the segment that is about to end */
	uint64_t rotate_at;    /* as `elapsed` in the status */
	uint64_t rotated_at;   /* as `recorded` there */
	uint64_t names_due;    /* on the monotonic clock; 0 while no file waits for names */
	struct error failure;  /* why the rotation has no open file */
	uint64_t gap;	       /* the recorded time that was dropped since the last good file */
	unsigned int files, dropped;
	char last_path[PATH_MAX];
};

/* Call it before the process changes its limits or priority, and storage_deinit() even on failure.
 */
bool storage_init(struct storage *storage, const struct store_settings *settings,
		  file_observer *wrote, void *context, struct error *error);
void storage_deinit(struct storage *storage);
/* Call it once the recording has begun: only then does its file replace the previous one. */
bool storage_commit(struct storage *storage, struct error *error);

/* Asks for a dump, or for an early rotation. False if there is only ever one file. */
bool storage_request(struct storage *storage, const char *cause);
/* After each poll: ends segments and files that are due. */
bool storage_advance(struct storage *storage, struct collector *collector, struct error *error);
/* Call it while waiting for the names of a file. True once a dump or rotation must go without. */
bool storage_stops_waiting(struct storage *storage);
/* Nanoseconds until storage_advance() has something to do. */
uint64_t storage_time_left(const struct storage *storage, const struct collector_status *status);
/* After collector_finish(). */
bool storage_finish(struct storage *storage, const struct collector_status *status,
		    struct error *error);
