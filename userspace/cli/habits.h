// SPDX-License-Identifier: GPL-2.0-only
/* What people type because perf, strace or gprof takes it, and what to type here instead. */
#pragma once

/* For an option of a command, such as "-G"; or with NULL, for a command. NULL if there is none. */
const char *habit_advice(const char *command, const char *option);
