// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <signal.h>
#include <x86intrin.h>

#include "sdk/ringprof/print.h"
#include "sdk_reader/board.h"

#include "check.h"

/* At every size, so that each piece is cut at every place. */
static __attribute__((format(printf, 1, 2))) bool prints_as_libc(const char *format, ...)
{
	bool agrees = true;

	for (size_t size = 1; size < 100; size++) {
		char *ours = malloc(size), *theirs = malloc(size);
		va_list arguments;

		va_start(arguments, format);
		size_t length = ringprof_print_(ours, size, format, arguments);

		va_end(arguments);
		va_start(arguments, format);
		vsnprintf(theirs, size, format, arguments);
		va_end(arguments);
		agrees &= !strcmp(ours, theirs) && length == strlen(theirs);
		free(ours);
		free(theirs);
	}
	return agrees;
}

TEST(formats_come_out_as_printf_has_them)
{
	CHECK(prints_as_libc("plain"));
	CHECK(prints_as_libc("%d %d %d %u %x", 0, -1, INT_MIN, UINT_MAX, 0xbeefU));
	CHECK(prints_as_libc("%ld %lld %lu %llx", LONG_MIN, LLONG_MAX, ULONG_MAX, ULLONG_MAX));
	CHECK(prints_as_libc("%zu%s%zd%s.", SIZE_MAX, "", (ssize_t)-5, "text"));
	CHECK(prints_as_libc("%d%% %5d %.2f %c %-4s|%#x %hd", 1, 2, 0.125, 'c', "s", 16,
			     (short)-3));
}

TEST(rules_keep_their_order_and_drop_what_is_void)
{
	struct ringprof_seat seat = { 0 };
	char long_glob[RINGPROF_RULES_SIZE] = "";

	CHECK(seat_add_rule(&seat, "a", false));
	CHECK_STR(seat.rules, "");
	seat_add_rule(&seat, "a*", true);
	seat_add_rule(&seat, "ab", false);
	seat_add_rule(&seat, "a*", true);
	CHECK_STR(seat.rules, "-ab\n+a*\n");
	memset(long_glob, 'x', sizeof(long_glob) - 10);
	CHECK(!seat_add_rule(&seat, long_glob, true) && !seat_add_rule(&seat, "a\nb", true));
	CHECK_STR(seat.rules, "-ab\n+a*\n");
	seat_add_rule(&seat, "*", false);
	CHECK_STR(seat.rules, "");
}

TEST(a_seat_is_free_once_it_is_left_or_its_lease_is_over)
{
	static struct ringprof_board shared;
	struct ringprof_seat settings = { .lease = UINT64_MAX };
	struct board board = { .shared = &shared };

	for (settings.token = 1; settings.token <= RINGPROF_SEATS; settings.token++)
		CHECK(board_take_seat(&board, &settings));
	CHECK(!board_take_seat(&board, &settings));
	shared.seats[2].lease = 1;
	CHECK(board_take_seat(&board, &settings));
	CHECK_INT(board.seat, 2);
	board_leave_seat(&board, &settings);
	CHECK_INT(shared.watching, 0xb);
	CHECK(board_take_seat(&board, &settings));
}

static struct ringprof_board stepped;
static volatile sig_atomic_t active_steps, unmarked_steps;

static void look_as_the_program(int signal)
{
	(void)signal;
	active_steps += stepped.watching != 0;
	unmarked_steps += stepped.watching && !stepped.marking;
}

TEST(a_program_that_sees_a_recorder_finds_its_markers_on_at_every_instruction)
{
	enum { SINGLE_STEP = 0x100 };
	struct ringprof_seat settings = { .token = 1, .lease = UINT64_MAX, .rules = "+*\n" };
	struct board board = { .shared = &stepped };

	sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = look_as_the_program }, NULL);
	__writeeflags(__readeflags() | SINGLE_STEP);
	board_take_seat(&board, &settings);
	__writeeflags(__readeflags() & ~(uint64_t)SINGLE_STEP);
	CHECK(active_steps > 0);
	CHECK_INT(unmarked_steps, 0);
}
