// SPDX-License-Identifier: GPL-2.0-only
#include "capture/capture.h"

#include <stdarg.h>

#include "base/text.h"

void capture_warn(struct capture *capture, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	profile_add_warning(&capture->profile, text);
}

const char *capture_public_path(const struct capture *capture, const char *path)
{
	return capture->options->is_private ? text_basename(path) : path;
}

uint32_t capture_add_module(struct capture *capture, enum module_kind kind, const char *path,
			    const char *build_id)
{
	struct profile *profile = &capture->profile;
	struct module module = {
		.kind = kind,
		.path = profile_add_string(profile, capture_public_path(capture, path)),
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

void capture_name_frame(struct capture *capture, uint32_t frame, const struct resolved *resolved)
{
	struct profile *profile = &capture->profile;
	struct source sources[PROFILE_MAX_SOURCES];

	if (!capture->options->is_private) {
		profile_name_resolved(profile, frame, resolved);
		return;
	}
	for (uint32_t i = 0; i < resolved->count; i++)
		sources[i] = (struct source){
			add_name_without_directories(profile, resolved->sources[i].function),
			profile_add_string(profile, text_basename(resolved->sources[i].file)),
			resolved->sources[i].line,
		};
	profile_name_frame(profile, frame, resolved->symbol_offset, sources, resolved->count);
}
