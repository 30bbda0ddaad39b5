// SPDX-License-Identifier: GPL-2.0-only
#include "track/jit_frames.h"

#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "privsep/procfs.h"
#include "symbols/jit.h"
#include "track/mapped_files.h"
#include "track/redact.h"

enum { ADDRESS_BITS = 47, MAX_READS_AT_EXIT = 256 };

/* A frame whose address no entry has covered yet. */
struct unnamed {
	uint64_t address, time;
	uint32_t frame;
};

struct jit_frames {
	size_t references;
	struct jit_frames *parent;
	uint32_t pid, inner_pid;
	uint32_t uid; /* as last known */
	uint64_t start_time;
	bool has_exited, was_refused;

	int fds[JIT_FORMAT_COUNT];
	struct jit_names *names; /* NULL until there is a file */
	uint64_t read_in_round;
	VEC(struct unnamed) unnamed;
};

struct jit_frames *jit_frames_create(const struct ringprof_record *process, uint32_t inner_pid,
				     uint32_t uid, struct jit_frames *parent)
{
	struct jit_frames *jit = alloc_zeroed(1, sizeof(*jit));

	/* Keep the chain short: a parent without names passes on its own parent's. */
	if (parent && !parent->names && parent->parent)
		parent = parent->parent;
	if (parent)
		parent->references++;
	*jit = (struct jit_frames){ .references = 1,
				    .parent = parent,
				    .pid = process->pid,
				    .inner_pid = inner_pid ? inner_pid : process->pid,
				    .uid = uid,
				    .start_time = process->start_time,
				    .fds = { -1, -1 },
				    .read_in_round = UINT64_MAX };
	return jit;
}

void jit_frames_release(struct jit_frames *jit, struct segment *segment)
{
	while (jit && !--jit->references) {
		struct jit_frames *parent = jit->parent;

		for (size_t i = 0; i < JIT_FORMAT_COUNT; i++)
			close_if_open(jit->fds[i]);
		jit_names_destroy(jit->names);
		segment_drop_cache(segment, jit);
		vec_free(&jit->unnamed);
		free(jit);
		jit = parent;
	}
}

bool jit_is_dump(const struct ringprof_map *map)
{
	return text_starts_with(map->name, "jit-") && memchr(map->name, 0, sizeof(map->name)) &&
	       !fnmatch("jit-[0-9]*.dump", map->name, 0);
}

void jit_frames_take_dump(struct jit_frames *jit, struct segment *segment,
			  const struct ringprof_map *map)
{
	struct sample_source *source = segment->source;
	char path[PATH_MAX] = "";

	if (filesystem_is_remote(map->fs_magic))
		segment_warn(segment, "%s is on a FUSE or network mount, and is not read",
			     map->name);
	else if (jit->fds[JIT_DUMP] < 0)
		jit->fds[JIT_DUMP] =
			files_open_map(segment, map, jit->pid, RINGPROF_FILE_OPEN, path);
	source->drop_hold(source, map->hold);
}

void jit_frames_take_exit(struct jit_frames *jit, const struct ringprof_process *exit)
{
	jit->has_exited = true;
	if (exit->record.flags & RINGPROF_PROCESS_UID)
		jit->uid = exit->uid;
}

static int open_perf_map(struct jit_frames *jit, struct segment *segment)
{
	struct broker_channel *channel = &segment->channel;
	struct stat status;
	struct short_text path = text_format("/tmp/perf-%u.map", jit->inner_pid);
	int fd = broker_open(channel, jit->pid, jit->uid, path.text);

	/* The process may have changed its user since its exec. */
	if (fd == -EPERM && proc_read_uid(&channel->opener, jit->pid, jit->start_time, &jit->uid))
		fd = broker_open(channel, jit->pid, jit->uid, path.text);
	/* A process that is gone has no root, but in our pid namespace it likely shared ours. */
	if (fd < 0 && jit->inner_pid == jit->pid &&
	    (jit->has_exited || (kill((pid_t)jit->pid, 0) && errno == ESRCH)))
		fd = broker_open(channel, 0, jit->uid, path.text);
	jit->was_refused = fd == -EPERM;
	if (fd < 0)
		return -1;

	/* The clock may have been set back since, and the map written after that. */
	uint64_t start =
		MIN(segment_wall_time(segment, jit->start_time), jit->start_time + segment->epoch);

	/* An earlier process with the same pid may have left one. File times run a tick behind. */
	if (!fstat(fd, &status) && file_mtime(&status) + 20 * NS_PER_MS >= start)
		return fd;
	close(fd);
	return -1;
}

static bool read_more(struct jit_frames *jit, struct segment *segment)
{
	bool more = false;

	if (jit->fds[JIT_PERF_MAP] < 0 && jit->fds[JIT_DUMP] < 0)
		jit->fds[JIT_PERF_MAP] = open_perf_map(jit, segment);
	for (enum jit_format format = 0; format < JIT_FORMAT_COUNT; format++) {
		if (jit->fds[format] < 0)
			continue;
		if (!jit->names)
			jit->names = jit_names_create();
		more |= jit_names_read(jit->names, format, jit->fds[format]);
	}
	jit->read_in_round = segment->round;
	return more;
}

/* The cache leads from an address and the entry that covers it, or 0, to the frame plus one. */
static uint64_t frame_key(uint64_t address, uint32_t entry)
{
	return address ^ (uint64_t)entry << ADDRESS_BITS;
}

static void retry_unnamed(struct jit_frames *jit, struct segment *segment)
{
	struct resolved resolved;
	size_t kept = 0;

	vec_for_each(unnamed, &jit->unnamed) {
		if (jit_names_find(jit->names, unnamed->address, unnamed->time, &resolved)) {
			redact_name_frame(segment, unnamed->frame, &resolved);
			map_remove(segment_cache(segment, jit), frame_key(unnamed->address, 0));
		} else {
			jit->unnamed.items[kept++] = *unnamed;
		}
	}
	jit->unnamed.count = kept;
}

/* Once a round is enough: every sample of a round was taken before the round began. */
static void catch_up(struct jit_frames *jit, struct segment *segment)
{
	if (jit->read_in_round != segment->round && read_more(jit, segment))
		retry_unnamed(jit, segment);
}

uint32_t jit_frames_find(struct jit_frames *jit, struct segment *segment, uint64_t address,
			 uint64_t time)
{
	struct jit_names *names;
	struct resolved resolved;

	catch_up(jit, segment);
	if (!jit->names && jit->parent)
		catch_up(jit->parent, segment);
	names = jit->names || !jit->parent ? jit->names : jit->parent->names;

	uint32_t entry = names ? jit_names_find(names, address, time, NULL) : 0;
	uint64_t known = map_get(segment_cache(segment, jit), frame_key(address, entry));

	if (known)
		return (uint32_t)(known - 1);

	uint32_t module = segment_add_module(segment, MODULE_JIT, "[jit]", "");
	uint32_t frame = profile_add_frame(&segment->profile, module, address);

	map_put(segment_cache(segment, jit), frame_key(address, entry), (uint64_t)frame + 1);
	if (entry && jit_names_find(names, address, time, &resolved))
		redact_name_frame(segment, frame, &resolved);
	else
		vec_push(&jit->unnamed, (struct unnamed){ address, time, frame });
	return frame;
}

void jit_frames_complete(struct jit_frames *jit, struct segment *segment)
{
	if (!jit || !jit->unnamed.count)
		return;
	for (int reads = 0; reads < MAX_READS_AT_EXIT && read_more(jit, segment);)
		reads++;
	if (jit->names)
		retry_unnamed(jit, segment);
	else if (jit->was_refused)
		segment_warn(segment,
			     "perf-%u.map is not read: it is a link, or may be another user's",
			     jit->inner_pid);
	jit->unnamed.count = 0;
}
