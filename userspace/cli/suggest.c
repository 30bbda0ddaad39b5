// SPDX-License-Identifier: GPL-2.0-only
#include "cli/option.h"

#include <string.h>
#include <sys/param.h>

enum { LONGEST_WORD = 32 };

/* How many insertions, deletions, changes and swaps of neighbours turn one word into the other. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
	size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			size_t skip = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			size_t best = MIN(skip, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));

			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return cost[rows][columns];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->typed);
	size_t distance = length > 2 && !strncmp(suggestion->typed, candidate, length) ?
				  1 :
				  edit_distance(suggestion->typed, candidate);

	if (distance <= 1 + length / 4 && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}
