// SPDX-License-Identifier: GPL-2.0-only
#include "runtimes/memory.h"

#include <errno.h>

#include "base/clock.h"

/* Meanwhile the rings fill, and after RINGPROF_HOLD_MS the module lets go of files. */
#define LONGEST_WAIT_A_ROUND (2 * NS_PER_S)
/* A user who can make one read hang can fork, and so keep the reader waiting for good. */
#define PAUSE_AFTER_A_HANG (60 * NS_PER_S)

enum { PAGE = 4096, GROUP = 8 * PAGE, CACHED_PAGES = 1024, LARGEST_CACHED_READ = 2 * PAGE };

struct cached_page {
	uint64_t address, round;
	uint32_t pid;
	bool is_readable;
	uint8_t bytes[PAGE];
};

bool memory_is_rationed(const struct runtime *runtime)
{
	const struct runtimes *runtimes = runtime->runtimes;

	return (runtimes->read_round == runtimes->segment->round &&
		runtimes->read_time > LONGEST_WAIT_A_ROUND) ||
	       map_get(&runtimes->paused_until, runtime->process->uid) > runtimes->segment->now;
}

size_t memory_read_ranges(struct runtime *runtime, const struct memory_range *ranges, size_t count,
			  void *bytes)
{
	struct runtimes *runtimes = runtime->runtimes;
	struct segment *segment = runtimes->segment;
	uint32_t pid = runtime->process->identity.pid;

	if (runtime->read_error || memory_is_rationed(runtime))
		return 0;

	uint64_t began = clock_ns(CLOCK_MONOTONIC);
	ssize_t size = pid ? broker_read(&segment->channel, pid, ranges, count, bytes) : -ESRCH;

	if (runtimes->read_round != segment->round)
		runtimes->read_time = 0;
	runtimes->read_round = segment->round;
	runtimes->read_time += clock_ns(CLOCK_MONOTONIC) - began;
	if (size >= 0)
		return (size_t)size;
	runtime->read_error = (int)-size;
	if (size == -ETIMEDOUT)
		map_put(&runtimes->paused_until, runtime->process->uid,
			segment->now + PAUSE_AFTER_A_HANG);
	if (size == -EPERM)
		segment_warn(segment,
			     "cannot read a process's generated code, so its stacks may end there: "
			     "record as root, or with CAP_SYS_PTRACE");
	else if (size == -ETIMEDOUT)
		segment_warn(
			segment,
			"the memory of process %u did not answer: it is read no more, and its user's others not for a minute",
			pid);
	return 0;
}

static struct cached_page *slot_for(const struct runtime *runtime, uint64_t address)
{
	uint64_t group = hash_word(address / GROUP + runtime->process->identity.pid);

	return &runtime->runtimes->pages[(group + address / PAGE) % CACHED_PAGES];
}

/*
 * Waking the helper costs more than copying, and the pages around one are mostly wanted too. The
 * read starts at the page itself, as it ends at the first gap.
 */
static void read_group(struct runtime *runtime, uint64_t address)
{
	uint64_t before = address % GROUP, start = address - before;
	struct memory_range ranges[] = { { address, GROUP - before }, { start, before } };
	uint8_t bytes[GROUP];
	size_t size = memory_read_ranges(runtime, ranges, ARRAY_SIZE(ranges), bytes);

	for (size_t at = 0; !at || at + PAGE <= size; at += PAGE) {
		struct cached_page *page = slot_for(runtime, start + (before + at) % GROUP);

		page->address = start + (before + at) % GROUP;
		page->pid = runtime->process->identity.pid;
		page->round = runtime->runtimes->segment->round;
		page->is_readable = size >= PAGE;
		memcpy(page->bytes, bytes + at, MIN(size, PAGE));
	}
}

static const uint8_t *read_page(struct runtime *runtime, uint64_t address)
{
	struct runtimes *runtimes = runtime->runtimes;

	if (!runtimes->pages)
		runtimes->pages = alloc_zeroed(CACHED_PAGES, sizeof(*runtimes->pages));

	const struct cached_page *page = slot_for(runtime, address);

	if (page->address != address || page->pid != runtime->process->identity.pid ||
	    page->round != runtimes->segment->round)
		read_group(runtime, address);
	return page->is_readable ? page->bytes : NULL;
}

size_t memory_read_some(struct runtime *runtime, uint64_t address, void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		struct memory_range range = { address + done, MIN(size - done, BROKER_MAX_READ) };
		uint64_t offset = range.address % PAGE;
		const uint8_t *page;
		size_t got = 0;

		if (size > LARGEST_CACHED_READ) {
			got = memory_read_ranges(runtime, &range, 1, (char *)bytes + done);
		} else if ((page = read_page(runtime, range.address - offset))) {
			got = MIN(range.size, PAGE - offset);
			memcpy((char *)bytes + done, page + offset, got);
		}
		if (!got)
			break;
		done += got;
	}
	return done;
}

uint64_t memory_number(struct runtime *runtime, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return memory_read(runtime, address, &number, MIN(size, sizeof(number))) ? number : 0;
}

void memory_string(struct runtime *runtime, uint64_t address, char *text, size_t size)
{
	text[memory_read_some(runtime, address, text, size - 1)] = '\0';
}
