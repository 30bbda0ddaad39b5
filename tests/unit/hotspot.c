// SPDX-License-Identifier: GPL-2.0-only
#include "../fuzz/small_jvm.h"
#include "check.h"

static struct jvm jvm;

TEST(a_stack_passes_through_compiled_code_the_interpreter_and_a_stub)
{
	jvm_start(&jvm);
	CHECK_INT(walk_stack(&jvm.runtimes, COMPILED + CODE + 257), 3);
	jvm_stop(&jvm);
}

TEST(code_is_found_where_a_freed_method_had_its_header)
{
	uint64_t blob = COMPILED + 8, code = COMPILED + CODE - 16;

	jvm_start(&jvm);
	walk_stack(&jvm.runtimes, COMPILED + CODE + 257);
	put(blob, NMETHOD_ID, 2);
	put(blob, BLOB_CODE, code);
	put(blob, NMETHOD_ENTRY, code);
	put(blob, BLOB_FRAME_COMPLETE, code);
	CHECK_INT(walk_stack(&jvm.runtimes, code + 8), 3);
	jvm_stop(&jvm);
}
