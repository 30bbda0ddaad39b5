// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/symbolize.h"

#include "base/parse.h"

static bool has_line(const struct profile *profile, const struct frame *frame)
{
	return frame->location_count && profile->locations.items[frame->first_location].line;
}

static struct resolver *open_module(const struct profile *profile, const struct module *module,
				    const struct resolver_options *options)
{
	const char *build_id = profile_string(profile, module->build_id);
	struct resolver *resolver = NULL;

	if (!build_id[0] || build_id[strspn(build_id, "0123456789abcdef")])
		return NULL;
	if (module->kind == MODULE_ELF)
		return resolver_create_for_build(build_id, profile_string(profile, module->path),
						 options);
	/* A merged profile does not say which of its kernels this is, but the build id does. */
	for (size_t i = 0; !resolver && i < profile->origins.count; i++)
		if (!i || profile->origins.items[i].kernel != profile->origins.items[i - 1].kernel)
			resolver = resolver_create_for_kernel(
				profile_string(profile, profile->origins.items[i].kernel), build_id,
				module->anchor, options);
	return resolver;
}

static void improve_frame(struct profile *profile, uint32_t id, struct resolver *resolver,
			  struct symbolize_progress *progress)
{
	const struct frame *frame = &profile->frames.items[id];
	struct resolved resolved;

	resolver_name(resolver, frame->address, &resolved);
	if (!resolved.count)
		return;
	if (!frame->location_count) {
		progress->named++;
	} else if (resolved.count > frame->location_count ||
		   (resolved.count == frame->location_count && resolved.locations[0].line &&
		    !has_line(profile, frame))) {
		const struct location *real =
			&profile->locations
				 .items[frame->first_location + frame->location_count - 1];

		resolved.locations[resolved.count - 1].function =
			profile_string(profile, real->function);
		resolved.symbol_offset = frame->symbol_offset;
		progress->detailed++;
	} else {
		return;
	}
	profile_name_resolved(profile, id, &resolved);
}

static void improve_module(struct profile *profile, const struct module *module,
			   const struct number_list *frames, const struct resolver_options *options,
			   const struct symbolize_observer *observer,
			   struct symbolize_progress *progress)
{
	const char *path = profile_string(profile, module->path);
	size_t nameless = 0;

	observer->progressed(progress, path);

	struct resolver *resolver = open_module(profile, module, options);

	vec_for_each(id, frames) {
		if (resolver)
			improve_frame(profile, *id, resolver, progress);
		nameless += !profile->frames.items[*id].location_count;
		progress->done++;
		observer->progressed(progress, path);
	}
	resolver_destroy(resolver);
	progress->nameless += nameless;
	if (nameless)
		observer->lacks_names(path, profile_string(profile, module->build_id), nameless);
}

struct symbolize_progress symbolize(struct profile *profile, const struct resolver_options *options,
				    const struct symbolize_observer *observer)
{
	struct number_list *lists = alloc_zeroed(profile->modules.count, sizeof(*lists));
	struct symbolize_progress progress = { 0 };

	for (uint32_t i = 0; i < profile->frames.count; i++) {
		const struct frame *frame = &profile->frames.items[i];
		const struct module *module = &profile->modules.items[frame->module];

		if (module->kind == MODULE_ELF ||
		    (module->kind == MODULE_KERNEL && module->anchor)) {
			vec_push(&lists[frame->module], i);
			progress.total++;
		} else {
			progress.nameless += !frame->location_count;
		}
	}
	for (size_t i = 0; i < profile->modules.count; i++) {
		if (lists[i].count)
			improve_module(profile, &profile->modules.items[i], &lists[i], options,
				       observer, &progress);
		vec_free(&lists[i]);
	}
	free(lists);
	return progress;
}
