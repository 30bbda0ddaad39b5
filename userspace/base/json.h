// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes JSON as it is produced, and supplies all its punctuation. Write errors stay in the stream.
 *
 *	struct json json = { .out = stdout };
 *
 *	json_object(&json, NULL);
 *	json_string(&json, "name", "main");
 *	json_end(&json);
 *
 * `key` names a member of an object. It is NULL for an item of an array and for the outermost
 * value.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { JSON_MAX_DEPTH = 16 };

/* Set the first two, and zero the rest. */
struct json {
	FILE *out;
	bool readable; /* put spaces after commas and colons, and indent new lines */

	bool needs_comma, needs_newline;
	unsigned int depth;
	struct json_level {
		char closer;
		bool has_lines;
	} levels[JSON_MAX_DEPTH];
};

void json_object(struct json *json, const char *key);
void json_array(struct json *json, const char *key);
/* Closes the innermost object or array. A newline follows the outermost. */
void json_end(struct json *json);

/* Gives a line of its own to each value in the innermost object or array, and to its end. */
void json_lines(struct json *json);
/* Starts the next value on a new line. */
void json_newline(struct json *json);

/* The text must be valid UTF-8. The result is also safe inside an HTML script element. */
void json_string(struct json *json, const char *key, const char *text);
/* A whole array of them. */
void json_strings(struct json *json, const char *key, char *const *texts, size_t count);
void json_uint(struct json *json, const char *key, uint64_t number);
/* Writes `number` divided by 10 to the power of `decimals`, exactly. */
void json_decimal(struct json *json, const char *key, uint64_t number, int decimals);
/* Any other number, which the format spells. */
void json_number(struct json *json, const char *key, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
