// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_index.h"

#include <dwarf.h>

#include "symbols/dwarf_lines.h"
#include "symbols/dwarf_names.h"

enum { MAX_DEPTH = 512 };

#define NO_CALL UINT32_MAX

/* An inlined call. Those inside it follow it, up to `next`. */
struct inlined_call {
	const uint8_t *entry;
	const char *name; /* NULL until it is needed */
	uint32_t first_range, end_range, next;
	uint32_t file, line;
	int depth;
};

struct function {
	const uint8_t *entry;
	const char *name; /* NULL until it is needed */
	bool has_calls;
	uint32_t first_call, end_call;
};

struct unit {
	struct dwarf_unit *contents; /* the unit itself, or its counterpart in a .dwo file */
	bool is_c, is_searched_deeply, has_extent;
	struct ranges extent; /* sorted */
	VEC(struct function) functions;
	struct ranges function_ranges; /* sorted; each has its function's index */
	VEC(struct inlined_call) calls;
	struct ranges call_ranges;
	struct dwarf_lines lines;
};

struct dwarf_index {
	struct dwarf_file *file;
	struct dwarf_split *split;
	struct dwarf_names names;
	struct ranges unit_ranges; /* sorted; each has its unit's offset */
	bool has_all_units, is_list_wrong;
	struct map units; /* by offset */
	struct interner paths;
};

static void index_listed_units(struct dwarf_index *index)
{
	struct cursor rest =
		lazy_section_read(&index->file->sections[SECTION_UNIT_RANGES], 0, MAX_PIECE_BYTES);

	for (size_t offset_size; cursor_left(&rest);) {
		const uint8_t *start = rest.at;
		struct cursor set = cursor_entry(&rest, &offset_size);
		uint64_t version = cursor_number(&set, 2), unit = cursor_number(&set, offset_size);
		uint64_t word = cursor_number(&set, 2); /* with the size of a segment, which is 0 */

		if (version != 2 || (word != 4 && word != 8))
			break;
		cursor_skip(&set, (uint64_t)(start - set.at) % (2 * word));
		while (cursor_left(&set) >= 2 * word) {
			struct range range = { cursor_number(&set, word), .owner = unit };

			range.end = range.start + cursor_number(&set, word);
			if (range.start < range.end && dwarf_file_spend(index->file, 1) &&
			    dwarf_file_has_code_at(index->file, range.start))
				vec_push(&index->unit_ranges, range);
		}
	}
	ranges_sort(&index->unit_ranges);
}

/* clang leaves its units out of .debug_aranges. */
static void index_other_units(struct dwarf_index *index)
{
	struct map listed = { 0 };
	struct dwarf_entry root;

	index->has_all_units = true;
	vec_for_each(range, &index->unit_ranges)
		map_put(&listed, range->owner, 1);
	dwarf_file_list_units(index->file);
	vec_for_each(extent, &index->file->extents) {
		struct dwarf_unit *unit = map_get(&listed, extent->offset) ?
						  NULL :
						  dwarf_file_unit(index->file, extent->offset, 0);

		if (unit && dwarf_entry_read(unit, unit->root, &root))
			dwarf_entry_add_ranges(&root, extent->offset, &index->unit_ranges);
	}
	map_deinit(&listed);
	ranges_sort(&index->unit_ranges);
}

struct dwarf_index *dwarf_index_create(const struct elf_file *file, const struct elf_file *shared,
				       struct dwarf_split *split)
{
	struct dwarf_index *index = alloc_zeroed(1, sizeof(*index));

	index->file = dwarf_file_create(file, "");
	index->file->shared = shared ? dwarf_file_create(shared, "") : NULL;
	index->split = split;
	index_listed_units(index);
	return index;
}

void dwarf_index_destroy(struct dwarf_index *index)
{
	if (!index)
		return;
	map_for_each(slot, &index->units) {
		struct unit *unit = slot->pointer;

		vec_free(&unit->extent);
		vec_free(&unit->functions);
		vec_free(&unit->function_ranges);
		vec_free(&unit->calls);
		vec_free(&unit->call_ranges);
		dwarf_lines_deinit(&unit->lines);
		free(unit);
	}
	map_deinit(&index->units);
	interner_deinit(&index->paths);
	vec_free(&index->unit_ranges);
	dwarf_file_destroy(index->file->shared);
	dwarf_file_destroy(index->file);
	dwarf_names_deinit(&index->names);
	free(index);
}

/*
 * Most functions are defined directly in a unit or namespace. Looking inside types and other
 * functions means reading every entry, so that waits until an address is not found.
 */
static void index_functions(struct unit *unit)
{
	struct dwarf_entry entry;

	unit->functions.count = unit->function_ranges.count = 0;
	dwarf_entry_read(unit->contents, unit->contents->root, &entry);
	while (unit->is_searched_deeply ?
		       dwarf_entry_next(&entry, true) :
		       dwarf_entry_next_for_code(&entry, !entry.depth ||
								 entry.tag == DW_TAG_namespace ||
								 entry.tag == DW_TAG_module)) {
		size_t known = unit->function_ranges.count;

		if (entry.tag == DW_TAG_subprogram)
			dwarf_entry_add_ranges(&entry, unit->functions.count,
					       &unit->function_ranges);
		if (unit->function_ranges.count > known)
			vec_push(&unit->functions, (struct function){ .entry = entry.start });
	}
	ranges_sort(&unit->function_ranges);
}

static struct unit *load_unit(struct dwarf_index *index, uint64_t offset)
{
	struct dwarf_unit *whole = dwarf_file_unit(index->file, offset, 0);
	struct dwarf_entry root;

	if (!whole)
		return NULL;
	dwarf_unit_load(whole);
	dwarf_entry_read(whole, whole->root, &root);

	struct unit *unit = alloc_zeroed(1, sizeof(*unit));

	unit->has_extent = dwarf_entry_has(&root, ATTRIBUTE_LOW);
	dwarf_entry_add_ranges(&root, 0, &unit->extent);
	ranges_sort(&unit->extent);
	dwarf_lines_init(&unit->lines, &root, &index->paths);
	unit->contents = dwarf_split_find(index->split, &root);
	dwarf_entry_read(unit->contents, unit->contents->root, &root);

	uint64_t language = dwarf_entry_number(&root, ATTRIBUTE_LANGUAGE, 0);

	unit->is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
		     language == DW_LANG_C11;
	index_functions(unit);
	map_put_pointer(&index->units, offset, unit);
	return unit;
}

/* `is_wrong` says that the address led to what is no unit, or to one that disowns it. */
static struct unit *find_listed_unit(struct dwarf_index *index, uint64_t address, bool *is_wrong)
{
	const struct range *range = ranges_find(&index->unit_ranges, address);

	if (!range && !index->has_all_units) {
		index_other_units(index);
		range = ranges_find(&index->unit_ranges, address);
	}
	if (!range)
		return NULL;

	struct unit *unit = map_get_pointer(&index->units, range->owner);

	unit = unit ? unit : load_unit(index, range->owner);
	*is_wrong = !unit || (!ranges_find(&unit->function_ranges, address) && unit->has_extent &&
			      !ranges_find(&unit->extent, address));
	return unit;
}

/* Once .debug_aranges has been wrong, only the units are believed. */
static struct unit *find_unit(struct dwarf_index *index, uint64_t address)
{
	bool is_wrong = false;
	struct unit *unit = find_listed_unit(index, address, &is_wrong);

	if (!is_wrong || index->is_list_wrong)
		return unit;
	index->is_list_wrong = true;
	index->unit_ranges.count = 0;
	index_other_units(index);
	return find_listed_unit(index, address, &is_wrong);
}

/* A nested C function has a dot in its symbol. Any other that was not found is assembly. */
static bool may_be_nested(const struct unit *unit, const char *symbol)
{
	return !unit->is_c || !symbol || strchr(symbol, '.');
}

static const struct range *find_function(struct unit *unit, uint64_t address, const char *symbol)
{
	const struct range *range = ranges_find(&unit->function_ranges, address);

	if (range || unit->is_searched_deeply || !may_be_nested(unit, symbol))
		return range;
	unit->is_searched_deeply = true;
	index_functions(unit);
	return ranges_find(&unit->function_ranges, address);
}

/* Until a call is closed, its `next` is the call that it is in. Returns the innermost open one. */
static uint32_t close_calls(struct unit *unit, uint32_t open, int depth)
{
	while (open != NO_CALL && unit->calls.items[open].depth >= depth) {
		struct inlined_call *call = &unit->calls.items[open];

		open = call->next;
		call->next = (uint32_t)unit->calls.count;
	}
	return open;
}

static bool may_hold_calls(const struct dwarf_entry *entry)
{
	return entry->depth < MAX_DEPTH &&
	       (!entry->depth || entry->tag == DW_TAG_inlined_subroutine ||
		entry->tag == DW_TAG_lexical_block || entry->tag == DW_TAG_try_block ||
		entry->tag == DW_TAG_catch_block);
}

static void index_calls(struct unit *unit, struct function *function)
{
	struct dwarf_entry entry;
	uint32_t open = NO_CALL;

	function->has_calls = true;
	function->first_call = (uint32_t)unit->calls.count;
	dwarf_entry_read(unit->contents, function->entry, &entry);
	while (dwarf_entry_next_for_code(&entry, may_hold_calls(&entry))) {
		open = close_calls(unit, open, entry.depth);
		if (entry.tag != DW_TAG_inlined_subroutine ||
		    !dwarf_file_spend(entry.unit->file, 2))
			continue;

		struct inlined_call call = {
			.entry = entry.start,
			.first_range = (uint32_t)unit->call_ranges.count,
			.next = open,
			.file = (uint32_t)dwarf_entry_number(&entry, ATTRIBUTE_CALL_FILE,
							     UINT32_MAX),
			.line = (uint32_t)dwarf_entry_number(&entry, ATTRIBUTE_CALL_LINE, 0),
			.depth = entry.depth,
		};

		dwarf_entry_add_ranges(&entry, 0, &unit->call_ranges);
		call.end_range = (uint32_t)unit->call_ranges.count;
		open = (uint32_t)unit->calls.count;
		vec_push(&unit->calls, call);
	}
	close_calls(unit, open, 0);
	function->end_call = (uint32_t)unit->calls.count;
}

static bool call_covers(const struct unit *unit, const struct inlined_call *call, uint64_t address)
{
	for (uint32_t i = call->first_range; i < call->end_range; i++)
		if (address >= unit->call_ranges.items[i].start &&
		    address < unit->call_ranges.items[i].end)
			return true;
	return false;
}

static const char *name_once(struct dwarf_index *index, const struct unit *unit,
			     const uint8_t *entry, const char **name)
{
	if (!*name)
		*name = dwarf_names_function(&index->names, unit->contents, entry, unit->is_c);
	return *name;
}

/* The calls that lead to the address, outermost first, and named. Returns how many. */
static size_t find_calls(struct dwarf_index *index, struct unit *unit, struct function *function,
			 uint64_t address, struct inlined_call *chain[MAX_DEPTH])
{
	size_t count = 0;

	if (!function->has_calls)
		index_calls(unit, function);
	for (uint32_t at = function->first_call, end = function->end_call; at < end;) {
		struct inlined_call *call = &unit->calls.items[at];

		if (call_covers(unit, call, address)) {
			name_once(index, unit, call->entry, &call->name);
			chain[count++] = call;
			end = call->next;
			at++;
		} else {
			at = call->next;
		}
	}
	return count;
}

const char *dwarf_index_function(struct dwarf_index *index, uint64_t address)
{
	struct unit *unit = find_unit(index, address);
	const struct range *range = unit ? ranges_find(&unit->function_ranges, address) : NULL;
	struct function *function = range ? &unit->functions.items[range->owner] : NULL;

	return function ? name_once(index, unit, function->entry, &function->name) : NULL;
}

/* gcc may split a function and inline one part into the other, at the line of its declaration. */
static bool is_own_part(const struct unit *unit, const struct inlined_call *call)
{
	return !call->line || call->line == dwarf_names_declared_line(unit->contents, call->entry);
}

void dwarf_index_name(struct dwarf_index *index, uint64_t address, const char *function,
		      struct resolved *resolved)
{
	struct unit *unit = find_unit(index, address);
	const struct range *range = unit ? find_function(unit, address, function) : NULL;
	struct source_location where = { .file = "" };
	struct inlined_call *chain[MAX_DEPTH];
	const char *own = NULL; /* the function's name in its entry, which may be a private alias */
	size_t depth = 0;

	resolved->count = 0;
	if (range) {
		struct function *found = &unit->functions.items[range->owner];

		depth = find_calls(index, unit, found, address, chain);
		if (depth || !function)
			own = name_once(index, unit, found->entry, &found->name);
		if (!function) {
			function = own;
			resolved->symbol_offset = (uint32_t)(address - range->start);
		}
	}
	if (!function || !function[0])
		return;
	if (unit)
		where = dwarf_lines_find(&unit->lines, address);
	while (depth--) {
		struct inlined_call *call = chain[depth];

		if (call->name == (depth ? chain[depth - 1]->name : own) && is_own_part(unit, call))
			continue;
		where.function = call->name == own ? function : call->name;
		if (call->name[0] && resolved->count + 1 < PROFILE_MAX_LOCATIONS)
			resolved->locations[resolved->count++] = where;
		where = dwarf_lines_file_line(&unit->lines, call->file, call->line);
	}
	where.function = function;
	resolved->locations[resolved->count++] = where;
}
