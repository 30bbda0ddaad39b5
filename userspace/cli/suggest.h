// SPDX-License-Identifier: GPL-2.0-only
/* Finds what a mistyped word was meant to be. Offer it every candidate, then read `best`. */
#pragma once

#include <stddef.h>

struct suggestion {
	const char *typed;
	const char *best; /* NULL if nothing was near */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
