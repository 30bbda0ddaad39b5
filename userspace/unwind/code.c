// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/code.h"

#include "unwind/finder.h"

uint64_t code_generation;

static void give_up(struct code *code)
{
	code_close(code);
	code->rules->is_unreadable = true;
}

static void open_finder(struct unwind_host *host, struct code *code)
{
	struct debug_search search = { .opener = host->opener };
	const char *path = "";
	int fd = host->open_code(host, code, &path, &search.pid);

	if (fd >= 0)
		code->rules->finder = rule_finder_create(fd, path, search);
	if (!code->rules->finder || !host->code_is_intact(host, code))
		give_up(code);
}

static bool read_site(struct unwind_host *host, struct code *code, uint64_t offset,
		      struct rule_query *query)
{
	struct code_rules *rules = code->rules;

	if (!rules->finder && !rules->is_unreadable)
		open_finder(host, code);
	if (!rules->finder)
		return false;
	if (!elf_file_address_of(rule_finder_file(rules->finder), offset, &query->address)) {
		/* Mapped, but not as a part of the program: the rest of a segment's last page. */
		rule_init(&query->rule, RULE_NO_FRAME);
		return !query->interrupted;
	}
	rule_finder_find(rules->finder, query);
	if (query->used_descriptor && !host->code_is_intact(host, code))
		give_up(code);
	return rules->finder;
}

uint64_t code_add_site(struct unwind_host *host, struct code *code, uint64_t offset,
		       bool interrupted)
{
	struct rule_query query;
	uint64_t site = 0;

	if (!code->rules)
		code->rules = alloc_zeroed(1, sizeof(*code->rules));
	query.interrupted = interrupted;
	if (!read_site(host, code, offset, &query)) {
		rule_init_stop(&query.rule, STACK_END_UNREADABLE_FILE);
		site = host->make_frame(host, code, MODULE_UNREAD, "", offset);
	} else if (query.rule.kind != RULE_NO_FRAME) {
		site = host->make_frame(host, code, MODULE_ELF,
					rule_finder_file(code->rules->finder)->build_id,
					query.frame_address);
	}

	uint64_t number = interner_add(&code->rules->distinct, &query.rule, rule_size(&query.rule));

	vec_extend(&code->rules->shortcuts, number + 2);
	code->rules->shortcuts.items[number + 1] = rule_shortcut(&query.rule);
	site |= (number + 1) << 32;
	map_put(&code->sites, site_key(offset, interrupted), site);
	return site;
}

void code_close(struct code *code)
{
	if (!code->rules)
		return;
	rule_finder_destroy(code->rules->finder);
	code->rules->finder = NULL;
	code->rules->is_unreadable = false;
}

void code_forget_sites(struct code *code)
{
	code_generation += code->sites.count > 0;
	map_deinit(&code->sites);
}

void code_deinit(struct code *code)
{
	code_close(code);
	code_forget_sites(code);
	if (!code->rules)
		return;
	interner_deinit(&code->rules->distinct);
	vec_free(&code->rules->shortcuts);
	free(code->rules);
	code->rules = NULL;
}
