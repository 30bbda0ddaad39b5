// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk alternates between two paths. run_shortcuts() takes the frames whose cached rule is the
 * common one, tracking only sp, fp and ip; step() takes any one frame. In the rare case that a rule
 * needs a register that was not tracked, the walk starts over with step() alone, tracking them all.
 */
#include "unwind/unwind.h"

#include "unwind/code.h"

enum {
	MAX_STACK_SIZE = 8 << 20, /* an address further up than this is on some other stack */
	MAX_ENTRY_DEPTH = 256,	  /* what a program's first instructions may have pushed */
	MAX_THROW_DISTANCE = 64 << 10,
};

struct walk {
	struct unwind_host *host;
	const struct address_space *space;
	const struct user_stack *stack;
	struct machine machine;
	uint32_t *frames, *frames_end; /* what has been written */
	uint32_t tracked;	       /* the registers that steps restore */
	bool interrupted;	       /* ip is the next instruction, not a return address */
	bool by_frame_pointer;	       /* how the last step was made */
	bool switched_stacks;
	bool needs_registers;
	enum stack_end end;
};

/* False, so that a step can return it. */
static bool stop(struct walk *walk, enum stack_end end)
{
	walk->end = end;
	return false;
}

static size_t depth(const struct walk *walk)
{
	return (size_t)(walk->frames_end - walk->frames);
}

static inline bool load(struct stack_memory *memory, struct stack_window *window, uint64_t address,
			uint64_t *word)
{
	if (__builtin_expect(!stack_window_holds(window, address), 0)) {
		if (!stack_memory_seek(memory, address, sizeof(*word)))
			return false;
		*window = memory->window;
	}
	*word = stack_window_word(window, address);
	return true;
}

/* The frame at hand, in a form that the compiler keeps in registers. */
struct position {
	uint64_t address, sp, fp;
	uint32_t *frames;
	bool interrupted;
};

/* True if it left the mapping; false at a frame that step() must take. */
static inline bool cross_mapping(struct walk *walk, const struct mapping *mapping,
				 struct position *at)
{
	const struct map sites = mapping->code->sites;
	const uint32_t *limit = walk->frames_end - UNWIND_MAX_FRAMES;
	struct stack_memory *memory = &walk->machine.memory;
	struct stack_window window = memory->window;

	if (!sites.count)
		return false;

	const struct interned *rules = mapping->code->rules->distinct.entries.items;

	do {
		uint64_t key = site_key(at->address - mapping->bias, at->interrupted);
		uint64_t site = map_probe(&sites, key)->value, cfa, ip;

		if (!site || at->frames == limit)
			return false;

		const struct rule *rule = site_rule(rules, site);

		if (__builtin_expect(rule->shortcut == SHORTCUT_SP, 1)) {
			cfa = at->sp + (uint64_t)rule->cfa.offset;
		} else {
			cfa = at->fp + (uint64_t)rule->cfa.offset;
			if (rule->shortcut != SHORTCUT_FP || cfa <= at->sp)
				return false;
		}

		uint64_t fp = at->fp;

		if (rule->fp_offset && !load(memory, &window, cfa + (uint64_t)rule->fp_offset, &fp))
			return false;
		if (!load(memory, &window, cfa - sizeof(ip), &ip))
			return false;
		*--at->frames = site_frame(site);
		*at = (struct position){ ip - 1, cfa, fp, at->frames, false };
	} while (at->address < mapping->end && at->address >= mapping->start);
	return true;
}

/* Returns the mapping of the frame where it stopped, or NULL. */
static __attribute__((noinline)) const struct mapping *run_shortcuts(struct walk *walk)
{
	uint64_t *registers = walk->machine.registers;
	struct position at = { registers[REGISTER_IP] - !walk->interrupted, registers[REGISTER_SP],
			       registers[REGISTER_FP], walk->frames, walk->interrupted };
	const struct mapping *mapping;

	do
		mapping = address_space_find(walk->space, at.address);
	while (mapping && cross_mapping(walk, mapping, &at));

	if (at.frames != walk->frames) {
		registers[REGISTER_IP] = at.address + 1;
		registers[REGISTER_SP] = at.sp;
		registers[REGISTER_FP] = at.fp;
		walk->machine.known = FRAME_REGISTERS;
		walk->frames = at.frames;
		walk->interrupted = walk->by_frame_pointer = false;
	}
	return mapping;
}

/* Why the bytes at an address are not here. `otherwise` is for one that is not on this stack. */
static enum stack_end explain_missing(const struct walk *walk, enum stack_end otherwise)
{
	const struct user_stack *stack = walk->stack;
	uint64_t address = walk->machine.missing_address, sp = stack->registers[REGISTER_SP];

	if (address >= sp && address + walk->machine.word_size <= stack->copy_end)
		return STACK_END_NOT_RESIDENT;
	if (walk->switched_stacks)
		return STACK_END_OTHER_STACK;
	if (address < sp || (stack->top ? address >= stack->top : address - sp > MAX_STACK_SIZE))
		return otherwise;
	return stack->cut > STACK_END_COMPLETE ? stack->cut : STACK_END_STACK_SIZE;
}

static bool lack_register(struct walk *walk)
{
	walk->needs_registers = true;
	/* If tracking all does not help, the register was saved in bytes that are missing. */
	if (walk->machine.missing_address)
		return stop(walk, explain_missing(walk, STACK_END_BAD_CFI));
	return stop(walk, STACK_END_NO_CFI);
}

static bool step_by_frame_pointer(struct walk *walk)
{
	struct machine *machine = &walk->machine;
	uint64_t *registers = machine->registers, link = registers[REGISTER_FP], fp, ip;
	unsigned word_size = machine->word_size;

	if (!(machine->known & REGISTER_BIT(REGISTER_FP)) || link < registers[REGISTER_SP] ||
	    link % word_size)
		return stop(walk, STACK_END_BAD_FRAME_POINTER);
	if (machine_load(machine, link, word_size, &fp) ||
	    machine_load(machine, link + word_size, word_size, &ip))
		return stop(walk, explain_missing(walk, STACK_END_BAD_FRAME_POINTER));
	registers[REGISTER_FP] = fp;
	registers[REGISTER_IP] = ip;
	registers[REGISTER_SP] = link + 2 * (uint64_t)word_size;
	machine->known = FRAME_REGISTERS;
	walk->interrupted = false;
	walk->by_frame_pointer = true;
	return true;
}

/*
 * Before a throw jumps to its handler, it overwrites its own return address with that of the frame
 * that catches, which is then on the stack twice.
 */
static bool is_overwritten_by_throw(struct machine *machine)
{
	uint64_t sp = machine->registers[REGISTER_SP], word;

	for (uint64_t at = 0; at < MAX_THROW_DISTANCE; at += machine->word_size)
		if (stack_memory_read(&machine->memory, sp + at, machine->word_size, &word) &&
		    word == machine->registers[REGISTER_IP])
			return true;
	return false;
}

static bool fail_step(struct walk *walk, const struct rule *rule, enum outcome outcome)
{
	if (outcome == OUTCOME_INVALID)
		return stop(walk, STACK_END_BAD_CFI);
	if (outcome == OUTCOME_NO_REGISTER)
		return lack_register(walk);
	if (!(rule->flags & RULE_REALIGNED))
		return stop(walk, explain_missing(walk, STACK_END_BAD_CFI));
	if (!step_by_frame_pointer(walk))
		return false;
	/* The padding is of unknown size, so sp is now only a lower bound. */
	walk->machine.known &= ~REGISTER_BIT(REGISTER_SP);
	return true;
}

static bool step_by_rule(struct walk *walk, const struct rule *rule)
{
	struct machine *machine = &walk->machine;
	uint64_t sp = machine->registers[REGISTER_SP];
	enum outcome outcome = rule_apply(rule, walk->tracked, machine);

	if (outcome)
		return fail_step(walk, rule, outcome);

	int64_t rise = (int64_t)(machine->registers[REGISTER_SP] - sp);

	/* Only a signal, or code that is in the middle of a jump, gets around a rising stack. */
	if (rule->flags & RULE_SIGNAL)
		walk->switched_stacks |= rise < 0 || rise > MAX_SIGNAL_FRAME_SIZE;
	else if (rise <= 0 && !walk->interrupted)
		return stop(walk, rise ? STACK_END_OTHER_STACK : STACK_END_BAD_CFI);
	if (rule->flags & RULE_THROWING) {
		if (is_overwritten_by_throw(machine))
			return stop(walk, STACK_END_OTHER_STACK);
		machine->known &= ~REGISTER_BIT(REGISTER_FP);
	}
	walk->interrupted = rule->flags & RULE_SIGNAL;
	walk->by_frame_pointer = false;
	return true;
}

/* Takes the step only if it leads into code. */
static bool try_inferred_rule(struct walk *walk, const struct rule *rule)
{
	struct machine caller = walk->machine;

	return !rule_apply(rule, FRAME_REGISTERS, &caller) &&
	       address_space_find(walk->space, caller.registers[REGISTER_IP] - 1) &&
	       step_by_rule(walk, rule);
}

static bool step_without_cfi(struct walk *walk, const struct rule *rule)
{
	const struct user_stack *stack = walk->stack;
	bool is_runtime = walk->space->has_jit && rule->flags & RULE_FILE_HAS_CFI;
	bool is_trusted = is_runtime || stack->trust_frame_pointers;

	if (stack->top && walk->machine.registers[REGISTER_SP] == stack->top)
		return stop(walk, STACK_END_COMPLETE);
	if (rule->kind == RULE_STEP && (is_trusted || !(rule->flags & RULE_NEEDS_TRUST)) &&
	    try_inferred_rule(walk, rule))
		return true;
	/* A runtime's stubs work inside their caller's frame, which is then theirs too. */
	if (is_runtime || (is_trusted && !(rule->flags & RULE_FRAMELESS)))
		return step_by_frame_pointer(walk);
	return stop(walk, STACK_END_NO_CFI);
}

static bool step_from(struct walk *walk, const struct rule *rule)
{
	const uint64_t *registers = walk->machine.registers;
	uint64_t top = walk->stack->top;

	switch (rule->kind) {
	case RULE_STOP:
		return stop(walk, rule->end);
	case RULE_FRAME_POINTER:
		return step_by_frame_pointer(walk);
	case RULE_ENTRY:
		if (!top || top - registers[REGISTER_SP] <= MAX_ENTRY_DEPTH)
			return stop(walk, STACK_END_COMPLETE);
		return step_without_cfi(walk, rule);
	case RULE_CLONE:
		if (!(walk->machine.known & REGISTER_BIT(REGISTER_AX)))
			return lack_register(walk);
		if (!registers[REGISTER_AX])
			return stop(walk, STACK_END_COMPLETE);
		return step_by_rule(walk, rule);
	case RULE_STEP:
		if (!(rule->flags & RULE_INFERRED))
			return step_by_rule(walk, rule);
		return step_without_cfi(walk, rule);
	default:
		return step_without_cfi(walk, rule);
	}
}

/*
 * Fiber libraries end a stack with a zero return address. A wrong rule finds zeros easily too, so
 * it must stand where a call would have put it, and not in a lone frame on a thread's own stack.
 */
static bool is_planted_zero(const struct walk *walk)
{
	const uint64_t *registers = walk->machine.registers;

	return !registers[REGISTER_IP] && !walk->interrupted &&
	       registers[REGISTER_SP] % CALL_ALIGNMENT == 0 &&
	       (depth(walk) > 1 || !walk->stack->top);
}

/* Writes the frame at hand, which is in `mapping`, and moves to its caller. */
static bool step(struct walk *walk, const struct mapping *mapping)
{
	uint64_t address = walk->machine.registers[REGISTER_IP] - !walk->interrupted;

	if (!mapping && walk->by_frame_pointer)
		return stop(walk, STACK_END_BAD_FRAME_POINTER);
	if (!mapping)
		return stop(walk,
			    is_planted_zero(walk) ? STACK_END_COMPLETE : STACK_END_UNKNOWN_MAPPING);
	if (depth(walk) == UNWIND_MAX_FRAMES)
		return stop(walk, STACK_END_DEPTH);

	struct code *code = mapping->code;

	if (code->is_jit) {
		*--walk->frames = walk->host->make_frame(walk->host, code, MODULE_JIT, "", address);
		return step_by_frame_pointer(walk);
	}

	uint64_t offset = address - mapping->bias;
	uint64_t site = map_get(&code->sites, site_key(offset, walk->interrupted));

	if (!site)
		site = code_add_site(walk->host, code, offset, walk->interrupted);

	const struct rule *rule = site_rule(code->rules->distinct.entries.items, site);

	if (rule->kind == RULE_NO_FRAME)
		return stop(walk, walk->by_frame_pointer ? STACK_END_BAD_FRAME_POINTER :
							   STACK_END_BAD_CFI);
	*--walk->frames = site_frame(site);
	return step_from(walk, rule);
}

static void run(struct walk *walk, uint32_t tracked)
{
	struct machine *machine = &walk->machine;
	bool use_shortcuts = tracked == FRAME_REGISTERS && !walk->stack->is_32bit;
	const struct mapping *mapping;

	memcpy(machine->registers, walk->stack->registers, sizeof(machine->registers));
	machine->known = ALL_REGISTERS;
	machine->word_size = walk->stack->is_32bit ? 4 : 8;
	machine->missing_address = 0;
	stack_memory_init(&machine->memory, walk->stack);
	if (walk->stack->is_32bit)
		for (size_t i = 0; i < USER_REGISTER_COUNT; i++)
			machine->registers[i] = (uint32_t)machine->registers[i];
	walk->frames = walk->frames_end;
	walk->tracked = tracked;
	walk->interrupted = true;
	walk->by_frame_pointer = walk->switched_stacks = walk->needs_registers = false;
	do {
		if (use_shortcuts && (machine->known & FRAME_REGISTERS) == FRAME_REGISTERS)
			mapping = run_shortcuts(walk);
		else
			mapping = address_space_find(walk->space, machine->registers[REGISTER_IP] -
									  !walk->interrupted);
	} while (step(walk, mapping));
}

size_t unwind(struct unwind_host *host, const struct address_space *space,
	      const struct user_stack *stack, uint32_t *frames_end, enum stack_end *end)
{
	struct walk walk;

	walk.host = host;
	walk.space = space;
	walk.stack = stack;
	walk.frames_end = frames_end;
	run(&walk, FRAME_REGISTERS);
	if (walk.needs_registers)
		run(&walk, ALL_REGISTERS);
	*end = walk.end;
	return depth(&walk);
}
