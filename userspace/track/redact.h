// SPDX-License-Identifier: GPL-2.0-only
/*
 * What --private leaves out of a profile. Whoever records a text that may be sensitive says here
 * what sort of text it is, and does not need to know whether the recording is private.
 */
#pragma once

#include "symbols/resolver.h"
#include "track/segment.h"

enum text_sort {
	TEXT_PATH,     /* a file's path, which loses its directories */
	TEXT_PERSONAL, /* a command line, a host's name or a directory, which is left out whole */
};

/* The part of the text that may be recorded, or NULL for none. */
const char *redact(const struct segment *segment, enum text_sort sort, const char *text);
/* The same as a string of the segment. That is empty if the text is left out, or is NULL. */
string_id redact_string(struct segment *segment, enum text_sort sort, const char *text);
/* Gives a frame as much of these names as may be recorded. */
void redact_name_frame(struct segment *segment, uint32_t frame, const struct resolved *resolved);
