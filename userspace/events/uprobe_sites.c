// SPDX-License-Identifier: GPL-2.0-only
#include "events/uprobe_sites.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "binary/debug_file.h"
#include "binary/function_entries.h"
#include "symbols/demangle.h"

struct wanted {
	const char *name;
	size_t length;
	struct arena arena;
};

/* A clone stands in for its function. A cold or partial piece is entered from within it. */
static bool is_wanted(void *context, const char *symbol)
{
	struct wanted *wanted = context;
	bool is_piece = strstr(symbol, ".cold") || strstr(symbol, ".part.");

	if (!strncmp(symbol, wanted->name, wanted->length) &&
	    (!symbol[wanted->length] || symbol[wanted->length] == '@'))
		return true;
	if (is_piece)
		return false;

	const char *name = demangle(&wanted->arena, symbol);

	return !strncmp(name, wanted->name, wanted->length) &&
	       (!name[wanted->length] ||
		(name[wanted->length] == '(' && !strstr(name + wanted->length, ")::")));
}

static bool find_offsets(const struct elf_file *binary, const char *path, const char *function,
			 struct opener *opener, struct uprobe_sites *sites, struct error *error)
{
	struct wanted wanted = { .name = function, .length = strlen(function) };
	struct function_entries entries = { 0 };
	uint64_t offset;

	function_entries_find(binary, is_wanted, &wanted, &entries);
	if (!entries.addresses.count) {
		struct elf_file *debug = debug_file_find(&(struct debug_search){ .opener = opener },
							 binary, path, NULL);

		if (debug)
			function_entries_find(debug, is_wanted, &wanted, &entries);
		elf_file_destroy(debug);
	}
	vec_for_each(address, &entries.addresses)
		if (elf_file_offset_of(binary, *address, &offset))
			vec_push(&sites->offsets, offset);
	vec_free(&entries.addresses);
	arena_deinit(&wanted.arena);

	if (entries.has_indirect) {
		error_set(
			error,
			"cannot probe %s in %s: it only picks another function when the program is loaded",
			function, path);
		return error_advise(
			error,
			"Probe that one; 'ringprof report' shows its name where it takes time.");
	}
	if (sites->offsets.count)
		return true;
	error_set(error, "cannot probe %s: %s has no function of that name", function, path);
	return error_advise(
		error,
		"'nm -C' lists its functions. It may be inlined, in a library, or need a debug package.");
}

bool uprobe_sites_find(const char *target, struct opener *opener, struct uprobe_sites *sites,
		       struct error *error)
{
	const char *colon = strchr(target, ':');

	*sites = (struct uprobe_sites){ .fd = -1 };
	if (!colon || colon == target || !colon[1]) {
		error_set(error, "cannot record uprobe:%s: it needs a file and a function", target);
		return error_advise(error, "Write it as uprobe:PATH:FUNCTION.");
	}

	char *path = alloc_printf("%.*s", (int)(colon - target), target);
	char *absolute = realpath(path, NULL);

	sites->fd = absolute ? open(absolute, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

	const char *cause = sites->fd < 0 ? strerror(errno) : "it is no ELF file";
	struct elf_file *binary = sites->fd < 0 ? NULL : elf_file_create(sites->fd);
	bool found = binary && find_offsets(binary, absolute, colon + 1, opener, sites, error);

	if (binary) {
		elf_file_destroy(binary);
	} else {
		error_set(error, "cannot probe %s: %s", path, cause);
		error_advise(
			error,
			"Give the path of a program or library; 'ldd' lists a program's libraries.");
	}
	free(absolute);
	free(path);
	return found;
}

void uprobe_sites_deinit(struct uprobe_sites *sites)
{
	close_if_open(sites->fd);
	vec_free(&sites->offsets);
}
