// SPDX-License-Identifier: GPL-2.0-only
#include "events/uprobe_sites.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "binary/debug_file.h"
#include "privsep/broker_client.h"
#include "privsep/drop.h"
#include "privsep/message.h"
#include "symbols/demangle.h"

enum { BROKER_TIMEOUT_MS = 5000 };

struct answer {
	struct uprobe_sites sites; /* none after a failure */
	struct error error;
};

/* The child that searches frees nothing, since it ends at once. */
struct search {
	int fd;
	char *path, *absolute;
	const char *function;
	struct broker_channel channel;
	struct arena arena;
	VEC(uint64_t) addresses; /* link-time, without repeats */
	bool has_indirect; /* one is only a resolver, which picks the real function at load time */
};

/* A clone stands in for its function. A cold or partial piece is entered from within it. */
static bool is_wanted(struct search *search, const char *symbol)
{
	size_t length = strlen(search->function);
	bool is_piece = strstr(symbol, ".cold") || strstr(symbol, ".part.");

	if (!strncmp(symbol, search->function, length) &&
	    (!symbol[length] || symbol[length] == '@'))
		return true;
	if (is_piece)
		return false;

	const char *name = demangle(&search->arena, symbol);

	return !strncmp(name, search->function, length) &&
	       (!name[length] || (name[length] == '(' && !strstr(name + length, ")::")));
}

static void add_address(struct search *search, uint64_t address)
{
	vec_for_each(known, &search->addresses)
		if (*known == address)
			return;
	vec_push(&search->addresses, address);
}

/* A struct symbol_table would not do, since it keeps only one of a function's names. */
static void find_addresses(struct search *search, const struct elf_file *file)
{
	vec_for_each(section, &file->sections) {
		if (section->type != SHT_SYMTAB && section->type != SHT_DYNSYM)
			continue;

		Elf_Data *table = elf_getdata(
			elf_getscn(file->elf, (size_t)(section - file->sections.items)), NULL);
		GElf_Sym symbol;

		for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
			const char *name = elf_strptr(file->elf, section->link, symbol.st_name);
			int type = GELF_ST_TYPE(symbol.st_info);

			if ((type != STT_FUNC && type != STT_GNU_IFUNC) ||
			    symbol.st_shndx == SHN_UNDEF || !name || !is_wanted(search, name))
				continue;
			search->has_indirect |= type == STT_GNU_IFUNC;
			add_address(search, symbol.st_value);
		}
	}
}

static bool explain_unreadable(const char *path, const char *cause, struct error *error)
{
	error_set(error, "cannot probe %s: %s", path, cause);
	return error_advise(
		error, "Give the path of a program or library; 'ldd' lists a program's libraries.");
}

static bool find_offsets(struct search *search, struct uprobe_sites *sites, struct error *error)
{
	const char *function = search->function, *path = search->absolute;
	struct elf_file *binary = elf_file_create(search->fd), *debug;
	struct debug_search places = { .opener = &search->channel.opener };

	if (!binary)
		return explain_unreadable(search->path, "it is no ELF file", error);
	find_addresses(search, binary);
	if (!search->addresses.count &&
	    (debug = debug_file_find(&places, binary, binary->build_id, path)))
		find_addresses(search, debug);
	if (search->has_indirect) {
		error_set(
			error,
			"cannot probe %s in %s: it only picks another function when the program is loaded",
			function, path);
		return error_advise(
			error,
			"Probe that one; 'ringprof report' shows its name where it takes time.");
	}
	vec_for_each(address, &search->addresses)
		if (sites->count < ARRAY_SIZE(sites->offsets))
			sites->count += elf_file_offset_of(binary, *address,
							   &sites->offsets[sites->count]) > 0;
	if (sites->count)
		return true;
	error_set(error, "cannot probe %s: %s has no function of that name", function, path);
	return error_advise(
		error,
		"'nm -C' lists its functions. It may be inlined, in a library, or need a debug package.");
}

static int search_main(int socket, void *search)
{
	struct answer answer = { 0 };

	if (privilege_drop(&answer.error))
		find_offsets(search, &answer.sites, &answer.error);
	return !message_send(socket, &answer, sizeof(answer), -1);
}

/* The file may have subverted the child, so its answer is bounded like any other input. */
static bool search_in_child(struct search *search, struct uprobe_sites *sites, struct error *error)
{
	struct answer answer;
	struct child child;

	if (!child_start(&child, "the process that reads symbols", search_main, search, error))
		return false;

	bool answered = message_receive(child.socket, &answer, sizeof(answer), &(int){ -1 });

	child_close_socket(&child);
	child_wait(&child, 0);
	if (!answered || answer.sites.count > ARRAY_SIZE(sites->offsets))
		return explain_unreadable(search->path, "it is too damaged to read", error);
	*sites = answer.sites;
	*error = answer.error;
	error->message[sizeof(error->message) - 1] = error->remedy[sizeof(error->remedy) - 1] =
		'\0';
	return sites->count;
}

int uprobe_sites_find(const char *target, struct child *broker, struct uprobe_sites *sites,
		      struct error *error)
{
	const char *colon = strchr(target, ':');

	if (!colon || colon == target || !colon[1]) {
		error_set(error, "cannot record uprobe:%s: it needs a file and a function", target);
		error_advise(error, "Write it as uprobe:PATH:FUNCTION.");
		return -1;
	}

	struct search search = { .path = alloc_printf("%.*s", (int)(colon - target), target),
				 .function = colon + 1 };

	broker_channel_init(&search.channel, broker, BROKER_TIMEOUT_MS);
	search.absolute = realpath(search.path, NULL);
	search.fd = search.absolute ? open(search.absolute, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	if (search.fd < 0) {
		explain_unreadable(search.path, strerror(errno), error);
	} else if (!search_in_child(&search, sites, error)) {
		close(search.fd);
		search.fd = -1;
	}
	free(search.absolute);
	free(search.path);
	return search.fd;
}
