// SPDX-License-Identifier: GPL-2.0-only
/* Reads numbers, DWARF's above all, from untrusted bytes. Past the end there are zeros, and
 * `has_overrun`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at, *end;
	bool has_overrun;
};

static inline uint64_t cursor_left(const struct cursor *cursor)
{
	return (uint64_t)(cursor->end - cursor->at);
}

/* Returns the bytes that it has passed. */
static inline struct cursor cursor_skip(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	cursor->has_overrun |= size > cursor_left(cursor);
	cursor->at = size > cursor_left(cursor) ? cursor->end : start + size;
	return (struct cursor){ start, cursor->at, cursor->has_overrun };
}

/* Of up to 8 bytes. */
static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
	uint64_t number = 0;

	if (size > cursor_left(cursor)) {
		*cursor = (struct cursor){ cursor->end, cursor->end, true };
		return 0;
	}
	memcpy(&number, cursor->at, size);
	cursor->at += size;
	return number;
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
	return (int64_t)(cursor_number(cursor, size) << (64 - 8 * size)) >> (64 - 8 * size);
}

static inline uint64_t cursor_any_leb(struct cursor *cursor, bool is_signed)
{
	uint64_t number = 0, byte;
	unsigned shift = 0;

	if (!is_signed && __builtin_expect(cursor->at < cursor->end && *cursor->at < 0x80, 1))
		return *cursor->at++;
	do {
		byte = cursor_number(cursor, 1);
		number |= (byte & 0x7f) << shift % 64;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift : number;
}

static inline uint64_t cursor_leb(struct cursor *cursor)
{
	return cursor_any_leb(cursor, false);
}

static inline int64_t cursor_signed_leb(struct cursor *cursor)
{
	return (int64_t)cursor_any_leb(cursor, true);
}

/* Empty if it does not end. */
static inline const char *cursor_string(struct cursor *cursor)
{
	struct cursor text =
		cursor_skip(cursor, strnlen((const char *)cursor->at, cursor_left(cursor)) + 1);

	return text.has_overrun ? "" : (const char *)text.at;
}

/* Units, line programs and CFI's entries start with their length, which tells their offsets' size.
 */
static inline struct cursor cursor_entry(struct cursor *cursor, size_t *offset_size)
{
	uint64_t length = cursor_number(cursor, 4);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	return cursor_skip(cursor, length == UINT32_MAX ? cursor_number(cursor, 8) : length);
}
