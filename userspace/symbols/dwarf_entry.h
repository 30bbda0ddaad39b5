// SPDX-License-Identifier: GPL-2.0-only
/* The entries of a unit, with those of their attributes that naming needs. */
#pragma once

#include "symbols/dwarf_file.h"
#include "symbols/ranges.h"

enum attribute {
	ATTRIBUTE_OTHER,
	ATTRIBUTE_SIBLING,
	ATTRIBUTE_NAME,
	ATTRIBUTE_LINKAGE_NAME,
	ATTRIBUTE_ORIGIN, /* of an instance, its definition; of that, its declaration */
	ATTRIBUTE_LOW,
	ATTRIBUTE_HIGH,
	ATTRIBUTE_RANGES,
	ATTRIBUTE_DECLARED_LINE,
	ATTRIBUTE_CALL_FILE,
	ATTRIBUTE_CALL_LINE,
	ATTRIBUTE_LINES, /* the rest are a unit's */
	ATTRIBUTE_DIRECTORY,
	ATTRIBUTE_LANGUAGE,
	ATTRIBUTE_ADDRESS_BASE,
	ATTRIBUTE_STRING_BASE,
	ATTRIBUTE_LIST_BASE,
	ATTRIBUTE_SPLIT_RANGE_BASE,
	ATTRIBUTE_SPLIT_NAME,
	ATTRIBUTE_SPLIT_ID,
	ATTRIBUTES
};

struct dwarf_value {
	uint64_t form;
	union {
		uint64_t number;
		const char *text; /* for DW_FORM_string */
	};
};

struct dwarf_entry {
	struct dwarf_unit *unit;
	const uint8_t *start, *end; /* without its children */
	uint32_t tag;
	uint32_t present; /* a bit for each attribute that it has */
	int depth;	  /* below the entry at which the walk began */
	bool has_children;
	struct dwarf_value values[ATTRIBUTES];
};

/* Begins a walk. An entry that cannot be read has neither attributes nor children. */
bool dwarf_entry_read(struct dwarf_unit *unit, const uint8_t *start, struct dwarf_entry *entry);
/* Moves to the first child if it `descends`, or else past the children. False once the walk ends.
 */
bool dwarf_entry_next(struct dwarf_entry *entry, bool descends);
/* The same, but may pass over types, variables and declarations, with all that is inside them. */
bool dwarf_entry_next_for_code(struct dwarf_entry *entry, bool descends);
/* Moves to its ATTRIBUTE_ORIGIN, which may be in another unit or file, or else stays. */
bool dwarf_entry_follow(struct dwarf_entry *entry);

static inline bool dwarf_entry_has(const struct dwarf_entry *entry, enum attribute attribute)
{
	return entry->present >> attribute & 1;
}

static inline uint64_t dwarf_entry_number(const struct dwarf_entry *entry, enum attribute attribute,
					  uint64_t otherwise)
{
	return dwarf_entry_has(entry, attribute) ? entry->values[attribute].number : otherwise;
}

/* NULL if it is missing or empty. It lasts as long as the file. */
const char *dwarf_entry_string(const struct dwarf_entry *entry, enum attribute attribute);
/* 0 if it is missing. */
uint64_t dwarf_entry_address(const struct dwarf_entry *entry, enum attribute attribute);
/* Adds those of its ranges that hold code. */
void dwarf_entry_add_ranges(const struct dwarf_entry *entry, uint64_t owner, struct ranges *ranges);

/* For line tables, whose headers use the same forms. */
struct dwarf_value dwarf_value_take(const struct dwarf_unit *unit, struct cursor *cursor,
				    uint64_t form);
const char *dwarf_value_string(const struct dwarf_unit *unit, struct dwarf_value value);
