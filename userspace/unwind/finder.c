// SPDX-License-Identifier: GPL-2.0-only
/* The cheapest kind of unwind data is tried first, and each kind is read when first needed. */
#include "unwind/finder.h"

#include "arch/x86_64/infer_rule.h"
#include "binary/function_bounds.h"
#include "binary/symbol_table.h"
#include "unwind/cfi.h"
#include "unwind/go.h"

enum {
	CALL_REACH = 16,  /* bytes around a return address that tell what it is */
	CODE_REACH = 768, /* bytes around an address that inference may follow */
	PROLOGUE_SIZE = 64,
};

struct rule_finder {
	struct elf_file *file, *debug_file;
	const char *path;
	struct debug_search search;
	unsigned word_size;
	Dwarf_CFI *eh_frame;
	Dwarf *debug_frame;
	struct go_table *go;
	struct symbol_table *symbols;
	bool tried_go, tried_debug_frame;
	uint8_t bytes[2 * CODE_REACH];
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
	finder->eh_frame = dwarf_getcfi_elf(file->elf);
	return finder;
}

void rule_finder_destroy(struct rule_finder *finder)
{
	if (!finder)
		return;
	symbol_table_destroy(finder->symbols);
	go_table_destroy(finder->go);
	dwarf_end(finder->debug_frame);
	dwarf_cfi_end(finder->eh_frame);
	elf_file_destroy(finder->debug_file);
	elf_file_destroy(finder->file);
	free(finder);
}

const struct elf_file *rule_finder_file(const struct rule_finder *finder)
{
	return finder->file;
}

uint64_t rule_finder_function(const struct rule_finder *finder, uint64_t address)
{
	uint64_t start, size;
	bool found = function_bounds_find(finder->file, address, &start, &size);

	return found && cfi_starts_at(finder->eh_frame, start) ? start : 0;
}

/* Reads the symbols and .debug_frame together. The debug file stays open only for the latter. */
static void read_debug_data(struct rule_finder *finder)
{
	struct elf_file *debug = debug_file_find(&finder->search, finder->file,
						 finder->file->build_id, finder->path);

	finder->symbols = symbol_table_create(finder->file, debug);
	if (debug && !finder->debug_frame && (finder->debug_frame = cfi_open_debug_frame(debug)))
		finder->debug_file = debug;
	else
		elf_file_destroy(debug);
}

static bool find_in_debug_frame(struct rule_finder *finder, struct rule_query *query)
{
	if (!finder->tried_debug_frame)
		finder->debug_frame = cfi_open_debug_frame(finder->file);
	finder->tried_debug_frame = true;
	if (!finder->debug_frame && !finder->symbols)
		read_debug_data(finder);
	return finder->debug_frame &&
	       cfi_find_rule(dwarf_getcfi(finder->debug_frame), query->address, finder->word_size,
			     &query->rule);
}

/* The excerpt is valid until the next call. */
static struct excerpt read_around(struct rule_finder *finder, struct rule_query *query,
				  uint64_t reach)
{
	struct excerpt code = { finder->bytes, query->address, 0, finder->word_size };

	query->used_descriptor = true;
	vec_for_each(segment, &finder->file->segments) {
		uint64_t before = query->address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && before < segment->p_filesz)
			code.start = query->address - MIN(before, reach);
	}
	code.size = elf_file_read(finder->file, code.start, finder->bytes, 2 * reach);
	return code;
}

/* The instruction that the frame runs next. */
static uint64_t next_instruction(const struct rule_query *query)
{
	return query->address + !query->interrupted;
}

static bool find_in_eh_frame(struct rule_finder *finder, struct rule_query *query)
{
	if (!cfi_find_rule(finder->eh_frame, query->address, finder->word_size, &query->rule))
		return false;
	if (query->interrupted && query->rule.end == STACK_END_BAD_CFI) {
		struct excerpt code = read_around(finder, query, CODE_REACH);

		if (x86_infer_from_return(&code, query->address, false, &query->rule))
			query->rule.flags |= RULE_INFERRED;
	} else if (x86_rule_can_throw(&query->rule)) {
		struct excerpt code = read_around(finder, query, CODE_REACH);

		if (!x86_is_throwing(&code, next_instruction(query)))
			return true;
		/* In a throw's last instructions, the stack no longer holds its callers. */
		if (query->interrupted)
			rule_init_stop(&query->rule, STACK_END_OTHER_STACK);
		else
			query->rule.flags |= RULE_THROWING;
	}
	return true;
}

static bool find_in_go_table(struct rule_finder *finder, struct rule_query *query)
{
	if (!finder->tried_go)
		finder->go = go_table_create(finder->file);
	finder->tried_go = query->used_descriptor = true;
	return go_find_rule(finder->go, query->address, query->interrupted, finder->word_size,
			    &query->rule);
}

/* A return address that follows no call was put there by the kernel or a runtime, or is false. */
static void find_without_call(struct rule_finder *finder, const struct excerpt *code,
			      struct rule_query *query)
{
	uint64_t address = next_instruction(query);
	struct rule *rule = &query->rule;

	query->frame_address = address;
	if (x86_infer_signal(code, address, rule))
		return;
	if (find_in_eh_frame(finder, query) && rule->flags & RULE_SIGNAL)
		return;
	if (find_in_go_table(finder, query) && rule->end == STACK_END_COMPLETE)
		return;
	/* makecontext() makes a fiber's function return to the start of another function. */
	if (cfi_starts_at(finder->eh_frame, address))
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
		return x86_infer_plt(code, section->address, next, rule);
	if ((section && is_init_or_fini(section)) || x86_is_crt_helper(code, query->address))
		return x86_infer_from_return(code, next, true, rule);
	if (x86_runs_straight(code, finder->file->entry, query->address)) {
		rule_init(rule, RULE_ENTRY);
		return true;
	}
	return query->interrupted &&
	       (x86_infer_clone(code, next, rule) || x86_infer_trivial(code, next, rule));
}

/* A thread in a system call that ends a function, as in sigreturn, is already past that end. */
static bool find_after_syscall(struct rule_finder *finder, const struct excerpt *code,
			       struct rule_query *query)
{
	if (!query->interrupted || !x86_follows_syscall(code, query->address) ||
	    !cfi_find_rule(finder->eh_frame, query->address - 1, finder->word_size, &query->rule))
		return false;
	query->frame_address--;
	return true;
}

static bool find_by_symbol(struct rule_finder *finder, const struct excerpt *code,
			   const struct symbol *symbol, struct rule_query *query)
{
	uint8_t bytes[PROLOGUE_SIZE];
	struct excerpt prologue = { bytes, symbol->start, 0, finder->word_size };

	if (symbol->start == finder->file->entry) {
		rule_init(&query->rule, RULE_ENTRY);
		return true;
	}
	if (query->interrupted && query->address == symbol->start) {
		rule_init_frameless(&query->rule, 0, finder->word_size);
		return true;
	}
	prologue.size = elf_file_read(finder->file, symbol->start, bytes, sizeof(bytes));
	return x86_infer_from_prologue(&prologue, symbol->start, code, next_instruction(query),
				       &query->rule);
}

static void find_by_function(struct rule_finder *finder, const struct excerpt *code,
			     struct rule_query *query)
{
	struct rule *rule = &query->rule;
	struct symbol symbol;

	if (!finder->symbols)
		read_debug_data(finder);

	bool has_symbol = symbol_table_find(finder->symbols, query->address, &symbol);

	if (!has_symbol || !find_by_symbol(finder, code, &symbol, query)) {
		/* A frame pointer would skip the caller of a leaf that has no frame. */
		if (query->interrupted && x86_infer_from_return(code, query->address, false, rule))
			rule->flags |= RULE_IS_GUESS;
		else
			rule_init(rule, RULE_UNKNOWN);
		if (has_symbol)
			rule->flags |= RULE_FRAMELESS;
	}
	/* V8 runs its builtins before it generates any code. The 32-bit vdso has little CFI. */
	if ((has_symbol && !strncmp(symbol.name, "Builtins_", strlen("Builtins_"))) ||
	    !strcmp(finder->path, "[vdso]"))
		rule->flags |= RULE_IN_RUNTIME;
}

static void find_without_eh_frame(struct rule_finder *finder, struct rule_query *query)
{
	bool is_go = find_in_go_table(finder, query);

	if (is_go && (!query->interrupted || query->rule.end != STACK_END_OTHER_STACK))
		return;

	struct excerpt code = read_around(finder, query, CODE_REACH);

	/* Go's clone counts as switching stacks, though only the child does. */
	if (is_go) {
		if (x86_follows_syscall(&code, query->address))
			x86_infer_clone(&code, query->address, &query->rule);
		return;
	}
	if (!find_for_stub(finder, &code, query)) {
		if (find_after_syscall(finder, &code, query) || find_in_debug_frame(finder, query))
			return;
		find_by_function(finder, &code, query);
	}
	query->rule.flags |= RULE_INFERRED | (finder->eh_frame ? RULE_FILE_HAS_CFI : 0);
}

void rule_finder_find(struct rule_finder *finder, struct rule_query *query)
{
	uint64_t next = next_instruction(query);
	struct excerpt code = { 0 };

	query->frame_address = query->address;
	query->used_descriptor = false;
	if (!query->interrupted)
		code = read_around(finder, query, CALL_REACH);
	if (!query->interrupted &&
	    (!x86_follows_call(&code, next) || x86_infer_signal(&code, next, &query->rule)))
		find_without_call(finder, &code, query);
	else if (!find_in_eh_frame(finder, query))
		find_without_eh_frame(finder, query);
}
