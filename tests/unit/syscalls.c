// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>

#include "check.h"
#include "events/syscall_table.h"
#include "profile/fields.h"
#include "report/trace.h"

static char printed[1024];

static FILE *begin_printing(void)
{
	return fmemopen(printed, sizeof(printed), "w");
}

static const char *signature(bool is_32bit, int32_t number)
{
	struct syscall_description call;
	FILE *out = begin_printing();

	syscall_describe(is_32bit, number, &call);
	fputs(call.name, out);
	for (unsigned int i = 0; i < call.argument_count; i++)
		fprintf(out, ",%c%s", call.arguments[i].type, call.arguments[i].name);
	fclose(out);
	return printed;
}

TEST(a_number_means_another_call_to_a_32_bit_program)
{
	CHECK_STR(signature(false, SYS_fstat), "fstat, fd,*buf");
	CHECK_STR(signature(true, SYS_fstat), "open,/path,%flags,%mode");
	CHECK_STR(signature(false, SYS_getpid), "getpid");
	CHECK_STR(signature(true, 90), "mmap,*args");
	CHECK_STR(signature(true, 195), "stat64,/path,*buf");
	CHECK_STR(signature(true, 213), "setuid32, uid");
	CHECK_STR(signature(true, 403), "clock_gettime64, clock,*time");
	CHECK_STR(signature(false, -1), "syscall_-1,*arg0,*arg1,*arg2,*arg3,*arg4,*arg5");
	CHECK_STR(signature(false, 400), "syscall_400,*arg0,*arg1,*arg2,*arg3,*arg4,*arg5");
}

TEST(no_argument_hides_another_field)
{
	for (int32_t i = 0; i < 2048; i++) {
		struct syscall_description call;

		syscall_describe(i % 2, i / 2, &call);
		for (unsigned int j = 0; j < call.argument_count; j++) {
			const char *name = call.arguments[j].name;

			CHECK(strcmp(name, "name") != 0 && strcmp(name, "result") != 0 &&
			      strcmp(name, "error") != 0);
			for (unsigned int k = 0; k < j; k++)
				CHECK(strcmp(name, call.arguments[k].name) != 0);
		}
	}
}

TEST(errors_have_names_and_so_have_the_restart_codes)
{
	CHECK_STR(syscall_error_name(ENOENT), "ENOENT");
	CHECK_STR(syscall_error_name(512), "ERESTARTSYS");
	CHECK_STR(syscall_error_name(516), "ERESTART_RESTARTBLOCK");
	CHECK_STR(syscall_error_name(4000), NULL);
}

static const char *constant(const char *call, const char *argument, uint64_t value)
{
	FILE *out = begin_printing();
	bool known = trace_print_constant(call, argument, value, out);

	fclose(out);
	return known ? printed : NULL;
}

TEST(constants_are_named_and_no_bit_is_dropped)
{
	CHECK_STR(constant("openat", "flags", O_RDWR | O_TMPFILE | 0x40000000),
		  "O_RDWR|O_TMPFILE|0x40000000");
	CHECK_STR(constant("openat", "dirfd", (uint64_t)AT_FDCWD), "AT_FDCWD");
	CHECK_STR(constant("openat", "dirfd", 4), NULL);
	CHECK_STR(constant("mkdir", "mode", 0750), "0750");
	CHECK_STR(constant("access", "mode", 0), "F_OK");
	CHECK_STR(constant("futex", "op", 128), "FUTEX_WAIT|FUTEX_PRIVATE_FLAG");
	CHECK_STR(constant("open_tree", "flags", 0), NULL);
}

TEST(the_summary_has_percentiles_and_leaves_out_calls_that_never_return)
{
	struct trace_summary summary = { 0 };
	struct profile profile;

	profile_init(&profile);

	struct kind kind = { profile_add_string(&profile, KIND_SYSCALL), MEASURE_DURATION };
	struct event event = { .kind = profile_add_kind(&profile, kind) };
	struct field fields[] = {
		{ profile_add_string(&profile, "name"), FIELD_STRING,
		  profile_add_string(&profile, "read") },
		{ profile_add_string(&profile, "result"), FIELD_SIGNED, 0 },
		{ profile_add_string(&profile, "error"), FIELD_STRING, 0 },
	};

	for (uint64_t i = 1; i <= 1001; i++) {
		event.weight = i * 1000;
		event.fields = profile_add_fields(&profile, fields, i > 1000 ? 1 : i > 7 ? 2 : 3);
		trace_summary_add(&summary, &profile, &event);
	}

	struct terminal terminal = { .out = begin_printing() };

	trace_summary_print(&summary, &terminal);
	fclose(terminal.out);
	CHECK_STR(printed, "Event  Count  Errors   Total     p50     p90     p99      Max\n"
			   "read    1000       7  500 ms  502 us  897 us  987 us  1.00 ms\n");
	profile_deinit(&profile);
}
