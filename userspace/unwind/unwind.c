// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk alternates between two paths. run_shortcuts() takes the frames whose cached rule is the
 * common one, tracking only sp, fp and ip; step() takes any one frame. In the rare case that a rule
 * needs a register that was not tracked, the walk starts over with step() alone, tracking them all.
 */
#include "unwind/unwind.h"

#include "unwind/site_cache.h"

enum {
	MAX_STACK_SIZE = 8 << 20, /* an address further up than this is on some other stack */
	MAX_ENTRY_DEPTH = 256,	  /* what a program's first instructions may have pushed */
	MAX_THROW_DISTANCE = 64 << 10,
	HOP_OUTERMOST = 1, /* as a hop's fp_offset, which is otherwise never positive */
};

struct walk {
	struct unwind_host *host;
	const struct address_space *space;
	const struct user_stack *stack;
	struct machine machine;
	uint32_t *frames_start, *frames, *frames_end; /* filled from the end */
	const struct mapping *recent;
	uint64_t salts[2];     /* an address plus one is a hop's key; by `interrupted` */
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

static uint64_t lookup_address(const struct walk *walk)
{
	return walk->machine.registers[REGISTER_IP] - !walk->interrupted;
}

/* A stack mostly stays in one file for a while. */
static const struct mapping *find_mapping(struct walk *walk, uint64_t address)
{
	if (!walk->recent || address < walk->recent->start || address >= walk->recent->end)
		walk->recent = address_space_find(walk->space, address);
	return walk->recent;
}

static bool fits_hop(struct shortcut shortcut)
{
	return shortcut.cfa_offset && shortcut.cfa_offset == (int16_t)shortcut.cfa_offset &&
	       shortcut.fp_offset == (int16_t)shortcut.fp_offset &&
	       (shortcut.cfa_offset > 0 || shortcut.fp_offset);
}

/*
 * Fills a hop from the site cache, if that has the frame and its rule is of a kind that hops are.
 * Only the frame that the hot loop starts from can be an interrupted one.
 */
static __attribute__((noinline)) bool learn_hop(struct walk *walk, uint64_t key, bool is_first)
{
	bool interrupted = is_first && walk->interrupted;
	uint64_t address = key - walk->salts[interrupted] - !interrupted;
	const struct mapping *mapping = find_mapping(walk, address);
	uint64_t site = mapping ? map_get(&mapping->file->sites,
					  site_key(address - mapping->bias, interrupted)) :
				  0;

	if (!site)
		return false;

	const struct rule *rule = site_rule(mapping->file, site);
	struct shortcut shortcut = rule_shortcut(rule);

	if (!fits_hop(shortcut)) {
		if (rule->kind != RULE_STOP || rule->end != STACK_END_COMPLETE)
			return false;
		shortcut = (struct shortcut){ .fp_offset = HOP_OUTERMOST };
	}
	walk->host->hops[key % UNWIND_HOPS] =
		(struct hop){ key, site_frame(site), (int16_t)shortcut.cfa_offset,
			      (int16_t)shortcut.fp_offset };
	return true;
}

/*
 * The hot loop: takes hops within one piece of the stack. A slot is a word's offset in the window.
 * Returns the hop that stopped it, if that is the outermost or needs bytes outside the window.
 */
static const struct hop *cross_frames(struct walk *walk)
{
	enum { WORD = sizeof(uint64_t) };
	uint64_t *registers = walk->machine.registers;
	const struct stack_window *window = &walk->machine.memory.window;
	const uint8_t *bytes = window->bytes;
	const uint64_t salt = walk->salts[false], reach = window->reach;
	const struct hop *hops = walk->host->hops, *hop = NULL;
	uint32_t *frames = walk->frames, *frames_start = walk->frames_start;
	uint64_t slot = registers[REGISTER_SP] - WORD - window->start;
	uint64_t key = registers[REGISTER_IP] + walk->salts[walk->interrupted];

	for (; frames != frames_start; hop = NULL) {
		hop = &hops[key % UNWIND_HOPS];
		if (__builtin_expect(hop->key != key, 0) &&
		    !learn_hop(walk, key, frames == walk->frames)) {
			hop = NULL;
			break;
		}

		uint64_t ip_slot = slot + (uint64_t)hop->cfa_offset;

		if (__builtin_expect(hop->fp_offset, 0)) {
			if (hop->fp_offset == HOP_OUTERMOST)
				break;
			if (hop->cfa_offset < 0)
				ip_slot = registers[REGISTER_FP] - (uint64_t)hop->cfa_offset -
					  WORD - window->start;
			if ((int64_t)(ip_slot - slot) <= 0) {
				hop = NULL;
				break;
			}

			int64_t fp_slot = (int64_t)(ip_slot + WORD + (uint64_t)hop->fp_offset);

			if (ip_slot >= reach || fp_slot < 0)
				break;
			memcpy(&registers[REGISTER_FP], bytes + fp_slot, WORD);
		} else if (__builtin_expect(ip_slot >= reach, 0)) {
			break;
		}
		slot = ip_slot;
		*--frames = hop->frame;
		memcpy(&key, bytes + slot, WORD);
		key += salt;
	}
	if (frames != walk->frames) {
		registers[REGISTER_IP] = stack_window_word(window, window->start + slot);
		registers[REGISTER_SP] = window->start + slot + WORD;
		walk->machine.known = FRAME_REGISTERS;
		walk->frames = frames;
		walk->interrupted = walk->by_frame_pointer = false;
	}
	return hop;
}

/* Moves the window to what a hop reads: the saved fp, if there is one, up to the return address. */
static bool seek_for_hop(struct walk *walk, const struct hop *hop)
{
	const uint64_t *registers = walk->machine.registers;
	uint64_t cfa = hop->cfa_offset > 0 ? registers[REGISTER_SP] + (uint64_t)hop->cfa_offset :
					     registers[REGISTER_FP] - (uint64_t)hop->cfa_offset;
	unsigned size = hop->fp_offset ? (unsigned)-hop->fp_offset : sizeof(uint64_t);

	return stack_memory_seek(&walk->machine.memory, cfa - size, size);
}

/* False once the stack is complete. */
static bool run_shortcuts(struct walk *walk)
{
	for (;;) {
		const struct hop *hop = cross_frames(walk);

		if (hop && hop->fp_offset == HOP_OUTERMOST) {
			*--walk->frames = hop->frame;
			return stop(walk, STACK_END_COMPLETE);
		}
		if (!hop || !seek_for_hop(walk, hop))
			return true;
	}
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
	return stack->cut_reason > STACK_END_COMPLETE ? stack->cut_reason : STACK_END_STACK_SIZE;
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
		if (!(walk->machine.known & REGISTER_BIT(REGISTER_RESULT)))
			return lack_register(walk);
		if (!registers[REGISTER_RESULT])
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
	if (walk->stack->frame_sps)
		walk->stack->frame_sps[depth(walk)] = walk->machine.registers[REGISTER_SP];

	struct unwind_file *file = mapping->file;

	if (file->is_jit) {
		*--walk->frames = walk->host->make_frame(walk->host, file, MODULE_JIT, "", address);
		return step_by_frame_pointer(walk);
	}

	uint64_t offset = address - mapping->bias;
	uint64_t site = map_get(&file->sites, site_key(offset, walk->interrupted));

	if (!site)
		site = site_cache_add(walk->host, file, offset, walk->interrupted);

	const struct rule *rule = site_rule(file, site);

	if (rule->kind == RULE_NO_FRAME)
		return stop(walk, walk->by_frame_pointer ? STACK_END_BAD_FRAME_POINTER :
							   STACK_END_BAD_CFI);
	*--walk->frames = site_frame(site);
	return step_from(walk, rule);
}

static void run(struct walk *walk, uint32_t tracked)
{
	struct machine *machine = &walk->machine;
	bool use_shortcuts =
		tracked == FRAME_REGISTERS && !walk->stack->is_32bit && !walk->stack->frame_sps;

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
		if (use_shortcuts && (machine->known & FRAME_REGISTERS) == FRAME_REGISTERS &&
		    !run_shortcuts(walk))
			return;
	} while (step(walk, find_mapping(walk, lookup_address(walk))));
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
	walk.recent = NULL;
	walk.salts[false] =
		hash_word(hash_word(space->version) + site_cache_generation + (uintptr_t)host);
	walk.salts[true] = hash_word(walk.salts[false]);
	run(&walk, FRAME_REGISTERS);
	if (walk.needs_registers)
		run(&walk, ALL_REGISTERS);
	*end = walk.end;
	return depth(&walk);
}

bool unwind_find_frame(struct unwind_host *host, const struct address_space *space,
		       uint64_t address, uint32_t *frame)
{
	const struct mapping *mapping = address_space_find(space, address);

	if (!mapping || mapping->file->is_jit)
		return false;

	uint64_t offset = address - mapping->bias;
	uint64_t site = map_get(&mapping->file->sites, site_key(offset, true));

	if (!site)
		site = site_cache_add(host, mapping->file, offset, true);
	if (site_rule(mapping->file, site)->kind == RULE_NO_FRAME)
		return false;
	*frame = site_frame(site);
	return true;
}
