// SPDX-License-Identifier: GPL-2.0-only
#include "base/clone_suffix.h"

#include <string.h>

#include "check.h"

#define CHECK_CUT(kept, suffix) CHECK(length_without_clone_suffix(kept suffix) == strlen(kept))

TEST(suffixes_are_cut_from_the_first_one)
{
	CHECK_CUT("parse", ".cold");
	CHECK_CUT("parse", ".part.0.constprop.1.cold");
	CHECK_CUT("parse", ".llvm.1234");
	CHECK_CUT("main._omp_fn.0", ".isra.0");
	CHECK_CUT("parse(int)", " [clone .isra.0] [clone .cold]");
}

TEST(a_programmers_own_dots_stay)
{
	CHECK_CUT("main.part", "");
	CHECK_CUT("main.colder", "");
	CHECK_CUT("org.llvm.Parser.run", "");
	CHECK_CUT("shop..cold..Of", "");
	CHECK_CUT(".cold", "");
}
