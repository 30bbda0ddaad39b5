// SPDX-License-Identifier: GPL-2.0-only
#include "report/disassembly.h"

#include <stdio.h>

#include "base/text.h"
#include "binary/symbol_table.h"
#include "report/instruction.h"
#include "report/source_text.h"

enum { MAX_FUNCTION_BYTES = 4 * 1024 * 1024, BYTES_AFTER_LAST_SAMPLE = 32 };

struct sampled {
	struct entry entry;
	uint64_t self, total;
};

/* One binary, and its sampled addresses that are still to be listed. */
struct lister {
	struct disassembly *disassembly;
	const struct heat *heat;
	const struct code_namer *namer;
	struct elf_file *binary;
	struct symbol_table *symbols;
	void *names;
	uint64_t slide; /* from link-time addresses to the profile's */
	const struct sampled *next, *end;
};

static int compare_sampled(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return a->module != b->module ? COMPARE(a->module, b->module) :
					COMPARE(a->address, b->address);
}

static bool open_binary(struct lister *lister, const struct module *module, const char *moved,
			struct error *error)
{
	const struct profile *profile = lister->heat->view->profile;
	const char *recorded = profile_string(profile, module->path);
	const char *build_id = profile_string(profile, module->build_id);
	const char *path = moved ? moved : recorded;

	if (module->kind >= MODULE_UNKNOWN) {
		error_set(error, "cannot disassemble %s: it is an unknown kind of module", path);
		return error_advise(error,
				    "Use a newer ringprof, or leave out --asm and --binary.");
	}
	if (module->kind != MODULE_ELF && !(module->anchor && moved)) {
		error_set(error, "cannot disassemble %s: the profile does not hold its code", path);
		return error_advise(error, module->anchor ? "Name its vmlinux with --binary." :
							    "Leave out --asm and --binary.");
	}

	int fd = open_regular_file(path);

	lister->binary = elf_file_adopt(fd);
	if (!lister->binary)
		error_set(error, "cannot read %s: %s", path,
			  fd < 0 ? strerror(-fd) : "it is not an ELF file");
	else if (strcmp(lister->binary->build_id, build_id) != 0)
		error_set(error, "cannot use %s: its build id is %s, and the recorded one is %s",
			  path, *lister->binary->build_id ? lister->binary->build_id : "missing",
			  *build_id ? build_id : "missing");
	else
		return true;
	if (lister->binary)
		elf_file_destroy(lister->binary);
	return error_advise(error, "Name the %s that was recorded with --binary, or record again.",
			    text_basename(recorded));
}

static const char *keep(struct lister *lister, const char *text)
{
	char *copy = arena_copy(&lister->disassembly->arena, text, strlen(text));

	text_sanitize(copy);
	return copy;
}

/* Sets its place in the source. False if it is known to be no part of what is annotated. */
static bool locate(struct lister *lister, struct instruction *instruction)
{
	const char *function, *file;
	uint32_t level = 0, line;

	for (; lister->names && lister->namer->name(lister->names, instruction->address, level,
						    &function, &file, &line);
	     level++) {
		if (heat_covers(lister->heat, function, file)) {
			instruction->file = keep(lister, file);
			instruction->line = line;
			return true;
		}
	}
	return !level;
}

/* Names where a call or jump leads, unless that is within [start, end). */
static const char *describe(struct lister *lister, const struct decoded *decoded, uint64_t start,
			    uint64_t end)
{
	const char *callee = NULL, *function, *file;
	uint32_t level = 0, line;

	if (decoded->target && (decoded->target <= start || decoded->target >= end))
		while (lister->names && lister->namer->name(lister->names, decoded->target, level++,
							    &function, &file, &line))
			callee = keep(lister, function);
	if (!callee || !*callee)
		return keep(lister, decoded->text);

	char *text = alloc_printf("%s <%s>", decoded->text, callee);
	const char *kept = keep(lister, text);

	free(text);
	return kept;
}

static uint64_t next_address(const struct lister *lister)
{
	return lister->next->entry.address - lister->slide;
}

static uint64_t find_end(const struct lister *lister, uint64_t start)
{
	const struct sampled *last = lister->next;
	struct symbol symbol;

	if (symbol_table_find(lister->symbols, next_address(lister), &symbol) &&
	    symbol.start == start && symbol.size <= MAX_FUNCTION_BYTES)
		return start + symbol.size;
	while (last + 1 < lister->end &&
	       last[1].entry.address - last[1].entry.symbol_offset - lister->slide == start)
		last++;
	return last->entry.address - lister->slide + BYTES_AFTER_LAST_SAMPLE;
}

/* Decodes from the start of the function that holds the next sample, where a boundary is sure. */
static void list_function(struct lister *lister)
{
	const struct sampled *first = lister->next;
	uint64_t start = next_address(lister) - first->entry.symbol_offset;
	uint64_t end = find_end(lister, start);
	bool after_gap = true;

	for (uint64_t address = start; address < end && end - start <= MAX_FUNCTION_BYTES;) {
		struct decoded decoded = instruction_decode(lister->binary, address);
		struct instruction instruction = { .address = address, .file = "" };
		bool wanted = locate(lister, &instruction);

		if (!decoded.size)
			break;
		address += decoded.size;
		/* A caller's address is inside its call instruction. */
		for (; lister->next < lister->end && next_address(lister) < address;
		     lister->next++) {
			instruction.self += lister->next->self;
			instruction.total += lister->next->total;
			instruction.file = profile_string(lister->heat->view->profile,
							  lister->next->entry.file);
			instruction.line = lister->next->entry.line;
			wanted = true;
		}
		if (wanted) {
			instruction.text = describe(lister, &decoded, start, end);
			instruction.after_gap = after_gap;
			vec_push(&lister->disassembly->instructions, instruction);
		}
		after_gap = !wanted;
	}
	if (lister->next == first)
		lister->next++;
}

static bool list_module(struct lister *lister, const char *moved, struct error *error)
{
	const struct profile *profile = lister->heat->view->profile;
	const struct module *module = &profile->modules.items[lister->next->entry.module];
	struct symbol anchor;

	if (!open_binary(lister, module, moved, error))
		return false;
	lister->symbols = symbol_table_create(lister->binary, NULL);
	lister->names = lister->namer->open(lister->binary->fd,
					    moved ? moved : profile_string(profile, module->path));
	lister->slide = 0;
	if (module->anchor &&
	    symbol_table_find_name(lister->symbols, KERNEL_ANCHOR_SYMBOL, &anchor))
		lister->slide = module->anchor - anchor.start;

	size_t before = lister->disassembly->instructions.count;

	while (lister->next < lister->end)
		list_function(lister);
	if (lister->names)
		lister->namer->close(lister->names);
	symbol_table_destroy(lister->symbols);
	elf_file_destroy(lister->binary);
	if (lister->disassembly->instructions.count > before)
		return true;
	error_set(error, "cannot disassemble %s: it has no code at the sampled addresses",
		  moved ? moved : profile_string(profile, module->path));
	return error_advise(error, "Name the binary itself with --binary, not its debug file.");
}

bool disassembly_init(struct disassembly *disassembly, const struct heat *heat, const char *binary,
		      const struct code_namer *namer, struct error *error)
{
	struct lister lister = { .disassembly = disassembly, .heat = heat, .namer = namer };
	VEC(struct sampled) all = { 0 };
	bool any = false;

	*disassembly = (struct disassembly){ 0 };
	error->message[0] = '\0';
	if (!profile_require_x86_64(heat->view->profile, "disassemble the profile's code", error))
		return false;
	vec_for_each(spot, &heat->addresses)
		vec_push(&all, (struct sampled){ *view_entry(heat->view, spot->entry), spot->self,
						 spot->total });
	vec_sort(&all, compare_sampled);
	for (size_t first = 0, end = 0; first < all.count; first = end) {
		while (end < all.count &&
		       all.items[end].entry.module == all.items[first].entry.module)
			end++;
		lister.next = all.items + first;
		lister.end = all.items + end;
		any |= list_module(&lister, binary, error);
	}
	vec_free(&all);
	return any;
}

void disassembly_deinit(struct disassembly *disassembly)
{
	vec_free(&disassembly->instructions);
	arena_deinit(&disassembly->arena);
}
