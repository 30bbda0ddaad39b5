// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk alternates between two paths. run_fast_path() takes the frames whose cached rule is a
 * simple one, tracking only sp, fp and ip; step() takes any one frame. In the rare case that a rule
 * needs a register that was not tracked, the walk starts over with step() alone, tracking them all.
 *
 * Every frame of every sample comes through here, and step() alone takes three times as long.
 */
#include "unwind/unwind.h"

#include "unwind/go_switch.h"
#include "unwind/site_cache.h"
#include "unwind/walk.h"

enum {
	MAX_STACK_SIZE = 8 << 20,   /* an address further up than this is on some other stack */
	MAX_ENTRY_DEPTH = 256,	    /* what a program's first instructions may have pushed */
	MIN_SWITCH_DISTANCE = 4096, /* a stack pointer that falls by less is simply wrong */
	MAX_THROW_DISTANCE = 64 << 10,
};

/* Neighbouring frames are mostly in the same mapping, so the last one found is tried first. */
static const struct mapping *find_mapping(struct walk *walk, uint64_t address)
{
	if (!walk->last_mapping || address < walk->last_mapping->start ||
	    address >= walk->last_mapping->end)
		walk->last_mapping = address_space_find(walk->space, address);
	return walk->last_mapping;
}

/*
 * Copies a site into the table of fast steps. Fails if the address is in no file, or if its rule
 * is not a simple one. Only the first frame that the hot loop takes can be an interrupted one.
 */
static __attribute__((noinline)) bool add_fast_step(struct walk *walk, uint64_t key, bool is_first)
{
	bool interrupted = is_first && walk->interrupted;
	uint64_t address = key - walk->salts[interrupted] - !interrupted;
	const struct mapping *mapping = find_mapping(walk, address);

	if (!mapping || mapping->file->is_jit)
		return false;

	uint64_t site =
		site_cache_find(walk->host, mapping->file, address - mapping->bias, interrupted);
	struct fast_step step = mapping->file->steps.items[site_rule_number(site)];

	if (!step.cfa_offset && !step.fp_offset)
		return false;
	step.key = key;
	step.frame = site_frame(site);
	walk->host->fast_steps[key % UNWIND_FAST_STEPS] = step;
	return true;
}

/*
 * The hot loop: takes fast steps within one piece of the stack. A slot is a word's offset in the
 * window. Returns the step that it stopped at, if that is the outermost or needs bytes outside the
 * window. Returns NULL if the next frame needs step().
 */
static inline __attribute__((always_inline)) const struct fast_step *
take_fast_steps(struct walk *walk, uint64_t *frame_sps)
{
	enum { WORD = sizeof(uint64_t) };
	uint64_t *registers = walk->state.registers;
	const struct stack_window *window = &walk->state.memory.window;
	const uint8_t *bytes = window->bytes;
	const uint64_t salt = walk->salts[false], reach = window->reach;
	const struct fast_step *fast_steps = walk->host->fast_steps, *fast = NULL;
	uint32_t *frames = walk->frames, *frames_start = walk->frames_start;
	uint64_t slot = registers[REGISTER_SP] - WORD - window->start;
	uint64_t key = registers[REGISTER_IP] + walk->salts[walk->interrupted];

	for (; frames != frames_start; fast = NULL) {
		fast = &fast_steps[key % UNWIND_FAST_STEPS];
		if (__builtin_expect(fast->key != key, 0) &&
		    !add_fast_step(walk, key, frames == walk->frames)) {
			fast = NULL;
			break;
		}

		const int64_t cfa_offset = fast->cfa_offset, fp_offset = fast->fp_offset;
		uint64_t ip_slot = slot + (uint64_t)cfa_offset;

		if (__builtin_expect(cfa_offset <= 0, 0)) {
			if (!cfa_offset) /* the outermost */
				break;
			ip_slot = registers[REGISTER_FP] - (uint64_t)cfa_offset - WORD -
				  window->start;
			if ((int64_t)(ip_slot - slot) <= 0) {
				fast = NULL;
				break;
			}
		}
		if (__builtin_expect(ip_slot >= reach, 0))
			break;
		/* Without frame pointers, most functions save that register like any other. */
		if (__builtin_expect(fp_offset != 0, 1)) {
			int64_t below_fp = (int64_t)ip_slot + fp_offset;

			if (__builtin_expect(below_fp < -WORD, 0))
				break;
			memcpy(&registers[REGISTER_FP], bytes + (below_fp + WORD), WORD);
		}
		if (frame_sps)
			frame_sps[walk->frames_end - frames] = window->start + slot + WORD;
		slot = ip_slot;
		*--frames = fast->frame;
		memcpy(&key, bytes + slot + WORD + return_offset((int32_t)fp_offset), WORD);
		key = return_address_of(key) + salt;
	}
	if (frames != walk->frames) {
		registers[REGISTER_IP] = key - salt;
		registers[REGISTER_SP] = window->start + slot + WORD;
		walk->state.known = FRAME_REGISTERS;
		walk->frames = frames;
		walk->interrupted = walk->by_frame_pointer = false;
	}
	return fast;
}

/* Moves the window to what a fast step reads: the return address, and any saved fp below it. */
static bool seek_for_fast_step(struct walk *walk, const struct fast_step *fast)
{
	const uint64_t *registers = walk->state.registers;
	uint64_t cfa = fast->cfa_offset > 0 ? registers[REGISTER_SP] + (uint64_t)fast->cfa_offset :
					      registers[REGISTER_FP] - (uint64_t)fast->cfa_offset;
	unsigned size = fast->fp_offset ? (unsigned)-fast->fp_offset : sizeof(uint64_t);

	return stack_memory_seek(&walk->state.memory, cfa - size, size);
}

/* Returns false once the stack is complete. */
static bool run_fast_path(struct walk *walk)
{
	for (;;) {
		uint64_t *frame_sps = walk->stack->frame_sps;
		/* This makes two copies of the loop, so that the usual one has no test for them. */
		const struct fast_step *fast =
			frame_sps ? take_fast_steps(walk, frame_sps) : take_fast_steps(walk, NULL);

		if (fast && fast->fp_offset == FP_OFFSET_OUTERMOST)
			return walk_add(walk, fast->frame) && walk_stop(walk, STACK_END_COMPLETE);
		if (!fast || !seek_for_fast_step(walk, fast))
			return true;
	}
}

/* Says why the last read failed. Returns `otherwise` if its address is not on this stack. */
static enum stack_end explain_missing(const struct walk *walk, enum stack_end otherwise)
{
	const struct user_stack *stack = walk->stack;
	uint64_t address = walk->state.missing_address, sp = stack->registers[REGISTER_SP];

	if (address >= sp && address + walk->state.word_size <= stack->copy_end)
		return STACK_END_NOT_RESIDENT;
	if (walk->switches)
		return STACK_END_OTHER_STACK;
	if (address < sp || (stack->top ? address >= stack->top : address - sp > MAX_STACK_SIZE))
		return otherwise;
	return stack->cut_reason > STACK_END_COMPLETE ? stack->cut_reason : STACK_END_STACK_SIZE;
}

bool walk_stop_for_missing(struct walk *walk, enum stack_end otherwise)
{
	return walk_stop(walk, explain_missing(walk, otherwise));
}

static bool stop_for_unknown_register(struct walk *walk)
{
	walk->needs_registers = true;
	/* This reason stands only if the second walk, which tracks every register, fails too. */
	if (walk->state.missing_address)
		return walk_stop_for_missing(walk, STACK_END_BAD_CFI);
	return walk_stop(walk, STACK_END_NO_CFI);
}

bool walk_step_by_frame_pointer(struct walk *walk)
{
	struct frame_state *state = &walk->state;
	uint64_t *registers = state->registers, link = registers[REGISTER_FP], fp, ip;
	unsigned word_size = state->word_size;

	if (!(state->known & REGISTER_BIT(REGISTER_FP)) || link < registers[REGISTER_SP] ||
	    link % word_size)
		return walk_stop(walk, STACK_END_BAD_FRAME_POINTER);
	if (frame_state_load(state, link, word_size, &fp) ||
	    frame_state_load(state, link + word_size, word_size, &ip))
		return walk_stop_for_missing(walk, STACK_END_BAD_FRAME_POINTER);
	registers[REGISTER_FP] = fp;
	registers[REGISTER_IP] = return_address_of(ip);
	registers[REGISTER_SP] = link + 2 * (uint64_t)word_size;
	/* If the link need not be at the frame's top, sp is now only a lower bound. */
	state->known = FRAME_REGISTERS & ~(HAS_LINK_REGISTER ? REGISTER_BIT(REGISTER_SP) : 0);
	walk->interrupted = false;
	walk->by_frame_pointer = true;
	return true;
}

/*
 * Before a throw jumps to its handler, it overwrites its own return address with that of the frame
 * that catches, which is then on the stack twice.
 */
static bool is_overwritten_by_throw(struct frame_state *state)
{
	uint64_t sp = state->registers[REGISTER_SP], word;

	for (uint64_t at = 0; at < MAX_THROW_DISTANCE; at += state->word_size)
		if (stack_memory_read(&state->memory, sp + at, state->word_size, &word) &&
		    word == state->registers[REGISTER_IP])
			return true;
	return false;
}

static bool fail_step(struct walk *walk, const struct rule *rule, enum outcome outcome)
{
	if (outcome == OUTCOME_INVALID)
		return walk_stop(walk, STACK_END_BAD_CFI);
	if (outcome == OUTCOME_NO_REGISTER)
		return stop_for_unknown_register(walk);
	if (!(rule->flags & RULE_REALIGNED) || rule->cfa.kind != PLACE_EXPRESSION)
		return walk_stop_for_missing(walk, STACK_END_BAD_CFI);
	if (!walk_step_by_frame_pointer(walk))
		return false;
	/* The padding is of unknown size, so sp is now only a lower bound. */
	walk->state.known &= ~REGISTER_BIT(REGISTER_SP);
	return true;
}

/* A caller that has saved fp beside its return address has pointed fp there. */
static void recover_sp(struct frame_state *state, const struct rule *rule)
{
	struct simple_rule simple = rule_simplify(rule);
	uint64_t sp = state->registers[REGISTER_FP] - (uint64_t)simple.fp_offset -
		      (uint64_t)simple.cfa_offset;

	if (simple.cfa_offset > 0 && state->known & REGISTER_BIT(REGISTER_FP) &&
	    sp >= state->registers[REGISTER_SP]) {
		state->registers[REGISTER_SP] = sp;
		state->known |= REGISTER_BIT(REGISTER_SP);
	}
}

bool walk_step_by_rule(struct walk *walk, const struct rule *rule)
{
	struct frame_state *state = &walk->state;

	if (HAS_LINK_REGISTER && !(state->known & REGISTER_BIT(REGISTER_SP)))
		recover_sp(state, rule);

	uint64_t sp = state->registers[REGISTER_SP];
	enum outcome outcome = rule_apply(rule, walk->tracked, state);

	if (outcome == OUTCOME_NO_MEMORY && rule->flags & RULE_SWITCHES)
		return walk_stop(walk, STACK_END_OTHER_STACK);
	if (outcome)
		return fail_step(walk, rule, outcome);

	int64_t sp_change = (int64_t)(state->registers[REGISTER_SP] - sp);

	/*
	 * A caller's sp is higher, unless it is on another stack or the step is in the middle of a
	 * switch.
	 */
	if (rule->flags & RULE_SIGNAL) {
		if (sp_change < 0 || sp_change > MAX_SIGNAL_FRAME_SIZE)
			walk_count_switch(walk);
	} else if (sp_change <= 0 && !walk->interrupted &&
		   (sp_change > -MIN_SWITCH_DISTANCE || !walk_count_switch(walk))) {
		return walk_stop(walk, sp_change ? STACK_END_OTHER_STACK : STACK_END_BAD_CFI);
	}
	walk->has_left_goroutine |= rule->flags & RULE_SCHEDULES;
	if (rule->flags & RULE_THROWING) {
		if (is_overwritten_by_throw(state))
			return walk_stop(walk, STACK_END_OTHER_STACK);
		state->known &= ~REGISTER_BIT(REGISTER_FP);
	}
	walk->interrupted = rule->flags & RULE_SIGNAL;
	walk->by_frame_pointer = false;
	return true;
}

/* Whether the rule leads into code, or would need more to tell. */
static bool is_worth_taking(const struct walk *walk, const struct rule *rule, bool has_alternative)
{
	struct frame_state caller = walk->state;
	enum outcome outcome = rule_apply(rule, FRAME_REGISTERS, &caller);

	if (outcome)
		return !has_alternative;
	return address_space_find(walk->space, caller.registers[REGISTER_IP] - 1);
}

static bool step_without_cfi(struct walk *walk, const struct rule *rule)
{
	bool is_runtime = rule->flags & RULE_IN_RUNTIME ||
			  (walk->space->has_jit && rule->flags & RULE_FILE_HAS_CFI);
	/* A runtime's stubs have no frame of their own: they run in their caller's. */
	bool has_frame_pointer =
		is_runtime || (walk->stack->trust_frame_pointers && rule->kind != RULE_STEP &&
			       !(rule->flags & RULE_FRAMELESS));

	if (rule->kind == RULE_STEP && is_worth_taking(walk, rule, has_frame_pointer))
		return walk_step_by_rule(walk, rule);
	if (has_frame_pointer)
		return walk_step_by_frame_pointer(walk);
	return walk_stop(walk, STACK_END_NO_CFI);
}

static bool step_from(struct walk *walk, const struct mapping *mapping, const struct rule *rule)
{
	const uint64_t *registers = walk->state.registers;
	uint64_t top = walk->stack->top;

	/* With nothing on the stack there is no caller, unless a register has it. */
	if (!(HAS_LINK_REGISTER && walk->interrupted) && top && registers[REGISTER_SP] == top &&
	    rule->end != STACK_END_UNREADABLE_FILE)
		return walk_stop(walk, STACK_END_COMPLETE);
	switch (rule->kind) {
	case RULE_STOP:
		return walk_stop(walk, rule->end);
	case RULE_FRAME_POINTER:
		return walk_step_by_frame_pointer(walk);
	case RULE_GO_SWITCH:
		return go_step_to_goroutine(walk, mapping);
	case RULE_ENTRY:
		if (!top || top - registers[REGISTER_SP] <= MAX_ENTRY_DEPTH)
			return walk_stop(walk, STACK_END_COMPLETE);
		return step_without_cfi(walk, rule);
	case RULE_CLONE:
		if (!(walk->state.known & REGISTER_BIT(REGISTER_RESULT)))
			return stop_for_unknown_register(walk);
		if (!registers[REGISTER_RESULT])
			return walk_stop(walk, STACK_END_COMPLETE);
		return walk_step_by_rule(walk, rule);
	case RULE_STEP:
		if (!(rule->flags & RULE_INFERRED))
			return walk_step_by_rule(walk, rule);
		return step_without_cfi(walk, rule);
	default:
		return step_without_cfi(walk, rule);
	}
}

/*
 * Fiber libraries end a stack with a zero return address. A wrong rule finds zeros easily too, so
 * it must stand where a call would have put it, and not in a lone frame on a thread's own stack.
 */
static bool is_terminating_zero(const struct walk *walk)
{
	const uint64_t *registers = walk->state.registers;

	return !registers[REGISTER_IP] && !walk->interrupted &&
	       registers[REGISTER_SP] % CALL_ALIGNMENT == 0 &&
	       (walk_depth(walk) > 1 || !walk->stack->top ||
		registers[REGISTER_SP] == walk->stack->top);
}

/* Writes the current frame, which is in `mapping`, and moves to its caller. */
static bool step(struct walk *walk, const struct mapping *mapping)
{
	uint64_t address = walk_address(walk);

	if (!mapping && walk->by_frame_pointer)
		return walk_stop(walk, STACK_END_BAD_FRAME_POINTER);
	if (!mapping)
		return walk_stop(walk, is_terminating_zero(walk) ? STACK_END_COMPLETE :
								   STACK_END_UNKNOWN_MAPPING);

	struct unwind_file *file = mapping->file;

	if (file->is_jit && walk->host->step_generated)
		return walk->host->step_generated(walk->host, walk);
	if (file->is_jit)
		return walk_add(walk, walk->host->make_frame(walk->host, file, MODULE_JIT, "",
							     address)) &&
		       walk_step_by_frame_pointer(walk);

	uint64_t site =
		site_cache_find(walk->host, file, address - mapping->bias, walk->interrupted);
	const struct rule *rule = site_rule(file, site);

	if (rule->kind == RULE_NO_FRAME)
		return walk_stop(walk, walk->by_frame_pointer ? STACK_END_BAD_FRAME_POINTER :
								STACK_END_BAD_CFI);
	return walk_add(walk, site_frame(site)) && step_from(walk, mapping, rule);
}

static void run(struct walk *walk, register_set tracked)
{
	struct frame_state *state = &walk->state;
	bool use_fast_path = tracked == FRAME_REGISTERS && !walk->stack->is_32bit;

	memcpy(state->registers, walk->stack->registers, sizeof(state->registers));
	state->known = ALL_REGISTERS;
	state->word_size = walk->stack->is_32bit ? 4 : 8;
	state->missing_address = 0;
	stack_memory_init(&state->memory, walk->stack);
	if (walk->stack->is_32bit)
		for (size_t i = 0; i < USER_REGISTER_COUNT; i++)
			state->registers[i] = (uint32_t)state->registers[i];
	walk->frames = walk->frames_end;
	walk->tracked = tracked;
	walk->interrupted = true;
	walk->switches = 0;
	walk->by_frame_pointer = walk->has_left_goroutine = walk->needs_registers = false;
	do {
		if (use_fast_path && (state->known & FRAME_REGISTERS) == FRAME_REGISTERS &&
		    !run_fast_path(walk))
			return;
	} while (step(walk, find_mapping(walk, walk_address(walk))));
}

size_t unwind(struct unwind_host *host, const struct address_space *space,
	      const struct user_stack *stack, uint32_t *frames_end, enum stack_end *end)
{
	struct walk walk;

	walk.host = host;
	walk.space = space;
	walk.stack = stack;
	walk.frames_start = frames_end - UNWIND_MAX_FRAMES;
	walk.frames_end = frames_end;
	walk.last_mapping = NULL;
	walk.salts[false] = hash_word(space->digest + site_cache_generation + (uintptr_t)host);
	walk.salts[true] = hash_word(walk.salts[false]);
	run(&walk, FRAME_REGISTERS);
	if (walk.needs_registers)
		run(&walk, ALL_REGISTERS);
	*end = walk.end;
	return walk_depth(&walk);
}

bool unwind_find_frame(struct unwind_host *host, const struct address_space *space,
		       uint64_t address, uint32_t *frame)
{
	const struct mapping *mapping = address_space_find(space, address);

	if (!mapping || mapping->file->is_jit)
		return false;

	uint64_t site = site_cache_find(host, mapping->file, address - mapping->bias, true);

	if (site_rule(mapping->file, site)->kind == RULE_NO_FRAME)
		return false;
	*frame = site_frame(site);
	return true;
}
