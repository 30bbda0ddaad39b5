// SPDX-License-Identifier: GPL-2.0-only
/* The markers that a running process has. */
#pragma once

#include "base/error.h"
#include "base/hash.h"

/* Adds them as board_list_markers() does. Fails if the process does not use the SDK. */
bool marker_list_read(uint32_t pid, struct interner *markers, struct error *error);
/* "marker", "span", "counter" or "event", for the letter that an entry starts with. */
const char *marker_type_name(char letter);
