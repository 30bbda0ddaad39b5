// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/profile.h"

/*
 * Drops the profile's events before `since`, and copies the rest, without their fields and with
 * only the stacks and names that they use, to a new profile in `excerpt`. One that lasts across
 * `since` is cut there.
 */
void profile_excerpt(struct profile *profile, uint64_t since, struct profile *excerpt);
