// SPDX-License-Identifier: GPL-2.0-only
#include <kunit/test.h>
#include <linux/mman.h>

#include "module/memory.c"
#include "module/stack.c"
#include "module/stack_x86_64.c"

#define STACK_SIZE	SZ_128K

/* A user stack of which no page is resident yet, and room whose end KASAN guards. */
struct fixture {
	unsigned long base;
	struct ringprof_piece *first;
	struct ringprof_copy copy;
};

static struct fixture prepare(struct kunit *test, size_t room)
{
	void *buffer = kunit_kzalloc(test, room, GFP_KERNEL);
	unsigned long base = kunit_vm_mmap(test, NULL, 0, STACK_SIZE, PROT_READ | PROT_WRITE,
					   MAP_PRIVATE | MAP_ANONYMOUS, 0);

	KUNIT_ASSERT_NOT_NULL(test, buffer);
	KUNIT_ASSERT_TRUE(test, base && !IS_ERR_VALUE(base));
	return (struct fixture){ base, buffer, { .next = buffer, .limit = buffer + room } };
}

static void store(struct kunit *test, unsigned long address, unsigned long value)
{
	KUNIT_ASSERT_EQ(test, put_user(value, (unsigned long __user *)address), 0);
}

static unsigned long copy(struct fixture *f, unsigned long sp, unsigned long top, u32 most)
{
	unsigned long end;

	ringprof_memory_open(&f->copy.memory);
	end = ringprof_stack_copy(&f->copy, sp, top, most);
	ringprof_memory_close(&f->copy.memory);
	return end;
}

static bool walk(struct fixture *f, unsigned long sp, unsigned long fp,
		 const struct ringprof_user *user)
{
	bool more;

	ringprof_memory_open(&f->copy.memory);
	more = ringprof_stack_walk(&f->copy, sp, fp, user, false, RINGPROF_MAX_LINKS);
	ringprof_memory_close(&f->copy.memory);
	return more;
}

/* Returns the next piece. */
static void *expect_piece(struct kunit *test, struct ringprof_piece *piece, unsigned long address,
			  u32 size)
{
	KUNIT_EXPECT_EQ(test, piece->address, address);
	KUNIT_ASSERT_EQ(test, piece->size, size);
	return (void *)(piece + 1) + size;
}

static void the_top_is_the_nearest_within_reach(struct kunit *test)
{
	const unsigned long sp = SZ_1G;
	const unsigned long tops[] = { 0, sp - 8, sp + SZ_8M + 1, sp + SZ_8M, sp + 64, sp + 128 };

	KUNIT_EXPECT_EQ(test, ringprof_stack_top(sp, tops, 3), 0);
	KUNIT_EXPECT_EQ(test, ringprof_stack_top(sp, tops, 4), sp + SZ_8M);
	KUNIT_EXPECT_EQ(test, ringprof_stack_top(sp, tops, 6), sp + 64);
	KUNIT_EXPECT_EQ(test, ringprof_stack_top(ULONG_MAX, tops, 6), 0);
}

static void a_copy_reaches_from_the_red_zone_to_the_top_or_its_limit(struct kunit *test)
{
	struct fixture f = prepare(test, SZ_4K);
	unsigned long sp = f.base + 1027;

	store(test, f.base + 896, 42);
	KUNIT_EXPECT_EQ(test, copy(&f, sp, f.base + 2044, SZ_4K), f.base + 2048);
	KUNIT_EXPECT_PTR_EQ(test, expect_piece(test, f.first, f.base + 896, 1152), f.copy.next);
	KUNIT_EXPECT_EQ(test, *(u64 *)(f.first + 1), 42);
	KUNIT_EXPECT_EQ(test, copy(&f, sp, f.base + 2044, 515), f.base + 1408);
	KUNIT_EXPECT_FALSE(test, f.copy.out_of_room);
}

static void an_absent_page_is_a_hole(struct kunit *test)
{
	struct fixture f = prepare(test, SZ_32K);
	void *next;

	store(test, f.base, 1);
	store(test, f.base + SZ_8K, 1);
	store(test, f.base + SZ_8K + SZ_4K, 1);
	copy(&f, f.base + RINGPROF_RED_ZONE, f.base + 5 * SZ_4K, SZ_1M);
	next = expect_piece(test, f.first, f.base, SZ_4K);
	KUNIT_EXPECT_PTR_EQ(test, expect_piece(test, next, f.base + SZ_8K, SZ_8K), f.copy.next);
}

static void a_hole_takes_no_room(struct kunit *test)
{
	struct fixture f = prepare(test, SZ_8K);
	void *next;

	store(test, f.base, 1);
	store(test, f.base + SZ_16K, 1);
	KUNIT_EXPECT_EQ(test, copy(&f, f.base + RINGPROF_RED_ZONE, f.base + SZ_16K + 64, SZ_1M),
			f.base + SZ_16K + 64);
	KUNIT_EXPECT_FALSE(test, f.copy.out_of_room);
	next = expect_piece(test, f.first, f.base, SZ_4K);
	KUNIT_EXPECT_PTR_EQ(test, expect_piece(test, next, f.base + SZ_16K, 64), f.copy.next);
}

static void a_copy_stops_where_its_room_does(struct kunit *test)
{
	struct fixture f = prepare(test, 1000);

	store(test, f.base, 1);
	KUNIT_EXPECT_EQ(test, copy(&f, f.base + RINGPROF_RED_ZONE, 0, SZ_4K), f.base + 984);
	KUNIT_EXPECT_TRUE(test, f.copy.out_of_room);
	KUNIT_EXPECT_PTR_EQ(test, expect_piece(test, f.first, f.base, 984), f.copy.limit);
}

static void kernel_memory_is_never_copied(struct kunit *test)
{
	struct fixture f = prepare(test, SZ_32K);
	const unsigned long wild[] = { (unsigned long)&f, (unsigned long)f.first, 0, 127,
				       TASK_SIZE_MAX - 8, TASK_SIZE_MAX, BIT(63), ULONG_MAX };
	int i;

	for (i = 0; i < ARRAY_SIZE(wild); i++) {
		struct ringprof_user user = { .top = wild[i] + SZ_4K };

		copy(&f, wild[i], user.top, SZ_16K);
		walk(&f, 0, wild[i], &user);
		KUNIT_EXPECT_PTR_EQ(test, f.copy.next, (void *)f.first);
	}
}

static void a_walk_ends_at_a_link_that_does_not_rise(struct kunit *test)
{
	struct fixture f = prepare(test, SZ_4K);
	struct ringprof_user user = {};
	void *next;

	store(test, f.base + 256, f.base + 1024);
	store(test, f.base + 1024, f.base + 256);
	KUNIT_EXPECT_FALSE(test, walk(&f, f.base, f.base + 256, &user));
	next = expect_piece(test, f.first, f.base + 256, LINK_SIZE);
	next = expect_piece(test, next, f.base + 1024 - LEAD_SIZE, LEAD_SIZE + TAIL_SIZE);
	KUNIT_EXPECT_PTR_EQ(test, next, f.copy.next);
}

static void a_walk_goes_on_in_another_stack_only_at_a_link_to_code(struct kunit *test)
{
	struct fixture f = prepare(test, SZ_64K);
	unsigned long code = kunit_vm_mmap(test, NULL, 0, SZ_4K, PROT_READ | PROT_WRITE | PROT_EXEC,
					   MAP_PRIVATE | MAP_ANONYMOUS, 0);
	unsigned long link = f.base + SZ_2K, sp = f.base + SZ_64K;
	struct ringprof_user user = {};

	store(test, code, 0);
	store(test, link, link);
	store(test, link + 8, f.base);
	store(test, link + SZ_4K, 0);
	f.copy.other_stacks = RINGPROF_MAX_OTHER_STACKS;
	walk(&f, sp, link, &user);
	KUNIT_EXPECT_PTR_EQ(test, f.copy.next, (void *)f.first);

	/* It leads to itself, which must end. */
	store(test, link + 8, code);
	KUNIT_EXPECT_FALSE(test, walk(&f, sp, link, &user));
	expect_piece(test, f.first, link - OTHER_BELOW, OTHER_BELOW + OTHER_ABOVE);
	KUNIT_EXPECT_EQ(test, f.copy.other_stacks, 0);
}

static void a_walk_takes_a_bounded_number_of_links(struct kunit *test)
{
	struct fixture f = prepare(test, STACK_SIZE);
	struct ringprof_user user = {};
	unsigned long link;

	for (link = f.base; link < f.base + STACK_SIZE; link += LINK_SIZE)
		store(test, link, link + LINK_SIZE);
	KUNIT_EXPECT_TRUE(test, walk(&f, f.base, f.base, &user));
	expect_piece(test, f.first, f.base, (RINGPROF_MAX_LINKS - 1) * LINK_SIZE + TAIL_SIZE);
}

static void a_read_of_any_alignment_ends_at_the_first_absent_page(struct kunit *test)
{
	struct fixture f = prepare(test, 64);
	char *bytes = (char *)f.first;
	size_t done;

	store(test, f.base + SZ_4K - 8, 0x3736353433323130);
	store(test, f.base + SZ_4K - 16, 0x6766656463626160);
	ringprof_memory_open(&f.copy.memory);
	done = ringprof_memory_read(&f.copy.memory, bytes, f.base + SZ_4K - 11, 40);
	ringprof_memory_close(&f.copy.memory);
	KUNIT_EXPECT_EQ(test, done, 11);
	KUNIT_EXPECT_STREQ(test, bytes, "efg01234567");
}

/* What the walk found is out of date, as when another CPU has replaced the page meanwhile. */
static void a_read_counts_only_if_its_entry_is_unchanged(struct kunit *test)
{
	struct fixture f = prepare(test, SZ_4K);
	struct ringprof_memory *memory = &f.copy.memory;
	pte_t cleared = __pte(0);
	unsigned long word;

	store(test, f.base, 42);
	ringprof_memory_open(memory);
	ringprof_memory_read(memory, &word, f.base, sizeof(word));
	memory->page = memset(f.first, 0xff, SZ_4K);
	memory->entry = &cleared;
	ringprof_memory_read(memory, &word, f.base, sizeof(word));
	KUNIT_EXPECT_EQ(test, word, 42);

	/* The entry is the same again, but there has been a flush. */
	memory->page = f.first;
	memory->flushes--;
	ringprof_memory_read(memory, &word, f.base, sizeof(word));
	ringprof_memory_close(memory);
	KUNIT_EXPECT_EQ(test, word, 42);
}

static unsigned long read_with_cache(struct ringprof_pages *pages, unsigned long address)
{
	struct ringprof_memory memory;
	unsigned long word = 0;

	ringprof_memory_open(&memory);
	ringprof_memory_use_cache(&memory, pages);
	ringprof_memory_read(&memory, &word, address, sizeof(word));
	ringprof_memory_close(&memory);
	return word;
}

static void a_remembered_page_is_read_only_while_it_is_mapped(struct kunit *test)
{
	struct ringprof_pages *pages = kunit_kzalloc(test, sizeof(*pages), GFP_KERNEL);
	struct fixture f = prepare(test, SZ_4K);

	KUNIT_ASSERT_NOT_NULL(test, pages);
	store(test, f.base, 42);
	KUNIT_EXPECT_EQ(test, read_with_cache(pages, f.base), 42);
	KUNIT_EXPECT_NOT_NULL(test, ringprof_pages_peek(pages, f.base, 0));
	store(test, f.base, 43);
	KUNIT_EXPECT_EQ(test, read_with_cache(pages, f.base), 43);

	/* Another mapping takes the place of the first. */
	KUNIT_ASSERT_EQ(test, vm_mmap(NULL, f.base, PAGE_SIZE, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, 0), f.base);
	KUNIT_EXPECT_EQ(test, read_with_cache(pages, f.base), 0);
	store(test, f.base, 44);
	KUNIT_EXPECT_EQ(test, read_with_cache(pages, f.base), 44);
}

static void a_page_that_the_direct_map_lacks_fails_the_copy(struct kunit *test)
{
	char bytes[11];

	KUNIT_EXPECT_FALSE(test, ringprof_arch_copy(bytes, (void *)VMALLOC_END - SZ_4K, 11));
	KUNIT_EXPECT_FALSE(test, ringprof_arch_copy(bytes, (void *)VMALLOC_END - SZ_4K, 3));
}

static void an_nmi_in_the_entry_code_finds_no_user_registers(struct kunit *test)
{
	unsigned long saved = (unsigned long)task_pt_regs(current);
	struct pt_regs regs = { .cs = __KERNEL_CS, .flags = X86_EFLAGS_FIXED };

	/* Still on the user's stack, and then pushing the registers. */
	regs.sp = SZ_1G;
	KUNIT_EXPECT_FALSE(test, ringprof_arch_user_regs_saved(&regs));
	regs.sp = saved + 40;
	KUNIT_EXPECT_FALSE(test, ringprof_arch_user_regs_saved(&regs));
	regs.sp = saved - 8;
	KUNIT_EXPECT_TRUE(test, ringprof_arch_user_regs_saved(&regs));

	/* On an interrupt's stack with interrupts on, and in user mode. */
	regs.sp = saved + SZ_1M;
	regs.flags |= X86_EFLAGS_IF;
	KUNIT_EXPECT_TRUE(test, ringprof_arch_user_regs_saved(&regs));
	regs = (struct pt_regs){ .cs = __USER_CS, .sp = SZ_1G };
	KUNIT_EXPECT_TRUE(test, ringprof_arch_user_regs_saved(&regs));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_top_is_the_nearest_within_reach),
	KUNIT_CASE(a_copy_reaches_from_the_red_zone_to_the_top_or_its_limit),
	KUNIT_CASE(an_absent_page_is_a_hole),
	KUNIT_CASE(a_hole_takes_no_room),
	KUNIT_CASE(a_copy_stops_where_its_room_does),
	KUNIT_CASE(kernel_memory_is_never_copied),
	KUNIT_CASE(a_walk_ends_at_a_link_that_does_not_rise),
	KUNIT_CASE(a_walk_goes_on_in_another_stack_only_at_a_link_to_code),
	KUNIT_CASE(a_walk_takes_a_bounded_number_of_links),
	KUNIT_CASE(a_read_of_any_alignment_ends_at_the_first_absent_page),
	KUNIT_CASE(a_read_counts_only_if_its_entry_is_unchanged),
	KUNIT_CASE(a_remembered_page_is_read_only_while_it_is_mapped),
	KUNIT_CASE(a_page_that_the_direct_map_lacks_fails_the_copy),
	KUNIT_CASE(an_nmi_in_the_entry_code_finds_no_user_registers),
	{}
};

static struct kunit_suite suite = { .name = "ringprof-stack", .test_cases = cases };
kunit_test_suite(suite);
