// SPDX-License-Identifier: GPL-2.0-only
#include "track/segment.h"

#include <unistd.h>

#include "base/file.h"
#include "check.h"
#include "events/dispatch.h"
#include "track/functions.h"
#include "track/kernel_frames.h"
#include "track/redact.h"

static struct segment segment;

static uint64_t tell_time(struct sample_source *source)
{
	(void)source;
	return 1000;
}

static void begin(const struct segment_settings *settings)
{
	static const struct source_settings everywhere;
	static struct sample_source source = { .name = "test",
					       .settings = &everywhere,
					       .now = tell_time };

	segment_init(&segment, settings, &source, NULL);
}

static const char *text(string_id id)
{
	return profile_string(&segment.profile, id);
}

TEST(caches_and_constants_end_with_their_segment)
{
	static const char word[] = "word";
	int one, other;

	begin(&(struct segment_settings){ 0 });
	map_put(segment_cache(&segment, &one), 7, 70);
	CHECK_INT(map_get(segment_cache(&segment, &one), 7), 70);
	CHECK_INT(map_get(segment_cache(&segment, &other), 7), 0);
	CHECK_STR(text(segment_constant(&segment, word)), "word");

	segment_begin_next(&segment);
	profile_add_string(&segment.profile, "what now has the word's old index");
	CHECK_INT(map_get(segment_cache(&segment, &one), 7), 0);
	CHECK_STR(text(segment_constant(&segment, word)), "word");
	segment_deinit(&segment);
}

TEST(only_declared_kinds_are_listed_in_the_next_segment)
{
	begin(&(struct segment_settings){ 0 });
	segment_kind(&segment, KIND_MARKER, MEASURE_COUNT);
	segment_declare_kind(&segment, KIND_OFF_CPU, MEASURE_DURATION);
	CHECK_INT(segment_kind(&segment, KIND_OFF_CPU, MEASURE_DURATION), 1);

	segment_begin_next(&segment);
	CHECK_INT(segment.profile.kinds.count, 1);
	CHECK_STR(text(segment.profile.kinds.items[0].name), KIND_OFF_CPU);
	CHECK_INT(segment_kind(&segment, KIND_OFF_CPU, MEASURE_DURATION), 0);
	segment_deinit(&segment);
}

static void check_recorded(bool is_private, const char *command, const char *function,
			   const char *file)
{
	struct resolved resolved = {
		1, 0, .locations = { { "JS:*sum /home/a b/app.js:3:1", "/src/app.js", 3 } }
	};
	char *words[] = { "cat", "/home/secret", NULL };

	begin(&(struct segment_settings){ .command = words, .is_private = is_private });

	const struct profile *profile = &segment.profile;
	uint32_t module = segment_add_module(&segment, MODULE_JIT, "[jit]", "");

	redact_name_frame(&segment, profile_add_frame(&segment.profile, module, 0), &resolved);
	CHECK_STR(text(profile->origins.items[0].command), command);
	CHECK_INT(!profile->origins.items[0].host, is_private);
	CHECK_STR(text(profile->locations.items[0].function), function);
	CHECK_STR(text(profile->locations.items[0].file), file);
	segment_deinit(&segment);
}

TEST(a_private_segment_has_no_command_host_or_directory)
{
	check_recorded(false, "cat /home/secret", "JS:*sum /home/a b/app.js:3:1", "/src/app.js");
	check_recorded(true, "", "JS:*sum app.js:3:1", "app.js");
}

TEST(each_handler_checks_the_detail_of_its_records)
{
	struct {
		struct ringprof_sample sample;
		struct ringprof_syscall call;
	} record = { .sample = { .record.size = sizeof(record),
				 .detail_size = sizeof(record.call) } };
	struct ringprof_record *header = &record.sample.record;

	header->type = RINGPROF_RECORD_SYSCALL;
	CHECK(!event_record_is_damaged(header));
	record.call.text_sizes[5] = 1;
	CHECK(event_record_is_damaged(header));

	record.sample.detail_size = 0;
	for (header->type = RINGPROF_RECORD_WAIT; header->type <= RINGPROF_RECORD_THREAD;
	     header->type++)
		CHECK(event_record_is_damaged(header));
	/* A type that a later module adds is skipped, and is no damage. */
	CHECK(!event_record_is_damaged(header));
}

TEST(a_waker_that_is_ahead_of_its_exec_does_not_spoil_later_samples)
{
	struct ringprof_record before = { .id = 5, .pid = 5, .tid = 5, .comm = "old" };
	struct ringprof_record after = {
		.id = 5, .exec_id = 1, .pid = 5, .tid = 5, .time = 1, .comm = "new"
	};
	struct processes processes;

	begin(&(struct segment_settings){ 0 });
	processes_init(&processes, &segment, NULL);

	struct tracked_process *process = processes_find(&processes, &before);

	/* While it has an SDK client, only the collector may end its program. */
	process->client = (struct sdk_client *)&processes;
	processes_thread(&processes, processes_find(&processes, &after), &after);
	process->client = NULL;

	uint32_t thread = processes_thread(&processes, processes_find(&processes, &after), &after);
	uint32_t index = segment.profile.threads.items[thread].process;

	CHECK_STR(text(segment.profile.processes.items[index].name), "new");

	/* Another thread adds nothing to what has to be written of the process. */
	size_t changes = segment.profile.changed_processes.count;

	after.tid = 6;
	processes_thread(&processes, process, &after);
	CHECK_INT(segment.profile.changed_processes.count, changes);
	processes_deinit(&processes);
	segment_deinit(&segment);
}

TEST(an_address_in_a_function_that_is_known_is_named_at_once)
{
	struct resolved names = { 1, 0x10, 0x1000, { { "work", "", 0 } } };
	struct profile *profile = &segment.profile;
	int file, other;

	begin(&(struct segment_settings){ 0 });
	redact_name_frame(&segment, profile_add_frame(profile, 0, 0x5010), &names);
	functions_add(&segment, &file, 0, names.alike_size);
	CHECK(!functions_name(&segment, &file, profile_add_frame(profile, 0, 0x4fff)));
	CHECK(!functions_name(&segment, &file, profile_add_frame(profile, 0, 0x6000)));

	uint32_t last = profile_add_frame(profile, 0, 0x5fff);
	const struct frame *frame = &profile->frames.items[last];

	CHECK(!functions_name(&segment, &other, last));
	CHECK(functions_name(&segment, &file, last));
	CHECK_INT(frame->symbol_offset, 0xfff);
	CHECK_STR(text(profile->locations.items[frame->first_location].function), "work");
	segment_deinit(&segment);
}

static struct kernel_symbol loaded;

static bool name_loaded(struct sample_source *source, uint64_t address,
			struct kernel_symbol *symbol)
{
	(void)source, (void)address;
	*symbol = loaded;
	return true;
}

static const struct frame *kernel_frame(struct kernel_frames *frames, __u64 address)
{
	uint32_t frame;

	kernel_frames_find(frames, &address, 1, &frame);
	return &segment.profile.frames.items[frame];
}

static const char *kernel_name(struct kernel_frames *frames, __u64 address)
{
	uint32_t location = kernel_frame(frames, address)->first_location;

	return text(segment.profile.locations.items[location].function);
}

static const char *kernel_name_after_sweep(struct kernel_frames *frames)
{
	kernel_frames_expire(frames);
	return kernel_name(frames, 0xffffffffc0001000);
}

TEST(the_kernel_is_asked_once_for_a_function_until_a_module_comes_or_goes)
{
	const __u64 start = 0xffffffffc0001000;
	struct kernel_frames frames = { &segment, .generation = 1,
					.events_fd = file_from_memory("7\n", 2) };

	begin(&(struct segment_settings){ 0 });
	segment.source->name_kernel = name_loaded;
	kernel_frames_expire(&frames);
	loaded = (struct kernel_symbol){ "ovl_read", "overlay", 0x10, 0x100 };
	CHECK_STR(kernel_name(&frames, start + 0x10), "ovl_read");
	loaded = (struct kernel_symbol){ "filter", "bpf", 0, 0x100 };
	CHECK_STR(kernel_name(&frames, start + 0xff), "ovl_read");
	CHECK_INT(kernel_frame(&frames, start + 0xff)->symbol_offset, 0xff);
	CHECK_STR(kernel_name(&frames, start + 0x100), "filter");
	loaded = (struct kernel_symbol){ "xfs_read", "xfs", 0, 1 };
	CHECK_STR(kernel_name(&frames, start + 0x101), "xfs_read");
	CHECK_INT(pwrite(frames.events_fd, "8", 1, 0), 1);
	kernel_frames_expire(&frames);
	CHECK_STR(kernel_name(&frames, start + 0x20), "xfs_read");
	CHECK_STR(kernel_name(&frames, start + 0xff), "xfs_read");
	close(frames.events_fd);
	segment_deinit(&segment);
}

TEST(what_takes_a_kernel_modules_address_gets_its_own_name)
{
	struct kernel_frames frames = { &segment, .generation = 1,
					.events_fd = file_from_memory("7\n", 2) };

	begin(&(struct segment_settings){ 0 });
	segment.source->name_kernel = name_loaded;
	loaded = (struct kernel_symbol){ "ovl_read", "overlay", 0, 0x2000 };
	CHECK_STR(kernel_name_after_sweep(&frames), "ovl_read");
	loaded = (struct kernel_symbol){ "filter", "bpf", 0, 0x2000 };
	CHECK_STR(kernel_name_after_sweep(&frames), "ovl_read");
	CHECK_INT(pwrite(frames.events_fd, "8", 1, 0), 1);
	CHECK_STR(kernel_name_after_sweep(&frames), "filter");

	/* BPF programs come and go without an event, and so may anything where none can be seen. */
	loaded = (struct kernel_symbol){ "fuse_read", "fuse", 0, 0x2000 };
	CHECK_STR(kernel_name_after_sweep(&frames), "fuse_read");
	close(frames.events_fd);
	frames.events_fd = -1;
	loaded = (struct kernel_symbol){ "xfs_read", "xfs", 0, 0x2000 };
	CHECK_STR(kernel_name_after_sweep(&frames), "xfs_read");
	segment_deinit(&segment);
}
