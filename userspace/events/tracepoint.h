// SPDX-License-Identifier: GPL-2.0-only
/* Decodes a tracepoint's data into fields, by its format in tracefs, which libtraceevent reads. */
#pragma once

#include "track/segment.h"

struct tracepoint {
	struct tep_handle *parser;
	uint32_t id;
	struct tep_format_field *fields; /* a list */
};

/* `format` is the text of its format file. False if that cannot be understood. */
bool tracepoint_init(struct tracepoint *tracepoint, const char *format);
void tracepoint_deinit(struct tracepoint *tracepoint);

/* Returns the event's fields. One that lies outside the data is left out. */
uint32_t tracepoint_decode(const struct tracepoint *tracepoint, struct segment *segment,
			   const uint8_t *data, size_t size);
