// SPDX-License-Identifier: GPL-2.0-only
#include "track/mapped_files.h"

#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "track/redact.h"

/*
 * How long a file stays open after its last mapping has gone. An open file keeps its mount busy,
 * and umount should work within a second.
 */
#define CLOSE_DELAY (600 * NS_PER_MS)
/* How long its tables outlast that, so that each run of a compiler does not read them anew. */
#define TABLE_LIFETIME (10 * NS_PER_S)
#define FETCH_TIMEOUT (5 * NS_PER_S)

enum {
	MAX_OPEN = 256,
	MAX_CLOSED_WITH_TABLES = 64,
	MAX_FETCHES = 8,
	SPARE_DESCRIPTORS = 96,
	DESCRIPTORS_PER_FILE = 8
};

void files_init(struct files *files, struct segment *segment, struct namer *namer)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);

	/* Each file has its debug files open too, and as many again may be waiting to close. */
	size_t spare = limit.rlim_cur > SPARE_DESCRIPTORS ? limit.rlim_cur - SPARE_DESCRIPTORS : 0;
	size_t most = spare / DESCRIPTORS_PER_FILE + 2;

	*files = (struct files){ .segment = segment,
				 .namer = namer,
				 .max_open = MIN(most, MAX_OPEN) };
}

static bool is_vdso(const struct ringprof_map *map)
{
	return map->record.flags & RINGPROF_MAP_VDSO;
}

/* There is one vdso for 64-bit programs, and one for those that live below 4 GiB. */
static bool is_32bit_vdso(const struct ringprof_map *map)
{
	return is_vdso(map) && map->start <= UINT32_MAX;
}

static bool is_remote(const struct mapped_file *file)
{
	return filesystem_is_remote(file->map.fs_magic);
}

static uint64_t identity_hash(const struct ringprof_map *map)
{
	return hash_word(map->inode ^ hash_word(map->mtime ^ map->device));
}

static struct mapped_file *find(const struct files *files, const struct ringprof_map *map)
{
	struct mapped_file *file = map_get_pointer(&files->by_hash, identity_hash(map));

	for (; file; file = file->same_hash) {
		const struct ringprof_map *known = &file->map;

		if (known->inode == map->inode && known->device == map->device &&
		    known->generation == map->generation && known->size == map->size &&
		    known->mtime == map->mtime && known->record.flags == map->record.flags &&
		    is_32bit_vdso(known) == is_32bit_vdso(map))
			break;
	}
	return file;
}

const char *file_path(const struct mapped_file *file)
{
	return is_vdso(&file->map) ? "[vdso]" : file->path ? file->path : file->map.name;
}

static void drop_hold(struct files *files, uint64_t hold)
{
	if (hold)
		files->segment->source->drop_hold(files->segment->source, hold);
}

static void keep_hold(struct files *files, struct mapped_file *file, const struct ringprof_map *map)
{
	if (file->map.hold != map->hold)
		drop_hold(files, file->map.hold);
	file->map = *map;
	file->seems_unmapped = false;
	file->map.name[sizeof(file->map.name) - 1] = '\0';
}

static void end_fetch(struct files *files, struct mapped_file *file)
{
	if (!file->fetch)
		return;
	broker_channel_deinit(file->fetch);
	free(file->fetch);
	file->fetch = NULL;
	files->fetches--;
}

static bool is_open(const struct mapped_file *file)
{
	return file->fd >= 0;
}

static void close_file(struct files *files, struct mapped_file *file)
{
	if (!is_open(file))
		return;
	unwind_file_close(&file->unwind);
	namer_close(files->namer, file->named, false);
	file->fd = -1;
	files->open_count--;
}

static void forget_tables(struct files *files, struct mapped_file *file)
{
	if (!file->named)
		return;
	close_file(files, file);
	unwind_file_forget_tables(&file->unwind);
	namer_close(files->namer, file->named, true);
	file->named = NULL;
}

static void release(struct files *files, struct mapped_file *file)
{
	end_fetch(files, file);
	close_file(files, file);
	drop_hold(files, file->map.hold);
	file->map.hold = 0;
}

static void destroy_file(struct files *files, struct mapped_file *file)
{
	release(files, file);
	forget_tables(files, file);
	unwind_file_deinit(&file->unwind);
	free(file->runtime);
	free(file->path);
	free(file);
	files->count--;
}

void files_deinit(struct files *files)
{
	vec_for_each(file, &files->in_use)
		(*file)->in_use = false;
	files_forget_frames(files);
	vec_free(&files->in_use);
}

static bool fail(struct files *files, struct mapped_file *file, const char *why)
{
	file->has_failed = true;
	segment_warn(files->segment, "cannot read %s: %s; it shows as offsets",
		     redact(files->segment, TEXT_PATH, file_path(file)), why);
	return false;
}

/* Takes a descriptor, or the negative errno value that came instead. */
static bool accept_descriptor(struct files *files, struct mapped_file *file, int fd)
{
	if (file->map.record.flags & RINGPROF_MAP_WITHHELD)
		return fail(
			files, file,
			"its process is hidden from ringprof (record in the host's pid namespace, with CAP_SYS_PTRACE)");
	if (fd == -EACCES)
		return fail(
			files, file,
			"it is deleted or closed to ringprof (record as root, with CAP_CHECKPOINT_RESTORE and CAP_DAC_READ_SEARCH)");
	if (fd == -ENOENT || fd == -ESRCH)
		return fail(files, file, "it was gone before it could be opened");
	if (fd == -ESTALE)
		return fail(files, file, "it changed after it was mapped");
	if (fd == -EFBIG)
		return fail(files, file,
			    "there is no room for it among the copies of remote files");
	if (fd < 0)
		return fail(files, file, strerror(-fd));

	bool may_change = !is_vdso(&file->map) && !is_remote(file);

	file->fd = fd;
	file->checked_in = 0;
	if (!file->named)
		file->named = namer_add_file(file_path(file), may_change ? &file->map : NULL);
	namer_open(file->named, fd, file->pid);
	file->used_at = files->segment->now;
	files->open_count++;
	return true;
}

static void find_hold_in_process(struct files *files, struct mapped_file *file, uint32_t id)
{
	struct sample_source *source = files->segment->source;
	struct replayed replayed;

	if (!source->replay(source, id, &replayed))
		return;
	for (size_t at = 0; at < replayed.size;) {
		const struct ringprof_map *map = (const void *)(replayed.records + at);

		at += map->record.size;
		if (map->record.type == RINGPROF_RECORD_MAP && map->hold &&
		    find(files, map) == file) {
			keep_hold(files, file, map);
			return;
		}
	}
}

/* Whoever uses the file checks its size and time. An overlay may add high bits to an inode. */
static int open_path(struct segment *segment, uint32_t pid, const char *path, uint64_t inode)
{
	struct broker_request request = { .job = BROKER_MAPPED, .pid = pid };
	struct statx status;

	snprintf(request.path, sizeof(request.path), "%s", path);

	int fd = broker_ask(&segment->channel, &request, -1);

	if (fd >= 0 && file_stat_cached(fd, &status) && !((status.stx_ino ^ inode) << 16))
		return fd;
	close_if_open(fd);
	return fd == -ETIMEDOUT ? fd : -EACCES;
}

int files_open_map(struct segment *segment, const struct ringprof_map *map, uint32_t pid,
		   enum ringprof_file_action how, char *path)
{
	if (map->record.flags & RINGPROF_MAP_WITHHELD)
		return -EACCES;
	int fd = segment->source->open_hold(segment->source, map->hold, how, path);

	/* After a chroot, the path begins with that of the process's root. */
	for (const char *rest = path; fd == -EACCES && rest && *rest; rest = strchr(rest + 1, '/'))
		fd = open_path(segment, pid, rest, map->inode);
	if (fd == -EACCES)
		fd = open_path(segment, 0, text_format("/proc/%u/exe", pid).text, map->inode);
	return fd == -EACCES ? open_path(segment, 0, path, map->inode) : fd;
}

static int open_hold(struct files *files, struct mapped_file *file,
		     const struct ringprof_record *record)
{
	enum ringprof_file_action how = is_remote(file) ? RINGPROF_FILE_LOCATE : RINGPROF_FILE_OPEN;
	char path[PATH_MAX] = "";
	int fd = files_open_map(files->segment, &file->map, record->pid, how, path);

	/* Holds expire while the reader is stopped. */
	if (fd == -ENOENT) {
		find_hold_in_process(files, file, record->id);
		fd = files_open_map(files->segment, &file->map, record->pid, how, path);
	}
	if (*path && !file->path) {
		static const char deleted[] = " (deleted)";
		size_t length = strlen(path), suffix = strlen(deleted);

		if (length > suffix && !strcmp(path + length - suffix, deleted))
			path[length - suffix] = '\0';
		file->path = alloc_string(path);
	}
	return fd;
}

static int open_vdso(struct files *files, const struct mapped_file *file)
{
	struct broker_request request = { .job = BROKER_VDSO,
					  .pid = file->map.record.pid,
					  .address = file->map.start,
					  .size = file->map.end - file->map.start };

	if (is_32bit_vdso(&file->map)) {
		struct sample_source *source = files->segment->source;
		int fd = source->open_32bit_vdso ? source->open_32bit_vdso(source) : -1;

		return fd >= 0 ? fd : broker_ask(&files->segment->channel, &request, -1);
	}
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): ours is the same as every other */
	return file_from_memory((const void *)getauxval(AT_SYSINFO_EHDR), request.size);
}

bool files_open(struct files *files, struct mapped_file *file, const struct ringprof_record *record)
{
	file->used_at = files->segment->now;
	if (is_open(file) || file->has_failed || is_remote(file))
		return is_open(file);
	file->pid = record->pid;
	return accept_descriptor(files, file,
				 is_vdso(&file->map) ? open_vdso(files, file) :
						       open_hold(files, file, record));
}

bool files_check_intact(struct files *files, struct mapped_file *file)
{
	if (!is_open(file))
		return false;
	/* Once a round, as fstat() can cost as much as a read. The namer checks for itself. */
	if (file->checked_in == files->segment->round || is_vdso(&file->map) || is_remote(file))
		return true;
	if (!file_is_unchanged(file->fd, file->map.size, file->map.mtime))
		return fail(files, file, "it changed after it was mapped");
	file->checked_in = files->segment->round;
	return true;
}

static bool holds_elf(struct files *files, struct mapped_file *file)
{
	int fd = is_remote(file) ? -1 : open_hold(files, file, &file->map.record);
	bool is_elf = fd >= 0 && file_has_magic(fd, ELFMAG);

	close_if_open(fd);
	return is_elf;
}

/* JITs map their code from a memfd or shared memory, which must not be taken for a program. */
static bool holds_generated_code(struct files *files, struct mapped_file *file)
{
	/*
	 * .NET maps code that was compiled ahead of time from these, and names it as it does the
	 * rest.
	 */
	if (!fnmatch("*.dll", file->map.name, 0) && !holds_elf(files, file))
		return true;
	if (file->map.fs_magic != TMPFS_MAGIC && file->map.fs_magic != HUGETLBFS_MAGIC)
		return false;
	int fd = open_hold(files, file, &file->map.record);

	if (fd < 0)
		return fd == -EACCES && (text_starts_with(file->map.name, "memfd:") ||
					 !strcmp(file->map.name, "dev/zero"));
	/* A named file that has changed since it was mapped may be a truncated program. */
	struct stat status;
	bool is_data = !file_has_magic(fd, ELFMAG) &&
		       ((!fstat(fd, &status) && !status.st_nlink) ||
			file_is_unchanged(fd, file->map.size, file->map.mtime));

	close(fd);
	return is_data;
}

static struct mapped_file *add_file(struct files *files, const struct ringprof_map *map)
{
	struct mapped_file *file = alloc_zeroed(1, sizeof(*file));

	file->fd = -1;
	keep_hold(files, file, map);
	file->same_hash = map_get_pointer(&files->by_hash, identity_hash(map));
	map_put_pointer(&files->by_hash, identity_hash(map), file);
	files->count++;
	file->is_data = holds_generated_code(files, file);
	return file;
}

struct mapped_file *files_map(struct files *files, const struct ringprof_map *map)
{
	if (!(map->record.flags & (RINGPROF_MAP_FILE | RINGPROF_MAP_VDSO)))
		return NULL;

	struct mapped_file *file = find(files, map);
	bool is_other_mount = file && file->map.hold && map->mount != file->map.mount;

	/* A process that loads the file through another mount has most likely left the first. */
	if (is_other_mount && map->record.id == file->map.record.id)
		release(files, file);
	if (!file)
		file = add_file(files, map);
	else if (is_other_mount && file->map.hold)
		drop_hold(files, map->hold);
	else if (map->hold || is_vdso(map))
		keep_hold(files, file, map);
	file->on_many_mounts |= is_other_mount;
	if (file->is_data) {
		release(files, file);
		return NULL;
	}
	if (!file->in_use)
		vec_push(&files->in_use, file);
	file->in_use = true;
	file->seems_unmapped = false;

	/* A file server that has once kept samples waiting gets no second chance. */
	if (file->has_failed && !is_open(file) && !is_remote(file)) {
		forget_tables(files, file);
		unwind_file_deinit(&file->unwind);
		file->has_failed = false;
	}
	/* Without the module, the 32-bit vdso can be copied only while its process lives. */
	if (is_32bit_vdso(map) && !is_open(file)) {
		int fd = open_vdso(files, file);

		if (fd >= 0)
			accept_descriptor(files, file, fd);
	}
	return file;
}

void files_count_mapping(void *files, struct unwind_file *unwind_file, int change)
{
	struct mapped_file *file = (struct mapped_file *)unwind_file;

	if (unwind_file->is_jit)
		return;
	file->mappings += (size_t)change;
	file->unmapped_at = ((struct files *)files)->segment->now;
}

static bool begin_fetch(struct files *files, struct mapped_file *file,
			const struct ringprof_record *record)
{
	struct broker_request request = { .job = BROKER_FETCH,
					  .pid = record->pid,
					  .size = file->map.size,
					  .mtime = file->map.mtime };
	int located = open_hold(files, file, record);

	if (located < 0)
		return accept_descriptor(files, file, located);
	file->pid = record->pid;
	file->fetch = alloc_zeroed(1, sizeof(*file->fetch));
	file->fetch_began = clock_ns(CLOCK_MONOTONIC);
	files->fetches++;
	broker_channel_init(file->fetch, files->segment->channel.broker, 0);

	bool sent = broker_send(file->fetch, &request, located);

	close(located);
	if (!sent)
		end_fetch(files, file);
	return sent || accept_descriptor(files, file, -EPIPE);
}

bool files_must_wait(struct files *files, struct mapped_file *file,
		     const struct ringprof_record *record)
{
	if (!is_remote(file) || file->has_failed || (file->seems_unmapped && !file->map.hold))
		return false;
	file->used_at = files->segment->now;
	if (is_open(file))
		return false;
	return file->fetch || files->fetches == MAX_FETCHES || begin_fetch(files, file, record);
}

void files_poll_fetches(struct files *files, bool give_up)
{
	for (size_t i = 0; files->fetches && i < files->in_use.count; i++) {
		struct mapped_file *file = files->in_use.items[i];

		if (!file->fetch)
			continue;
		int fd = broker_receive(file->fetch, 0);

		if (fd != -EAGAIN)
			accept_descriptor(files, file, fd);
		else if (give_up || clock_ns(CLOCK_MONOTONIC) - file->fetch_began > FETCH_TIMEOUT)
			fail(files, file, "its file server did not answer in time");
		else
			continue;
		end_fetch(files, file);
	}
}

/* Files that nobody maps are closed first, and those that are costly to open again last. */
static bool closes_before(const struct mapped_file *a, const struct mapped_file *b)
{
	bool a_is_costly = is_remote(a) || is_vdso(&a->map),
	     b_is_costly = is_remote(b) || is_vdso(&b->map);

	if (!a->mappings != !b->mappings)
		return !a->mappings;
	return a_is_costly != b_is_costly ? b_is_costly : a->used_at < b->used_at;
}

void files_make_room(struct files *files)
{
	while (files->open_count > files->max_open) {
		struct mapped_file *oldest = NULL;

		vec_for_each(file, &files->in_use)
			if (is_open(*file) && (!oldest || closes_before(*file, oldest)))
				oldest = *file;
		if (!oldest)
			break;
		forget_tables(files, oldest);
	}
	while (namer_unclosed(files->namer) > files->max_open)
		namer_exchange(files->namer, 100);
}

void files_rehold(struct files *files, struct mapped_file *file, uint32_t id)
{
	release(files, file);
	if (id)
		find_hold_in_process(files, file, id);
}

void files_sweep(struct files *files)
{
	uint64_t now = files->segment->now;
	size_t kept = 0, closed = 0;

	vec_for_each(entry, &files->in_use) {
		struct mapped_file *file = *entry;
		bool is_mapped = file->mappings || now - file->unmapped_at < CLOSE_DELAY;

		if (!is_mapped)
			release(files, file);
		if (file->named && !is_open(file) &&
		    (now - MAX(file->used_at, file->unmapped_at) >= TABLE_LIFETIME ||
		     ++closed > MAX_CLOSED_WITH_TABLES))
			forget_tables(files, file);
		file->in_use = is_mapped || file->named;
		if (file->in_use)
			files->in_use.items[kept++] = file;
	}
	files->in_use.count = kept;
}

void files_forget_frames(struct files *files)
{
	struct map old = files->by_hash;

	files->by_hash = (struct map){ 0 };
	map_for_each(slot, &old) {
		for (struct mapped_file *file = slot->pointer, *next; file; file = next) {
			next = file->same_hash;
			if (!file->in_use) {
				destroy_file(files, file);
				continue;
			}
			unwind_file_forget_frames(&file->unwind);
			file->same_hash = map_get_pointer(&files->by_hash, slot->key);
			map_put_pointer(&files->by_hash, slot->key, file);
		}
	}
	map_deinit(&old);
}
