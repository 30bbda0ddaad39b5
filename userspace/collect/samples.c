// SPDX-License-Identifier: GPL-2.0-only
#include "collect/samples.h"

#include "base/clock.h"
#include "source/validate.h"

enum { MAX_WAITING_BYTES = 32 << 20 };

_Static_assert(sizeof(struct stack_piece) == sizeof(struct ringprof_piece) &&
		       offsetof(struct stack_piece, size) == offsetof(struct ringprof_piece, size),
	       "the unwinder reads pieces in place");
_Static_assert(sizeof(struct stack) == sizeof(uint32_t), "a stack's header takes one frame's room");

static struct samples *samples_of(struct unwind_host *host)
{
	return (struct samples *)host;
}

static int open_file(struct unwind_host *host, struct unwind_file *unwind_file, const char **path,
		     uint32_t *pid)
{
	struct samples *samples = samples_of(host);
	struct mapped_file *file = (struct mapped_file *)unwind_file;
	bool open = files_open(samples->processes->files, file, samples->unwinding);

	*path = file_path(file);
	*pid = file->pid;
	return open ? file->fd : -1;
}

static bool file_is_intact(struct unwind_host *host, struct unwind_file *unwind_file)
{
	return files_check_intact(samples_of(host)->processes->files,
				  (struct mapped_file *)unwind_file);
}

static uint32_t make_frame(struct unwind_host *host, struct unwind_file *unwind_file,
			   enum module_kind kind, const char *build_id, uint64_t address)
{
	struct samples *samples = samples_of(host);
	struct segment *segment = samples->segment;
	struct files *files = samples->processes->files;
	struct mapped_file *file = (struct mapped_file *)unwind_file;

	if (unwind_file->is_jit)
		return jit_frames_find(
			process_jit(processes_find(samples->processes, samples->unwinding)),
			segment, address, samples->unwinding->time);

	uint32_t module = segment_add_module(segment, kind, file_path(file), build_id);
	uint32_t frame = profile_add_frame(&segment->profile, module, address);

	if (kind == MODULE_ELF && files_open(files, file, samples->unwinding))
		namer_request(files->namer, file->named, frame, address);
	return frame;
}

void samples_init(struct samples *samples, struct processes *processes)
{
	struct segment *segment = processes->segment;
	uint32_t frequency = segment->options->frequency;

	*samples = (struct samples){
		.host = { .open_file = open_file,
			  .file_is_intact = file_is_intact,
			  .make_frame = make_frame,
			  .opener = &segment->channel.opener },
		.segment = segment,
		.processes = processes,
		.period = NS_PER_S / (frequency ? frequency : 1),
		.frames = alloc_zeroed(1 + UNWIND_MAX_FRAMES + RINGPROF_MAX_KERNEL_FRAMES,
				       sizeof(uint32_t)),
	};
	events_init(&samples->events, processes);
	kernel_frames_init(&samples->kernel, segment, processes->files->namer);
}

static void forget_waiting(struct samples *samples, struct waiting_sample *waiting)
{
	samples->waiting_bytes -= waiting->sample->record.size +
				  waiting->space.mappings.count * sizeof(struct mapping);
	address_space_clear(&waiting->space, files_count_mapping, samples->processes->files);
	free(waiting->sample);
}

void samples_deinit(struct samples *samples)
{
	vec_for_each(waiting, &samples->waiting)
		forget_waiting(samples, waiting);
	vec_free(&samples->waiting);
	events_deinit(&samples->events);
	kernel_frames_deinit(&samples->kernel);
	labels_deinit(&samples->labels);
	free(samples->frames);
}

void samples_begin_segment(struct samples *samples)
{
	struct profile *profile = &samples->segment->profile;

	kernel_frames_forget(&samples->kernel);
	labels_deinit(&samples->labels);
	samples->kind = profile_add_kind(
		profile, (struct kind){ profile_add_string(profile, KIND_CPU), MEASURE_SAMPLED });
	events_begin_segment(&samples->events);
}

static struct user_stack user_stack_of(const struct samples *samples,
				       const struct ringprof_sample *sample)
{
	const struct ringprof_user *user = sample_user(sample);
	struct user_stack stack = {
		.registers = (const uint64_t *)user->registers,
		.pieces = user + 1,
		.pieces_size = sample->record.size -
			       (size_t)((const char *)(user + 1) - (const char *)sample),
		.copy_end = user->copy_end,
		.top = user->top,
		.cut_reason = user->top && user->copy_end < user->top ? STACK_END_STACK_SIZE :
									STACK_END_OTHER_STACK,
		.is_32bit = sample->record.flags & RINGPROF_SAMPLE_32BIT,
		.trust_frame_pointers = events_unwind(&samples->events, sample) == UNWIND_FP,
	};

	uint32_t fixed_size = samples->segment->source->fixed_copy_size;

	if (sample->record.flags & RINGPROF_SAMPLE_SHORTENED)
		stack.cut_reason = STACK_END_RING_FULL;
	else if (fixed_size)
		stack.cut_reason = stack.pieces_size >= fixed_size - fixed_size / 16 ?
					   STACK_END_STACK_SIZE :
					   STACK_END_NOT_RESIDENT;
	else if (stack.trust_frame_pointers)
		stack.cut_reason = STACK_END_BAD_FRAME_POINTER;
	return stack;
}

/* User frames grow down from the middle of the room, and kernel frames up. */
static struct stack *build_stack(struct samples *samples, const struct ringprof_sample *sample,
				 const struct address_space *space)
{
	uint32_t *middle = samples->frames + 1 + UNWIND_MAX_FRAMES;
	const __u64 *kernel = sample_kernel_addresses(sample);
	uint16_t flags = sample->record.flags;
	enum stack_end end =
		flags & RINGPROF_SAMPLE_SHORTENED ? STACK_END_RING_FULL : STACK_END_NO_USER;
	size_t user_depth = 0;

	if (flags & RINGPROF_SAMPLE_USER_STACK) {
		struct user_stack user = user_stack_of(samples, sample);
		struct files *files = samples->processes->files;

		if (files->open_count > files->most_open)
			files_make_room(files);
		samples->unwinding = &sample->record;
		user_depth = space->has_labels ?
				     labels_unwind(&samples->labels, &samples->segment->profile,
						   &samples->host, space, &user, middle, &end) :
				     unwind(&samples->host, space, &user, middle, &end);
	}
	for (uint32_t i = 0; i < sample->nr_kernel; i++)
		middle[i] = kernel_frames_find(&samples->kernel, kernel[sample->nr_kernel - 1 - i]);

	struct stack header = {
		.depth = (uint16_t)(user_depth + sample->nr_kernel),
		.end = (uint8_t)end,
		.context = flags & RINGPROF_SAMPLE_SOFTIRQ ? CONTEXT_SOFTIRQ :
			   flags & RINGPROF_SAMPLE_KERNEL  ? CONTEXT_KERNEL :
							     CONTEXT_USER,
	};

	return memcpy(middle - user_depth - 1, &header, sizeof(header));
}

static enum stack_end add_events(struct samples *samples, unsigned int cpu,
				 const struct ringprof_sample *sample,
				 const struct address_space *space, uint32_t thread)
{
	struct profile *profile = &samples->segment->profile;
	struct stack *stack = build_stack(samples, sample, space);
	struct event event = {
		.time = sample->record.time + samples->segment->epoch,
		.weight = sample->period,
		.thread = thread,
		.kind = samples->kind,
		.cpu = (uint16_t)cpu,
	};

	if (sample->record.type != RINGPROF_RECORD_SAMPLE) {
		events_take(&samples->events, sample, stack, &event);
		return stack->end;
	}
	event.stack = profile_add_stack(profile, stack);
	for (uint32_t i = 0; i < sample->count; i++)
		vec_push(&profile->events, event);
	if (sample->period > samples->period)
		profile->tallies[TALLY_THROTTLED] +=
			sample->count * (sample->period / samples->period - 1);
	if (sample->record.flags & RINGPROF_SAMPLE_SHORTENED)
		profile->tallies[TALLY_SHORTENED] += sample->count;
	return stack->end;
}

static bool must_wait(struct samples *samples, const struct address_space *space,
		      const struct ringprof_record *record)
{
	bool wait = false;

	vec_for_each(mapping, &space->mappings)
		if (!mapping->file->is_jit)
			wait |= files_must_wait(samples->processes->files,
						(struct mapped_file *)mapping->file, record);
	return wait;
}

static void make_wait(struct samples *samples, unsigned int cpu,
		      const struct ringprof_sample *sample, const struct address_space *space,
		      uint32_t thread)
{
	struct waiting_sample waiting = { .thread = thread, .cpu = cpu };

	waiting.sample =
		memcpy(alloc_resize(NULL, 1, sample->record.size), sample, sample->record.size);
	address_space_copy(space, files_count_mapping, samples->processes->files, &waiting.space);
	vec_push(&samples->waiting, waiting);
	samples->waiting_bytes +=
		sample->record.size + space->mappings.count * sizeof(struct mapping);
	if (samples->waiting_bytes > MAX_WAITING_BYTES)
		samples_retry(samples, true);
}

void samples_take(struct samples *samples, unsigned int cpu, const struct ringprof_sample *sample)
{
	static const struct address_space unknown;
	const struct ringprof_record *record = &sample->record;
	struct tracked_process *process = processes_find(samples->processes, record);

	if (record->type != RINGPROF_RECORD_SAMPLE &&
	    !events_want(&samples->events, process, sample))
		return;

	const struct address_space *space =
		process_is_current(process, record) ? &process->space : &unknown;
	uint32_t thread = processes_thread(samples->processes, process, record);

	if (process->maps_remote_files && record->flags & RINGPROF_SAMPLE_USER_STACK &&
	    must_wait(samples, space, record))
		make_wait(samples, cpu, sample, space, thread);
	else if (add_events(samples, cpu, sample, space, thread) == STACK_END_UNKNOWN_MAPPING)
		processes_request_replay(samples->processes, process);
}

void samples_retry(struct samples *samples, bool give_up)
{
	size_t kept = 0;

	files_poll_fetches(samples->processes->files, give_up);
	vec_for_each(waiting, &samples->waiting) {
		if (!give_up && must_wait(samples, &waiting->space, &waiting->sample->record)) {
			samples->waiting.items[kept++] = *waiting;
			continue;
		}
		add_events(samples, waiting->cpu, waiting->sample, &waiting->space,
			   waiting->thread);
		forget_waiting(samples, waiting);
	}
	samples->waiting.count = kept;
}
