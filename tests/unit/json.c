// SPDX-License-Identifier: GPL-2.0-only
#include "base/json.h"

#include <stdlib.h>

#include "check.h"

static void expect(void (*write)(struct json *json), bool readable, const char *expected)
{
	char *text;
	size_t size;
	struct json json = { .out = open_memstream(&text, &size), .readable = readable };

	write(&json);
	fclose(json.out);
	CHECK_STR(text, expected);
	free(text);
}

static void write_nested(struct json *json)
{
	json_object(json, NULL);
	json_lines(json);
	json_object(json, "empty");
	json_end(json);
	json_array(json, "list");
	json_bool(json, NULL, true);
	json_null(json, NULL);
	json_newline(json);
	json_number(json, NULL, "%.1f", -0.5);
	json_end(json);
	json_end(json);
}

TEST(punctuation_and_line_breaks)
{
	expect(write_nested, false, "{\n\"empty\":{},\n\"list\":[true,null,\n-0.5]\n}\n");
	expect(write_nested, true, "{\n  \"empty\": {},\n  \"list\": [true, null,\n    -0.5]\n}\n");
}

static void write_numbers(struct json *json)
{
	json_array(json, NULL);
	json_uint(json, NULL, 0);
	json_uint(json, NULL, UINT64_MAX);
	json_decimal(json, NULL, 0, 3);
	json_decimal(json, NULL, 50, 3);
	json_decimal(json, NULL, UINT64_MAX, 6);
	json_end(json);
}

TEST(numbers_are_exact)
{
	expect(write_numbers, false,
	       "[0,18446744073709551615,0.000,0.050,18446744073709.551615]\n");
}

static void write_hostile(struct json *json)
{
	json_object(json, NULL);
	json_string(json, "a\"b", "\\\n</script><!--<é");
	json_end(json);
}

TEST(keys_and_texts_are_escaped_for_json_and_html)
{
	expect(write_hostile, false, "{\"a\\\"b\":\"\\\\\\u000a\\u003c/script>\\u003c!--<é\"}\n");
}
