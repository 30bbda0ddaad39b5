// SPDX-License-Identifier: GPL-2.0-only
#include "track/user_frames.h"

static int open_file(struct unwind_host *host, struct unwind_file *unwind_file, const char **path,
		     uint32_t *pid)
{
	struct user_frames *frames = (struct user_frames *)host;
	struct mapped_file *file = (struct mapped_file *)unwind_file;
	bool is_open = files_open(frames->processes->files, file, frames->record);

	*path = file_path(file);
	*pid = file->pid;
	return is_open ? file->fd : -1;
}

static bool file_is_intact(struct unwind_host *host, struct unwind_file *unwind_file)
{
	struct user_frames *frames = (struct user_frames *)host;

	return files_check_intact(frames->processes->files, (struct mapped_file *)unwind_file);
}

static uint32_t make_frame(struct unwind_host *host, struct unwind_file *unwind_file,
			   enum module_kind kind, const char *build_id, uint64_t address)
{
	const struct ringprof_record *record = ((struct user_frames *)host)->record;
	struct processes *processes = ((struct user_frames *)host)->processes;
	struct mapped_file *file = (struct mapped_file *)unwind_file;
	struct segment *segment = processes->segment;

	if (kind != MODULE_ELF)
		return profile_add_frame(
			&segment->profile,
			segment_add_module(segment, kind, file_path(file), build_id), address);
	if (file->module_in != segment->number) {
		file->module = segment_add_module(segment, kind, file_path(file), build_id);
		file->module_in = segment->number;
	}

	uint32_t frame = profile_add_frame(&segment->profile, file->module, address);

	if (!files_open(processes->files, file, record))
		return frame;
	namer_request(processes->files->namer, file->named, frame, address);
	if (!file->was_examined)
		processes->observer->see_file(processes->observer, file, record, true);
	return frame;
}

void user_frames_init(struct user_frames *frames, struct processes *processes)
{
	*frames = (struct user_frames){
		.host = { .open_file = open_file,
			  .file_is_intact = file_is_intact,
			  .make_frame = make_frame,
			  .opener = &processes->segment->channel.opener },
		.processes = processes,
	};
}

struct unwind_host *user_frames_host(struct user_frames *frames,
				     const struct ringprof_record *record)
{
	struct files *files = frames->processes->files;

	if (files->open_count > files->max_open)
		files_make_room(files);
	frames->record = record;
	return &frames->host;
}
