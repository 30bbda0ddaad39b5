// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/kallsyms.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clone_suffix.h"
#include "base/hash.h"
#include "base/sort.h"
#include "base/text.h"

enum {
	PAGE_BYTES = 4096,
	MAX_FUNCTION_BYTES = 128 * 1024,
	MAX_BPF_BYTES = 32 * 1024,
};

/* The lowest rank names an address. The last two name nothing, but end the previous function. */
enum rank { RANK_GLOBAL, RANK_LOCAL, RANK_SYSCALL_ALIAS, RANK_MARKER, RANK_DATA };

struct entry {
	uint64_t address;
	const char *name;
	uint32_t module; /* its number among `modules`; 0 is the core kernel */
	uint32_t rank;
};

struct kallsyms {
	VEC(struct entry) entries; /* sorted; of those at one address, the best is last */
	struct interner modules;
	struct arena names;
};

/* Symbols that mark the ends of a section, or the padding before a function. */
static bool is_marker(const char *name)
{
	static const char *const marks[] = { "_text", "_stext", "_etext", "_sinittext",
					     "_einittext" };

	if (name[0] != '_')
		return false;
	for (size_t i = 0; name[1] != '_' && i < ARRAY_SIZE(marks); i++)
		if (!strcmp(name, marks[i]))
			return true;
	return name[1] == '_' &&
	       (text_starts_with(name, "__pfx_") || !strcmp(name, "__init_begin") ||
		strstr(name, "_text_start") || strstr(name, "_text_end"));
}

static enum rank rank_symbol(char type, const char *name)
{
	if (!strchr("TtWw", type))
		return RANK_DATA;
	if (is_marker(name))
		return RANK_MARKER;
	if (text_starts_with(name, "__ia32_") || text_starts_with(name, "__do_sys_"))
		return RANK_SYSCALL_ALIAS;
	return type == 'T' ? RANK_GLOBAL : RANK_LOCAL;
}

/* "ffffffffc0a01000 t ext4_sync_file\t[ext4]" */
static void add_line(struct kallsyms *kallsyms, char *line)
{
	char *rest;
	struct entry entry = { .address = strtoull(line, &rest, 16), .name = "" };

	if (!entry.address || rest[0] != ' ' || !rest[1] || rest[2] != ' ' || !rest[3])
		return;

	char *name = rest + 3, *module = strchr(name, '\t');

	if (module) {
		*module++ = 0;
		module += *module == '[';
		entry.module = interner_add(&kallsyms->modules, module, strcspn(module, "]"));
	}
	entry.rank = rank_symbol(rest[1], name);
	if (entry.rank < RANK_MARKER)
		entry.name = arena_copy(&kallsyms->names, name, length_without_clone_suffix(name));
	else if (entry.rank == RANK_DATA && !module && kallsyms->entries.count &&
		 kallsyms->entries.items[kallsyms->entries.count - 1].rank == RANK_DATA)
		return;
	vec_push(&kallsyms->entries, entry);
}

/* A last line without its newline may have been cut short, and is left out. */
static void read_lines(struct kallsyms *kallsyms, FILE *listing)
{
	char *line = NULL;
	size_t capacity = 0;

	for (ssize_t length;
	     (length = getline(&line, &capacity, listing)) > 0 && line[length - 1] == '\n';) {
		line[length - 1] = 0;
		add_line(kallsyms, line);
	}
	free(line);
}

static bool is_better(const struct entry *a, const struct entry *b)
{
	if (a->rank != b->rank)
		return a->rank < b->rank;

	size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");

	return a_underscores != b_underscores ? a_underscores < b_underscores :
						strcmp(a->name, b->name) < 0;
}

struct kallsyms *kallsyms_create(int fd)
{
	FILE *listing = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");

	if (!listing)
		return NULL;

	struct kallsyms *kallsyms = alloc_zeroed(1, sizeof(*kallsyms));
	char buffer[PAGE_BYTES]; /* a read gives a page, but /proc suggests a quarter of that */

	setvbuf(listing, buffer, _IOFBF, sizeof(buffer));
	interner_add(&kallsyms->modules, "", 0);
	read_lines(kallsyms, listing);
	fclose(listing);
	if (!kallsyms->entries.count) {
		kallsyms_destroy(kallsyms);
		return NULL;
	}
	vec_sort_by_key(&kallsyms->entries);
	for (struct entry *next = kallsyms->entries.items + 1;
	     next < kallsyms->entries.items + kallsyms->entries.count; next++) {
		struct entry other = *next;

		if (next[-1].address == next->address && is_better(next - 1, next)) {
			*next = next[-1];
			next[-1] = other;
		}
	}
	return kallsyms;
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	vec_free(&kallsyms->entries);
	interner_deinit(&kallsyms->modules);
	arena_deinit(&kallsyms->names);
	free(kallsyms);
}

/*
 * A function extends to the next symbol, if that is in the same module. A module's last function is
 * given only the rest of its page, because a module that was loaded since may lie beyond.
 */
static uint64_t largest_size(const struct entry *entry, const struct entry *next,
			     const char *module)
{
	if (!strcmp(module, "bpf"))
		return MAX_BPF_BYTES;
	if (next && next->module == entry->module && (!entry->module || next->rank != RANK_DATA) &&
	    next->address - entry->address <= MAX_FUNCTION_BYTES)
		return MAX_FUNCTION_BYTES;
	return PAGE_BYTES - entry->address % PAGE_BYTES;
}

bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, const char **name,
		   const char **module, uint32_t *offset)
{
	size_t after = vec_count_up_to(&kallsyms->entries, address, address);

	if (!after)
		return false;

	const struct entry *entry = &kallsyms->entries.items[after - 1];
	const struct entry *next = after < kallsyms->entries.count ? entry + 1 : NULL;
	const char *owner = kallsyms->modules.entries.items[entry->module].data;

	if (!entry->name[0] || address - entry->address >= largest_size(entry, next, owner))
		return false;
	*name = entry->name;
	*module = entry->module ? owner : NULL;
	*offset = (uint32_t)(address - entry->address);
	return true;
}

uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name)
{
	uint64_t address = 0;

	/* A clone has its function's name, but is never global. */
	vec_for_each(entry, &kallsyms->entries) {
		if (entry->module || strcmp(entry->name, name) != 0)
			continue;
		if (entry->rank == RANK_GLOBAL)
			return entry->address;
		address = address ? address : entry->address;
	}
	return address;
}
