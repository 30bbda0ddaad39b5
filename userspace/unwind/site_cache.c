// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/site_cache.h"

#include "unwind/finder.h"

uint64_t site_cache_generation;

static void mark_unreadable(struct unwind_file *file)
{
	unwind_file_close(file);
	file->is_unreadable = true;
}

bool site_cache_open(struct unwind_host *host, struct unwind_file *file)
{
	if (file->finder || file->is_unreadable)
		return file->finder;

	struct debug_search search = { .opener = host->opener };
	const char *path = "";
	int fd = host->open_file(host, file, &path, &search.pid);

	if (fd >= 0)
		file->finder = rule_finder_create(fd, path, search);
	if (!file->finder || !host->file_is_intact(host, file))
		mark_unreadable(file);
	return file->finder;
}

static bool read_site(struct unwind_host *host, struct unwind_file *file, uint64_t offset,
		      struct rule_query *query)
{
	if (!site_cache_open(host, file))
		return false;
	if (!elf_file_address_of(rule_finder_file(file->finder), offset, &query->address)) {
		/* Mapped, but not as a part of the program: the rest of a segment's last page. */
		rule_init(&query->rule, RULE_NO_FRAME);
		return !query->interrupted;
	}
	rule_finder_find(file->finder, query);
	if (query->used_descriptor && !host->file_is_intact(host, file))
		mark_unreadable(file);
	return file->finder;
}

uint64_t site_cache_add(struct unwind_host *host, struct unwind_file *file, uint64_t offset,
			bool interrupted)
{
	struct rule_query query;
	uint64_t site = 0;

	query.interrupted = interrupted;
	if (!read_site(host, file, offset, &query)) {
		rule_init_stop(&query.rule, STACK_END_UNREADABLE_FILE);
		site = host->make_frame(host, file, MODULE_UNREAD, "", offset);
	} else if (query.rule.kind != RULE_NO_FRAME) {
		site = host->make_frame(host, file, MODULE_ELF,
					rule_finder_file(file->finder)->build_id,
					query.frame_address);
	}

	uint64_t number = interner_add(&file->rules, &query.rule, rule_size(&query.rule));

	site |= (number + 1) << 32;
	map_put(&file->sites, site_key(offset, interrupted), site);
	return site;
}

uint64_t unwind_find_function(struct unwind_host *host, struct unwind_file *file, uint64_t address)
{
	return site_cache_open(host, file) ? rule_finder_function(file->finder, address) : 0;
}

void unwind_file_close(struct unwind_file *file)
{
	rule_finder_destroy(file->finder);
	file->finder = NULL;
	file->is_unreadable = false;
}

void unwind_file_forget_frames(struct unwind_file *file)
{
	site_cache_generation += file->sites.count > 0;
	map_deinit(&file->sites);
}

void unwind_file_deinit(struct unwind_file *file)
{
	unwind_file_close(file);
	unwind_file_forget_frames(file);
	interner_deinit(&file->rules);
}
