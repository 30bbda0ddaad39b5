// SPDX-License-Identifier: GPL-2.0-only
#include "track/kernel_frames.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/clone_suffix.h"
#include "base/file.h"
#include "base/text.h"
#include "track/functions.h"

/* In place of a generation. */
#define FOR_EVER UINT32_MAX
#define WHILE_MODULES_STAY (UINT32_MAX - 1)

void kernel_frames_init(struct kernel_frames *frames, struct segment *segment, struct namer *namer)
{
	struct opener *opener = &segment->channel.opener;
	size_t size;
	char *notes = file_read_and_close(opener->open(opener, 0, "/sys/kernel/notes"), &size);

	*frames = (struct kernel_frames){ .segment = segment, .namer = namer, .generation = 1 };
	frames->events_fd = opener->open(opener, 0, "/sys/kernel/uevent_seqnum");
	elf_notes_find_build_id(notes, size, 4, frames->build_id);
	free(notes);
}

void kernel_frames_deinit(struct kernel_frames *frames)
{
	close_if_open(frames->events_fd);
	if (frames->vmlinux)
		namer_close(frames->namer, frames->vmlinux, true);
}

static uint32_t add_module(struct kernel_frames *frames, const char *name)
{
	struct profile *profile = &frames->segment->profile;
	struct module module = { .kind = MODULE_KERNEL };
	char path[128];

	if (!name && frames->core_in == frames->segment->number)
		return frames->core;
	snprintf(path, sizeof(path), "[%s]", name ? name : "kernel");
	module.path = profile_add_string(profile, path);
	if (name)
		return profile_add_module(profile, module);
	module.build_id = profile_add_string(profile, frames->build_id);
	module.anchor = frames->segment->source->kernel_anchor;
	frames->core_in = frames->segment->number;
	return frames->core = profile_add_module(profile, module);
}

/* The file that lines come from, or NULL if none are wanted. */
static struct named_file *find_vmlinux(struct kernel_frames *frames)
{
	uint64_t anchor = frames->segment->source->kernel_anchor;
	struct utsname system;

	if (frames->segment->settings->tables_only || !anchor || !*frames->build_id)
		return NULL;
	if (!frames->vmlinux && !uname(&system))
		frames->vmlinux = namer_add_kernel(system.release, frames->build_id, anchor);
	return frames->vmlinux;
}

static bool frame_is(const struct profile *profile, uint32_t id, uint32_t module, string_id name)
{
	const struct frame *frame = &profile->frames.items[id];

	return frame->module == module &&
	       name == (frame->location_count ?
				profile->locations.items[frame->first_location].function :
				0);
}

/* The owner of the functions that are known. */
static const void *functions_key(const struct kernel_frames *frames)
{
	return &frames->core;
}

/* The cache's entry for a frame in the core kernel or in a module. */
static uint64_t lasting_entry(struct kernel_frames *frames, uint32_t id)
{
	const struct frame *frame = &frames->segment->profile.frames.items[id];

	if (frames->core_in != frames->segment->number || frame->module != frames->core)
		return (uint64_t)WHILE_MODULES_STAY << 32 | id;
	if (find_vmlinux(frames))
		namer_request(frames->namer, frames->vmlinux, id, frame->address);
	return (uint64_t)FOR_EVER << 32 | id;
}

/*
 * An entry of the cache has a frame in its lower half, and in its upper the last generation for
 * which that holds. `expired` is the address's old entry, or 0; its frame is kept if the name is
 * the same.
 */
static uint64_t look_up(struct kernel_frames *frames, uint64_t address, uint64_t expired)
{
	struct sample_source *source = frames->segment->source;
	struct profile *profile = &frames->segment->profile;
	struct kernel_symbol symbol = { .name = "" };
	bool named = source->name_kernel(source, address, &symbol);
	uint32_t module = add_module(frames, symbol.module);
	struct location name = { .function = profile_add_text(
					 profile, symbol.name,
					 length_without_clone_suffix(symbol.name)) };
	uint32_t frame = (uint32_t)expired;

	if (!expired || !frame_is(profile, frame, module, name.function)) {
		frame = profile_add_frame(profile, module, address);
		if (named)
			profile_name_frame(profile, frame, symbol.offset, &name, 1);
	}

	/* BPF programs and trampolines are listed without a module, or with one that is none. */
	if (!named || text_starts_with(symbol.name, "bpf_") ||
	    (symbol.module &&
	     (!strcmp(symbol.module, "bpf") || text_starts_with(symbol.module, "__builtin"))))
		return (uint64_t)frames->generation << 32 | frame;
	if (!expired)
		functions_add(frames->segment, functions_key(frames), frame, symbol.size);
	return lasting_entry(frames, frame);
}

/* Asking the kernel takes thousands of instructions, so it is asked once for each function. */
static uint64_t add_address(struct kernel_frames *frames, uint64_t address)
{
	struct segment *segment = frames->segment;
	const struct frame *model = functions_find(segment, functions_key(frames), address);

	if (!model)
		return look_up(frames, address, 0);

	uint32_t frame = profile_add_frame(&segment->profile, model->module, address);

	functions_name(segment, functions_key(frames), frame);
	return lasting_entry(frames, frame);
}

void kernel_frames_find(struct kernel_frames *frames, const __u64 *addresses, size_t count,
			uint32_t *found)
{
	struct map *cache = segment_cache(frames->segment, frames);

	while (count--) {
		uint64_t entry = map_get(cache, addresses[count]);

		if (entry >> 32 < frames->generation) {
			entry = entry ? look_up(frames, addresses[count], entry) :
					add_address(frames, addresses[count]);
			map_put(cache, addresses[count], entry);
		}
		*found++ = (uint32_t)entry;
	}
}

/*
 * To name an address in a module, the kernel goes through all of that module's symbols. So those
 * names last until there has been a device event, as there is for each module that comes or goes.
 */
void kernel_frames_expire(struct kernel_frames *frames)
{
	char events[sizeof(frames->events)] = "";

	frames->generation++;
	if (pread(frames->events_fd, events, sizeof(events), 0) > 0 &&
	    !memcmp(events, frames->events, sizeof(events)))
		return;
	memcpy(frames->events, events, sizeof(events));
	segment_drop_cache(frames->segment, functions_key(frames));

	struct map *cache = segment_cache(frames->segment, frames);

	map_for_each(slot, cache)
		if (slot->value >> 32 == WHILE_MODULES_STAY)
			slot->value =
				(uint64_t)(frames->generation - 1) << 32 | (uint32_t)slot->value;
}
