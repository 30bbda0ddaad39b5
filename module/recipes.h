/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_RECIPES_H
#define RINGPROF_RECIPES_H

#include <linux/bitmap.h>
#include <linux/fs.h>
#include <linux/sched.h>

#include "uapi/ringprof.h"

#define RINGPROF_MET_BITS 12

/* A session's recipes, and the processes that use each. Starts zeroed. Lookups take no lock. */
struct ringprof_recipes {
	unsigned int count;		/* only grows; those below are valid unless it is 0 */
	struct ringprof_recipe **all;
	struct ringprof_recipe_user *users;
	struct ringprof_chain_cache __percpu *ring_caches;
	struct ringprof_chain_cache *snapshot_cache;
	u64 snapshots;			/* counts their chains, which come one at a time, down */
	u64 secret;			/* so that no process can choose another's keys */

	DECLARE_BITMAP(met, 1 << RINGPROF_MET_BITS);	/* a hash of each file that was mapped */
};

int ringprof_recipes_add(struct ringprof_recipes *recipes, struct ringprof_recipe *recipe);
void ringprof_recipes_deinit(struct ringprof_recipes *recipes);

bool ringprof_recipes_meet(struct ringprof_recipes *recipes, const struct inode *inode);
void ringprof_recipes_note_map(struct ringprof_recipes *recipes, const struct ringprof_map *map);
void ringprof_recipes_fork(struct ringprof_recipes *recipes, struct task_struct *parent,
			   struct task_struct *child);
void ringprof_recipes_exec(struct ringprof_recipes *recipes, struct task_struct *task);
void ringprof_recipes_exit(struct ringprof_recipes *recipes, struct task_struct *task);

static inline unsigned int ringprof_recipes_count(struct ringprof_recipes *recipes)
{
	/* Pairs with the release in ringprof_recipes_add(). */
	return smp_load_acquire(&recipes->count);
}

/* A use is one word, so that it changes at once: the anchor's address and the recipe's id. */
u64 ringprof_recipes_search(struct ringprof_recipes *recipes, u32 id, u32 exec_id);

/* The use that the record's process has, or 0. Context: any. */
static inline u64 ringprof_recipes_find(struct ringprof_recipes *recipes,
					const struct ringprof_record *record)
{
	return ringprof_recipes_count(recipes) ?
	       ringprof_recipes_search(recipes, record->id, record->exec_id) : 0;
}

static inline const struct ringprof_recipe *ringprof_use_recipe(struct ringprof_recipes *recipes,
								u64 use)
{
	return recipes->all[use % RINGPROF_MAX_RECIPES];
}

static inline unsigned long ringprof_use_anchor(u64 use)
{
	return use / RINGPROF_MAX_RECIPES;
}

u64 ringprof_recipes_salt(struct ringprof_recipes *recipes, const struct ringprof_record *record,
			  bool in_ring);

#endif
