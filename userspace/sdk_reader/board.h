// SPDX-License-Identifier: GPL-2.0-only
/* A recorder's seat on a program's board: see sdk/ringprof/layout.h. */
#pragma once

#include "base/hash.h"
#include "sdk/ringprof/layout.h"

/* For memory that a program shares, and may change at any moment. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

struct board {
	struct ringprof_board *shared;
	uint64_t inode, address;
	unsigned int seat;
	uint32_t dumps, switch_count; /* the board's counts, as last read */
	uint64_t dropped;
	bool is_lost;
};

/* Applies a glob to a seat's rules. False if they have no room for it. */
bool seat_add_rule(struct ringprof_seat *seat, const char *glob, bool on);

/* Takes the seat that the environment had reserved, or else a free one. False if all are taken. */
bool board_take_seat(struct board *board, const struct ringprof_seat *wanted);
void board_leave_seat(struct board *board, const struct ringprof_seat *wanted);
/* False once the program has overwritten the board, or another recorder has the seat. */
bool board_is_ours(const struct board *board, const struct ringprof_seat *wanted);
/* Writes into the seat what the recorder wants, and until when. */
void board_tell(struct board *board, const struct ringprof_seat *wanted);
/* Ends the wait of ringprof_resume() for a recorder that is not going to start for it. */
void board_end_wait(struct board *board);
/* False if the program had taken the recorder for dead. */
bool board_renew_lease(struct board *board, const struct ringprof_seat *wanted);

/* Adds the markers in the program's source, each a letter as in the catalog and then a name. */
void board_list_markers(const struct ringprof_board *shared, struct interner *markers);
