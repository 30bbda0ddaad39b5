// SPDX-License-Identifier: GPL-2.0-only
/*
 * Nearly every process starts in the dynamic loader and has the C library under its stacks. Their
 * debug files cost as much to unpack as tens of thousands of samples, which would otherwise happen
 * beside a command that has just started, and slow it.
 */
#include "collect/warm_up.h"

#include <link.h>
#include <malloc.h>

/* Bytes between the addresses that are looked up, so that most source files get one. */
enum { LOADER_STRIDE = 512 };

static void visit(struct samples *samples, const struct task *task, uintptr_t address)
{
	uint32_t frame;

	samples->unwinding = &task->identity;
	unwind_find_frame(&samples->host, &task->space, address, &frame);
}

/* The command is a copy of this process until it is released, so our addresses are valid in it. */
static void visit_command(struct samples *samples, const struct task *task)
{
	const struct mapping *loader = address_space_find(&task->space, _r_debug.r_brk);

	for (uint64_t at = loader ? loader->start : 0; loader && at < loader->end;
	     at += LOADER_STRIDE)
		visit(samples, task, at);
	visit(samples, task, (uintptr_t)exit);
}

static void visit_recorder(struct samples *samples, const struct task *task)
{
	vec_for_each(mapping, &task->space.mappings)
		visit(samples, task, mapping->start + (mapping->end - mapping->start) / 2);
	if (kernel_frames_vmlinux(&samples->kernel))
		namer_prepare_here(samples->kernel.namer, samples->kernel.vmlinux);
}

static void visit_task(struct samples *samples, const struct task *task)
{
	const struct tasks *tasks = samples->tasks;
	pid_t helper = samples->capture->channel.helper->pid;

	if (!task->is_alive || task->maps_remote_files)
		return;
	if (task->identity.pid == tasks->own_pid && !samples->capture->options->cgroup)
		visit_recorder(samples, task);
	else if (task->ppid == tasks->own_pid && task->identity.pid != (uint32_t)helper)
		visit_command(samples, task);
	else
		return;
	vec_for_each(mapping, &task->space.mappings)
		unwind_file_forget_frames(mapping->file);
}

/* The frames that it takes go into a profile of their own, which is thrown away. */
static void rehearse(struct samples *samples)
{
	struct profile *profile = &samples->capture->profile, real = *profile;

	profile_init(profile);
	map_for_each(slot, &samples->tasks->by_id)
		visit_task(samples, slot->pointer);
	namer_work_here(samples->tasks->files->namer);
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

	/* Without a command there is nothing to hold back, and sampling should start at once. */
	if (options->command && options->frequency && options->unwind != UNWIND_NONE)
		rehearse(samples);
	reserve_heap();
}
