// SPDX-License-Identifier: GPL-2.0-only
/*
 * The recipes that a reader has given, and which process uses which.
 *
 * A recipe never changes, and lasts until every probe of its session is detached. The table of users
 * is changed from kprobes and read from NMIs, so it has no lock: a slot is taken by a cmpxchg, and
 * its use is one word. A race can leave a process without its recipe until it is replayed, or give
 * one that is just ending the recipe of another. That reads nothing but its own memory.
 */
#include <linux/hash.h>
#include <linux/percpu.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "chain.h"
#include "recipes.h"
#include "resources.h"

#define USER_BITS	14
/* A process's slot is one of so many, from where its id hashes to. */
#define USER_WINDOW	16
/* A search ends at a slot that was never taken, so one that is free again must differ. */
#define NEVER_TAKEN	0
#define FREE_AGAIN	BIT_ULL(32)

struct ringprof_recipe_user {
	u64 program;	/* the exec count in the high half, and the process's id in the low */
	u64 use;
};

static int recipes_allocate(struct ringprof_recipes *recipes)
{
	static_assert(sizeof(struct ringprof_chain_cache) <= PCPU_MIN_UNIT_SIZE);
	recipes->all = kcalloc(RINGPROF_MAX_RECIPES, sizeof(*recipes->all), RINGPROF_GFP);
	recipes->users = kvcalloc(BIT(USER_BITS) + USER_WINDOW, sizeof(*recipes->users), RINGPROF_GFP);
	/* This allocator drops __GFP_RETRY_MAYFAIL, and would call the OOM killer. */
	recipes->ring_caches = alloc_percpu_gfp(struct ringprof_chain_cache,
						GFP_KERNEL_ACCOUNT | __GFP_NORETRY | __GFP_NOWARN);
	recipes->snapshot_cache = kvzalloc(sizeof(*recipes->snapshot_cache), RINGPROF_GFP);
	recipes->secret = get_random_u64();
	if (recipes->all && recipes->users && recipes->ring_caches && recipes->snapshot_cache)
		return 0;
	ringprof_recipes_deinit(recipes);
	return -ENOMEM;
}

/* Nothing else can reach them any more, or there are none. */
void ringprof_recipes_deinit(struct ringprof_recipes *recipes)
{
	unsigned int id;

	for (id = 0; id < recipes->count; id++)
		kfree(recipes->all[id]);
	kfree(recipes->all);
	kvfree(recipes->users);
	free_percpu(recipes->ring_caches);
	kvfree(recipes->snapshot_cache);
	recipes->all = NULL;
	recipes->users = NULL;
	recipes->ring_caches = NULL;
	recipes->snapshot_cache = NULL;
}

/* For a recipe and either another or a map record. */
#define is_same_file(a, b)								\
	((a)->inode == (b)->inode && (a)->size == (b)->size && (a)->mtime == (b)->mtime &&	\
	 (a)->device == (b)->device && (a)->generation == (b)->generation)

/* RINGPROF_IOC_RECIPE. The caller holds the session's lock. */
int ringprof_recipes_add(struct ringprof_recipes *recipes, struct ringprof_recipe *recipe)
{
	int err = ringprof_chain_check_recipe(recipe);

	if (!err && !recipes->all)
		err = recipes_allocate(recipes);
	if (err)
		return err;
	for (recipe->id = 0; recipe->id < recipes->count; recipe->id++) {
		if (is_same_file(recipes->all[recipe->id], recipe))
			return 0;
	}
	if (recipe->id == RINGPROF_MAX_RECIPES)
		return -ENOSPC;
	recipes->all[recipe->id] = kmemdup(recipe, sizeof(*recipe), RINGPROF_GFP);
	if (!recipes->all[recipe->id])
		return -ENOMEM;
	/* Pairs with ringprof_recipes_count(). */
	smp_store_release(&recipes->count, recipe->id + 1);
	return 0;
}

/* Whether this is the first time. It may wrongly say no. Context: any. */
bool ringprof_recipes_meet(struct ringprof_recipes *recipes, const struct inode *inode)
{
	u32 bit = hash_64(inode->i_ino ^ (u64)inode->i_sb->s_dev << 32, RINGPROF_MET_BITS);

	return !test_bit(bit, recipes->met) && !test_and_set_bit(bit, recipes->met);
}

#define for_each_user_slot(user, recipes, id)						\
	for (struct ringprof_recipe_user *user = &(recipes)->users[hash_32(id, USER_BITS)],	\
	     *end = user + USER_WINDOW; user < end; user++)

static u64 program_key(u32 id, u32 exec_id)
{
	return (u64)exec_id << 32 | id;
}

/* Context: any, once there is a recipe. */
u64 ringprof_recipes_search(struct ringprof_recipes *recipes, u32 id, u32 exec_id)
{
	for_each_user_slot(user, recipes, id) {
		u64 program = READ_ONCE(user->program);

		if (program == NEVER_TAKEN)
			break;
		if (program != program_key(id, exec_id))
			continue;
		/* Pairs with the release in recipes_give(), so that the recipe is visible. */
		return smp_load_acquire(&user->use);
	}
	return 0;
}

/* With no slot free, the process goes without. Context: any, once there is a recipe. */
static void recipes_give(struct ringprof_recipes *recipes, u32 id, u32 exec_id, u64 use)
{
	u64 key = program_key(id, exec_id);

	for_each_user_slot(user, recipes, id) {
		u64 program = READ_ONCE(user->program);
		bool is_free = program == NEVER_TAKEN || program == FREE_AGAIN;

		if (program == key || (is_free && cmpxchg(&user->program, program, key) == program)) {
			/* Pairs with the acquire in ringprof_recipes_search(). */
			smp_store_release(&user->use, use);
			return;
		}
	}
}

/* Frees every slot of that process but those of the program `kept`. Context: any. */
static void recipes_take_back(struct ringprof_recipes *recipes, u32 id, u64 kept)
{
	if (!ringprof_recipes_count(recipes))
		return;
	for_each_user_slot(user, recipes, id) {
		u64 program = READ_ONCE(user->program);

		if (program == NEVER_TAKEN)
			break;
		if (lower_32_bits(program) == id && program != kept) {
			WRITE_ONCE(user->use, 0);
			cmpxchg(&user->program, program, FREE_AGAIN);
		}
	}
}

/* For a mapping of a file, in a process whose memory the opener may read. Context: any. */
void ringprof_recipes_note_map(struct ringprof_recipes *recipes, const struct ringprof_map *map)
{
	unsigned int id, count = ringprof_recipes_count(recipes);

	for (id = 0; id < count; id++) {
		const struct ringprof_recipe *recipe = recipes->all[id];
		u64 into = recipe->anchor - map->offset;

		if (is_same_file(recipe, map) && into < map->end - map->start)
			recipes_give(recipes, map->record.id, map->record.exec_id,
				     (map->start + into) * RINGPROF_MAX_RECIPES + id);
	}
}

/* Context: a tracepoint, before the child runs. */
void ringprof_recipes_fork(struct ringprof_recipes *recipes, struct task_struct *parent,
			   struct task_struct *child)
{
	u64 use;

	if (!ringprof_recipes_count(recipes))
		return;
	/* A replay may have given the id a slot just after its last owner exited. */
	recipes_take_back(recipes, child->tgid, 0);
	use = ringprof_recipes_search(recipes, parent->tgid, parent->self_exec_id);
	if (use)
		recipes_give(recipes, child->tgid, child->self_exec_id, use);
}

/* Context: a tracepoint, after the new program's own mappings. */
void ringprof_recipes_exec(struct ringprof_recipes *recipes, struct task_struct *task)
{
	recipes_take_back(recipes, task->tgid, program_key(task->tgid, task->self_exec_id));
}

/* Context: a tracepoint in the process's last thread. */
void ringprof_recipes_exit(struct ringprof_recipes *recipes, struct task_struct *task)
{
	recipes_take_back(recipes, task->tgid, 0);
}

/* What the keys in that record start from. Outside a ring no two records share any. Context: any. */
u64 ringprof_recipes_salt(struct ringprof_recipes *recipes, const struct ringprof_record *record,
			  bool in_ring)
{
	u64 salt = ringprof_chain_mix(recipes->secret, program_key(record->id, record->exec_id));

	salt = ringprof_chain_mix(salt, record->start_time);
	return ringprof_chain_mix(salt, in_ring ? record->time >> RINGPROF_KEY_SHIFT :
						  --recipes->snapshots);
}
