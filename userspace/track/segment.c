// SPDX-License-Identifier: GPL-2.0-only
#include "track/segment.h"

#include <stdarg.h>

#include "base/text.h"

void segment_warn(struct segment *segment, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	profile_add_warning(&segment->profile, text);
}

uint32_t segment_machine_thread(struct segment *segment)
{
	struct profile *profile = &segment->profile;
	/* The idle task has pid 0 too, and starts at the epoch. */
	struct process process = { .start = segment->epoch + 1,
				   .origin = segment->origin,
				   .name = profile_add_string(profile, "[machine]") };

	return profile_add_thread(profile,
				  (struct thread){ .process = profile_add_process(profile, process),
						   .name = process.name });
}

struct field segment_text_field(struct segment *segment, const char *name, const char *text)
{
	string_id name_id = profile_add_string(&segment->profile, name);

	return (struct field){ name_id, FIELD_STRING, profile_add_string(&segment->profile, text) };
}

void segment_add_instant(struct segment *segment, const char *kind, uint32_t thread, uint64_t time,
			 const struct field *fields, size_t count)
{
	struct profile *profile = &segment->profile;
	struct kind counted = { profile_add_string(profile, kind), MEASURE_COUNT };

	vec_push(&profile->events,
		 (struct event){ .time = time + segment->epoch,
				 .weight = 1,
				 .thread = thread,
				 .fields = profile_add_fields(profile, fields, count),
				 .kind = profile_add_kind(profile, counted) });
}

const char *segment_public_path(const struct segment *segment, const char *path)
{
	return segment->options->is_private ? text_basename(path) : path;
}

uint32_t segment_add_module(struct segment *segment, enum module_kind kind, const char *path,
			    const char *build_id)
{
	struct profile *profile = &segment->profile;
	struct module module = {
		.kind = kind,
		.path = profile_add_string(profile, segment_public_path(segment, path)),
		.build_id = profile_add_string(profile, build_id),
	};

	return profile_add_module(profile, module);
}

/*
 * JITs and compilers put paths into function names: "JS:*sum /home/me/app.js:3:1". A directory may
 * hold spaces, so all goes from a path's first slash to the name's last.
 */
static string_id add_name_without_directories(struct profile *profile, const char *name)
{
	const char *first = strchr(name, '/'), *last = strrchr(name, '/');

	while (first && first > name && !strchr(" :(<'\"", first[-1]))
		first = strchr(first + 1, '/');
	if (!first)
		return profile_add_string(profile, name);

	char *shorter = alloc_printf("%.*s%s", (int)(first - name), name, last + 1);
	string_id id = profile_add_string(profile, shorter);

	free(shorter);
	return id;
}

void segment_name_frame(struct segment *segment, uint32_t frame, const struct resolved *resolved)
{
	struct profile *profile = &segment->profile;
	struct location locations[PROFILE_MAX_LOCATIONS];

	if (!segment->options->is_private) {
		profile_name_resolved(profile, frame, resolved);
		return;
	}
	for (uint32_t i = 0; i < resolved->count; i++)
		locations[i] = (struct location){
			add_name_without_directories(profile, resolved->locations[i].function),
			profile_add_string(profile, text_basename(resolved->locations[i].file)),
			resolved->locations[i].line,
		};
	profile_name_frame(profile, frame, resolved->symbol_offset, locations, resolved->count);
}
