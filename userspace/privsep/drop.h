// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/error.h"

/* Gives up every capability for good, and allows parsing. Call it while there is one thread. */
bool privilege_drop(struct error *error);
