// SPDX-License-Identifier: GPL-2.0-only
/* Private to syscall_table.c. Both lists end with NULL. */
#pragma once

extern const char *const syscall_signatures[];
/* Those that only 32-bit programs have, or that they call with other arguments. */
extern const char *const syscall_signatures_32bit[];
