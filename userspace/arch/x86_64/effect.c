// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86_64/effect.h"

#include <dwarf.h>

enum { MAX_OFFSET = 1 << 28 };

static const struct value unknown = { .base = BASE_UNKNOWN };

static struct value initial(int number)
{
	return (struct value){ .base = (uint16_t)number };
}

static struct value plus(struct value value, int64_t amount)
{
	if (value.base == BASE_UNKNOWN || amount > MAX_OFFSET || amount < -MAX_OFFSET)
		return unknown;
	value.offsets[value.loads] += (int32_t)amount;
	return abs(value.offsets[value.loads]) <= MAX_OFFSET ? value : unknown;
}

bool value_distance(struct value from, struct value to, int32_t *distance)
{
	*distance = to.offsets[to.loads] - from.offsets[from.loads];
	to.offsets[to.loads] = from.offsets[from.loads];
	return from.base != BASE_UNKNOWN && !memcmp(&from, &to, sizeof(from));
}

static bool is_same(struct value a, struct value b)
{
	return a.base != BASE_UNKNOWN && !memcmp(&a, &b, sizeof(a));
}

/* Its index, or the count if there is none. */
static size_t find_store(const struct effect *effect, struct value address)
{
	size_t at = 0;

	while (at < effect->store_count && !is_same(effect->stores[at].address, address))
		at++;
	return at;
}

static struct value load(const struct effect *effect, struct value address)
{
	size_t at = find_store(effect, address);

	if (at < effect->store_count)
		return effect->stores[at].value;
	if (address.base >= BASE_COMPUTED || address.loads == VALUE_MAX_LOADS)
		return unknown;
	address.loads++;
	return address;
}

/* A function stores much that it has computed, but restores none of it. A return may use it. */
static void store(struct effect *effect, struct value address, struct value value)
{
	size_t at = find_store(effect, address);

	if (at == effect->store_count) {
		if (!is_same(address, effect->registers[REGISTER_SP]) &&
		    (address.base == BASE_UNKNOWN || value.base == BASE_UNKNOWN))
			return;
		if (at == EFFECT_MAX_STORES) {
			effect->has_overflowed = true;
			return;
		}
		effect->store_count++;
	}
	effect->stores[at] = (struct store){ address, value };
}

static bool is_word(const struct effect *effect, const ZydisDecodedOperand *operand)
{
	return operand->size == effect->word_size * 8;
}

static struct value address_of(const struct effect *effect, const ZydisDecodedOperand *operand)
{
	uint8_t base = register_number(operand->mem.base);

	if (base == REGISTER_NONE || operand->mem.index != ZYDIS_REGISTER_NONE ||
	    operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return unknown;
	return plus(effect->registers[base], operand->mem.disp.value);
}

static struct value read_operand(const struct effect *effect, const ZydisDecodedOperand *operand)
{
	uint8_t number = operand_register(operand);

	if (!is_word(effect, operand))
		return unknown;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return load(effect, address_of(effect, operand));
	return number == REGISTER_NONE ? unknown : effect->registers[number];
}

static void write_operand(struct effect *effect, const ZydisDecodedOperand *operand,
			  struct value value)
{
	uint8_t number = operand_register(operand);

	if (!is_word(effect, operand))
		value = unknown;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		store(effect, address_of(effect, operand), value);
	else if (number != REGISTER_NONE)
		effect->registers[number] = value;
}

static void push(struct effect *effect, struct value value)
{
	effect->registers[REGISTER_SP] = plus(effect->registers[REGISTER_SP], -effect->word_size);
	store(effect, effect->registers[REGISTER_SP], value);
}

static struct value pop(struct effect *effect)
{
	struct value value = load(effect, effect->registers[REGISTER_SP]);

	effect->registers[REGISTER_SP] = plus(effect->registers[REGISTER_SP], effect->word_size);
	return value;
}

void effect_init(struct effect *effect, unsigned word_size)
{
	*effect = (struct effect){ .word_size = (int32_t)word_size, .next_base = BASE_COMPUTED };
	for (int number = 0; number < REGISTER_IP; number++)
		effect->registers[number] = initial(number);
}

void effect_clobber(struct effect *effect, uint32_t registers)
{
	for (int number = 0; number < REGISTER_IP; number++)
		if (registers & REGISTER_BIT(number))
			effect->registers[number] = unknown;
}

void effect_add(struct effect *effect, const struct instruction *instruction)
{
	const ZydisDecodedOperand *to = &instruction->operands[0], *from = to + 1;
	ZydisMnemonic mnemonic = instruction->info.mnemonic;

	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
		push(effect, mnemonic == ZYDIS_MNEMONIC_PUSH ? read_operand(effect, to) : unknown);
	} else if (mnemonic == ZYDIS_MNEMONIC_POP) {
		write_operand(effect, to, pop(effect));
	} else if (mnemonic == ZYDIS_MNEMONIC_POPFQ) {
		pop(effect);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		effect->registers[REGISTER_SP] = effect->registers[REGISTER_FP];
		effect->registers[REGISTER_FP] = pop(effect);
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
		write_operand(effect, to, read_operand(effect, from));
	} else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
		write_operand(effect, to, address_of(effect, from));
	} else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
		   from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		write_operand(effect, to,
			      plus(read_operand(effect, to), mnemonic == ZYDIS_MNEMONIC_ADD ?
								     from->imm.value.s :
								     -from->imm.value.s));
	} else if (mnemonic == ZYDIS_MNEMONIC_CMP && to->type == from->type &&
		   (operand_register(to) == REGISTER_SP || operand_register(from) == REGISTER_SP)) {
		/*
		 * It ends a loop that lowers sp page by page, and a path goes round that only once.
		 */
		effect->registers[REGISTER_SP] = unknown;
	} else {
		for (size_t i = 0; i < instruction->info.operand_count; i++)
			if (to[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				write_operand(effect, &to[i], unknown);
	}
	if (effect->registers[REGISTER_SP].base == BASE_UNKNOWN)
		effect->registers[REGISTER_SP] = initial(effect->next_base++);
}

static struct place place_of(struct rule *rule, struct value value, int32_t word_size)
{
	struct operation *first = rule->operations + rule->operation_count, *next = first;
	struct place place = { .offset = (int32_t)rule->operation_count, .kind = PLACE_EXPRESSION };

	if (value.base >= BASE_COMPUTED)
		return (struct place){ .kind = PLACE_LOST };
	if (!value.loads)
		return (struct place){ value.offsets[0], 0, PLACE_REGISTER, (uint8_t)value.base,
				       0 };
	*next++ = (struct operation){ (uint64_t)value.offsets[0], DW_OP_bregx, value.base };
	for (size_t i = 1; i <= value.loads; i++) {
		*next++ = (struct operation){ (uint64_t)word_size, DW_OP_deref_size, 0 };
		*next++ = (struct operation){ (uint64_t)value.offsets[i], DW_OP_plus_uconst, 0 };
	}
	place.length = (uint8_t)(next - first);
	rule->operation_count += place.length;
	return place;
}

/* Where the instructions have put what a register held before them. NULL if nowhere. */
static const struct value *find_saved(const struct effect *effect, int number)
{
	for (size_t at = 0; at < effect->store_count; at++)
		if (is_same(effect->stores[at].value, initial(number)))
			return &effect->stores[at].address;
	return NULL;
}

static void restore(const struct effect *effect, struct value cfa, uint8_t number,
		    struct rule *rule)
{
	const struct value *saved = find_saved(effect, number);
	struct value value = effect->registers[number], address = value;
	bool is_loaded = value.loads && !value.offsets[value.loads];
	struct place place = { .kind = PLACE_LOST };
	int32_t offset;

	if (is_same(value, initial(number)))
		return;
	address.loads -= is_loaded;
	/* A word that is pushed by way of sp may be the one that is loaded by way of fp. */
	if (saved && saved->base != value.base)
		place.kind = PLACE_LOST;
	else if (is_loaded && value_distance(cfa, address, &offset))
		place = (struct place){ .offset = offset, .kind = PLACE_AT_CFA };
	else if (REGISTER_BIT(number) & CALLEE_SAVED_REGISTERS)
		place = place_of(rule, value, effect->word_size);
	place.number = number;
	rule_save(rule, place);
}

bool effect_rule_before(const struct effect *effect, struct rule *rule)
{
	struct value sp = effect->registers[REGISTER_SP], cfa = plus(sp, effect->word_size);

	/* A return to an address that these instructions have stored is only a jump. */
	if (effect->has_overflowed || cfa.base >= BASE_COMPUTED ||
	    find_store(effect, sp) < effect->store_count ||
	    (sp.base == REGISTER_SP && !sp.loads && sp.offsets[0] < 0))
		return false;
	rule_init_frameless(rule, 0, (unsigned)effect->word_size);
	rule->cfa = place_of(rule, cfa, effect->word_size);
	for (uint8_t number = 0; number != REGISTER_IP; number++)
		if (number != REGISTER_SP)
			restore(effect, cfa, number, rule);
	return true;
}

bool effect_rule_after(const struct effect *effect, struct rule *rule)
{
	struct value cfa = plus(initial(REGISTER_SP), effect->word_size);
	uint8_t base = REGISTER_FP; /* first, as another path may have switched stacks */
	int32_t offset;

	if (!value_distance(effect->registers[base], cfa, &offset) ||
	    offset != 2 * effect->word_size)
		base = value_distance(effect->registers[REGISTER_SP], cfa, &offset) ? REGISTER_SP :
										      base;
	if (effect->has_overflowed || !value_distance(effect->registers[base], cfa, &offset) ||
	    offset < effect->word_size)
		return false;
	rule_init_frameless(rule, offset - effect->word_size, (unsigned)effect->word_size);
	rule->cfa.base = base;
	for (uint8_t number = 0; number != REGISTER_IP; number++) {
		const struct value *saved = find_saved(effect, number);

		if (number == REGISTER_SP || is_same(effect->registers[number], initial(number)))
			continue;
		if (saved && value_distance(cfa, *saved, &offset))
			rule_save_at(rule, number, offset);
		else
			rule_save(rule, (struct place){ .number = number, .kind = PLACE_LOST });
	}
	return true;
}
