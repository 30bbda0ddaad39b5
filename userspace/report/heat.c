// SPDX-License-Identifier: GPL-2.0-only
#include "report/heat.h"

#include "base/text.h"

static bool is_whole(const char *name, const char *target)
{
	return !strcmp(name, target);
}

/* Matches "run" or "Job::run" to "app::Job::run(int)", "int run<int>()" and "main.run.func1". */
static bool is_short_name(const char *name, const char *target)
{
	for (const char *at = name; *at && (at = strstr(at, target)); at++) {
		char after = at[strlen(target)];

		if ((at == name || strchr(":. ", at[-1])) && strchr("(<.", after))
			return true;
	}
	return false;
}

static bool is_path_end(const char *path, const char *target)
{
	size_t length = strlen(path);

	target += strncmp(target, "./", 2) ? 0 : 2;
	if (length < strlen(target))
		return *path && is_path_end(target, path);

	const char *end = path + length - strlen(target);

	return !strcmp(end, target) && (end == path || end[-1] == '/');
}

static bool is_part(const char *name, const char *target)
{
	return strstr(name, target);
}

static const char *entry_file(const struct view *view, uint32_t entry)
{
	return profile_string(view->profile, view_entry(view, entry)->file);
}

static bool *find_used_entries(const struct view *view)
{
	bool *used = alloc_zeroed(view->entries.count, sizeof(*used));
	struct path path = { 0 };

	vec_for_each(stack, &view->stacks) {
		view_expand(view, stack->stack, &path);
		vec_for_each(entry, &path)
			used[*entry] = view_entry(view, *entry)->code_type != CODE_LABEL &&
				       view_entry(view, *entry)->code_type != CODE_NONE;
	}
	vec_free(&path);
	return used;
}

static bool refuse(const struct interner *candidates, const char *target, struct error *error)
{
	enum { SHOWN = 5 };
	struct bytes list = { 0 };

	if (!candidates->entries.count) {
		error_set(error,
			  "cannot annotate '%s': no such function or source file was sampled",
			  target);
		return error_advise(error, "See 'ringprof report' for the functions, and "
					   "'ringprof report --by file' for the files.");
	}
	for (size_t i = 0; i < candidates->entries.count && i < SHOWN; i++)
		text_append(&list, "', '", candidates->entries.items[i].data);
	error_set(error, "cannot annotate '%s': several names match it", target);
	error_advise(error, "Give more of the name, as in '%s'.", text_finish(&list));
	vec_free(&list);
	return false;
}

static bool find_target(struct heat *heat, const char *target, struct error *error)
{
	static const struct {
		bool (*matches)(const char *name, const char *target);
		bool of_file;
	} rules[] = {
		{ is_whole, false },	  { is_whole, true }, { is_path_end, true },
		{ is_short_name, false }, { is_part, false },
	};
	const struct view *view = heat->view;
	struct interner candidates = { 0 };
	bool *used = find_used_entries(view);

	for (size_t i = 0; i < ARRAY_SIZE(rules) && !candidates.entries.count && *target; i++) {
		for (uint32_t id = 0; id < view->entries.count; id++) {
			const char *name = rules[i].of_file ? entry_file(view, id) :
							      view_function(view, id)->name;

			if (!used[id] || !rules[i].matches(name, target))
				continue;
			interner_add(&candidates, name, strlen(name));
			*(rules[i].of_file ? &heat->file : &heat->function) = name;
		}
	}

	bool found = candidates.entries.count == 1 || refuse(&candidates, target, error);

	interner_deinit(&candidates);
	free(used);
	return found;
}

bool heat_covers(const struct heat *heat, const char *function, const char *file)
{
	return heat->function ? !strcmp(heat->function, function) : !strcmp(heat->file, file);
}

static void count_spot(const struct view *view, struct spots *spots, uint64_t file, uint64_t place,
		       const struct entry *entry, const struct used_stack *stack, bool is_self)
{
	uint64_t key[] = { file, place };
	uint32_t id = interner_add(&spots->keys, key, sizeof(key));

	if (id >= spots->count)
		vec_push(spots, (struct spot){ .file = profile_string(view->profile, entry->file),
					       .line = entry->line,
					       .address = entry->address,
					       .text = "",
					       .entry = entry });
	spots->items[id].self += is_self ? stack->weight : 0;
	spots->items[id].total += spots->items[id].last_counted == stack ? 0 : stack->weight;
	spots->items[id].last_counted = stack;
}

int spot_compare(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	if (a->total != b->total)
		return COMPARE(b->total, a->total);
	return a->address != b->address ? COMPARE(a->address, b->address) :
					  COMPARE(a->entry, b->entry);
}

static int compare_lines(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return a->self == b->self && a->total == b->total ? COMPARE(a->entry, b->entry) :
							    spot_compare(a, b);
}

void heat_measure(struct heat *heat)
{
	const struct view *view = heat->view;
	bool *covered = alloc_zeroed(view->entries.count, sizeof(*covered));
	struct path path = { 0 };

	for (uint32_t id = 0; id < view->entries.count; id++)
		covered[id] =
			view_entry(view, id)->code_type != CODE_NONE &&
			heat_covers(heat, view_function(view, id)->name, entry_file(view, id));
	vec_for_each(stack, &view->stacks) {
		bool is_self = true, found = false;

		view_expand(view, stack->stack, &path);
		for (size_t i = path.count; i--;) {
			uint32_t id = path.items[i];
			const struct entry *entry = view_entry(view, id);

			if (covered[id] && entry->line)
				count_spot(view, &heat->lines, entry->file, entry->line, entry,
					   stack, is_self);
			if (covered[id]) {
				count_spot(view, &heat->addresses, entry->module, entry->address,
					   entry, stack, is_self);
				heat->self += is_self ? stack->weight : 0;
				found = true;
			}
			is_self &=
				(entry->inlined || entry->code_type == CODE_LABEL) && !covered[id];
		}
		heat->total += found ? stack->weight : 0;
	}
	vec_sort(&heat->lines, compare_lines);
	vec_sort(&heat->addresses, spot_compare);
	interner_deinit(&heat->lines.keys);
	interner_deinit(&heat->addresses.keys);
	vec_free(&path);
	free(covered);
}

bool heat_init(struct heat *heat, const struct view *view, const char *target, struct error *error)
{
	*heat = (struct heat){ .view = view };
	if (!find_target(heat, target, error))
		return false;
	heat_measure(heat);
	return true;
}

void heat_deinit(struct heat *heat)
{
	vec_free(&heat->lines);
	vec_free(&heat->addresses);
}
