// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_index.h"

#include <dwarf.h>

#include "symbols/dwarf_lines.h"
#include "symbols/dwarf_names.h"

enum { MAX_DEPTH = 512, MAX_OVERLAP = 16, MAX_RANGES = 1 << 22 };

struct range {
	uint64_t start, end;
	uint64_t owner; /* a unit's offset, or a function's index */
};

struct ranges {
	VEC_FIELDS(struct range);
};

/* An inlined call. Those inside it follow it, up to `next`. */
struct inlined_call {
	Dwarf_Die entry;
	const char *name; /* NULL until it is needed */
	uint32_t first_range, end_range, next;
};

struct function {
	Dwarf_Die entry;
	bool has_calls;
	uint32_t first_call, end_call;
};

struct unit {
	Dwarf_Die entry;
	Dwarf_Die contents;	   /* the same, or its counterpart in a .dwo file */
	struct dwarf_image *split; /* which that is in, or NULL */
	Dwarf_Addr base;
	bool is_c, is_searched_deeply;
	VEC(struct function) functions;
	struct ranges function_ranges; /* sorted */
	VEC(struct inlined_call) calls;
	struct ranges call_ranges;
	struct dwarf_lines lines;
	const char *last_visited; /* the last entry that the current walk has seen */
};

struct dwarf_index {
	const struct elf_file *file;
	struct dwarf_split *split;
	struct dwarf_names names;
	Dwarf *dwarf;
	struct ranges unit_ranges; /* sorted */
	bool has_all_units, is_list_wrong;
	struct map units; /* by offset */
	struct interner paths;
};

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	/* Of ranges with one start, such as aliases in assembly, the first declared sorts last. */
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->owner, a->owner);
}

static const struct range *find_range(const struct ranges *ranges, uint64_t address)
{
	size_t after = vec_count_up_to(ranges, start, address);

	for (size_t back = 1; back <= after && back <= MAX_OVERLAP; back++)
		if (address < ranges->items[after - back].end)
			return &ranges->items[after - back];
	return NULL;
}

/* Code that the linker discarded keeps its DWARF, at or near address 0. */
static void add_range(const struct dwarf_index *index, struct ranges *ranges, struct range range)
{
	if (range.start < range.end && elf_file_has_code_at(index->file, range.start))
		vec_push(ranges, range);
}

/* A list may count from its unit's first address, which libdw does not know for a split one. */
static void add_ranges(const struct dwarf_index *index, const struct unit *unit,
		       struct ranges *ranges, Dwarf_Die *entry, uint64_t owner)
{
	uint64_t lacking =
		unit && unit->split && dwarf_hasattr(entry, DW_AT_ranges) ? unit->base : 0;
	Dwarf_Addr base = 0, start, end;

	for (ptrdiff_t at = 0;
	     ranges->count < MAX_RANGES && (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
		add_range(index, ranges,
			  (struct range){ start + (base ? 0 : lacking), end + (base ? 0 : lacking),
					  owner });
}

static void index_listed_units(struct dwarf_index *index)
{
	Dwarf_Aranges *list;
	size_t count;

	if (dwarf_getaranges(index->dwarf, &list, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off unit;

		if (!dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &size, &unit))
			add_range(index, &index->unit_ranges,
				  (struct range){ start, start + size, unit });
	}
}

/* clang leaves its units out of .debug_aranges. */
static void index_other_units(struct dwarf_index *index)
{
	struct map listed = { 0 };
	Dwarf_Off next;
	size_t header_size;
	Dwarf_Die entry;

	index->has_all_units = true;
	vec_for_each(range, &index->unit_ranges)
		map_put(&listed, range->owner, 1);
	for (Dwarf_Off at = 0;
	     !dwarf_nextcu(index->dwarf, at, &next, &header_size, NULL, NULL, NULL); at = next)
		if (!map_get(&listed, at + header_size) &&
		    dwarf_offdie(index->dwarf, at + header_size, &entry))
			add_ranges(index, NULL, &index->unit_ranges, &entry, at + header_size);
	map_deinit(&listed);
	vec_sort(&index->unit_ranges, compare_ranges);
}

struct dwarf_index *dwarf_index_create(const struct elf_file *file, const struct elf_file *shared,
				       struct dwarf_split *split)
{
	struct dwarf_image *image = dwarf_image_create(file);

	if (!image)
		return NULL;

	struct dwarf_index *index = alloc_zeroed(1, sizeof(*index));

	index->file = file;
	index->split = split;
	index->dwarf = dwarf_image_handle(image);
	index->names.image = image;
	index->names.shared = shared ? dwarf_image_create(shared) : NULL;
	if (index->names.shared)
		dwarf_setalt(index->dwarf, dwarf_image_handle(index->names.shared));
	index_listed_units(index);
	return index;
}

void dwarf_index_destroy(struct dwarf_index *index)
{
	if (!index)
		return;
	map_for_each(slot, &index->units) {
		struct unit *unit = slot->pointer;

		vec_free(&unit->functions);
		vec_free(&unit->function_ranges);
		vec_free(&unit->calls);
		vec_free(&unit->call_ranges);
		dwarf_lines_deinit(&unit->lines);
		dwarf_image_destroy(unit->split);
		free(unit);
	}
	map_deinit(&index->units);
	interner_deinit(&index->paths);
	vec_free(&index->unit_ranges);
	dwarf_image_destroy(index->names.image);
	dwarf_image_destroy(index->names.shared);
	dwarf_names_deinit(&index->names);
	free(index);
}

/* A sibling link that leads back among an entry's children would make a walk exponential. */
static bool visit_once(struct unit *unit, const Dwarf_Die *entry)
{
	if ((const char *)entry->addr <= unit->last_visited)
		return false;
	unit->last_visited = entry->addr;
	return true;
}

/*
 * Most functions are defined directly in a unit or namespace. Looking inside types and other
 * functions means reading every entry, so that waits until an address is not found.
 */
// NOLINTNEXTLINE(misc-no-recursion): bounded by depth
static void index_functions(struct dwarf_index *index, struct unit *unit, Dwarf_Die *scope,
			    int depth)
{
	Dwarf_Die entry;

	if (depth > MAX_DEPTH || dwarf_child(scope, &entry) || !visit_once(unit, &entry))
		return;
	do {
		int tag = dwarf_tag(&entry);
		size_t ranges = unit->function_ranges.count;

		if (tag == DW_TAG_subprogram && !dwarf_hasattr(&entry, DW_AT_declaration))
			add_ranges(index, unit, &unit->function_ranges, &entry,
				   unit->functions.count);
		if (unit->function_ranges.count > ranges)
			vec_push(&unit->functions, (struct function){ .entry = entry });
		if (unit->is_searched_deeply || tag == DW_TAG_namespace || tag == DW_TAG_module)
			index_functions(index, unit, &entry, depth + 1);
	} while (!dwarf_siblingof(&entry, &entry) && visit_once(unit, &entry));
}

static void index_unit(struct dwarf_index *index, struct unit *unit)
{
	unit->functions.count = unit->function_ranges.count = 0;
	unit->last_visited = unit->contents.addr;
	index_functions(index, unit, &unit->contents, 0);
	vec_sort(&unit->function_ranges, compare_ranges);
}

static struct unit *load_unit(struct dwarf_index *index, uint64_t offset)
{
	Dwarf_Die entry;

	if (!dwarf_offdie(index->dwarf, offset, &entry) ||
	    !dwarf_diecu(&entry, &entry, NULL, NULL) || dwarf_dieoffset(&entry) != offset)
		return NULL;
	dwarf_image_fetch_unit(index->names.image, &entry);

	struct unit *unit = alloc_zeroed(1, sizeof(*unit));
	const char *directory = dwarf_names_string(&index->names, &entry, DW_AT_comp_dir);

	unit->entry = entry;
	dwarf_lines_init(&unit->lines, index->names.image, &entry,
			 directory && directory[0] == '/' ? directory : NULL, &index->paths);
	unit->split = dwarf_split_find(index->split, &index->names, &entry, &unit->contents);
	if (!unit->split)
		unit->contents = entry;
	dwarf_lowpc(&entry, &unit->base);

	uint64_t language = dwarf_names_number(&unit->contents, DW_AT_language, 0);

	unit->is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
		     language == DW_LANG_C11;
	index_unit(index, unit);
	map_put_pointer(&index->units, offset, unit);
	return unit;
}

static struct unit *find_listed_unit(struct dwarf_index *index, uint64_t address)
{
	const struct range *range = find_range(&index->unit_ranges, address);

	if (!range && !index->has_all_units) {
		index_other_units(index);
		range = find_range(&index->unit_ranges, address);
	}
	if (!range)
		return NULL;

	struct unit *unit = map_get_pointer(&index->units, range->owner);

	return unit ? unit : load_unit(index, range->owner);
}

/* Once .debug_aranges has led to a unit that disowns the address, only the units are believed. */
static struct unit *find_unit(struct dwarf_index *index, uint64_t address)
{
	struct unit *unit = find_listed_unit(index, address);

	if (unit && !index->is_list_wrong && !find_range(&unit->function_ranges, address) &&
	    dwarf_hasattr(&unit->entry, DW_AT_low_pc) && !dwarf_haspc(&unit->entry, address)) {
		index->is_list_wrong = true;
		index->unit_ranges.count = 0;
		index_other_units(index);
		unit = find_listed_unit(index, address);
	}
	index->names.split = unit ? unit->split : NULL;
	return unit;
}

/* A nested C function has a dot in its symbol. Any other that was not found is assembly. */
static bool may_be_nested(const struct unit *unit, const char *symbol)
{
	return !unit->is_c || !symbol || strchr(symbol, '.');
}

static const struct range *find_function(struct dwarf_index *index, struct unit *unit,
					 uint64_t address, const char *symbol)
{
	const struct range *range = find_range(&unit->function_ranges, address);

	if (range || unit->is_searched_deeply || !may_be_nested(unit, symbol))
		return range;
	unit->is_searched_deeply = true;
	index_unit(index, unit);
	return find_range(&unit->function_ranges, address);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by depth
static void index_calls(struct dwarf_index *index, struct unit *unit, Dwarf_Die *scope, int depth)
{
	Dwarf_Die entry;

	if (depth > MAX_DEPTH || dwarf_child(scope, &entry) || !visit_once(unit, &entry))
		return;
	do {
		int tag = dwarf_tag(&entry);

		if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		    tag == DW_TAG_catch_block)
			index_calls(index, unit, &entry, depth + 1);
		if (tag != DW_TAG_inlined_subroutine)
			continue;

		struct inlined_call call = { entry,
					     .first_range = (uint32_t)unit->call_ranges.count };
		size_t at = unit->calls.count;

		add_ranges(index, unit, &unit->call_ranges, &entry, 0);
		call.end_range = (uint32_t)unit->call_ranges.count;
		vec_push(&unit->calls, call);
		index_calls(index, unit, &entry, depth + 1);
		unit->calls.items[at].next = (uint32_t)unit->calls.count;
	} while (!dwarf_siblingof(&entry, &entry) && visit_once(unit, &entry));
}

static bool call_covers(const struct unit *unit, const struct inlined_call *call, uint64_t address)
{
	for (uint32_t i = call->first_range; i < call->end_range; i++)
		if (address >= unit->call_ranges.items[i].start &&
		    address < unit->call_ranges.items[i].end)
			return true;
	return false;
}

/* The calls that lead to the address, outermost first. Returns how many. */
static size_t find_calls(struct dwarf_index *index, struct unit *unit, struct function *function,
			 uint64_t address, struct inlined_call *chain[MAX_DEPTH + 1])
{
	size_t count = 0;

	if (!function->has_calls) {
		function->has_calls = true;
		function->first_call = (uint32_t)unit->calls.count;
		unit->last_visited = function->entry.addr;
		index_calls(index, unit, &function->entry, 0);
		function->end_call = (uint32_t)unit->calls.count;
	}
	for (uint32_t at = function->first_call, end = function->end_call; at < end;) {
		struct inlined_call *call = &unit->calls.items[at];

		if (call_covers(unit, call, address)) {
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
	const struct range *range = unit ? find_range(&unit->function_ranges, address) : NULL;

	return range ? dwarf_names_function(&index->names,
					    unit->functions.items[range->owner].entry, unit->is_c) :
		       NULL;
}

/* gcc may split a function and inline one part into the other, at the line of its declaration. */
static bool is_own_part(struct inlined_call *call)
{
	uint64_t line = dwarf_names_number(&call->entry, DW_AT_call_line, 0);
	int declared;

	return !line || (!dwarf_decl_line(&call->entry, &declared) && line == (uint64_t)declared);
}

void dwarf_index_name(struct dwarf_index *index, uint64_t address, const char *function,
		      struct resolved *resolved)
{
	struct unit *unit = find_unit(index, address);
	const struct range *range = unit ? find_function(index, unit, address, function) : NULL;
	struct source_location where = { .file = "" };
	struct inlined_call *chain[MAX_DEPTH + 1];
	const char *own = NULL; /* the function's name in its entry, which may be a private alias */
	size_t depth = 0;

	resolved->count = 0;
	if (range) {
		struct function *found = &unit->functions.items[range->owner];

		if (!function) {
			function = dwarf_names_function(&index->names, found->entry, unit->is_c);
			resolved->symbol_offset = (uint32_t)(address - range->start);
		}
		depth = find_calls(index, unit, found, address, chain);
		if (depth)
			own = dwarf_names_function(&index->names, found->entry, unit->is_c);
	}
	if (!function || !function[0])
		return;
	if (unit)
		where = dwarf_lines_find(&unit->lines, address);
	for (size_t i = 0; i < depth; i++)
		if (!chain[i]->name)
			chain[i]->name =
				dwarf_names_function(&index->names, chain[i]->entry, unit->is_c);
	while (depth--) {
		struct inlined_call *call = chain[depth];

		if (call->name == (depth ? chain[depth - 1]->name : own) && is_own_part(call))
			continue;
		where.function = call->name == own ? function : call->name;
		if (call->name[0] && resolved->count + 1 < PROFILE_MAX_LOCATIONS)
			resolved->locations[resolved->count++] = where;
		where = dwarf_lines_file_line(
			&unit->lines, dwarf_names_number(&call->entry, DW_AT_call_file, UINT64_MAX),
			dwarf_names_number(&call->entry, DW_AT_call_line, 0));
	}
	where.function = function;
	resolved->locations[resolved->count++] = where;
}
