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

uint64_t dwarf_names_number(Dwarf_Die *entry, unsigned int attribute, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr(entry, attribute, &found), &value) ? otherwise : value;
}

const char *dwarf_names_string(struct dwarf_names *names, Dwarf_Die *entry, unsigned int attribute)
{
	Dwarf_Attribute found;
	const char *string = dwarf_formstring(dwarf_attr(entry, attribute, &found));

	if (!string)
		return NULL;
	dwarf_image_fetch_string(names->image, string);
	if (names->shared)
		dwarf_image_fetch_string(names->shared, string);
	if (names->split)
		dwarf_image_fetch_string(names->split, string);
	return string[0] ? string : NULL;
}

/* From an instance of a function to its definition, or from that to its declaration. */
static bool follow_reference(struct dwarf_names *names, Dwarf_Die *entry)
{
	Dwarf_Attribute reference;
	Dwarf_Die target;

	if ((!dwarf_attr(entry, DW_AT_abstract_origin, &reference) &&
	     !dwarf_attr(entry, DW_AT_specification, &reference)) ||
	    !dwarf_formref_die(&reference, &target))
		return false;
	dwarf_image_fetch_unit(names->image, &target);
	if (names->shared)
		dwarf_image_fetch_unit(names->shared, &target);
	*entry = target;
	return true;
}

static const char *linkage_name(struct dwarf_names *names, Dwarf_Die *entry)
{
	const char *name = dwarf_names_string(names, entry, DW_AT_linkage_name);

	return name ? name : dwarf_names_string(names, entry, DW_AT_MIPS_linkage_name);
}

/* Moves to the entry that declares the function. Returns the first mangled name on the way. */
static const char *find_declaration(struct dwarf_names *names, Dwarf_Die *entry, const char **plain)
{
	*plain = NULL;
	for (int i = 0; i < MAX_REFERENCES; i++) {
		const char *linkage = linkage_name(names, entry);
		const char *name = dwarf_names_string(names, entry, DW_AT_name);

		if (linkage && linkage[0] == '_' && linkage[1] && strchr("ZRD", linkage[1]))
			return linkage;
		if (!*plain)
			*plain = name ? name : linkage;
		if (!follow_reference(names, entry))
			break;
	}
	return NULL;
}

/* Entries have no link to their parents, so this moves to the child that contains `target`. */
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *target)
{
	Dwarf_Die next;

	if (dwarf_child(scope, scope) != 0)
		return false;
	while (dwarf_siblingof(scope, &next) == 0 && (char *)next.addr <= (char *)target->addr)
		*scope = next;
	return (char *)scope->addr < (char *)target->addr;
}

static void append(struct bytes *text, const char *piece)
{
	if (text->count < MAX_QUALIFIED)
		vec_append(text, piece, strnlen(piece, MAX_QUALIFIED));
}

static const char *name_function(struct dwarf_names *names, Dwarf_Die entry, bool is_c, int depth);

/* Builds "a::b::name" from the scopes: gcc gives a file's local functions no mangled name. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by depth
static const char *qualify(struct dwarf_names *names, Dwarf_Die *entry, const char *name, int depth)
{
	struct bytes text = { 0 };
	Dwarf_Die scope;
	bool has_unit = dwarf_diecu(entry, &scope, NULL, NULL);

	for (int i = 0; has_unit && i < MAX_SCOPES && step_towards(&scope, entry); i++) {
		const char *piece = dwarf_names_string(names, &scope, DW_AT_name);
		int tag = dwarf_tag(&scope);

		if (tag == DW_TAG_lexical_block)
			continue;
		if (tag == DW_TAG_subprogram && depth < 4) {
			text.count = 0;
			piece = name_function(names, scope, false, depth + 1);
		} else if (!piece && tag == DW_TAG_namespace) {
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
static const char *name_function(struct dwarf_names *names, Dwarf_Die entry, bool is_c, int depth)
{
	const char *plain, *mangled = find_declaration(names, &entry, &plain);
	const char *name = map_get_pointer(&names->known, (uintptr_t)entry.addr);

	if (name)
		return name;
	if (mangled)
		name = demangle(&names->arena, mangled);
	else if (!plain)
		return "";
	else
		name = is_c ? demangle(&names->arena, plain) : qualify(names, &entry, plain, depth);
	map_put_pointer(&names->known, (uintptr_t)entry.addr, (void *)name);
	return name;
}

const char *dwarf_names_function(struct dwarf_names *names, Dwarf_Die entry, bool is_c)
{
	return name_function(names, entry, is_c, 0);
}
