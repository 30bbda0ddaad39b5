// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_entry.h"

#include <dwarf.h>

enum { MAX_ABBREVIATION_BYTES = 1024, LONGEST_RANGE_BYTES = 32, NOT_FIXED = 1 << 16 };

struct specification {
	uint32_t attribute, form;
	int64_t constant; /* for DW_FORM_implicit_const */
};

struct abbreviation {
	uint32_t tag, present, count;
	uint32_t size; /* of its attributes in 32-bit DWARF; NOT_FIXED or more if that varies */
	bool has_children, ends_in_sibling, may_lead_to_code;
	struct specification specifications[];
};

static enum attribute attribute_of(uint64_t name)
{
	static const uint8_t standard[] = {
		[DW_AT_sibling] = ATTRIBUTE_SIBLING,
		[DW_AT_name] = ATTRIBUTE_NAME,
		[DW_AT_linkage_name] = ATTRIBUTE_LINKAGE_NAME,
		[DW_AT_abstract_origin] = ATTRIBUTE_ORIGIN,
		[DW_AT_specification] = ATTRIBUTE_ORIGIN,
		[DW_AT_low_pc] = ATTRIBUTE_LOW,
		[DW_AT_high_pc] = ATTRIBUTE_HIGH,
		[DW_AT_ranges] = ATTRIBUTE_RANGES,
		[DW_AT_decl_line] = ATTRIBUTE_DECLARED_LINE,
		[DW_AT_call_file] = ATTRIBUTE_CALL_FILE,
		[DW_AT_call_line] = ATTRIBUTE_CALL_LINE,
		[DW_AT_stmt_list] = ATTRIBUTE_LINES,
		[DW_AT_comp_dir] = ATTRIBUTE_DIRECTORY,
		[DW_AT_language] = ATTRIBUTE_LANGUAGE,
		[DW_AT_addr_base] = ATTRIBUTE_ADDRESS_BASE,
		[DW_AT_str_offsets_base] = ATTRIBUTE_STRING_BASE,
		[DW_AT_rnglists_base] = ATTRIBUTE_LIST_BASE,
		[DW_AT_dwo_name] = ATTRIBUTE_SPLIT_NAME,
	};

	return name < sizeof(standard)	       ? standard[name] :
	       name == DW_AT_MIPS_linkage_name ? ATTRIBUTE_LINKAGE_NAME :
	       name == DW_AT_GNU_addr_base     ? ATTRIBUTE_ADDRESS_BASE :
	       name == DW_AT_GNU_ranges_base   ? ATTRIBUTE_SPLIT_RANGE_BASE :
	       name == DW_AT_GNU_dwo_name      ? ATTRIBUTE_SPLIT_NAME :
	       name == DW_AT_GNU_dwo_id	       ? ATTRIBUTE_SPLIT_ID :
						 ATTRIBUTE_OTHER;
}

/* In 32-bit DWARF from version 3 on. Rare forms count as not fixed. */
static uint32_t size_of_form(uint64_t form)
{
	static const uint8_t sizes_plus_one[] = {
		[DW_FORM_flag_present] = 1, [DW_FORM_implicit_const] = 1, [DW_FORM_data1] = 2,
		[DW_FORM_flag] = 2,	    [DW_FORM_strx1] = 2,	  [DW_FORM_data2] = 3,
		[DW_FORM_strx2] = 3,	    [DW_FORM_data4] = 5,	  [DW_FORM_ref4] = 5,
		[DW_FORM_ref_addr] = 5,	    [DW_FORM_strp] = 5,		  [DW_FORM_line_strp] = 5,
		[DW_FORM_sec_offset] = 5,   [DW_FORM_data8] = 9,
	};

	return form < sizeof(sizes_plus_one) && sizes_plus_one[form] ? sizes_plus_one[form] - 1U :
								       NOT_FIXED;
}

static bool may_lead_to_code(const struct abbreviation *abbreviation)
{
	uint32_t tag = abbreviation->tag;

	return abbreviation->present & (1U << ATTRIBUTE_LOW | 1U << ATTRIBUTE_RANGES) ||
	       tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
	       tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* Reads the table's next one. Returns false at its end. */
static bool add_abbreviation(struct dwarf_file *file, struct abbreviations *table)
{
	struct cursor cursor = lazy_section_read(&file->sections[SECTION_ABBREVIATIONS],
						 table->next, MAX_ABBREVIATION_BYTES);
	struct specification found[MAX_ABBREVIATION_BYTES / 2];
	const uint8_t *start = cursor.at;
	uint64_t code = cursor_leb(&cursor);
	struct abbreviation head = { .tag = (uint32_t)cursor_leb(&cursor) };

	head.has_children = cursor_number(&cursor, 1);
	while (code) {
		uint64_t name = cursor_leb(&cursor), form = cursor_leb(&cursor);

		if (!form)
			break;
		found[head.count] = (struct specification){ attribute_of(name), (uint32_t)form,
							    form == DW_FORM_implicit_const ?
								    cursor_signed_leb(&cursor) :
								    0 };
		head.present |= 1U << found[head.count++].attribute;
		head.size += size_of_form(form);
	}
	if (!code || cursor.has_overrun || !dwarf_file_spend(file, 4 + head.count))
		return false;

	head.may_lead_to_code = may_lead_to_code(&head);
	head.ends_in_sibling = head.count && found[head.count - 1].attribute == ATTRIBUTE_SIBLING &&
			       found[head.count - 1].form == DW_FORM_ref4;
	if (head.present & 1U << ATTRIBUTE_SIBLING && !head.ends_in_sibling)
		head.size = NOT_FIXED;

	struct abbreviation *added =
		arena_alloc(&file->arena, sizeof(head) + head.count * sizeof(*found));

	*added = head;
	memcpy(added->specifications, found, head.count * sizeof(*found));
	map_put_pointer(&table->by_code, code, added);
	table->next += (uint64_t)(cursor.at - start);
	return true;
}

static uint64_t take_word(struct cursor *cursor, size_t size)
{
	return size == 4 ? cursor_number(cursor, 4) : cursor_number(cursor, 8);
}

static uint64_t skip_block(struct cursor *cursor, uint64_t size)
{
	cursor_skip(cursor, size);
	return 0;
}

static inline __attribute__((always_inline)) uint64_t
take_number(const struct dwarf_unit *unit, struct cursor *cursor, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return cursor_number(cursor, 1);
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return cursor_number(cursor, 2);
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return cursor_number(cursor, 3);
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return cursor_number(cursor, 4);
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return cursor_number(cursor, 8);
	case DW_FORM_addr:
		return take_word(cursor, unit->address_size);
	case DW_FORM_ref_addr:
		return take_word(cursor,
				 unit->version == 2 ? unit->address_size : unit->offset_size);
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_strp_alt:
	case DW_FORM_GNU_ref_alt:
		return take_word(cursor, unit->offset_size);
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return cursor_leb(cursor);
	case DW_FORM_sdata:
		return (uint64_t)cursor_signed_leb(cursor);
	case DW_FORM_string:
		return (uintptr_t)cursor_string(cursor);
	case DW_FORM_block1:
		return skip_block(cursor, cursor_number(cursor, 1));
	case DW_FORM_block2:
		return skip_block(cursor, cursor_number(cursor, 2));
	case DW_FORM_block4:
		return skip_block(cursor, cursor_number(cursor, 4));
	case DW_FORM_block:
	case DW_FORM_exprloc:
		return skip_block(cursor, cursor_leb(cursor));
	case DW_FORM_data16:
		return skip_block(cursor, 16);
	default: /* nothing that follows can be found */
		return skip_block(cursor, UINT64_MAX);
	}
}

struct dwarf_value dwarf_value_take(const struct dwarf_unit *unit, struct cursor *cursor,
				    uint64_t form)
{
	return (struct dwarf_value){ form, { take_number(unit, cursor, form) } };
}

bool dwarf_entry_read(struct dwarf_unit *unit, const uint8_t *start, struct dwarf_entry *entry)
{
	struct cursor cursor = { start, unit->end, false };
	uint64_t code = cursor_leb(&cursor);
	const struct abbreviation *abbreviation;

	entry->unit = unit;
	entry->start = start;
	entry->end = unit->end;
	entry->tag = entry->present = 0;
	entry->depth = 0;
	entry->has_children = false;
	while (!(abbreviation = map_get_pointer(&unit->abbreviations->by_code, code)))
		if (!add_abbreviation(unit->file, unit->abbreviations))
			return false;
	for (const struct specification *each = abbreviation->specifications,
					*end = each + abbreviation->count;
	     each < end; each++) {
		uint64_t form = each->form == DW_FORM_indirect ? cursor_leb(&cursor) : each->form;

		entry->values[each->attribute] = (struct dwarf_value){
			form, { take_number(unit, &cursor, form) + (uint64_t)each->constant }
		};
	}
	if (cursor.has_overrun)
		return false;
	entry->end = cursor.at;
	entry->tag = abbreviation->tag;
	entry->present = abbreviation->present;
	entry->has_children = abbreviation->has_children;
	return true;
}

/* Where a reference within the unit leads, or NULL. */
static const uint8_t *find_in_unit(const struct dwarf_entry *entry, enum attribute attribute)
{
	const struct dwarf_value *value = &entry->values[attribute];

	return dwarf_entry_has(entry, attribute) && value->form >= DW_FORM_ref1 &&
			       value->form <= DW_FORM_ref_udata &&
			       value->number < (uint64_t)(entry->unit->end - entry->unit->start) ?
		       entry->unit->start + value->number :
		       NULL;
}

/* Where a walk is: at an entry that has not been read. Those below `deepest` are not wanted. */
struct position {
	const uint8_t *at;
	int depth, deepest;
};

/* Moves past an unwanted entry by its size alone, which takes a tenth of reading it. */
static inline bool pass_entry(const struct dwarf_unit *unit, struct position *position,
			      bool only_code)
{
	struct cursor cursor = { position->at, unit->end, false };
	const struct abbreviation *abbreviation =
		map_get_pointer(&unit->abbreviations->by_code, cursor_leb(&cursor));
	uint32_t sibling = 0;

	if (!abbreviation || abbreviation->size >= MIN(cursor_left(&cursor), NOT_FIXED) ||
	    (position->depth <= position->deepest &&
	     (!only_code || abbreviation->may_lead_to_code)))
		return false;
	position->deepest = MIN(position->depth, position->deepest);
	position->at = cursor.at + abbreviation->size;
	if (abbreviation->ends_in_sibling)
		memcpy(&sibling, position->at - sizeof(sibling), sizeof(sibling));

	uint64_t distance = sibling - (uint64_t)(position->at - unit->start);

	if (distance < (uint64_t)(unit->end - position->at))
		position->at += distance;
	else
		position->depth += abbreviation->has_children;
	return true;
}

static bool walk_on(struct dwarf_entry *entry, bool descends, bool only_code)
{
	struct dwarf_unit *unit = entry->unit;
	struct position next = { .deepest = entry->depth + descends };
	const bool knows_sizes = unit->offset_size == 4 && unit->version > 2;

	do {
		const uint8_t *sibling = entry->depth >= next.deepest ?
						 find_in_unit(entry, ATTRIBUTE_SIBLING) :
						 NULL;
		/* A walk never goes back, so it ends. */
		bool jumps = sibling && sibling >= entry->end;

		next.at = jumps ? sibling : entry->end;
		next.depth = entry->depth + (entry->has_children && !jumps);
		do {
			for (; next.depth > 0 && next.at < unit->end && !*next.at; next.at++)
				next.depth--;
		} while (next.depth && knows_sizes && pass_entry(unit, &next, only_code));
		if (!next.depth || !dwarf_entry_read(unit, next.at, entry))
			return false;
		entry->depth = next.depth;
	} while (entry->depth > next.deepest);
	return true;
}

bool dwarf_entry_next(struct dwarf_entry *entry, bool descends)
{
	return walk_on(entry, descends, false);
}

bool dwarf_entry_next_for_code(struct dwarf_entry *entry, bool descends)
{
	return walk_on(entry, descends, true);
}

bool dwarf_entry_follow(struct dwarf_entry *entry)
{
	if (!dwarf_entry_has(entry, ATTRIBUTE_ORIGIN))
		return false;

	struct dwarf_value value = entry->values[ATTRIBUTE_ORIGIN];
	const uint8_t *target = find_in_unit(entry, ATTRIBUTE_ORIGIN);
	struct dwarf_unit *unit = entry->unit;
	bool is_shared = value.form == DW_FORM_GNU_ref_alt || value.form == DW_FORM_ref_sup4 ||
			 value.form == DW_FORM_ref_sup8;
	struct dwarf_file *file = is_shared ? unit->file->shared : unit->file;

	if (file && (is_shared || value.form == DW_FORM_ref_addr) &&
	    (unit = dwarf_file_unit_around(file, value.number)))
		target = file->sections[SECTION_INFO].bytes + value.number;
	if (target)
		dwarf_entry_read(unit, target, entry);
	return target;
}

/* A number from the unit's share of a table, or UINT64_MAX. */
static uint64_t look_up(const struct dwarf_unit *unit, enum dwarf_section section, uint64_t index,
			size_t size)
{
	struct cursor cursor = lazy_section_read(&unit->file->sections[section],
						 unit->bases[section] + index * size, size);

	return cursor_left(&cursor) == size ? take_word(&cursor, size) : UINT64_MAX;
}

const char *dwarf_value_string(const struct dwarf_unit *unit, struct dwarf_value value)
{
	struct dwarf_file *file = unit->file;

	if (value.form == DW_FORM_string)
		return value.text;
	if (value.form == DW_FORM_line_strp)
		return lazy_section_string(&file->sections[SECTION_LINE_STRINGS], value.number);
	if (value.form == DW_FORM_GNU_strp_alt || value.form == DW_FORM_strp_sup)
		file = file->shared;
	else if (value.form == DW_FORM_strx || value.form == DW_FORM_GNU_str_index ||
		 (value.form >= DW_FORM_strx1 && value.form <= DW_FORM_strx4))
		value.number =
			look_up(unit, SECTION_STRING_OFFSETS, value.number, unit->offset_size);
	else if (value.form != DW_FORM_strp)
		return "";
	return file ? lazy_section_string(&file->sections[SECTION_STRINGS], value.number) : "";
}

const char *dwarf_entry_string(const struct dwarf_entry *entry, enum attribute attribute)
{
	const char *string = dwarf_entry_has(entry, attribute) ?
				     dwarf_value_string(entry->unit, entry->values[attribute]) :
				     "";

	return *string ? string : NULL;
}

static bool is_address_index(uint64_t form)
{
	return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
	       (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static uint64_t address_at(const struct dwarf_unit *unit, uint64_t index)
{
	return look_up(unit->skeleton, SECTION_ADDRESSES, index, unit->address_size);
}

uint64_t dwarf_entry_address(const struct dwarf_entry *entry, enum attribute attribute)
{
	const struct dwarf_value *value = &entry->values[attribute];

	if (!dwarf_entry_has(entry, attribute))
		return 0;
	return is_address_index(value->form) ? address_at(entry->unit, value->number) :
					       value->number;
}

/* Both read one entry of a list, and return false at its end. A new base leaves the range empty. */
static bool take_pair(const struct dwarf_unit *unit, struct cursor *cursor, uint64_t *base,
		      struct range *range)
{
	uint64_t start = take_word(cursor, unit->address_size);
	uint64_t end = take_word(cursor, unit->address_size);

	if (start == (unit->address_size == 4 ? UINT32_MAX : UINT64_MAX))
		*base = end;
	else
		*range = (struct range){ *base + start, *base + end, range->owner };
	return start || end;
}

static bool take_range(const struct dwarf_unit *unit, struct cursor *cursor, uint64_t *base,
		       struct range *range)
{
	uint64_t kind = cursor_number(cursor, 1);

	if (kind == DW_RLE_end_of_list || kind > DW_RLE_start_length)
		return false;
	range->start = kind < DW_RLE_offset_pair  ? address_at(unit, cursor_leb(cursor)) :
		       kind == DW_RLE_offset_pair ? *base + cursor_leb(cursor) :
						    take_word(cursor, unit->address_size);
	if (kind == DW_RLE_base_addressx || kind == DW_RLE_base_address)
		*base = range->start;
	else if (kind == DW_RLE_startx_endx)
		range->end = address_at(unit, cursor_leb(cursor));
	else if (kind == DW_RLE_start_end)
		range->end = take_word(cursor, unit->address_size);
	else
		range->end =
			(kind == DW_RLE_offset_pair ? *base : range->start) + cursor_leb(cursor);
	return true;
}

static void add_range(const struct dwarf_unit *unit, struct range range, struct ranges *ranges)
{
	if (range.start < range.end && dwarf_file_has_code_at(unit->skeleton->file, range.start))
		vec_push(ranges, range);
}

static void add_list(const struct dwarf_unit *unit, struct dwarf_value list, uint64_t owner,
		     struct ranges *ranges)
{
	bool is_old = unit->version < 5;
	struct lazy_section *section = is_old ? &unit->skeleton->file->sections[SECTION_RANGES] :
						&unit->file->sections[SECTION_RANGE_LISTS];
	uint64_t base = unit->skeleton->low_address;
	uint64_t at = list.number + (is_old ? unit->bases[SECTION_RANGES] : 0);

	if (list.form == DW_FORM_rnglistx)
		at = unit->bases[SECTION_RANGE_LISTS] +
		     look_up(unit, SECTION_RANGE_LISTS, list.number, unit->offset_size);
	while (dwarf_file_spend(unit->file, 1)) {
		struct cursor cursor = lazy_section_read(section, at, LONGEST_RANGE_BYTES);
		const uint8_t *start = cursor.at;
		struct range range = { .owner = owner };

		if (!(is_old ? take_pair : take_range)(unit, &cursor, &base, &range) ||
		    cursor.has_overrun)
			break;
		add_range(unit, range, ranges);
		at += (uint64_t)(cursor.at - start);
	}
}

void dwarf_entry_add_ranges(const struct dwarf_entry *entry, uint64_t owner, struct ranges *ranges)
{
	if (!dwarf_file_spend(entry->unit->file, 1))
		return;
	if (dwarf_entry_has(entry, ATTRIBUTE_LOW) && dwarf_entry_has(entry, ATTRIBUTE_HIGH)) {
		struct range range = { dwarf_entry_address(entry, ATTRIBUTE_LOW),
				       dwarf_entry_address(entry, ATTRIBUTE_HIGH), owner };
		uint64_t form = entry->values[ATTRIBUTE_HIGH].form;

		if (form != DW_FORM_addr && !is_address_index(form))
			range.end += range.start;
		add_range(entry->unit, range, ranges);
	} else if (dwarf_entry_has(entry, ATTRIBUTE_RANGES)) {
		add_list(entry->unit, entry->values[ATTRIBUTE_RANGES], owner, ranges);
	}
}
