// SPDX-License-Identifier: GPL-2.0-only
#include "binary/address_space.h"

#include "check.h"

enum { PAGES = 20000 };

static void count(void *context, struct unwind_file *file, int change)
{
	(void)file;
	*(int64_t *)context += change;
}

/* Each mapping's bias is its number, from 1. */
static void check_pages(const struct address_space *space, const uint64_t *owners)
{
	for (uint64_t page = 0; page < PAGES; page++) {
		const struct mapping *found = address_space_find(space, page);

		CHECK_INT(found ? found->bias : 0, owners[page]);
	}
}

TEST(thousands_of_mappings_replace_what_they_overlap)
{
	static uint64_t owners[PAGES];
	struct address_space space = { 0 }, copy = { 0 };
	unsigned short random[3] = { 1 };
	int64_t counted = 0;

	for (uint64_t number = 1; number <= 9000; number++) {
		uint64_t start = (uint64_t)nrand48(random) % PAGES;
		uint64_t size = 1 + (uint64_t)nrand48(random) % (number % 1000 ? 4 : 2000);
		uint64_t end = MIN(start + size, PAGES);

		address_space_insert(&space, (struct mapping){ start, end, number, NULL }, count,
				     &counted);
		while (start < end)
			owners[start++] = number;
	}
	CHECK(space.runs.count > 20);
	CHECK_INT(counted, space.count);
	address_space_copy(&space, count, &counted, &copy);
	check_pages(&space, owners);
	address_space_clear(&space, count, &counted);
	check_pages(&copy, owners);
	address_space_clear(&copy, count, &counted);
	CHECK_INT(counted, 0);
}

TEST(the_digest_depends_on_the_mappings_and_not_on_how_they_came)
{
	const struct mapping whole = { 0, 30, 1, NULL }, middle = { 10, 20, 2, NULL };
	const struct mapping parts[] = { { 20, 30, 1, NULL }, middle, { 0, 10, 1, NULL } };
	struct address_space split = { 0 }, joined = { 0 };
	int64_t counted = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		address_space_insert(&joined, parts[i], count, &counted);
	address_space_insert(&split, whole, count, &counted);
	CHECK(split.digest != joined.digest);
	address_space_insert(&split, middle, count, &counted);
	CHECK(split.digest == joined.digest);
	address_space_clear(&split, count, &counted);
	address_space_clear(&joined, count, &counted);
}
