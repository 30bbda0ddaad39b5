// SPDX-License-Identifier: GPL-2.0-only
/* What precedes every report: how much it covers, and warnings about its figures. */
#pragma once

#include "base/json.h"
#include "profile/view.h"
#include "report/terminal.h"

/* "1,200 samples (1.20 s)", "350 ms" or "12 events". The caller frees it. */
char *header_amount(const struct view *view, uint64_t weight);
void header_print(const struct view *view, const struct terminal *terminal);
/* The same as members of a JSON object. */
void header_write_json(const struct view *view, struct json *json);
/* The warnings alone, as sentences. */
void header_find_warnings(const struct view *view, struct word_list *warnings);
