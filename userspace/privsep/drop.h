// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "base/error.h"

/* Gives up every capability for good. Call it while the process has one thread. */
bool privilege_drop(struct error *error);
