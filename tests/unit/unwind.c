// SPDX-License-Identifier: GPL-2.0-only
/* How a walk ends, on stacks made by hand over this program's own code. */
#include <dwarf.h>

#include "check.h"
#include "tests/tools/tracee.h"
#include "unwind/expression.h"

/* Never run. Each label is a return address. */
__asm__(".pushsection .text\n"
	".cfi_startproc; .cfi_undefined %rip; call *%rax; in_root: hlt; .cfi_endproc\n"
	".cfi_startproc; .cfi_def_cfa_offset 16; call *%rax; in_plain: nop; nop; nop; nop; nop\n"
	"nop; nop; nop; no_call: hlt; .cfi_endproc\n"
	".cfi_startproc; .cfi_def_cfa %rbp, 16; .cfi_offset %rbp, -16\n"
	"call *%rax; in_linked: hlt; .cfi_endproc\n"
	".popsection");
extern const char in_root[], in_plain[], no_call[], in_linked[];

enum { SP = 0x10000, WORDS = 2 * UNWIND_MAX_FRAMES + 16, JIT = 0x5000 };

static struct tracee self;
static struct user_stack stack;
static uint64_t words[WORDS];
static struct bytes pieces;
static uint32_t frames[UNWIND_MAX_FRAMES];
static enum stack_end end;

/* A stack of `depth` plain frames of two words each, under the root. */
static void set_up(size_t depth)
{
	static struct unwind_file jit = { .is_jit = true };

	vec_for_each(file, &self.files) {
		unwind_file_deinit(&(*file)->unwind);
		(*file)->has_changed = false;
	}
	if (!self.pid) {
		self = (struct tracee){ .host = TRACEE_HOST, .pid = getpid() };
		self.memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
		tracee_read_maps(&self);
		address_space_insert(&self.space, (struct mapping){ JIT, JIT + 16, 0, &jit },
				     tracee_count_mapping, NULL);
	}
	memset(words, 0, sizeof(words));
	for (size_t i = 0; i < depth; i++)
		words[2 * i + 1] = (uintptr_t)(i + 1 < depth ? in_plain : in_root);
	self.registers[REGISTER_IP] = (uintptr_t)in_plain;
	self.registers[REGISTER_SP] = SP;
	stack = (struct user_stack){ .registers = self.registers,
				     .top = SP + sizeof(words),
				     .cut_reason = STACK_END_RING_FULL };
	pieces.count = 0;
}

static void copy_words(size_t from, size_t to)
{
	struct stack_piece piece = { .address = SP + 8 * from,
				     .size = (uint32_t)(8 * (to - from)) };

	vec_append(&pieces, &piece, sizeof(piece));
	vec_append(&pieces, words + from, piece.size);
	stack.copy_end = SP + 8 * to;
}

/* Walks twice, so that the general path and then the fast path give the answer. */
static size_t walk(void)
{
	enum stack_end cold_end;

	if (!stack.copy_end)
		copy_words(0, WORDS);
	stack.pieces = pieces.items;
	stack.pieces_size = pieces.count;

	size_t cold =
		unwind(&self.host, &self.space, &stack, frames + UNWIND_MAX_FRAMES, &cold_end);

	CHECK_INT(unwind(&self.host, &self.space, &stack, frames + UNWIND_MAX_FRAMES, &end), cold);
	CHECK_INT(end, cold_end);
	return cold;
}

#define CHECK_WALK(depth, reason)         \
	do {                              \
		CHECK_INT(walk(), depth); \
		CHECK_INT(end, reason);   \
	} while (0)

static struct tracee_frame frame(size_t level)
{
	return self.frames.items[frames[UNWIND_MAX_FRAMES - 1 - level]];
}

static struct tracee_file *own_file(void)
{
	return (struct tracee_file *)address_space_find(&self.space, (uintptr_t)in_plain)->file;
}

TEST(only_return_addresses_are_decremented)
{
	set_up(3);
	CHECK_WALK(4, STACK_END_COMPLETE);
	CHECK_INT(frame(1).address, frame(0).address - 1);
	CHECK_INT(frame(1).kind, MODULE_ELF);
}

TEST(a_short_copy_gives_its_own_reason)
{
	set_up(5);
	copy_words(0, 5);
	CHECK_WALK(3, STACK_END_RING_FULL);
}

TEST(an_empty_copy_leaves_the_leaf)
{
	set_up(5);
	stack.copy_end = SP;
	CHECK_WALK(1, STACK_END_RING_FULL);
}

TEST(a_hole_matters_only_where_it_is_read)
{
	set_up(5);
	copy_words(0, 2);
	copy_words(3, 5);
	copy_words(6, 10);
	CHECK_WALK(3, STACK_END_NOT_RESIDENT);
}

TEST(the_depth_limit_is_exact)
{
	set_up(UNWIND_MAX_FRAMES - 1);
	CHECK_WALK(UNWIND_MAX_FRAMES, STACK_END_COMPLETE);
	set_up(UNWIND_MAX_FRAMES);
	CHECK_WALK(UNWIND_MAX_FRAMES, STACK_END_DEPTH);
}

TEST(an_unmapped_address_is_no_frame)
{
	set_up(5);
	words[3] = 0x1234;
	CHECK_WALK(2, STACK_END_UNKNOWN_MAPPING);
	self.registers[REGISTER_IP] = 0x1234;
	CHECK_WALK(0, STACK_END_UNKNOWN_MAPPING);
}

TEST(an_address_that_follows_no_call_is_no_frame)
{
	set_up(5);
	words[3] = (uintptr_t)no_call;
	CHECK_WALK(2, STACK_END_BAD_CFI);
}

TEST(a_frame_that_links_to_itself_is_not_repeated)
{
	set_up(0);
	self.registers[REGISTER_IP] = words[1] = (uintptr_t)in_linked;
	self.registers[REGISTER_FP] = words[0] = SP;
	CHECK_WALK(2, STACK_END_BAD_CFI);
}

TEST(links_in_generated_code_are_validated)
{
	const uint64_t bad_links[] = { 0, SP, SP + 33, SP + sizeof(words), SP + 64 };

	for (size_t i = 0; i < ARRAY_SIZE(bad_links); i++) {
		set_up(0);
		self.registers[REGISTER_IP] = words[1] = JIT + 8;
		self.registers[REGISTER_FP] = SP;
		words[0] = bad_links[i];
		CHECK_WALK(2, STACK_END_BAD_FRAME_POINTER);
		CHECK_INT(frame(1).kind, MODULE_JIT);
		CHECK_INT(frame(1).address, JIT + 7);
	}
}

TEST(a_changed_file_gives_offsets)
{
	set_up(3);
	own_file()->has_changed = true;
	CHECK_WALK(1, STACK_END_UNREADABLE_FILE);
	CHECK_INT(frame(0).kind, MODULE_UNREAD);
	CHECK_INT(frame(0).address,
		  (uintptr_t)in_plain - address_space_find(&self.space, (uintptr_t)in_plain)->bias);
}

TEST(a_change_after_opening_spares_what_was_read)
{
	set_up(3);
	CHECK_WALK(4, STACK_END_COMPLETE);
	own_file()->has_changed = true;
	words[3] = (uintptr_t)in_linked;
	stack.copy_end = pieces.count = 0;
	CHECK_WALK(3, STACK_END_UNREADABLE_FILE);
	CHECK_INT(frame(1).kind, MODULE_ELF);
	CHECK_INT(frame(2).kind, MODULE_UNREAD);
}

TEST(a_closed_file_keeps_its_sites_until_they_are_forgotten)
{
	set_up(3);
	CHECK_WALK(4, STACK_END_COMPLETE);

	size_t made = self.frames.count;

	unwind_file_close(&own_file()->unwind);
	CHECK_WALK(4, STACK_END_COMPLETE);
	CHECK_INT(self.frames.count, made);
	unwind_file_forget_frames(&own_file()->unwind);
	CHECK_WALK(4, STACK_END_COMPLETE);
	CHECK_INT(self.frames.count, made + 3);
}

/* The value of an expression, or -1. */
static int64_t evaluate(const uint8_t *code, size_t size)
{
	struct frame_state state = { .word_size = 8 };
	struct operation operations[16];
	size_t count = expression_compile((struct cursor){ code, code + size, false }, false, 8,
					  operations, ARRAY_SIZE(operations));
	uint64_t value;

	return expression_run(operations, count, &state, &value) ? -1 : (int64_t)value;
}

#define EVALUATE(...) evaluate((uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

TEST(expressions_compute)
{
	CHECK_INT(EVALUATE(DW_OP_lit9, DW_OP_const1s, 0xfe, DW_OP_div), -4);
	CHECK_INT(EVALUATE(DW_OP_consts, 0x78, DW_OP_lit1, DW_OP_shra, DW_OP_abs), 4);
	CHECK_INT(EVALUATE(DW_OP_const2u, 0xff, 0xff, DW_OP_plus_uconst, 0x81, 1), 65535 + 129);
	CHECK_INT(EVALUATE(DW_OP_lit1, DW_OP_lit2, DW_OP_lit7, DW_OP_rot, DW_OP_drop, DW_OP_minus),
		  6);
	CHECK_INT(EVALUATE(DW_OP_lit5, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_neg), 5);
	CHECK_INT(EVALUATE(DW_OP_lit5, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_neg), -5);
}

TEST(bad_expressions_fail)
{
	CHECK_INT(EVALUATE(DW_OP_lit1, DW_OP_skip, 0xfd, 0xff), -1);
	CHECK_INT(EVALUATE(DW_OP_lit1, DW_OP_skip, 0xfc, 0xff), -1);
	CHECK_INT(EVALUATE(DW_OP_lit1, DW_OP_skip, 0xfe, 0xff), -1);
	CHECK_INT(EVALUATE(DW_OP_lit1, DW_OP_lit0, DW_OP_mod), -1);
	CHECK_INT(EVALUATE(DW_OP_lit1, DW_OP_plus), -1);
	CHECK_INT(EVALUATE(DW_OP_lit1, DW_OP_deref), -1);
	CHECK_INT(EVALUATE(DW_OP_breg20, 0), -1);
	CHECK_INT(EVALUATE(DW_OP_const4u, 7), -1);
}
