// SPDX-License-Identifier: GPL-2.0-only
/*
 * Nearly every process starts in the dynamic loader and has the C library under its stacks. Their
 * debug files cost as much to unpack as tens of thousands of samples, which would otherwise happen
 * beside a command that has just started, and slow it.
 *
 * A recording of the whole system also samples the recorder. The first sample in each of its
 * source files costs about a period to name, and so causes another. Reading those files first
 * keeps that from feeding on itself.
 */
#include "capture/warm_up.h"

#include <Zydis/Zydis.h>
#include <elfutils/libdw.h>
#include <link.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "unwind/code.h"

/* Bytes between the addresses that are looked up, so that most source files get one. */
enum { LOADER_STRIDE = 512, OWN_STRIDE = 1024 };

/* This process, or else the command, which is a copy of it until it is released. */
static struct task *find_own_program(const struct tasks *tasks)
{
	uint32_t pid = (uint32_t)getpid();

	map_for_each(slot, &tasks->by_id) {
		struct task *task = slot->pointer;

		if (task->is_alive && (task->identity.pid == pid || task->ppid == pid))
			return task;
	}
	return NULL;
}

static void visit(struct samples *samples, const struct task *task, uintptr_t address)
{
	const struct mapping *mapping = address_space_find(&task->space, address);

	if (!mapping || mapping->code->is_jit)
		return;
	uint64_t offset = address - mapping->bias;

	samples->unwinding = &task->identity;
	if (!map_get(&mapping->code->sites, site_key(offset, true)))
		code_add_site(&samples->host, mapping->code, offset, true);
}

static void visit_mapping(struct samples *samples, const struct task *task, uintptr_t inside,
			  uint64_t stride)
{
	const struct mapping *mapping = address_space_find(&task->space, inside);

	for (uint64_t at = mapping ? mapping->start : 0; mapping && at < mapping->end; at += stride)
		visit(samples, task, at);
}

static void visit_recorder(struct samples *samples, const struct task *task)
{
	/* One from each library, and each of the C library's sources, that takes much of our time.
	 */
	const uintptr_t functions[] = {
		(uintptr_t)ZSTD_compressStream2,
		(uintptr_t)crc32_z,
		(uintptr_t)dwarf_begin,
		(uintptr_t)elf_begin,
		(uintptr_t)ZydisDecoderInit,
		(uintptr_t)malloc,
		(uintptr_t)calloc,
		(uintptr_t)realloc,
		(uintptr_t)reallocarray,
		(uintptr_t)free,
		(uintptr_t)memcpy,
		(uintptr_t)memcmp,
		(uintptr_t)memset,
		(uintptr_t)strlen,
		(uintptr_t)qsort,
		(uintptr_t)poll,
		(uintptr_t)ioctl,
		(uintptr_t)write,
		(uintptr_t)pread,
		(uintptr_t)fstat,
		(uintptr_t)fstatat,
		(uintptr_t)execvpe,
		(uintptr_t)pthread_create,
		(uintptr_t)pthread_cond_signal,
		(uintptr_t)pthread_cond_wait,
		(uintptr_t)pthread_rwlock_rdlock,
		(uintptr_t)pthread_rwlock_unlock,
		(uintptr_t)pthread_rwlock_tryrdlock,
		(uintptr_t)pthread_mutex_lock,
		(uintptr_t)pthread_mutex_unlock,
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		visit(samples, task, functions[i]);
	visit_mapping(samples, task, (uintptr_t)warm_up, OWN_STRIDE);
}

/* The frames that it takes go into a profile of their own, which is thrown away. */
static void rehearse(struct samples *samples, const struct task *task, bool samples_recorder)
{
	struct profile *profile = &samples->capture->profile, real = *profile;

	profile_init(profile);
	visit_mapping(samples, task, _r_debug.r_brk, LOADER_STRIDE);
	visit(samples, task, (uintptr_t)exit);
	if (samples_recorder)
		visit_recorder(samples, task);
	if (samples_recorder && kernel_frames_vmlinux(&samples->kernel))
		namer_prepare_here(samples->kernel.namer, samples->kernel.vmlinux);
	namer_work_here(samples->tasks->files->namer);
	vec_for_each(mapping, &task->space.mappings)
		code_forget_sites(mapping->code);
	vec_for_each(warning, &profile->warnings)
		profile_add_warning(&real, profile_string(profile, *warning));
	profile_deinit(profile);
	*profile = real;
}

/*
 * A page fault costs more than a sample. So the heap gets a reserve that is resident, and keeps
 * what one segment frees for the next. Both threads share it, and larger blocks go back at once.
 */
static void reserve_heap(void)
{
	enum { PIECE = 1 << 20, LARGEST_BLOCK = 2 << 20, MOST_UNUSED = 8 << 20 };
	void *pieces[4];

	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK);
	mallopt(M_TRIM_THRESHOLD, MOST_UNUSED);
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		pieces[i] = alloc_resize(NULL, 1, PIECE);
		explicit_bzero(pieces[i], PIECE);
	}
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		free(pieces[i]);
}

void warm_up(struct samples *samples)
{
	const struct record_options *options = samples->capture->options;
	const struct task *task = find_own_program(samples->tasks);

	/* Without a command there is nothing to hold back, and sampling should start at once. */
	if (task && !task->maps_remote_files && options->command && options->frequency &&
	    options->unwind != UNWIND_NONE)
		rehearse(samples, task, !options_follow_processes(options) && !options->cgroup);
	reserve_heap();
}
