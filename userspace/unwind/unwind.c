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
	uint32_t *frames_start, *frames, *frames_end; /* filled from the end */
	const struct mapping *recent[2];
	uint64_t wanted; /* bytes that a shortcut needs, outside the window */
	unsigned wanted_size;
	uint32_t tracked;      /* the registers that steps restore */
	bool interrupted;      /* ip is the next instruction, not a return address */
	bool by_frame_pointer; /* how the last step was made */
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

/* Why cross_frames() returned. */
enum obstacle { OBSTACLE_RULE, OBSTACLE_MAPPING, OBSTACLE_WINDOW };

static enum obstacle want_bytes(struct walk *walk, const struct shortcut *shortcut,
				uint64_t ip_slot)
{
	uint64_t cfa = walk->machine.memory.window.start + ip_slot + sizeof(uint64_t);

	walk->wanted_size = shortcut->fp_offset ? -(unsigned)shortcut->fp_offset : sizeof(uint64_t);
	walk->wanted = cfa - walk->wanted_size;
	return OBSTACLE_WINDOW;
}

/*
 * The hot loop: takes shortcuts within one mapping and one piece of the stack. It calls nothing, so
 * that its state stays in registers. A slot is a word's offset in the window.
 */
static __attribute__((noinline)) enum obstacle cross_frames(struct walk *walk,
							    const struct mapping *mapping)
{
	enum { WORD = sizeof(uint64_t) };
	uint64_t *registers = walk->machine.registers;
	const struct map sites = mapping->code->sites;
	const struct shortcut *shortcuts = mapping->code->rules->shortcuts.items;
	const struct stack_window *window = &walk->machine.memory.window;
	const uint8_t *bytes = window->bytes;
	const uint64_t key_bias = site_key(-mapping->bias - 1, false);
	uint32_t *frames = walk->frames;
	uint64_t ip = registers[REGISTER_IP], slot = registers[REGISTER_SP] - WORD - window->start;
	uint64_t key = site_key(ip - !walk->interrupted - mapping->bias, walk->interrupted);
	enum obstacle obstacle = OBSTACLE_RULE;

	while (frames != walk->frames_start) {
		uint64_t site = map_probe(&sites, key)->value;
		const struct shortcut *shortcut = site_shortcut(shortcuts, site);
		int64_t rise = shortcut->cfa_offset;

		if (__builtin_expect(rise <= 0, 0)) {
			rise = (int64_t)(registers[REGISTER_FP] - (uint64_t)rise - WORD -
					 window->start - slot);
			if (!shortcut->cfa_offset || rise <= 0)
				break;
		}

		uint64_t ip_slot = slot + (uint64_t)rise;

		if (__builtin_expect(ip_slot >= window->reach, 0)) {
			obstacle = want_bytes(walk, shortcut, ip_slot);
			break;
		}
		if (shortcut->fp_offset) {
			int64_t fp_slot = (int64_t)ip_slot + WORD + shortcut->fp_offset;

			if (__builtin_expect(fp_slot < 0, 0)) {
				obstacle = want_bytes(walk, shortcut, ip_slot);
				break;
			}
			memcpy(&registers[REGISTER_FP], bytes + fp_slot, WORD);
		}
		slot = ip_slot;
		memcpy(&ip, bytes + slot, WORD);
		*--frames = site_frame(site);
		if (__builtin_expect(ip <= mapping->start || ip > mapping->end, 0)) {
			obstacle = OBSTACLE_MAPPING;
			break;
		}
		key = site_key(ip, false) + key_bias;
	}
	if (frames != walk->frames) {
		registers[REGISTER_IP] = stack_window_word(window, window->start + slot);
		registers[REGISTER_SP] = window->start + slot + WORD;
		walk->machine.known = FRAME_REGISTERS;
		walk->frames = frames;
		walk->interrupted = walk->by_frame_pointer = false;
	}
	return obstacle;
}

static uint64_t lookup_address(const struct walk *walk)
{
	return walk->machine.registers[REGISTER_IP] - !walk->interrupted;
}

/* A stack mostly goes back and forth between a few files. */
static const struct mapping *find_mapping(struct walk *walk)
{
	const struct mapping *older = walk->recent[1];
	uint64_t address = lookup_address(walk);

	walk->recent[1] = walk->recent[0];
	walk->recent[0] = older && address >= older->start && address < older->end ?
				  older :
				  address_space_find(walk->space, address);
	return walk->recent[0];
}

/* Returns the mapping of the frame where it stopped, or NULL. */
static const struct mapping *run_shortcuts(struct walk *walk, const struct mapping *mapping)
{
	while (mapping && mapping->code->sites.count) {
		enum obstacle obstacle = cross_frames(walk, mapping);

		if (obstacle == OBSTACLE_MAPPING)
			mapping = find_mapping(walk);
		else if (obstacle == OBSTACLE_RULE ||
			 !stack_memory_seek(&walk->machine.memory, walk->wanted, walk->wanted_size))
			break;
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
	if (!(rule->flags & RULE_REALIGNED) || rule->cfa.kind != PLACE_EXPRESSION)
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
	bool is_runtime = rule->flags & RULE_IN_RUNTIME ||
			  (walk->space->has_jit && rule->flags & RULE_FILE_HAS_CFI);
	bool is_trusted = is_runtime || walk->stack->trust_frame_pointers;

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

	/* With nothing on the stack there is no caller, whatever the rule says. */
	if (top && registers[REGISTER_SP] == top && rule->end != STACK_END_UNREADABLE_FILE)
		return stop(walk, STACK_END_COMPLETE);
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
	uint64_t address = lookup_address(walk);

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

	const struct rule *rule = site_rule(code, site);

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
		mapping = find_mapping(walk);
		if (use_shortcuts && (machine->known & FRAME_REGISTERS) == FRAME_REGISTERS)
			mapping = run_shortcuts(walk, mapping);
	} while (step(walk, mapping));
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
	walk.recent[0] = walk.recent[1] = NULL;
	run(&walk, FRAME_REGISTERS);
	if (walk.needs_registers)
		run(&walk, ALL_REGISTERS);
	*end = walk.end;
	return depth(&walk);
}
