// SPDX-License-Identifier: GPL-2.0-only
/* Infers a rule by following the stack pointer through instructions. */
#include "arch/x86_64/instruction.h"

enum { MAX_FOLLOWED = 256, MAX_SEARCHED = 1024, MAX_BRANCHES = 64, MAX_FRAME_SIZE = 1 << 20 };

/* What the instructions since some address have done. */
struct effect {
	uint8_t base;	 /* sp or fp: the offsets count from the value that this had at the start */
	bool has_linked; /* fp has been set since, to `fp` */
	bool has_reloaded; /* fp has been loaded from the stack, as by code that saves every
			      register */
	bool has_lost_sp;  /* until it is set from fp */
	int32_t sp, fp;
	int32_t popped_from[REGISTER_NONE];
	uint32_t popped, pushed, clobbered; /* sets of registers */
	int32_t word_size;
};

static bool add_offset(int32_t *place, int64_t amount)
{
	if (amount > MAX_FRAME_SIZE || amount < -MAX_FRAME_SIZE)
		return false;
	*place += (int32_t)amount;
	return true;
}

static bool set_sp_from_fp(struct effect *effect, int64_t amount)
{
	if (!effect->has_linked) {
		if ((effect->clobbered | effect->popped) & REGISTER_BIT(REGISTER_FP) &&
		    !effect->has_reloaded)
			return false;
		effect->clobbered |= effect->popped;
		effect->popped = effect->pushed = 0;
		effect->base = REGISTER_FP;
	}
	effect->has_lost_sp = false;
	effect->sp = effect->has_linked ? effect->fp : 0;
	return add_offset(&effect->sp, amount);
}

static bool change_sp(struct effect *effect, const struct instruction *instruction)
{
	const ZydisDecodedOperand *from = &instruction->operands[1];
	bool is_constant = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	switch (instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		return is_constant && add_offset(&effect->sp, from->imm.value.s);
	case ZYDIS_MNEMONIC_SUB:
		return is_constant && add_offset(&effect->sp, -from->imm.value.s);
	case ZYDIS_MNEMONIC_LEA:
		if (from->mem.index != ZYDIS_REGISTER_NONE)
			return false;
		if (from->mem.base == ZYDIS_REGISTER_RSP)
			return add_offset(&effect->sp, from->mem.disp.value);
		return from->mem.base == ZYDIS_REGISTER_RBP &&
		       set_sp_from_fp(effect, from->mem.disp.value);
	default:
		return is_move(instruction, REGISTER_SP, REGISTER_FP) && set_sp_from_fp(effect, 0);
	}
}

static void change_fp(struct effect *effect, const struct instruction *instruction)
{
	const ZydisDecodedOperand *from = &instruction->operands[1];

	effect->has_reloaded = instruction->info.mnemonic == ZYDIS_MNEMONIC_MOV &&
			       from->type == ZYDIS_OPERAND_TYPE_MEMORY &&
			       from->mem.base == ZYDIS_REGISTER_RSP &&
			       !(effect->clobbered & REGISTER_BIT(REGISTER_FP));
	effect->fp = effect->sp;
	if (instruction->info.mnemonic == ZYDIS_MNEMONIC_LEA)
		effect->has_linked = from->mem.base == ZYDIS_REGISTER_RSP &&
				     from->mem.index == ZYDIS_REGISTER_NONE &&
				     add_offset(&effect->fp, from->mem.disp.value);
	else
		effect->has_linked = is_move(instruction, REGISTER_FP, REGISTER_SP);
	effect->has_linked &= !effect->has_lost_sp;
}

static bool pop(struct effect *effect, uint8_t number)
{
	uint32_t bit = REGISTER_BIT(number) & ALL_REGISTERS;

	if (effect->has_lost_sp) {
		effect->clobbered |= bit;
		return number != REGISTER_FP;
	}
	if (bit & ~effect->pushed) {
		effect->popped |= bit;
		effect->popped_from[number] = effect->sp;
	}
	effect->pushed &= ~bit;
	effect->clobbered &= ~bit;
	effect->has_linked &= number != REGISTER_FP;
	effect->has_reloaded &= number != REGISTER_FP;
	effect->sp += effect->word_size;
	return number != REGISTER_SP;
}

/* False if the stack pointer can no longer be followed. */
static bool add_effect(struct effect *effect, const struct instruction *instruction)
{
	uint8_t number = operand_register(&instruction->operands[0]);
	uint32_t written = written_registers(instruction);

	switch (instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		effect->sp -= effect->word_size;
		effect->pushed |= REGISTER_BIT(number) & ALL_REGISTERS;
		return true;
	case ZYDIS_MNEMONIC_POP:
		return pop(effect, number);
	case ZYDIS_MNEMONIC_LEAVE:
		return set_sp_from_fp(effect, 0) && pop(effect, REGISTER_FP);
	default:
		if (written & REGISTER_BIT(REGISTER_FP))
			change_fp(effect, instruction);
		effect->clobbered |= written & ~REGISTER_BIT(REGISTER_SP);
		if (written & REGISTER_BIT(REGISTER_SP) && !change_sp(effect, instruction))
			effect->has_lost_sp = true;
		return true;
	}
}

/* At a return. */
static bool rule_from_effect(const struct effect *effect, struct rule *rule)
{
	if (effect->sp < 0 || effect->has_lost_sp)
		return false;
	rule_init_frameless(rule, effect->sp, (unsigned)effect->word_size);
	rule->cfa.base = effect->base;
	for (int number = 0; number < REGISTER_IP; number++) {
		if (effect->clobbered & REGISTER_BIT(number))
			rule_save(rule,
				  (struct place){ .number = (uint8_t)number, .kind = PLACE_LOST });
		else if (effect->popped & REGISTER_BIT(number))
			rule_save_at(rule, (uint8_t)number,
				     effect->popped_from[number] - rule->cfa.offset);
	}
	return true;
}

struct path {
	uint64_t address;
	struct effect effect;
};

struct search {
	const struct excerpt *code;
	bool passes_calls, takes_branches;
	bool ends_at_jumps; /* an indirect one is a tail call */
	int steps_left;
	struct path paths[MAX_BRANCHES]; /* each begins at the target of a jump */
	size_t count;
};

static void add_path(struct search *search, struct path path)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->paths[i].address == path.address)
			return;
	if (search->count < MAX_BRANCHES)
		search->paths[search->count++] = path;
}

/* Returns whether it reaches a return before it jumps. */
static bool follow_path(struct search *search, struct path *path)
{
	struct instruction instruction;

	while (search->steps_left-- > 0 && decode(search->code, path->address, &instruction)) {
		const ZydisDecodedOperand *target = &instruction.operands[0];
		ZydisInstructionCategory category = instruction.info.meta.category;
		bool is_jump = instruction.info.mnemonic == ZYDIS_MNEMONIC_JMP;

		path->address = instruction.next;
		if (instruction.info.mnemonic == ZYDIS_MNEMONIC_RET)
			return true;
		if (is_jump && target->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			return search->ends_at_jumps;
		if (is_jump || (category == ZYDIS_CATEGORY_COND_BR && search->takes_branches &&
				target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE))
			add_path(search, (struct path){ path->address + target->imm.value.u,
							path->effect });
		if (category == ZYDIS_CATEGORY_CALL ?
			    !search->passes_calls :
			    never_falls_through(&instruction) ||
				    !add_effect(&path->effect, &instruction))
			break;
	}
	return false;
}

/* Every path to a return gives the same answer, so the first will do. */
static bool find_return(struct search *search, uint64_t address, struct rule *rule)
{
	search->paths[0] = (struct path){
		address, { .base = REGISTER_SP, .word_size = (int32_t)search->code->word_size }
	};
	search->count = 1;
	for (size_t i = 0; i < search->count; i++) {
		struct path path = search->paths[i];

		if (follow_path(search, &path))
			return rule_from_effect(&path.effect, rule);
	}
	return false;
}

bool x86_infer_from_return(const struct excerpt *code, uint64_t address, bool is_known,
			   struct rule *rule)
{
	struct search search = { .code = code,
				 .passes_calls = is_known,
				 .ends_at_jumps = is_known,
				 .steps_left = MAX_FOLLOWED };

	return find_return(&search, address, rule) && rule->cfa.base == REGISTER_SP;
}

bool x86_infer_from_any_return(const struct excerpt *code, uint64_t address, struct rule *rule)
{
	struct search search = { .code = code, .takes_branches = true, .steps_left = MAX_SEARCHED };

	if (find_return(&search, address, rule))
		return true;
	search.passes_calls = true;
	search.steps_left = MAX_SEARCHED;
	return find_return(&search, address, rule);
}

bool x86_infer_from_entry(const struct excerpt *code, uint64_t entry, uint64_t address,
			  struct rule *rule)
{
	struct effect effect = { .base = REGISTER_SP, .word_size = (int32_t)code->word_size };
	struct instruction instruction;
	int32_t pushed_fp = 0;

	for (int i = 0; entry < address; entry = instruction.next) {
		if (++i > MAX_FOLLOWED || !decode(code, entry, &instruction) ||
		    never_falls_through(&instruction) ||
		    (instruction.info.mnemonic != ZYDIS_MNEMONIC_CALL &&
		     !add_effect(&effect, &instruction)))
			return false;
		if (!pushed_fp && effect.pushed & REGISTER_BIT(REGISTER_FP))
			pushed_fp = effect.sp;
	}
	if (entry != address || effect.sp > 0 || effect.has_lost_sp ||
	    (!pushed_fp && effect.clobbered & REGISTER_BIT(REGISTER_FP)))
		return false;
	rule_init_frameless(rule, -effect.sp, code->word_size);
	if (pushed_fp)
		rule_save_at(rule, REGISTER_FP, pushed_fp - effect.word_size);
	return true;
}
