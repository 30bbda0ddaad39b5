// SPDX-License-Identifier: GPL-2.0-only
/* Every format at the data model's limits, and with the fields that make_profile cannot write. */
#include <math.h>

#include "base/clock.h"
#include "check.h"
#include "export/encode.h"
#include "export/export.h"
#include "profile/fields.h"

static uint32_t add_deepest_stack(struct profile *profile)
{
	struct stack *stack = stack_create();
	char *name = alloc_zeroed(PROFILE_MAX_STRING + 1, 1);
	uint32_t module = profile_add_module(
		profile, (struct module){ .path = profile_add_string(profile, "/bin/a") });

	for (size_t i = 0; i < PROFILE_MAX_STRING; i += 2)
		memcpy(name + i, "\xc3\xa9", 3);
	for (uint32_t i = 0; i < PROFILE_MAX_DEPTH; i++)
		stack->frames[stack->depth++] = profile_add_frame(profile, module, i);
	profile_name_frame(profile, stack->frames[stack->depth - 1], 0,
			   &(struct location){ .function = profile_add_string(profile, name) }, 1);
	stack->end = STACK_END_DEPTH;

	uint32_t id = profile_add_stack(profile, stack);

	free(stack);
	free(name);
	return id;
}

static uint32_t add_odd_fields(struct profile *profile, uint32_t thread)
{
	struct stack *stack = stack_create();
	const double reals[] = { 0.25, NAN };
	struct field fields[] = {
		{ profile_add_string(profile, "result"), FIELD_SIGNED, (uint64_t)-2 },
		{ profile_add_string(profile, "huge"), FIELD_UNSIGNED, UINT64_MAX },
		{ profile_add_string(profile, "flags"), FIELD_HEX, 255 },
		{ profile_add_string(profile, "load"), FIELD_REAL, 0 },
		{ profile_add_string(profile, "odd"), FIELD_REAL, 0 },
		{ profile_add_string(profile, "waker"), FIELD_THREAD, thread },
		{ profile_add_string(profile, "from"), FIELD_STACK, 0 },
	};

	memcpy(&fields[3].value, &reals[0], sizeof(double));
	memcpy(&fields[4].value, &reals[1], sizeof(double));
	stack->frames[stack->depth++] = 1;
	stack->frames[stack->depth++] = 2;
	fields[6].value = profile_add_stack(profile, stack);
	free(stack);
	return profile_add_fields(profile, fields, ARRAY_SIZE(fields));
}

static void build_profile(struct profile *profile)
{
	profile_init(profile);

	uint32_t origin = profile_add_origin(profile, (struct origin){ .frequency = 1000 });
	uint32_t process =
		profile_add_process(profile, (struct process){ .origin = origin, .pid = 5 });
	struct event event = { .time = NS_PER_S, .weight = NS_PER_MS };

	event.thread = profile_add_thread(
		profile, (struct thread){ process, 6, profile_add_string(profile, "t"), 0 });
	event.stack = add_deepest_stack(profile);
	event.kind = profile_add_kind(
		profile, (struct kind){ profile_add_string(profile, KIND_CPU), MEASURE_SAMPLED });
	vec_push(&profile->events, event);
	event.stack = 0;
	event.fields = add_odd_fields(profile, event.thread);
	event.kind = profile_add_kind(
		profile, (struct kind){ profile_add_string(profile, "syscall"), MEASURE_DURATION });
	vec_push(&profile->events, event);
}

/* The last of the format's files; free() it. */
static char *export_to_memory(const struct export_format *format, size_t *size)
{
	struct filter filter = { .many_kinds = format->many_kinds };
	struct profile profile;
	struct error error;
	struct view view;
	char *data = NULL;

	*size = 0;
	build_profile(&profile);
	if (view_init(&view, &profile, &filter, &error)) {
		for (size_t i = 0; i < EXPORT_MAX_FILES && format->files[i].write; i++) {
			free(data);

			FILE *out = open_memstream(&data, size);

			format->files[i].write(&view, out);
			fclose(out);
		}
	}
	view_deinit(&view);
	profile_deinit(&profile);
	return data;
}

TEST(every_format_holds_the_deepest_stack_and_longest_name)
{
	for (size_t i = 0; export_formats[i]; i++) {
		/* It holds spans alone, and they have no stacks. */
		if (!strcmp(export_formats[i]->name, "zipkin"))
			continue;

		size_t size;
		char *data = export_to_memory(export_formats[i], &size);
		bool gzipped = size > 2 && !memcmp(data, "\x1f\x8b", 2);
		bool named = gzipped || memmem(data, size, "\xc3\xa9\xc3\xa9", 4);

		free(data);
		CHECK(named);
	}
}

TEST(syscap_records_fit_their_16_bit_lengths)
{
	size_t size, at = 256;
	char *data = export_to_memory(export_format_named("syscap"), &size);
	uint16_t length = 24;

	for (; at < size && length >= 24 && length % 8 == 0; at += length)
		memcpy(&length, data + at, sizeof(length));
	free(data);
	CHECK_INT(at, size);
}

TEST(fields_read_as_text)
{
	struct profile profile;

	build_profile(&profile);

	char *text = event_fields_text(&profile, &profile.events.items[1]);

	CHECK_STR(text, "result=-2 huge=18446744073709551615 flags=0xff load=0.25 odd=nan "
			"waker=t (6) from=a+0x1;a+0x2");
	free(text);
	profile_deinit(&profile);
}

TEST(numbers_that_json_cannot_hold_become_strings)
{
	size_t size;
	char *text = export_to_memory(export_format_named("chrome"), &size);

	CHECK(strstr(text, "\"result\":-2,\"huge\":\"18446744073709551615\",\"flags\":\"0xff\","
			   "\"load\":0.25,\"odd\":\"nan\""));
	free(text);
}

TEST(rounding_carries_what_it_drops)
{
	struct rounding rounding = rounding_start(10);

	CHECK_INT(rounding_next(&rounding, 4), 0);
	CHECK_INT(rounding_next(&rounding, 4), 1);
	CHECK_INT(rounding_next(&rounding, 30), 3);
	CHECK_INT(rounding_next(&rounding, 4), 0);
	CHECK_INT(rounding_next(&rounding, UINT64_MAX), UINT64_MAX / 10 + 1);
}
