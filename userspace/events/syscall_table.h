// SPDX-License-Identifier: GPL-2.0-only
/* What system calls, their arguments and their errors are called. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SYSCALL_MAX_ARGUMENTS = 6, SYSCALL_NAME_SIZE = 32 };

/* Each is the mark that stands before such an argument's name in the table. */
enum argument_type {
	ARGUMENT_INT = ' ',
	ARGUMENT_LONG = '+',
	ARGUMENT_SIZE = '#',
	ARGUMENT_BITS = '%',	/* an int */
	ARGUMENT_ADDRESS = '*', /* or the bits of a long */
	ARGUMENT_TEXT = '$',
	ARGUMENT_PATH = '/',
	ARGUMENT_DIRECTORY = '@', /* a path that is sure to end in one */
};

struct syscall_description {
	char name[SYSCALL_NAME_SIZE];
	unsigned int argument_count;
	struct syscall_argument {
		enum argument_type type;
		char name[20];
	} arguments[SYSCALL_MAX_ARGUMENTS];
};

/* False for a number that the kernel's headers lacked at build time: that is "syscall_N". */
bool syscall_name(bool is_32bit, int32_t number, char *name, size_t size);
/* Whether the glob matches any call's name. */
bool syscall_exists(const char *glob);
/* A call that is not in the table has six arguments. */
void syscall_describe(bool is_32bit, int32_t number, struct syscall_description *description);

/* "ENOENT", also for the codes that only the kernel has. NULL if it is unknown. */
const char *syscall_error_name(int error);

static inline bool argument_is_text(enum argument_type type)
{
	return type == ARGUMENT_TEXT || type == ARGUMENT_PATH || type == ARGUMENT_DIRECTORY;
}
