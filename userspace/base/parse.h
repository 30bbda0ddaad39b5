// SPDX-License-Identifier: GPL-2.0-only
/* Values as people type them. Each function takes the whole text or returns false. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct number_list {
	VEC_FIELDS(uint32_t);
};

/* It owns its words. */
struct word_list {
	VEC_FIELDS(char *);
};

bool parse_number(const char *text, uint64_t *number);
/* "4096", "256K", "4M", "1GiB": powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);
/* "2.5" (seconds), "100us", "20ms", "5m", "1h". */
bool parse_duration(const char *text, uint64_t *nanoseconds);
/* Appends "0,2-4" as 0, 2, 3, 4. No number may exceed `max`. */
bool parse_number_list(const char *text, uint32_t max, struct number_list *list);

/* Appends the words between the text's commas, empty ones too. */
void word_list_split(struct word_list *list, const char *text);
void word_list_sort(struct word_list *list);
void word_list_deinit(struct word_list *list);
