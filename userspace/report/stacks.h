// SPDX-License-Identifier: GPL-2.0-only
/* Where each thread of a process is, from events of KIND_THREAD. */
#pragma once

#include <stdio.h>

#include "profile/view.h"

/* Threads in one state with one stack are shown together, the largest group first. */
void stacks_print(const struct view *view, FILE *out);
