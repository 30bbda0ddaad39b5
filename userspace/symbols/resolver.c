// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/resolver.h"

#include "arch/plt_stubs.h"
#include "base/text.h"
#include "binary/frame_table.h"
#include "binary/go_table.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_index.h"
#include "symbols/other_manglings.h"

enum { MAX_ALIASES = 4096 };

struct resolver {
	/* Opened at once, while the process lives. `binary` or `debug` may be NULL, not both. */
	struct elf_file *binary, *debug, *shared;
	struct dwarf_split split;
	bool tables_only, is_vdso;
	uint64_t bias; /* the kernel: a run-time address less the link-time one */

	/* Each is read when first needed. */
	struct symbol_table *symbols, *variables;
	struct stubs *stubs;
	struct go_table *go;
	struct frame_table *frames;
	struct dwarf_index *dwarf;
	bool tried_go, tried_frames, tried_dwarf, tried_ada, is_ada;

	struct map names; /* demangled, by the function's start */
	struct arena arena;
};

static const struct elf_file *debug_or_binary(const struct resolver *resolver)
{
	return resolver->debug ? resolver->debug : resolver->binary;
}

/* Takes over the binary. If that is NULL, a debug file is looked up by the build id. */
static struct resolver *create(struct elf_file *binary, const char *build_id, const char *path,
			       const struct resolver_options *options)
{
	const struct debug_search *search = &options->search;
	struct elf_file *debug = NULL;

	if (!binary || !debug_file_has_dwarf(binary))
		debug = debug_file_find(search, binary, build_id, path);
	if (!binary && !debug)
		return NULL;

	struct resolver *resolver = alloc_zeroed(1, sizeof(*resolver));

	if (!binary && elf_file_section(debug, ".text")) /* an unstripped binary */
		resolver->binary = debug;
	else
		*resolver = (struct resolver){ .binary = binary, .debug = debug };
	resolver->split = (struct dwarf_split){ .search = *search,
						.path = alloc_string(path),
						.debug_path = debug ? debug->path : NULL };
	resolver->tables_only = options->tables_only;
	resolver->is_vdso = text_starts_with(path, "[vdso");
	if (!options->tables_only)
		resolver->shared = debug_file_find_shared(search, debug_or_binary(resolver),
							  debug ? debug->path : path);
	return resolver;
}

struct resolver *resolver_create(int fd, const char *path, uint32_t pid,
				 const struct resolver_options *options)
{
	struct resolver_options own = *options;
	struct elf_file *binary = elf_file_create(fd);

	own.search.pid = pid;
	return binary ? create(binary, binary->build_id, path, &own) : NULL;
}

struct resolver *resolver_create_for_build(const char *build_id, const char *path,
					   const struct resolver_options *options)
{
	return create(debug_file_open(&options->search, build_id, path), build_id, path, options);
}

static const struct symbol_table *symbols_of(struct resolver *resolver)
{
	if (!resolver->symbols)
		resolver->symbols = symbol_table_create(resolver->binary, resolver->debug);
	return resolver->symbols;
}

static struct elf_file *open_vmlinux(const struct debug_search *search, const char *release,
				     const char *build_id)
{
	static const char *const places[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/usr/lib/debug/vmlinux-", "" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/lib/modules/", "/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	struct elf_file *file = NULL;

	for (size_t i = 0; !file && i < ARRAY_SIZE(places); i++) {
		char *path = alloc_printf("%s%s%s", places[i][0], release, places[i][1]);

		file = debug_file_open(search, build_id, path);
		free(path);
	}
	return file;
}

struct resolver *resolver_create_for_kernel(const char *release, const char *build_id,
					    uint64_t anchor, const struct resolver_options *options)
{
	if (!anchor || !build_id[0])
		return NULL;

	char *path = alloc_printf("/boot/vmlinux-%s", release);
	struct resolver *resolver =
		create(open_vmlinux(&options->search, release, build_id), build_id, path, options);
	struct symbol symbol;

	free(path);
	if (!resolver ||
	    !symbol_table_find_name(symbols_of(resolver), KERNEL_ANCHOR_SYMBOL, &symbol)) {
		resolver_destroy(resolver);
		return NULL;
	}
	resolver->bias = anchor - symbol.start;
	return resolver;
}

void resolver_destroy(struct resolver *resolver)
{
	if (!resolver)
		return;
	dwarf_index_destroy(resolver->dwarf);
	dwarf_split_deinit(&resolver->split);
	go_table_destroy(resolver->go);
	frame_table_destroy(resolver->frames);
	stubs_destroy(resolver->stubs);
	symbol_table_destroy(resolver->symbols);
	symbol_table_destroy(resolver->variables);
	elf_file_destroy(resolver->shared);
	elf_file_destroy(resolver->debug);
	elf_file_destroy(resolver->binary);
	map_deinit(&resolver->names);
	arena_deinit(&resolver->arena);
	free(resolver);
}

void resolver_close(struct resolver *resolver)
{
	elf_file_close(resolver->binary);
	elf_file_close(resolver->debug);
	elf_file_close(resolver->shared);
	elf_file_close(resolver->split.package);
}

bool resolver_reopen(struct resolver *resolver, int fd, uint32_t pid)
{
	struct elf_file *found[] = { resolver->debug, resolver->shared, resolver->split.package };
	struct debug_search *search = &resolver->split.search;

	search->pid = pid;
	for (size_t i = 0; i < ARRAY_SIZE(found); i++)
		if (found[i] &&
		    !elf_file_reopen(found[i], debug_file_open_path(search, found[i]->path)))
			return false;
	return elf_file_reopen(resolver->binary, fd);
}

/* Go's own table says all that its DWARF does, at far less cost. */
static bool name_go(struct resolver *resolver, uint64_t address, struct resolved *resolved)
{
	struct go_function function;
	struct symbol symbol;

	if (!resolver->tried_go && resolver->binary)
		resolver->go = go_table_create(resolver->binary);
	resolver->tried_go = true;
	if (!resolver->go || !go_table_find(resolver->go, address, &function))
		return false;
	resolved->count =
		(uint32_t)go_table_locations(resolver->go, &function, address, resolved->locations,
					     resolver->tables_only ? 1 : PROFILE_MAX_LOCATIONS);
	if (!resolved->count)
		return false;
	resolved->symbol_offset = (uint32_t)(address - function.start);
	/* Before Go 1.21, only the symbols tell the instances of a generic function apart. */
	if (strstr(function.name, "[...]") &&
	    symbol_table_find(symbols_of(resolver), address, &symbol) &&
	    symbol.start == function.start)
		resolved->locations[resolved->count - 1].function = symbol.name;
	if (resolver->tables_only)
		resolved->locations[0] =
			(struct source_location){ resolved->locations[0].function, "", 0 };
	return true;
}

static bool find_unwind_entry(struct resolver *resolver, uint64_t address,
			      struct frame_entry *entry)
{
	if (!resolver->tried_frames && resolver->binary)
		resolver->frames = frame_table_create(resolver->binary);
	resolver->tried_frames = true;
	return frame_table_find(resolver->frames, address, entry);
}

/* 0 if no entry covers the address. */
static uint64_t unwind_entry_start(struct resolver *resolver, uint64_t address)
{
	struct frame_entry entry;

	return find_unwind_entry(resolver, address, &entry) ? entry.start : 0;
}

static bool find_symbol(struct resolver *resolver, uint64_t address, struct symbol *symbol,
			bool *is_plt)
{
	const struct elf_file *binary = resolver->binary;

	/* Symbols for PLT stubs are ignored, because each linker spells them differently. */
	*is_plt = elf_file_in_plt(binary ? binary : resolver->debug, address);
	/* A symbol without a size may be followed by a function whose own symbol was removed. */
	if (!*is_plt && symbol_table_find(symbols_of(resolver), address, symbol))
		return !symbol->is_size_guessed ||
		       unwind_entry_start(resolver, address) <= symbol->start;
	if (!binary)
		return false;
	if (resolver->is_vdso)
		return (symbol->start = unwind_entry_start(resolver, address)) &&
		       stubs_find_vdso_body(binary, symbols_of(resolver), symbol);
	*is_plt = *is_plt || !binary->sections.count;
	if (*is_plt && !resolver->stubs)
		resolver->stubs = stubs_create(binary, symbols_of(resolver));
	return *is_plt && stubs_find_plt(resolver->stubs, address, symbol);
}

static struct dwarf_index *dwarf_of(struct resolver *resolver)
{
	const struct elf_file *file = debug_or_binary(resolver);

	if (!resolver->tried_dwarf && !resolver->tables_only && debug_file_has_dwarf(file))
		resolver->dwarf = dwarf_index_create(file, resolver->shared, &resolver->split);
	resolver->tried_dwarf = true;
	return resolver->dwarf;
}

/* gcc's debug entry for a function that is local to its file has no list of parameters. */
static bool is_same_function(const char *symbol, const char *entry)
{
	return text_starts_with(symbol, entry) && strchr("(", symbol[strlen(entry)]);
}

/*
 * A linker folds equal functions into one, whose inlined calls are then those of just one of them.
 * A name that starts with an underscore is instead the private one behind a public alias.
 */
static const char *choose_alias(struct resolver *resolver, const struct symbol *symbol)
{
	const char *name = demangle(&resolver->arena, symbol->name), *entry;
	struct symbol alias;

	if (!symbol_table_alias(resolver->symbols, symbol->start, 0, &alias) ||
	    !dwarf_of(resolver) ||
	    !(entry = dwarf_index_function(resolver->dwarf, symbol->start)) || !*entry ||
	    *entry == '_' || is_same_function(name, entry))
		return name;
	for (size_t i = 0;
	     i < MAX_ALIASES && symbol_table_alias(resolver->symbols, symbol->start, i, &alias);
	     i++) {
		const char *other = demangle(&resolver->arena, alias.name);

		if (is_same_function(other, entry))
			return other;
	}
	return name;
}

/* GNAT's binder writes the first into every program, and its library has the second. */
static const char *spell_as_ada(struct resolver *resolver, const char *name)
{
	struct symbol symbol;

	if (!text_starts_with(name, "_ada_") && (*name == '_' || !strstr(name, "__")))
		return name;
	if (resolver->tried_ada && !resolver->is_ada)
		return name;

	/* The search goes through all symbols, so it waits for a name that could be Ada's. */
	char *text = demangle_ada(name);

	if (text && !resolver->tried_ada) {
		resolver->is_ada =
			symbol_table_find_name(symbols_of(resolver), "adainit", &symbol) ||
			symbol_table_find_name(symbols_of(resolver), "__gnat_malloc", &symbol);
		resolver->tried_ada = true;
	}
	if (text && resolver->is_ada)
		name = arena_copy(&resolver->arena, text, strlen(text));
	free(text);
	return name;
}

static const char *readable_name(struct resolver *resolver, const struct symbol *symbol,
				 bool is_plt)
{
	const char *name = map_get_pointer(&resolver->names, symbol->start);

	if (name)
		return name;
	name = is_plt || resolver->is_vdso ? demangle(&resolver->arena, symbol->name) :
					     choose_alias(resolver, symbol);
	if (is_plt) {
		char *joined = alloc_printf("%s@plt", name);

		name = arena_copy(&resolver->arena, joined, strlen(joined));
		free(joined);
	}
	map_put_pointer(&resolver->names, symbol->start, (void *)name);
	return name;
}

static void name_variable(struct resolver *resolver, uint64_t address, struct resolved *resolved)
{
	struct symbol symbol;

	if (!resolver->variables)
		resolver->variables =
			symbol_table_create_for_data(resolver->binary, resolver->debug);
	if (!symbol_table_find(resolver->variables, address, &symbol))
		return;
	resolved->symbol_offset = (uint32_t)(address - symbol.start);
	resolved->locations[resolved->count++] =
		(struct source_location){ demangle(&resolver->arena, symbol.name), "", 0 };
}

void resolver_name(struct resolver *resolver, uint64_t address, struct resolved *resolved)
{
	const char *name = NULL;
	struct symbol symbol;
	struct frame_entry entry;
	uint64_t size = 0;
	bool is_plt;

	address -= resolver->bias;
	resolved->count = resolved->symbol_offset = resolved->alike_size = 0;
	if (name_go(resolver, address, resolved))
		return;
	if (find_symbol(resolver, address, &symbol, &is_plt)) {
		name = readable_name(resolver, &symbol, is_plt);
		resolved->symbol_offset = (uint32_t)(address - symbol.start);
		resolved->locations[0] = (struct source_location){ name, "", 0 };
		resolved->count = 1;
		size = is_plt || resolver->is_vdso || symbol.is_size_guessed ? 0 : symbol.size;
	} else if (elf_file_has_data_at(debug_or_binary(resolver), address)) {
		name_variable(resolver, address, resolved);
		return;
	}
	if (!(is_plt && name) && dwarf_of(resolver))
		dwarf_index_name(resolver->dwarf, address, name, resolved);
	for (uint32_t i = 0; i < resolved->count; i++)
		resolved->locations[i].function =
			spell_as_ada(resolver, resolved->locations[i].function);
	if (!resolved->count && find_unwind_entry(resolver, address, &entry)) {
		resolved->symbol_offset = (uint32_t)(address - entry.start);
		size = symbol_table_find(symbols_of(resolver), entry.start, &symbol) ? 0 :
										       entry.size;
	}
	address -= resolved->symbol_offset;
	if (size && size <= UINT32_MAX && !is_plt && !resolver->is_vdso && !resolver->dwarf &&
	    !resolver->go && symbol_table_is_clear(symbols_of(resolver), address, address + size))
		resolved->alike_size = (uint32_t)size;
}

void profile_name_resolved(struct profile *profile, uint32_t frame, const struct resolved *resolved)
{
	struct location locations[PROFILE_MAX_LOCATIONS];

	if (!resolved->count)
		return;
	for (uint32_t i = 0; i < resolved->count; i++) {
		locations[i].function =
			profile_add_string(profile, resolved->locations[i].function);
		locations[i].file = profile_add_string(profile, resolved->locations[i].file);
		locations[i].line = resolved->locations[i].line;
	}
	profile_name_frame(profile, frame, resolved->symbol_offset, locations, resolved->count);
}
