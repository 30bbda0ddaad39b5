// SPDX-License-Identifier: GPL-2.0-only
/* What a profile holds, and how far it can be trusted. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

void info_print(const struct profile *profile, FILE *out);
void info_print_json(const struct profile *profile, FILE *out);
