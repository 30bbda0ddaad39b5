// SPDX-License-Identifier: GPL-2.0-only
#include "collect/samples.h"

#include "base/clock.h"
#include "base/optional.h"

enum { MAX_WAITING_BYTES = 32 << 20 };

_Static_assert(sizeof(struct stack_piece) == sizeof(struct ringprof_piece) &&
		       offsetof(struct stack_piece, size) == offsetof(struct ringprof_piece, size),
	       "the unwinder reads pieces in place");
_Static_assert(sizeof(struct stack) == sizeof(uint32_t), "a stack's header takes one frame's room");

/* A sample, and what is known of it before it is unwound. */
struct pending_sample {
	const struct ringprof_sample *sample;
	struct handler *handler;
	uint32_t thread;
	unsigned int cpu;
	struct tracked_process *process; /* NULL if it has moved on to another program */
};

/* It has its own copy of the sample, and of its process's mappings as they were. */
struct waiting_sample {
	struct pending_sample pending;
	struct address_space space;
};

void samples_init(struct samples *samples, struct processes *processes)
{
	struct segment *segment = processes->segment;
	uint32_t frequency = segment->source->settings->frequency;

	*samples = (struct samples){
		.segment = segment,
		.processes = processes,
		.period = NS_PER_S / (frequency ? frequency : 1),
		.frames = alloc_zeroed(1 + UNWIND_MAX_FRAMES + RINGPROF_MAX_KERNEL_FRAMES,
				       sizeof(uint32_t)),
		.frame_sps = alloc_zeroed(UNWIND_MAX_FRAMES, sizeof(uint64_t)),
	};
	runtimes_init(&samples->runtimes, processes);
	kernel_frames_init(&samples->kernel, segment, processes->files->namer);
	segment_declare_kind(segment, KIND_CPU, MEASURE_SAMPLED);
}

static void forget_waiting(struct samples *samples, struct waiting_sample *waiting)
{
	samples->waiting_bytes -= waiting->pending.sample->record.size +
				  waiting->space.count * sizeof(struct mapping);
	address_space_clear(&waiting->space, files_count_mapping, samples->processes->files);
	free((void *)waiting->pending.sample);
}

void samples_deinit(struct samples *samples)
{
	vec_for_each(waiting, &samples->waiting)
		forget_waiting(samples, waiting);
	vec_free(&samples->waiting);
	kernel_frames_deinit(&samples->kernel);
	labels_deinit(&samples->labels);
	runtimes_deinit(&samples->runtimes);
	free(samples->frames);
	free(samples->frame_sps);
}

static struct user_stack user_stack_of(const struct sample_source *source,
				       const struct pending_sample *pending)
{
	const struct ringprof_sample *sample = pending->sample;
	struct handler *handler = pending->handler;
	enum unwind_mode mode = handler && handler->type->unwind_mode ?
					handler->type->unwind_mode(handler, sample) :
					source->settings->unwind;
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
		.trust_frame_pointers = mode == UNWIND_FP,
	};

	uint32_t fixed_size = source->fixed_copy_size;

	if (sample->record.flags & RINGPROF_SAMPLE_SHORTENED)
		stack.cut_reason = STACK_END_RING_FULL;
	else if (sample->record.flags & RINGPROF_SAMPLE_CAPPED)
		stack.cut_reason = STACK_END_STACK_SIZE;
	else if (fixed_size)
		stack.cut_reason = stack.pieces_size >= fixed_size - fixed_size / 16 ?
					   STACK_END_STACK_SIZE :
					   STACK_END_NOT_RESIDENT;
	else if (stack.trust_frame_pointers)
		stack.cut_reason = STACK_END_BAD_FRAME_POINTER;
	return stack;
}

/* Builds it in samples->frames: user frames grow down from the middle, and kernel frames up. */
static struct stack *build_stack(struct samples *samples, const struct pending_sample *pending,
				 const struct address_space *space)
{
	const struct ringprof_sample *sample = pending->sample;
	uint32_t *middle = samples->frames + 1 + UNWIND_MAX_FRAMES;
	uint16_t flags = sample->record.flags;
	enum stack_end end = flags & RINGPROF_SAMPLE_SHORTENED ? STACK_END_RING_FULL :
			     flags & RINGPROF_SAMPLE_ENTERING  ? STACK_END_OTHER_STACK :
								 STACK_END_NO_USER;
	size_t user_depth = 0;

	if (flags & RINGPROF_SAMPLE_USER_STACK) {
		struct user_stack user = user_stack_of(samples->segment->source, pending);
		struct unwind_host *host =
			user_frames_host(&samples->runtimes.user, &sample->record);
		bool has_labels = space->has_labels && labels_find(&samples->labels, &user);

		if (has_labels || flags & RINGPROF_SAMPLE_CHAIN)
			user.frame_sps = samples->frame_sps;
		user_depth = runtimes_unwind(&samples->runtimes, pending->process, sample, space,
					     &user, middle, &end);
		if (!HAVE_DECODER && (end == STACK_END_NO_CFI || end == STACK_END_GENERATED_CODE))
			segment_warn(
				samples->segment,
				"stacks end at code without CFI: this ringprof was built without Zydis; build it " WITH_ZYDIS);
		if (has_labels)
			user_depth = labels_insert(&samples->labels, samples->segment, host, space,
						   &user, middle, user_depth);
	}
	if (sample->nr_kernel)
		kernel_frames_find(&samples->kernel, sample_kernel_addresses(sample),
				   sample->nr_kernel, middle);

	struct stack header = {
		.depth = (uint16_t)(user_depth + sample->nr_kernel),
		.end = (uint8_t)end,
		.context = flags & RINGPROF_SAMPLE_SOFTIRQ ? CONTEXT_SOFTIRQ :
			   flags & RINGPROF_SAMPLE_KERNEL  ? CONTEXT_KERNEL :
							     CONTEXT_USER,
	};

	return memcpy(middle - user_depth - 1, &header, sizeof(header));
}

/* Returns why the user stack ends where it does. */
static enum stack_end add_events(struct samples *samples, const struct pending_sample *pending,
				 const struct address_space *space)
{
	const struct ringprof_sample *sample = pending->sample;
	struct handler *handler = pending->handler;
	struct profile *profile = &samples->segment->profile;
	struct stack *stack = build_stack(samples, pending, space);
	struct event event = {
		.time = sample->record.time + samples->segment->epoch,
		.weight = sample->period,
		.thread = pending->thread,
		.cpu = (uint16_t)pending->cpu,
	};
	uint32_t count = handler ? 1 : sample->count;

	if (sample->record.flags & RINGPROF_SAMPLE_SHORTENED)
		profile->tallies[TALLY_SHORTENED] += count;
	if (sample->record.flags & RINGPROF_SAMPLE_CAPPED && stack->end == STACK_END_STACK_SIZE)
		segment_warn(samples->segment,
			     "the module cut stacks short to keep interrupts off only briefly: "
			     "raise its parameter max_copy_kb, unless this is a hardware counter");
	if (!handler) {
		event.kind = segment_kind(samples->segment, KIND_CPU, MEASURE_SAMPLED);
		if (sample->period > samples->period)
			profile->tallies[TALLY_THROTTLED] +=
				count * (sample->period / samples->period - 1);
	} else {
		bool has_user = sample->record.flags & RINGPROF_SAMPLE_USER_STACK;

		handler->host = has_user ? &samples->runtimes.user.host : NULL;
		handler->space = space;
		if (!handler->type->take(handler, sample, stack, &event))
			return stack->end;
	}
	if (!event.stack)
		event.stack = profile_add_stack(profile, stack);
	while (count--)
		vec_push(&profile->events, event);
	return stack->end;
}

static bool must_wait(struct samples *samples, const struct address_space *space,
		      const struct ringprof_record *record)
{
	bool wait = false;

	address_space_for_each(mapping, space)
		if (!mapping->file->is_jit)
			wait |= files_must_wait(samples->processes->files,
						(struct mapped_file *)mapping->file, record);
	return wait;
}

static void postpone(struct samples *samples, const struct pending_sample *pending,
		     const struct address_space *space)
{
	struct waiting_sample waiting = { .pending = *pending };
	size_t size = pending->sample->record.size;

	waiting.pending.sample = memcpy(alloc_resize(NULL, 1, size), pending->sample, size);
	runtimes_note_postponed(&samples->runtimes, pending->sample);
	address_space_copy(space, files_count_mapping, samples->processes->files, &waiting.space);
	vec_push(&samples->waiting, waiting);
	samples->waiting_bytes += size + space->count * sizeof(struct mapping);
	if (samples->waiting_bytes > MAX_WAITING_BYTES)
		samples_retry(samples, true);
}

void samples_take(struct samples *samples, unsigned int cpu, const struct ringprof_sample *sample,
		  struct handler *handler)
{
	static const struct address_space unknown;
	const struct ringprof_record *record = &sample->record;
	struct tracked_process *process = processes_find(samples->processes, record);
	bool is_current = process_is_current(process, record);
	const struct address_space *space = is_current ? &process->space : &unknown;
	struct pending_sample pending = { sample, handler,
					  processes_thread(samples->processes, process, record),
					  cpu, is_current ? process : NULL };

	if (process->maps_remote_files &&
	    (record->flags & RINGPROF_SAMPLE_USER_STACK ||
	     (handler && handler->type->is_ordered)) &&
	    must_wait(samples, space, record))
		postpone(samples, &pending, space);
	else if (add_events(samples, &pending, space) == STACK_END_UNKNOWN_MAPPING)
		processes_request_replay(samples->processes, process);
}

void samples_retry(struct samples *samples, bool give_up)
{
	size_t kept = 0;

	files_poll_fetches(samples->processes->files, give_up);
	vec_for_each(waiting, &samples->waiting) {
		if (!give_up &&
		    must_wait(samples, &waiting->space, &waiting->pending.sample->record)) {
			samples->waiting.items[kept++] = *waiting;
			continue;
		}

		const struct ringprof_record *record = &waiting->pending.sample->record;
		struct tracked_process *process =
			map_get_pointer(&samples->processes->by_id, record->id);

		waiting->pending.process =
			process && process_is_current(process, record) ? process : NULL;
		add_events(samples, &waiting->pending, &waiting->space);
		forget_waiting(samples, waiting);
	}
	samples->waiting.count = kept;
}
