// SPDX-License-Identifier: GPL-2.0-only
/* Reads folded stacks: a line of "outermost;..;innermost COUNT" for each. They are untrusted. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* Adds them to the profile. `start` has the bytes that were already taken from the file. */
bool folded_read(struct profile *profile, const struct bytes *start, FILE *in, const char *name,
		 struct error *error);
