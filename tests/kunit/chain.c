// SPDX-License-Identifier: GPL-2.0-only
#include <kunit/test.h>
#include <linux/mman.h>

#include "module/chain.c"
#include "module/recipes.c"

/* A made-up interpreter. Its thread pointer leads to the first node. */
struct text {
	u64 length, form;
	char bytes[16];
};

struct object {
	u64 version;
	struct text __user *name;
	u64 __user *type;
};

struct node {
	struct node __user *next;
	struct object __user *object;
	u64 position, tag;
};

struct image {
	u64 index;
	struct node __user *first;
	struct node nodes[2];
	struct object objects[2];
	struct text names[2];
	u64 mark;
};

static const struct ringprof_recipe plain = {
	.index_limit = 1,
	.nr_steps = 1,
	.steps = { { offsetof(struct image, first) } },
	.node_size = sizeof(struct node),
	.next = offsetof(struct node, next),
	.object = offsetof(struct node, object),
	.position = offsetof(struct node, position),
	.tag = { offsetof(struct node, tag), 0, U8_MAX },
	.bare_tag = 9,
	.type = offsetof(struct object, type),
	.mark = 42,
	.nr_keyed_words = 1,
	.nr_keyed_texts = 1,
	.texts = { { .pointer = offsetof(struct object, name),
		     .tag = { offsetof(struct text, form), 0, 1 },
		     .forms = { { 0, 1, offsetof(struct text, bytes) } },
		     .most = 16 } },
};

/* The room for the chain ends where KASAN guards. */
struct fixture {
	struct image image;
	struct image __user *user;
	struct ringprof_chain_request request;
	struct ringprof_chain *chain;
};

static struct fixture *prepare(struct kunit *test, u32 room)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	unsigned long base = kunit_vm_mmap(test, NULL, 0, SZ_8K, PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS, 0);
	struct image __user *user = (void __user *)base;

	KUNIT_ASSERT_TRUE(test, f && base && !IS_ERR_VALUE(base));
	f->user = user;
	f->image = (struct image){
		.first = &user->nodes[0],
		.nodes = { { &user->nodes[1], &user->objects[0], (u64)&user->objects[0] + 6, 1 },
			   { NULL, &user->objects[1], 0, 2 } },
		.objects = { { 7, &user->names[0], &user->mark }, { 8, &user->names[1], &user->mark } },
		.mark = plain.mark,
		.names = { { 5, 0, "inner" }, { 10, 0, "outermost!" } },
	};
	f->request = (struct ringprof_chain_request){
		&plain, base, base, 1, kunit_kzalloc(test, sizeof(*f->request.cache), GFP_KERNEL),
		room, SZ_1M,
	};
	f->chain = kunit_kzalloc(test, room, GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, f->chain && f->request.cache);
	return f;
}

/* Returns the nodes. */
static struct ringprof_node *expect_chain(struct kunit *test, struct fixture *f,
					  enum ringprof_chain_end end, u32 nodes)
{
	KUNIT_ASSERT_EQ(test, copy_to_user(f->user, &f->image, sizeof(f->image)), 0);
	ringprof_chain_copy(&f->request, f->chain);
	KUNIT_EXPECT_EQ(test, f->chain->end, end);
	KUNIT_ASSERT_EQ(test, f->chain->nr_nodes, nodes);
	return (void *)(f->chain + 1);
}

/* NULL if the chain has none for that node. */
static struct ringprof_definition *find_definition(struct fixture *f, u32 number)
{
	struct ringprof_node *nodes = (void *)(f->chain + 1);
	void *next = nodes + f->chain->nr_nodes;
	int i;

	while (next < (void *)f->chain + f->chain->size) {
		if (*(u64 *)next == nodes[number].key)
			return next;
		next += sizeof(struct ringprof_definition);
		for (i = 0; i < RINGPROF_RECIPE_TEXTS; i++)
			next += sizeof(struct ringprof_text) + round_up(*(u32 *)next, 8);
	}
	return NULL;
}

static void expect_defined(struct kunit *test, struct fixture *f, u32 number, u64 version,
			   const char *name)
{
	struct ringprof_definition *definition = find_definition(f, number);
	struct ringprof_text *text = (void *)(definition + 1);

	KUNIT_ASSERT_NOT_NULL(test, definition);
	KUNIT_EXPECT_EQ(test, definition->words[0], version);
	KUNIT_ASSERT_EQ(test, text->size, strlen(name));
	KUNIT_EXPECT_MEMEQ(test, text + 1, name, strlen(name));
}

static void a_key_is_defined_once(struct kunit *test)
{
	struct fixture *f = prepare(test, SZ_4K);
	struct ringprof_node *nodes = expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	u64 key = nodes->key;

	KUNIT_EXPECT_EQ(test, nodes->address, (u64)f->image.first);
	KUNIT_EXPECT_EQ(test, nodes->position, 6);
	KUNIT_EXPECT_EQ(test, nodes->tag, 1);
	expect_defined(test, f, 0, 7, "inner");
	expect_defined(test, f, 1, 8, "outermost!");

	/* What follows a text is no part of it. */
	f->image.names[0].bytes[6] = 'x';
	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	KUNIT_EXPECT_EQ(test, nodes->key, key);
	KUNIT_EXPECT_EQ(test, f->chain->size, sizeof(*f->chain) + 2 * sizeof(*nodes));

	f->request.salt++;
	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	expect_defined(test, f, 1, 8, "outermost!");
}

static void an_address_that_is_reused_gets_a_new_key(struct kunit *test)
{
	struct fixture *f = prepare(test, SZ_4K);

	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	f->image.objects[0].version = 9;
	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	expect_defined(test, f, 0, 9, "inner");
	KUNIT_EXPECT_NULL(test, find_definition(f, 1));

	f->image.names[1].bytes[9] = '?';
	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	expect_defined(test, f, 1, 8, "outermost?");
	KUNIT_EXPECT_NULL(test, find_definition(f, 0));

	f->image.names[1].length = 5;
	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	expect_defined(test, f, 1, 8, "outer");

	/* Both depend on a text that they share. */
	f->image.objects[0].name = f->image.objects[1].name;
	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	f->image.names[1].bytes[0] = 'O';
	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	expect_defined(test, f, 0, 9, "Outer");
	expect_defined(test, f, 1, 8, "Outer");
}

static void words_that_differ_only_in_their_high_bits_are_each_defined(struct kunit *test)
{
	struct fixture *f = prepare(test, SZ_4K);
	struct ringprof_recipe versioned = plain;
	u64 version;

	versioned.nr_keyed_texts = 0;
	f->request.recipe = &versioned;
	for (version = 0; version < 2000; version++) {
		f->image.objects[0].version = version << 32;
		expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
		expect_defined(test, f, 0, version << 32, "inner");
	}
}

static void a_circle_ends_at_a_limit(struct kunit *test)
{
	struct fixture *f = prepare(test, SZ_256K);

	f->image.nodes[1].next = f->image.first;
	expect_chain(test, f, RINGPROF_CHAIN_TOO_LONG, RINGPROF_MAX_NODES);
	f->request.budget = 10 * NODE_COST;
	expect_chain(test, f, RINGPROF_CHAIN_TOO_LONG, 10);
}

static void a_key_without_room_for_its_definition_is_defined_later(struct kunit *test)
{
	struct fixture *f = prepare(test, SZ_4K);

	f->request.room = 160;
	KUNIT_EXPECT_EQ(test, expect_chain(test, f, RINGPROF_CHAIN_NO_ROOM, 2)->key, RINGPROF_KEY_MISSING);
	expect_defined(test, f, 1, 8, "outermost!");
	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	expect_defined(test, f, 0, 7, "inner");
}

static void no_room_is_too_small(struct kunit *test)
{
	u32 room;

	for (room = sizeof(struct ringprof_chain); room < 208; room += 8)
		expect_chain(test, prepare(test, room), RINGPROF_CHAIN_NO_ROOM, min((room - 24) / 48, 2U));
}

static void the_kernel_and_absent_pages_end_the_list(struct kunit *test)
{
	struct fixture *f = prepare(test, SZ_4K);
	const unsigned long wild[] = { (unsigned long)f, (unsigned long)f->user + SZ_4K, 8, ULONG_MAX };
	int i;

	for (i = 0; i < ARRAY_SIZE(wild); i++) {
		f->image.nodes[0].next = (void __user *)wild[i];
		expect_chain(test, f, RINGPROF_CHAIN_UNREADABLE, 1);
	}
	f->image.index = 1;
	expect_chain(test, f, RINGPROF_CHAIN_UNREADABLE, 0);
}

static void a_text_is_cut_to_its_limit_and_the_first_must_be_there(struct kunit *test)
{
	struct fixture *f = prepare(test, SZ_4K);

	f->image.objects[1].name = (void __user *)f;
	f->image.names[0] = (struct text){ U64_MAX };
	memcpy(f->image.names[0].bytes, "0123456789abcdef", 16);
	KUNIT_EXPECT_EQ(test, expect_chain(test, f, RINGPROF_CHAIN_UNREADABLE, 2)[1].key,
			RINGPROF_KEY_MISSING);
	expect_defined(test, f, 0, 7, "0123456789abcdef");
}

static void an_object_of_another_type_is_not_defined(struct kunit *test)
{
	struct fixture *f = prepare(test, SZ_4K);

	f->image.objects[1].type = &f->user->index;
	KUNIT_EXPECT_EQ(test, expect_chain(test, f, RINGPROF_CHAIN_UNREADABLE, 2)[1].key,
			RINGPROF_KEY_MISSING);
	expect_defined(test, f, 0, 7, "inner");
}

static void a_page_that_is_replaced_between_two_chains_is_found_anew(struct kunit *test)
{
	struct fixture *f = prepare(test, SZ_4K);
	struct ringprof_node *node = expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	struct page *old;

	/* The reference keeps the old page, with its contents, from becoming the new one. */
	KUNIT_ASSERT_EQ(test, get_user_pages_fast((unsigned long)f->user, 1, 0, &old), 1);
	KUNIT_EXPECT_EQ(test, vm_mmap(NULL, (unsigned long)f->user, SZ_4K, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, 0),
			(unsigned long)f->user);
	f->image.nodes[0].tag = 5;
	f->image.objects[1].version = 3;
	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 2);
	KUNIT_EXPECT_EQ(test, node->tag, 5);
	expect_defined(test, f, 1, 3, "outermost!");
	put_page(old);
}

static void a_stack_is_described_unless_the_thread_is_on_it(struct kunit *test)
{
	struct fixture *f = prepare(test, SZ_4K);
	struct ringprof_recipe recipe = plain;
	struct ringprof_node *node;

	recipe.kind = RINGPROF_RECIPE_STACK;
	recipe.nr_steps = 2;
	f->request.recipe = &recipe;
	f->image.nodes[1] = (struct node){ (void __user *)SZ_8K, (void __user *)42, SZ_4K };
	node = expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 1);
	KUNIT_EXPECT_EQ(test, node->address, SZ_4K);
	KUNIT_EXPECT_EQ(test, node->position, SZ_4K);
	KUNIT_EXPECT_EQ(test, node->key, 42);

	f->image.nodes[0].next = f->image.first;
	expect_chain(test, f, RINGPROF_CHAIN_WHOLE, 0);
}

static void a_recipe_is_checked(struct kunit *test)
{
	struct ringprof_recipe bad[] = { plain, plain, plain, plain, plain, plain, plain, plain };
	int i;

	bad[0].nr_steps = RINGPROF_RECIPE_STEPS + 1;
	bad[1].nr_keyed_words = RINGPROF_RECIPE_WORDS + 1;
	bad[2].nr_keyed_texts = RINGPROF_RECIPE_TEXTS + 1;
	bad[3].texts[2].most = RINGPROF_MAX_TEXT + 1;
	bad[4].next = 4;
	bad[5].tag.shift = 64;
	bad[6].object = plain.node_size;
	bad[7].node_size = RINGPROF_MAX_NODE + 8;
	KUNIT_EXPECT_EQ(test, ringprof_chain_check_recipe(&plain), 0);
	for (i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ(test, ringprof_chain_check_recipe(&bad[i]), -EINVAL);
}

static void a_process_has_the_recipe_of_the_file_that_it_maps(struct kunit *test)
{
	struct ringprof_recipes *recipes = kunit_kzalloc(test, sizeof(*recipes), GFP_KERNEL);
	struct ringprof_map map = { .record.id = 5, .start = SZ_1G, .end = SZ_1G + SZ_4K, .inode = 3 };
	struct ringprof_recipe recipe = plain;

	recipe.anchor = SZ_4K + 8;
	for (recipe.inode = 0; recipe.inode < RINGPROF_MAX_RECIPES; recipe.inode++)
		KUNIT_EXPECT_EQ(test, ringprof_recipes_add(recipes, &recipe), 0);
	KUNIT_EXPECT_EQ(test, ringprof_recipes_add(recipes, &recipe), -ENOSPC);

	ringprof_recipes_note_map(recipes, &map);
	KUNIT_EXPECT_EQ(test, ringprof_recipes_find(recipes, &map.record), 0);
	map.offset = SZ_4K;
	ringprof_recipes_note_map(recipes, &map);
	KUNIT_EXPECT_EQ(test, ringprof_use_anchor(ringprof_recipes_find(recipes, &map.record)), SZ_1G + 8);
	KUNIT_EXPECT_EQ(test, ringprof_use_recipe(recipes, ringprof_recipes_search(recipes, 5, 0))->inode, 3);
	KUNIT_EXPECT_EQ(test, ringprof_recipes_search(recipes, 5, 1), 0);
	recipes_take_back(recipes, 5, 0);
	KUNIT_EXPECT_EQ(test, ringprof_recipes_find(recipes, &map.record), 0);
	ringprof_recipes_deinit(recipes);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_key_is_defined_once),
	KUNIT_CASE(an_address_that_is_reused_gets_a_new_key),
	KUNIT_CASE(words_that_differ_only_in_their_high_bits_are_each_defined),
	KUNIT_CASE(a_circle_ends_at_a_limit),
	KUNIT_CASE(a_key_without_room_for_its_definition_is_defined_later),
	KUNIT_CASE(no_room_is_too_small),
	KUNIT_CASE(the_kernel_and_absent_pages_end_the_list),
	KUNIT_CASE(a_text_is_cut_to_its_limit_and_the_first_must_be_there),
	KUNIT_CASE(an_object_of_another_type_is_not_defined),
	KUNIT_CASE(a_page_that_is_replaced_between_two_chains_is_found_anew),
	KUNIT_CASE(a_stack_is_described_unless_the_thread_is_on_it),
	KUNIT_CASE(a_recipe_is_checked),
	KUNIT_CASE(a_process_has_the_recipe_of_the_file_that_it_maps),
	{}
};

static struct kunit_suite suite = { .name = "ringprof-chain", .test_cases = cases };
kunit_test_suite(suite);
