// SPDX-License-Identifier: GPL-2.0-only
/* Lends the symbol resolver to report/, which may not include it. */
#pragma once

#include "report/disassembly.h"

extern const struct code_namer resolver_namer;
