// SPDX-License-Identifier: GPL-2.0-only
/* The cheapest kind of unwind data is tried first, and each kind is read when first needed. */
#include "unwind/finder.h"

#include "arch/infer_rule.h"
#include "base/optional.h"
#include "base/text.h"
#include "binary/symbol_table.h"
#include "unwind/cfi.h"

enum {
	CALL_REACH = 16,  /* bytes around a return address that tell what it is */
	CODE_REACH = 768, /* bytes around an address that inference may follow */
	FUNCTION_REACH =
		128 << 10, /* the same in a function without CFI: kernels of BLAS are long */
	PROLOGUE_SIZE = 64,
	BLOCK_SIZE = 2048,	   /* a read costs as much as copying and keeping 4 KiB */
	MAX_BLOCK_BYTES = 8 << 20, /* of one file's blocks; then they are all dropped */
};

/* Thousands of rows share a few hundred rules, so what follows from each is worked out once. */
struct known_rule {
	const struct rule *rule;
	bool can_throw, has_frame;
	uint32_t number; /* see struct rule_query */
};

/* A row of .eh_frame. */
struct known_row {
	struct cfi_row extent;
	struct known_row *next;
	uint32_t rule; /* its index among the known rules */
};

/* Four new addresses in five are this close to an earlier one, so what was read is kept. */
struct block {
	struct known_row *rows;
	struct frame_entry entry; /* of the last row, as the next is often in the same function */
	struct excerpt code; /* with CALL_REACH bytes on either side; empty until it is needed */
};

struct rule_finder {
	struct elf_file *file;
	const char *path;
	struct debug_search search;
	unsigned word_size;
	struct frame_table *eh_frame, *debug_frame;
	struct go_table *go;
	struct map go_call_numbers; /* by offset: an index plus 2, or 1 if there is no call */
	VEC(struct go_call) go_calls;
	struct symbol_table *symbols;
	bool tried_go, tried_debug_frame;
	struct map blocks; /* by their number */
	struct arena block_bytes;
	struct interner rules; /* of the blocks' rows */
	VEC(struct known_rule) known_rules;
	struct block *block; /* of the address that is being looked for */
	uint8_t bytes[2 * CODE_REACH];
	struct excerpt wide; /* the last that was read for a function without CFI */
	uint64_t wide_middle;
	uint8_t *wide_bytes;
};

struct rule_finder *rule_finder_create(int fd, const char *path, struct debug_search search)
{
	struct elf_file *file = elf_file_create(fd);

	if (!file)
		return NULL;

	struct rule_finder *finder = alloc_zeroed(1, sizeof(*finder));

	finder->file = file;
	finder->path = path;
	finder->search = search;
	finder->word_size = file->is_32bit ? 4 : 8;
	finder->eh_frame = frame_table_create(file);
	return finder;
}

static void forget_blocks(struct rule_finder *finder)
{
	map_deinit(&finder->blocks);
	arena_deinit(&finder->block_bytes);
	interner_deinit(&finder->rules);
	vec_free(&finder->known_rules);
}

void rule_finder_destroy(struct rule_finder *finder)
{
	if (!finder)
		return;
	symbol_table_destroy(finder->symbols);
	go_table_destroy(finder->go);
	map_deinit(&finder->go_call_numbers);
	vec_free(&finder->go_calls);
	frame_table_destroy(finder->debug_frame);
	frame_table_destroy(finder->eh_frame);
	elf_file_destroy(finder->file);
	forget_blocks(finder);
	free(finder->wide_bytes);
	free(finder);
}

void rule_finder_close(struct rule_finder *finder)
{
	elf_file_close(finder->file);
}

void rule_finder_reopen(struct rule_finder *finder, int fd, const char *path, uint32_t pid)
{
	elf_file_reopen(finder->file, fd);
	finder->path = path;
	finder->search.pid = pid;
}

const struct elf_file *rule_finder_file(const struct rule_finder *finder)
{
	return finder->file;
}

static bool find_in_table(const struct rule_finder *finder, struct frame_table *table,
			  uint64_t address, struct rule *rule)
{
	struct frame_entry entry;
	struct cfi_row extent;

	return frame_table_find(table, address, &entry) &&
	       cfi_run(&entry, address, finder->word_size, rule, &extent);
}

/* A function starts with only its return address on the stack. */
uint64_t rule_finder_function(const struct rule_finder *finder, uint64_t address)
{
	struct frame_entry entry;
	struct cfi_row extent;
	struct rule first;

	return frame_table_find(finder->eh_frame, address, &entry) &&
			       cfi_run(&entry, entry.start, finder->word_size, &first, &extent) &&
			       (first.end == STACK_END_COMPLETE ||
				(first.cfa.kind == PLACE_REGISTER &&
				 first.cfa.offset <= (int32_t)sizeof(uint64_t))) ?
		       entry.start :
		       0;
}

/* Reads the symbols and .debug_frame together. */
static void read_debug_data(struct rule_finder *finder)
{
	struct elf_file *debug = debug_file_find(&finder->search, finder->file,
						 finder->file->build_id, finder->path);

	finder->symbols = symbol_table_create(finder->file, debug);
	if (debug && !finder->debug_frame)
		finder->debug_frame = frame_table_create_debug(debug);
	elf_file_destroy(debug);
}

static bool find_in_debug_frame(struct rule_finder *finder, struct rule_query *query)
{
	if (!finder->tried_debug_frame)
		finder->debug_frame = frame_table_create_debug(finder->file);
	finder->tried_debug_frame = true;
	if (!finder->debug_frame && !finder->symbols)
		read_debug_data(finder);
	return find_in_table(finder, finder->debug_frame, query->address, &query->rule);
}

static struct excerpt read_code(const struct rule_finder *finder, uint64_t address, uint64_t reach,
				size_t size, uint8_t *bytes)
{
	struct excerpt code = { bytes, address, 0, finder->word_size };

	vec_for_each(segment, &finder->file->segments) {
		uint64_t before = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && before < segment->p_filesz)
			code.start = address - MIN(before, reach);
	}
	code.size = elf_file_read(finder->file, code.start, bytes, size);
	return code;
}

/* The excerpt is valid until the next call. */
static struct excerpt read_around(struct rule_finder *finder, const struct rule_query *query)
{
	return read_code(finder, query->address, CODE_REACH, 2 * CODE_REACH, finder->bytes);
}

static void find_block(struct rule_finder *finder, uint64_t address)
{
	if (finder->block_bytes.size + finder->rules.arena.size > MAX_BLOCK_BYTES)
		forget_blocks(finder);
	finder->block = map_get_pointer(&finder->blocks, address / BLOCK_SIZE);
	if (finder->block)
		return;
	finder->block = arena_alloc(&finder->block_bytes, sizeof(struct block));
	*finder->block = (struct block){ 0 };
	map_put_pointer(&finder->blocks, address / BLOCK_SIZE, finder->block);
}

/* At least CALL_REACH bytes on either side, as far as the segment has them. */
static const struct excerpt *read_nearby(struct rule_finder *finder, uint64_t address)
{
	struct excerpt *code = &finder->block->code;

	if (address - code->start >= code->size)
		*code = read_code(finder, address, address % BLOCK_SIZE + CALL_REACH,
				  BLOCK_SIZE + 2 * CALL_REACH,
				  arena_alloc(&finder->block_bytes, BLOCK_SIZE + 2 * CALL_REACH));
	return code;
}

static const struct excerpt *read_widely(struct rule_finder *finder, const struct rule_query *query)
{
	uint64_t middle = query->address | (FUNCTION_REACH / 4 - 1);

	if (!finder->wide_bytes)
		finder->wide_bytes = alloc_resize(NULL, 2, FUNCTION_REACH);
	if (middle != finder->wide_middle ||
	    query->address - finder->wide.start >= finder->wide.size)
		finder->wide = read_code(finder, query->address, FUNCTION_REACH, 2 * FUNCTION_REACH,
					 finder->wide_bytes);
	finder->wide_middle = middle;
	return &finder->wide;
}

/* The instruction that the frame runs next. */
static uint64_t next_instruction(const struct rule_query *query)
{
	return query->address + !query->interrupted;
}

static uint32_t add_rule(struct rule_finder *finder, const struct rule *rule)
{
	uint32_t index = interner_add(&finder->rules, rule, rule_size(rule));

	if (index == finder->known_rules.count)
		vec_push(&finder->known_rules,
			 (struct known_rule){
				 finder->rules.entries.items[index].data, arch_rule_can_throw(rule),
				 rule_simplify(rule).cfa_offset > 2 * (int32_t)finder->word_size,
				 0 });
	return index;
}

static struct known_rule *find_row(struct rule_finder *finder, uint64_t address, struct rule *rule)
{
	struct known_row *row = finder->block->rows;
	struct frame_entry *entry = &finder->block->entry;
	struct cfi_row extent;

	while (row && address - row->extent.start >= row->extent.size)
		row = row->next;
	if (row) {
		struct known_rule *known = &finder->known_rules.items[row->rule];

		memcpy(rule, known->rule, rule_size(known->rule));
		return known;
	}
	if (address - entry->start >= entry->size &&
	    !frame_table_find(finder->eh_frame, address, entry)) {
		entry->size = 0;
		return NULL;
	}
	if (!cfi_run(entry, address, finder->word_size, rule, &extent))
		return NULL;
	if (HAS_LINK_REGISTER && address == entry->start && extent.size == sizeof(uint32_t) &&
	    extent.size < entry->size)
		cfi_run(entry, arch_skip_landing(read_nearby(finder, address), address),
			finder->word_size, rule, &(struct cfi_row){ 0 });
	/* The loader's CFI on arm64 does not say that it has no caller. */
	if (HAS_LINK_REGISTER && entry->start == finder->file->entry && entry->start)
		rule_init_stop(rule, STACK_END_COMPLETE);
	row = arena_alloc(&finder->block_bytes, sizeof(*row));
	*row = (struct known_row){ extent, finder->block->rows, add_rule(finder, rule) };
	finder->block->rows = row;
	return &finder->known_rules.items[row->rule];
}

static bool find_in_eh_frame(struct rule_finder *finder, struct rule_query *query)
{
	struct known_rule *known = find_row(finder, query->address, &query->rule);

	if (!known)
		return false;
	if (query->interrupted && query->rule.end == STACK_END_BAD_CFI) {
		struct excerpt code = read_around(finder, query);

		if (arch_infer_from_return(&code, query->address, false, &query->rule))
			query->rule.flags |= RULE_INFERRED;
	} else if (known->can_throw) {
		struct excerpt code = read_around(finder, query);

		if (!arch_is_throwing(&code, next_instruction(query)))
			return true;
		/* In a throw's last instructions, the stack no longer holds its callers. */
		if (query->interrupted)
			rule_init_stop(&query->rule, STACK_END_OTHER_STACK);
		else
			query->rule.flags |= RULE_THROWING;
	} else if (HAS_LINK_REGISTER && query->interrupted && !known->has_frame &&
		   arch_infer_clone(read_nearby(finder, query->address), query->address,
				    &query->rule)) {
		/* Its CFI would give the child the parent's caller. */
	} else if (!query->interrupted || !known->has_frame ||
		   /*
		    * Hand-written CFI often undoes its frame wrongly, but a return needs none. With
		    * just one word on the stack, it is a jump to that word, as in a retpoline.
		    */
		   !arch_infer_trivial(read_nearby(finder, query->address), query->address,
				       &query->rule)) {
		query->number = &known->number;
	}
	return true;
}

static struct go_table *go_table_of(struct rule_finder *finder)
{
	if (!finder->tried_go)
		finder->go = go_table_create(finder->file);
	finder->tried_go = true;
	return finder->go;
}

static bool find_in_go_table(struct rule_finder *finder, struct rule_query *query)
{
	struct go_function function;

	if (!go_table_of(finder) || !go_table_find(finder->go, query->address, &function))
		return false;
	if (go_find_rule(finder->go, &function, query->address, query->interrupted,
			 finder->word_size, &query->rule))
		return true;

	struct excerpt code = read_around(finder, query);

	go_find_switch(&function, &code, next_instruction(query), query->interrupted, &query->rule);
	return true;
}

bool rule_finder_go_call(struct rule_finder *finder, uint64_t offset, struct go_call *call)
{
	uint64_t number = map_get(&finder->go_call_numbers, offset), address;

	if (!number) {
		uint8_t bytes[2 * CALL_REACH];
		struct excerpt code = { 0 };

		if (go_table_of(finder) && elf_file_address_of(finder->file, offset, &address))
			code = read_code(finder, address, CALL_REACH, sizeof(bytes), bytes);
		number = code.size && go_find_call(finder->go, &code, address, call) ?
				 finder->go_calls.count + 2 :
				 1;
		if (number > 1)
			vec_push(&finder->go_calls, *call);
		map_put(&finder->go_call_numbers, offset, number);
	}
	if (number > 1)
		*call = finder->go_calls.items[number - 2];
	return number > 1;
}

/* A return address that follows no call was put there by the kernel or a runtime, or is false. */
static void find_without_call(struct rule_finder *finder, const struct excerpt *code,
			      struct rule_query *query)
{
	uint64_t address = next_instruction(query);
	struct rule *rule = &query->rule;

	query->frame_address = address;
	if (arch_infer_signal(code, address, rule))
		return;
	if (find_in_eh_frame(finder, query) && rule->flags & RULE_SIGNAL)
		return;
	if (find_in_go_table(finder, query) && rule->end == STACK_END_COMPLETE)
		return;

	struct excerpt around = read_around(finder, query);

	/* makecontext() makes a fiber's function return to the start of another function. */
	if (rule_finder_function(finder, address) == address || arch_is_planted(&around, address))
		rule_init_stop(rule, STACK_END_COMPLETE);
	else
		rule_init(rule, RULE_NO_FRAME);
}

static bool is_init_or_fini(const struct elf_section *section)
{
	return !strcmp(section->name, ".init") || !strcmp(section->name, ".fini");
}

/* The pieces without CFI that linkers and C libraries put into ordinary programs. */
static bool find_for_stub(struct rule_finder *finder, const struct excerpt *code,
			  struct rule_query *query)
{
	const struct elf_section *section = elf_file_section_at(finder->file, query->address);
	uint64_t next = next_instruction(query);
	struct rule *rule = &query->rule;

	if (section && elf_file_in_plt(finder->file, query->address))
		return arch_infer_plt(code, section->address, next, rule);
	if ((section && is_init_or_fini(section)) || arch_is_crt_helper(code, query->address))
		return arch_infer_from_return(code, next, true, rule);
	if (arch_runs_straight(code, finder->file->entry, query->address)) {
		rule_init(rule, RULE_ENTRY);
		return true;
	}
	if (!query->interrupted ||
	    !(arch_infer_clone(code, next, rule) || arch_infer_trivial(code, next, rule)))
		return false;
	/* As below: the next function may start right after the trampoline's system call. */
	if (rule->flags & RULE_SIGNAL && arch_follows_syscall(code, next))
		query->frame_address--;
	return true;
}

/* A thread in a system call that ends a function, as in sigreturn, is already past that end. */
static bool find_after_syscall(struct rule_finder *finder, const struct excerpt *code,
			       struct rule_query *query)
{
	if (!query->interrupted || !arch_follows_syscall(code, query->address) ||
	    !find_in_table(finder, finder->eh_frame, query->address - 1, &query->rule))
		return false;
	query->frame_address--;
	return true;
}

/* Neither a label nor a part that the compiler has moved away starts with an empty frame. */
static bool find_by_instructions(struct rule_finder *finder, const struct symbol *symbol,
				 struct rule_query *query)
{
	const struct excerpt *code = read_widely(finder, query);
	bool is_function = symbol->size && !symbol->is_size_guessed;
	uint64_t next = next_instruction(query);

	return arch_infer_from_any_return(code, next, query->interrupted,
					  is_function ? symbol->start + symbol->size : 0,
					  &query->rule) ||
	       (is_function && !strstr(symbol->name, ".cold") &&
		arch_infer_from_entry(code, symbol->start, next, &query->rule));
}

static bool find_by_prologue(struct rule_finder *finder, const struct excerpt *code,
			     const struct symbol *symbol, struct rule_query *query)
{
	uint8_t bytes[PROLOGUE_SIZE];
	struct excerpt prologue = { bytes, symbol->start, 0, finder->word_size };

	prologue.size = elf_file_read(finder->file, symbol->start, bytes, sizeof(bytes));
	return arch_infer_from_prologue(&prologue, symbol->start, code, next_instruction(query),
					&query->rule);
}

static void find_by_function(struct rule_finder *finder, const struct excerpt *code,
			     struct rule_query *query)
{
	struct rule *rule = &query->rule;
	struct symbol symbol = { .name = "" };

	if (!finder->symbols)
		read_debug_data(finder);

	bool has_symbol = symbol_table_find(finder->symbols, query->address, &symbol);
	/*
	 * V8 runs its builtins before it generates any code, and their callees pop their arguments.
	 */
	bool is_builtin = text_starts_with(symbol.name, "Builtins_");

	if (has_symbol && symbol.start == finder->file->entry) {
		rule_init(rule, RULE_ENTRY);
	} else if (query->interrupted && is_builtin && query->address == symbol.start) {
		rule_init_frameless(rule, 0, finder->word_size);
	} else if ((is_builtin || !find_by_instructions(finder, &symbol, query)) &&
		   (!has_symbol || !find_by_prologue(finder, code, &symbol, query)) &&
		   (!query->interrupted ||
		    !arch_infer_from_return(code, query->address, false, rule))) {
		rule_init(rule, RULE_UNKNOWN);
		if (has_symbol)
			rule->flags |= RULE_FRAMELESS;
	}
	/* The 32-bit vdso has little CFI. */
	if (is_builtin || !strcmp(finder->path, "[vdso]"))
		rule->flags |= RULE_IN_RUNTIME;
}

static void find_without_eh_frame(struct rule_finder *finder, struct rule_query *query)
{
	if (find_in_go_table(finder, query))
		return;

	struct excerpt code = read_around(finder, query);

	if (!find_for_stub(finder, &code, query)) {
		if (find_after_syscall(finder, &code, query) || find_in_debug_frame(finder, query))
			return;
		find_by_function(finder, &code, query);
	}
	/* Without a decoder, nothing tells assembly that keeps no frame pointer from a runtime's.
	 */
	query->rule.flags |=
		RULE_INFERRED | (HAVE_DECODER && finder->eh_frame ? RULE_FILE_HAS_CFI : 0);
}

void rule_finder_find(struct rule_finder *finder, struct rule_query *query)
{
	uint64_t next = next_instruction(query);

	query->frame_address = query->address;
	query->number = NULL;
	find_block(finder, query->address);

	const struct excerpt *code =
		query->interrupted ? NULL : read_nearby(finder, query->address);

	if (code &&
	    (!arch_follows_call(code, next) || arch_infer_signal(code, next, &query->rule))) {
		find_without_call(finder, code, query);
		query->number = NULL;
	} else if (!find_in_eh_frame(finder, query)) {
		find_without_eh_frame(finder, query);
	}
}
