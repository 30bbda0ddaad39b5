// SPDX-License-Identifier: GPL-2.0-only
#include "export/paths.h"

const char *const category_names[CATEGORY_COUNT] = {
	"other", "user", "inlined", "kernel", "jit", "label", "thread",
};

enum category entry_category(const struct entry *entry)
{
	if (entry->code_type == CODE_NONE || entry->code_type == CODE_UNKNOWN)
		return CATEGORY_OTHER;
	if (entry->code_type == CODE_KERNEL)
		return CATEGORY_KERNEL;
	if (entry->code_type == CODE_LABEL)
		return CATEGORY_LABEL;
	if (entry->inlined)
		return CATEGORY_INLINED;
	return entry->code_type == CODE_JIT ? CATEGORY_JIT : CATEGORY_USER;
}

const char *thread_name(const struct profile *profile, uint32_t thread)
{
	string_id name = profile->threads.items[thread].name;

	return name ? profile_string(profile, name) : NAME_UNKNOWN;
}

static uint32_t add_node(struct paths *paths, struct path_node node)
{
	if (paths->threads_are_functions && !*node.suffix)
		node.category = CATEGORY_USER;

	char *key = alloc_printf("%d%s\n%s", node.category, node.name,
				 paths->by_module ? node.module : "");
	uint32_t id = interner_add(&paths->node_keys, key, strlen(key));

	free(key);
	if (id == paths->nodes.count)
		vec_push(&paths->nodes, node);
	else if (strcmp(paths->nodes.items[id].module, node.module) != 0)
		paths->nodes.items[id].module = "";
	return id;
}

uint32_t paths_add_entry(struct paths *paths, const struct view *view, uint32_t id)
{
	const struct entry *entry = view_entry(view, id);
	const struct function *function = view_function(view, id);

	return add_node(paths, (struct path_node){ function->name, entry_suffix(entry),
						   function->module, entry_category(entry) });
}

uint32_t paths_add_thread(struct paths *paths, const struct profile *profile, uint32_t thread)
{
	if (profile_is_folded(profile))
		return NO_NODE;
	return add_node(
		paths, (struct path_node){ thread_name(profile, thread), "", "", CATEGORY_THREAD });
}

/* `known` has each entry's node plus one, or 0 until it is needed. */
static uint32_t add_path(struct paths *paths, const struct view *view, const struct event *event,
			 uint32_t *known, struct path *path)
{
	string_id stand_in = view_stackless_name(view, event);
	uint32_t root = paths->without_threads ?
				NO_NODE :
				paths_add_thread(paths, view->profile, event->thread);

	if (stand_in) {
		struct path_node node = { profile_string(view->profile, stand_in), "", "",
					  CATEGORY_OTHER };

		path->count = 0;
		vec_push(path, add_node(paths, node));
	} else {
		view_expand(view, event->stack, path);
		vec_for_each(id, path) {
			if (!known[*id])
				known[*id] = 1 + paths_add_entry(paths, view, *id);
			*id = known[*id] - 1;
		}
	}
	if (root != NO_NODE)
		vec_insert(path, 0, root);
	return interner_add(&paths->sequences, path->items, path->count * sizeof(*path->items));
}

uint32_t *paths_add_view(struct paths *paths, const struct view *view)
{
	uint32_t *ids = alloc_zeroed(view->events.count, sizeof(*ids));
	uint32_t *known = alloc_zeroed(view->entries.count, sizeof(*known));
	struct map seen = { 0 };
	struct path path = { 0 };

	for (size_t i = 0; i < view->events.count; i++) {
		const struct event *event = view->events.items[i];
		string_id name = paths->without_threads ?
					 0 :
					 view->profile->threads.items[event->thread].name;
		string_id stand_in = view_stackless_name(view, event);
		/* Names that stand in for a stack are numbered after the last stack. */
		uint64_t place =
			stand_in ? profile_stack_count(view->profile) + stand_in : event->stack;
		uint64_t key = (uint64_t)name << 32 | place;
		uint64_t id = map_get(&seen, key);

		if (!id) {
			id = 1 + add_path(paths, view, event, known, &path);
			map_put(&seen, key, id);
		}
		ids[i] = (uint32_t)id - 1;
	}
	vec_free(&path);
	map_deinit(&seen);
	free(known);
	return ids;
}

void paths_deinit(struct paths *paths)
{
	vec_free(&paths->nodes);
	interner_deinit(&paths->sequences);
	interner_deinit(&paths->node_keys);
}
