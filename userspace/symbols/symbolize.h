// SPDX-License-Identifier: GPL-2.0-only
/* Adds names and lines to a profile that is already recorded, matching files by build id. */
#pragma once

#include "symbols/resolver.h"

/* A name that the profile has is never changed. Progress and the result go to standard error. */
void symbolize(struct profile *profile, const struct resolver_options *options);
