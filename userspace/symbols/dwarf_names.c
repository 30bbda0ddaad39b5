// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_names.h"

#include <dwarf.h>

#include "symbols/demangle.h"

enum { MAX_REFERENCES = 16, MAX_SCOPES = 32, MAX_QUALIFIED = 16384 };

void dwarf_names_deinit(struct dwarf_names *names)
{
	map_deinit(&names->known);
	arena_deinit(&names->arena);
}

/* Moves to the entry that declares the function. Returns the first mangled name on the way. */
static const char *find_declaration(struct dwarf_entry *entry, const char **plain)
{
	*plain = NULL;
	for (int i = 0; i < MAX_REFERENCES; i++) {
		const char *linkage = dwarf_entry_string(entry, ATTRIBUTE_LINKAGE_NAME);

		if (linkage && linkage[0] == '_' && linkage[1] && strchr("ZRD", linkage[1]))
			return linkage;
		if (!*plain && !(*plain = dwarf_entry_string(entry, ATTRIBUTE_NAME)))
			*plain = linkage;
		if (!dwarf_entry_follow(entry))
			break;
	}
	return NULL;
}

/* Entries have no link to their parents, so this moves to the child that contains `target`. */
static bool step_towards(struct dwarf_entry *scope, const uint8_t *target)
{
	const uint8_t *child = target;

	for (bool descends = true; dwarf_entry_next(scope, descends) && scope->start <= target;
	     descends = false)
		child = scope->start;
	return child < target && dwarf_entry_read(scope->unit, child, scope);
}

static void append(struct bytes *text, const char *piece)
{
	if (text->count < MAX_QUALIFIED)
		vec_append(text, piece, strnlen(piece, MAX_QUALIFIED));
}

static const char *name_function(struct dwarf_names *names, struct dwarf_unit *unit,
				 const uint8_t *start, bool is_c, int depth);

/* Builds "a::b::name" from the scopes: gcc gives a file's local functions no mangled name. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by depth
static const char *qualify(struct dwarf_names *names, const struct dwarf_entry *entry,
			   const char *name, int depth)
{
	struct bytes text = { 0 };
	struct dwarf_entry scope;

	dwarf_entry_read(entry->unit, entry->unit->root, &scope);
	for (int i = 0; i < MAX_SCOPES && step_towards(&scope, entry->start); i++) {
		const char *piece = dwarf_entry_string(&scope, ATTRIBUTE_NAME);

		if (scope.tag == DW_TAG_lexical_block)
			continue;
		if (scope.tag == DW_TAG_subprogram && depth < 4) {
			text.count = 0;
			piece = name_function(names, scope.unit, scope.start, false, depth + 1);
		} else if (!piece && scope.tag == DW_TAG_namespace) {
			piece = "(anonymous namespace)";
		} else if (!piece) {
			piece = strncmp(name, "operator()", 10) ? "{unnamed type}" : "{lambda}";
		}
		append(&text, piece);
		append(&text, "::");
	}
	append(&text, name);
	name = arena_copy(&names->arena, text.items, text.count);
	vec_free(&text);
	return name;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by depth
static const char *name_function(struct dwarf_names *names, struct dwarf_unit *unit,
				 const uint8_t *start, bool is_c, int depth)
{
	struct dwarf_entry entry;

	dwarf_entry_read(unit, start, &entry);

	const char *plain, *mangled = find_declaration(&entry, &plain);
	const char *name = map_get_pointer(&names->known, (uintptr_t)entry.start);

	if (name)
		return name;
	if (mangled)
		name = demangle(&names->arena, mangled);
	else if (!plain)
		return "";
	else
		name = is_c ? demangle(&names->arena, plain) : qualify(names, &entry, plain, depth);
	map_put_pointer(&names->known, (uintptr_t)entry.start, (void *)name);
	return name;
}

const char *dwarf_names_function(struct dwarf_names *names, struct dwarf_unit *unit,
				 const uint8_t *start, bool is_c)
{
	return name_function(names, unit, start, is_c, 0);
}

uint64_t dwarf_names_declared_line(struct dwarf_unit *unit, const uint8_t *start)
{
	struct dwarf_entry entry;

	dwarf_entry_read(unit, start, &entry);
	for (int i = 0; i < MAX_REFERENCES && !dwarf_entry_has(&entry, ATTRIBUTE_DECLARED_LINE);
	     i++)
		dwarf_entry_follow(&entry);
	return dwarf_entry_number(&entry, ATTRIBUTE_DECLARED_LINE, 0);
}
