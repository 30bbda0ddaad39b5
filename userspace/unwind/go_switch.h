// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "unwind/walk.h"

/* For RULE_GO_SWITCH, in code of that mapping. */
bool go_step_to_goroutine(struct walk *walk, const struct mapping *mapping);
