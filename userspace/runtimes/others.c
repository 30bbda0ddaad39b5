// SPDX-License-Identifier: GPL-2.0-only
/* Runtimes whose own frames are not read. Some can write a map of their generated code. */
#include "runtimes/runtime.h"

#define NAMES(...)                          \
	.file_names = (const char *const[]) \
	{                                   \
		__VA_ARGS__, NULL           \
	}

const struct runtime_type other_runtimes[] = {
	{ NAMES("node", "nodejs", "libnode.so*"), .keeps_frame_pointers = true,
	  .map_advice = "JavaScript has no names: run node with --perf-basic-prof and "
			"--interpreted-frames-native-stack" },
	{ NAMES("chrome", "chromium*", "deno", "electron", "libv8*.so*"),
	  .keeps_frame_pointers = true },
	{ NAMES("libcoreclr.so"), .stub_names = "stub ",
	  .map_advice = ".NET code has no names: run it with DOTNET_PerfMapEnabled=1 and "
			"DOTNET_PerfMapStubGranularity=2" },
	{ NAMES("ruby", "ruby[0-9]*", "libruby*.so*"),
	  .advice =
		  "Ruby shows only its interpreter's C frames: from 3.3, --yjit --yjit-perf names "
		  "the code that it compiles" },
	{ NAMES("php", "php[0-9]*", "php-cgi*", "php-fpm*", "libphp*.so*"),
	  .advice = "PHP shows only its interpreter's C frames: with its JIT on, "
		    "opcache.jit_debug=0x10 names the code that it compiles" },
	{ 0 },
};
