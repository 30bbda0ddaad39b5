// SPDX-License-Identifier: GPL-2.0-only
/* Prints a table with a tree's branches in its last column. */
#pragma once

#include "profile/view.h"
#include "report/table.h"

/*
 * `depths` has each row's depth, with parents before their children. Where a terminal is too
 * narrow for a step at every level, an only child goes straight below its parent.
 */
void outline_print(struct table *table, const struct path *depths, const struct terminal *terminal);
