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

enum { ADDRESS_BITS = 47, MAX_READS_A_ROUND = 16, MAX_READS_AT_EXIT = 256 };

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
	struct jit_names *names[JIT_FORMAT_COUNT]; /* each is NULL until there is such a file */
	const char *advice;
	uint64_t read_in_round;
	VEC(struct unnamed) unnamed;
};

static bool has_names(const struct jit_frames *jit)
{
	return jit->names[JIT_PERF_MAP] || jit->names[JIT_DUMP];
}

struct jit_frames *jit_frames_create(const struct ringprof_record *process, uint32_t inner_pid,
				     uint32_t uid, struct jit_frames *parent)
{
	struct jit_frames *jit = alloc_zeroed(1, sizeof(*jit));

	/* Keep the chain short: a parent without names passes on its own parent's. */
	if (parent && !has_names(parent) && parent->parent)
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

		for (size_t i = 0; i < JIT_FORMAT_COUNT; i++) {
			close_if_open(jit->fds[i]);
			jit_names_destroy(jit->names[i]);
		}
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

void jit_frames_set_advice(struct jit_frames *jit, const char *advice)
{
	jit->advice = advice;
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

/* A dump knows times and lines, so its entries come before the map's. Returns a number, or 0. */
static uint32_t find_entry(struct jit_frames *jit, uint64_t address, uint64_t time,
			   struct resolved *resolved)
{
	for (size_t format = JIT_FORMAT_COUNT; format--;) {
		uint32_t entry = jit->names[format] ? jit_names_find(jit->names[format], address,
								     time, resolved) :
						      0;

		if (entry)
			return entry * JIT_FORMAT_COUNT + (uint32_t)format;
	}
	return 0;
}

/* The cache leads from an address and the entry that covers it, or 0, to the frame plus one. */
static uint64_t frame_key(uint64_t address, uint32_t entry)
{
	return address ^ hash_word(entry) << ADDRESS_BITS;
}

static void retry_unnamed(struct jit_frames *jit, struct segment *segment)
{
	struct resolved resolved;
	size_t kept = 0;

	vec_for_each(unnamed, &jit->unnamed) {
		uint32_t entry = find_entry(jit, unnamed->address, unnamed->time, &resolved);

		if (entry) {
			struct map *cache = segment_cache(segment, jit);

			redact_name_frame(segment, unnamed->frame, &resolved);
			/* It stays the same frame, with what is known of its code. */
			map_remove(cache, frame_key(unnamed->address, 0));
			map_put(cache, frame_key(unnamed->address, entry),
				unnamed->frame + UINT64_C(1));
		} else {
			jit->unnamed.items[kept++] = *unnamed;
		}
	}
	jit->unnamed.count = kept;
}

/* A runtime may rename a new snapshot over its map. One that has only deleted it keeps the old. */
static void follow_perf_map(struct jit_frames *jit, struct segment *segment)
{
	int *fd = &jit->fds[JIT_PERF_MAP];
	struct stat status;

	if (*fd >= 0 && (fstat(*fd, &status) || status.st_nlink))
		return;

	int newer = open_perf_map(jit, segment);

	if (newer < 0)
		return;
	if (jit->names[JIT_PERF_MAP])
		jit_names_rewind(jit->names[JIT_PERF_MAP]);
	close_if_open(*fd);
	*fd = newer;
}

static bool read_more(struct jit_frames *jit, struct segment *segment)
{
	bool more = false;

	for (enum jit_format format = 0; format < JIT_FORMAT_COUNT; format++) {
		if (jit->fds[format] < 0)
			continue;
		if (!jit->names[format])
			jit->names[format] = jit_names_create(format);
		if (jit_names_are_full(jit->names[format]))
			retry_unnamed(jit, segment);
		more |= jit_names_read(jit->names[format], jit->fds[format]);
	}
	return more;
}

/* Once a round is enough: every sample of a round was taken before the round began. */
static void catch_up(struct jit_frames *jit, struct segment *segment)
{
	if (jit->read_in_round == segment->round)
		return;
	jit->read_in_round = segment->round;
	follow_perf_map(jit, segment);

	int reads = 0;

	/* A later entry may replace one that has been read, so this tries to reach the end. */
	while (reads < MAX_READS_A_ROUND && read_more(jit, segment))
		reads++;
	if (reads)
		retry_unnamed(jit, segment);
}

uint32_t jit_frames_find(struct jit_frames *jit, struct segment *segment, uint64_t address,
			 uint64_t time)
{
	struct resolved resolved;

	catch_up(jit, segment);

	struct jit_frames *namer = has_names(jit) || !jit->parent ? jit : jit->parent;

	catch_up(namer, segment);

	uint32_t entry = find_entry(namer, address, time, NULL);
	uint64_t known = map_get(segment_cache(segment, jit), frame_key(address, entry));

	if (known)
		return (uint32_t)(known - 1);

	uint32_t module = segment_add_module(segment, MODULE_JIT, "[jit]", "");
	uint32_t frame = profile_add_frame(&segment->profile, module, address);

	map_put(segment_cache(segment, jit), frame_key(address, entry), (uint64_t)frame + 1);
	if (entry && find_entry(namer, address, time, &resolved))
		redact_name_frame(segment, frame, &resolved);
	else
		vec_push(&jit->unnamed, (struct unnamed){ address, time, frame });
	return frame;
}

bool jit_frames_name_starts_with(struct jit_frames *jit, uint64_t address, uint64_t time,
				 const char *start)
{
	struct resolved resolved;

	return find_entry(jit, address, time, &resolved) &&
	       text_starts_with(resolved.locations[0].function, start);
}

static void explain_missing_names(const struct jit_frames *jit, struct segment *segment,
				  bool is_cut)
{
	struct stat dump;

	if (is_cut)
		segment_warn(segment,
			     "the JIT map of process %u is too large to be read to its end",
			     jit->pid);
	else if (jit->was_refused)
		segment_warn(segment,
			     "perf-%u.map is not read: it is a link, or may be another user's",
			     jit->inner_pid);
	else if (!has_names(jit) && !jit->parent && jit->advice)
		segment_warn(segment, "%s", jit->advice);
	else if (!jit->names[JIT_PERF_MAP] && !fstat(jit->fds[JIT_DUMP], &dump) &&
		 (!dump.st_size || !jit->has_exited))
		segment_warn(
			segment,
			"process %u has not written all of its jitdump yet: record it until it exits, "
			"or have it write a perf map, as node does with --perf-basic-prof",
			jit->pid);
}

void jit_frames_complete(struct jit_frames *jit, struct segment *segment)
{
	int reads = 0;

	if (!jit || !jit->unnamed.count)
		return;
	follow_perf_map(jit, segment);
	for (size_t i = 0; i < JIT_FORMAT_COUNT; i++)
		if (jit->names[i] && jit_names_have_overflowed(jit->names[i]))
			jit_names_rewind(jit->names[i]);
	while (reads < MAX_READS_AT_EXIT && read_more(jit, segment))
		reads++;
	retry_unnamed(jit, segment);
	if (jit->unnamed.count)
		explain_missing_names(jit, segment, reads == MAX_READS_AT_EXIT);
	jit->unnamed.count = 0;
}
