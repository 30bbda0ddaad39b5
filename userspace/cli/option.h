// SPDX-License-Identifier: GPL-2.0-only
/*
 * An option is one row of a table. The parser and --help read the row, and the man pages and bash
 * completion are made from --help.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/suggestion.h"
#include "profile/filter.h"

/* One occurrence of an option on the command line. */
struct option_use {
	const struct option_row *row;
	const char *value; /* NULL if none was given */
	void *target;	   /* the group's settings, or the member of them that the row names */
};

struct option_row {
	const char *name;     /* NULL for an option that has only a letter */
	char letter;	      /* 0 for none */
	const char *argument; /* "FILE", "[=MIN]" if it is optional, or NULL */
	/* Returns 0, or prints an error and returns its status. NULL if the row is an operand. */
	int (*take)(const struct option_use *use);
	size_t offset; /* of the target within the group's settings */
	const char *help;
	/* For a `take` that checks a range: its ends, and what to say of a value outside it. */
	uint64_t least, most;
	const char *advice;
};

struct option_group {
	const char *heading;	       /* NULL to continue the group before */
	const struct option_row *rows; /* ends with { 0 } */
	size_t offset;		       /* of its settings within the command's request */
};

#define TARGET(type, member) .offset = offsetof(type, member)

/* Fills in `take` and `offset` for an option that just stores its value in a member. */
/* clang-format off */
#define STORE(type, member)                         \
	_Generic(((type *)NULL)->member,            \
		 bool: option_set_flag,             \
		 const char *: option_set_text,     \
		 struct word_list: option_add_text), TARGET(type, member)
/* clang-format on */

int option_ignore(const struct option_use *use);
int option_set_flag(const struct option_use *use);
int option_set_text(const struct option_use *use);
int option_add_text(const struct option_use *use);
int option_add_words(const struct option_use *use);  /* splits the value at commas */
int option_set_number(const struct option_use *use); /* a uint32_t in the row's range */
int option_set_time(const struct option_use *use);   /* nanoseconds, from the row's `least` up */

/* Prints "bad OPTION 'VALUE': " and the advice, and returns the exit status. */
int option_refuse(const struct option_use *use, const char *advice);
