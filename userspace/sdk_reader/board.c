// SPDX-License-Identifier: GPL-2.0-only
#include "sdk_reader/board.h"

#include <stdio.h>
#include <time.h>

#include "base/text.h"

#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

bool seat_add_rule(struct ringprof_seat *seat, const char *glob, bool on)
{
	char rules[sizeof(seat->rules)] = "", *end = rules;
	size_t length = strlen(glob);

	/* The new rule makes an earlier one with the same glob void, and "*" all of them. */
	for (const char *rule = seat->rules, *next; *rule && strcmp(glob, "*") != 0; rule = next) {
		next = strchr(rule, '\n') + 1;
		if ((size_t)(next - rule) != length + 2 || memcmp(rule + 1, glob, length) != 0)
			end = mempcpy(end, rule, (size_t)(next - rule));
	}

	size_t room = sizeof(rules) - (size_t)(end - rules);

	if (strchr(glob, '\n') || length + 2 >= room)
		return false;
	if (on || end > rules)
		snprintf(end, room, "%c%s\n", on ? '+' : '-', glob);
	memcpy(seat->rules, rules, sizeof(rules));
	return true;
}

static struct ringprof_seat *seat_of(const struct board *board)
{
	return &board->shared->seats[board->seat];
}

static void set_bit(uint32_t *word, unsigned int bit, bool on)
{
	if (on)
		__atomic_fetch_or(word, 1U << bit, __ATOMIC_RELEASE);
	else
		__atomic_fetch_and(word, ~(1U << bit), __ATOMIC_RELEASE);
}

bool board_is_ours(const struct board *board, const struct ringprof_seat *wanted)
{
	return LOAD(board->shared->preamble.magic) == RINGPROF_BOARD_MAGIC &&
	       LOAD(seat_of(board)->token) == wanted->token;
}

void board_tell(struct board *board, const struct ringprof_seat *wanted)
{
	struct ringprof_seat *seat = seat_of(board);

	if (LOAD(seat->token) != wanted->token)
		return;
	STORE(seat->lease, wanted->lease);
	STORE(seat->flags, wanted->flags);
	memcpy(seat->rules, wanted->rules, sizeof(seat->rules));
	__atomic_fetch_add(&board->shared->generation, 1, __ATOMIC_RELEASE);
	/* A program that waits for ringprof_active() must find its markers on. */
	set_bit(&board->shared->marking, board->seat, *wanted->rules);
	set_bit(&board->shared->watching, board->seat, true);
}

/* Recorders race for a seat by its lease, which is 0 while the seat is free. */
static bool claim(struct board *board, const struct ringprof_seat *wanted)
{
	struct ringprof_board *shared = board->shared;
	struct ringprof_seat *seat = seat_of(board);
	uint64_t lease = LOAD(seat->lease);

	if (lease >= (uint64_t)time(NULL) ||
	    !__atomic_compare_exchange_n(&seat->lease, &lease, wanted->lease, false,
					 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return false;
	/* Earlier requests for dumps were for other recorders, but the last pause still holds. */
	board->dumps = LOAD(shared->dumps);
	board->switch_count = LOAD(shared->switch_count);
	board->switch_count -= board->switch_count > 0;
	STORE(shared->uses_tsc, wanted->flags & RINGPROF_SEAT_TSC);
	STORE(seat->dropped, 0);
	STORE(seat->channel_size, wanted->channel_size);
	STORE(seat->max_depth, wanted->max_depth);
	STORE(seat->pid, wanted->pid);
	STORE(seat->token, wanted->token);
	return true;
}

static bool find_seat(struct board *board, const struct ringprof_seat *wanted)
{
	for (board->seat = 0; board->seat < RINGPROF_SEATS; board->seat++)
		if (LOAD(seat_of(board)->token) == wanted->token)
			return true;
	for (board->seat = 0; board->seat < RINGPROF_SEATS; board->seat++)
		if (claim(board, wanted))
			return true;
	return false;
}

bool board_take_seat(struct board *board, const struct ringprof_seat *wanted)
{
	if (!find_seat(board, wanted))
		return false;
	board->address = LOAD(board->shared->address);
	board_tell(board, wanted);
	set_bit(&board->shared->preamble.seen_by, board->seat, true);
	return true;
}

void board_leave_seat(struct board *board, const struct ringprof_seat *wanted)
{
	struct ringprof_seat *seat = seat_of(board);

	if (LOAD(seat->token) != wanted->token)
		return;
	set_bit(&board->shared->marking, board->seat, false);
	set_bit(&board->shared->watching, board->seat, false);
	STORE(seat->rules[0], '\0');
	STORE(seat->flags, 0);
	STORE(seat->token, 0);
	STORE(seat->lease, 0);
}

bool board_renew_lease(struct board *board, const struct ringprof_seat *wanted)
{
	struct ringprof_seat *seat = seat_of(board);

	if (LOAD(seat->token) == wanted->token &&
	    LOAD(board->shared->watching) >> board->seat & 1) {
		STORE(seat->lease, wanted->lease);
		return true;
	}
	board_tell(board, wanted);
	return false;
}

void board_end_wait(struct board *board)
{
	__atomic_fetch_and(&seat_of(board)->flags, ~(uint32_t)RINGPROF_SEAT_ASLEEP,
			   __ATOMIC_RELEASE);
}

/* Joins string literals and takes their quotes away. Any other expression stays as it is. */
static void unquote(char *text)
{
	bool is_inside = false;
	char *to = text;

	if (*text != '"')
		return;
	for (const char *from = text; *from; from++) {
		if (*from == '"') {
			is_inside = !is_inside;
			continue;
		}
		if (*from == '\\' && (from[1] == '"' || from[1] == '\\'))
			from++;
		if (is_inside)
			*to++ = *from;
	}
	*to = '\0';
}

void board_list_markers(const struct ringprof_board *shared, struct interner *markers)
{
	size_t size = LOAD(shared->catalog_size);

	size = MIN(size, sizeof(shared->catalog));

	char *catalog = memcpy(alloc_zeroed(1, size + 1), shared->catalog, size);

	for (char *entry = catalog, *next; entry < catalog + size; entry = next) {
		next = strchr(entry, '\0') + 1;
		if (!*entry)
			continue;
		unquote(entry + 1);
		text_sanitize(entry);
		interner_add(markers, entry, strlen(entry));
	}
	free(catalog);
}
