// SPDX-License-Identifier: GPL-2.0-only
#include "profile/own_code.h"

#include <fnmatch.h>

#include "base/text.h"

static bool is_library(const struct function *function, bool under_runtime)
{
	static const char *const modules[] = { "libc.so*",  "libc-[0-9]*", "libpthread*",
					       "ld-*",	    "libstdc++*",  "libc++*",
					       "libgcc_s*", "libstd-*",	   "\\[vdso*",
					       NULL };
	/* These may be inlined or linked into the program. */
	static const char *const names[] = {
		"__*",	      "pthread_*", "std::*",	"<std::*",   "core::*",
		"<core::*",   "alloc::*",  "<alloc::*", "runtime.*", "runtime/internal/*",
		"internal/*", "syscall.*", NULL
	};
	static const char *const runtimes[] = { "python*",   "libpython*", "*.cpython-*",
						"libjvm.so", "libjava.so", "libnio.so",
						"libnet.so", NULL };
	const char *module = text_base_name(function->module);

	if (function->code_type != CODE_USER)
		return function->code_type != CODE_JIT && function->code_type != CODE_LABEL;
	return text_matches_any(module, modules) || text_matches_any(function->name, names) ||
	       (under_runtime && text_matches_any(module, runtimes));
}

size_t own_code_depth(const struct view *view, const struct path *path)
{
	bool under_runtime = false;
	size_t depth = path->count;

	vec_for_each(id, path)
		under_runtime |= view_function(view, *id)->code_type == CODE_JIT;
	while (depth && is_library(view_function(view, path->items[depth - 1]), under_runtime))
		depth--;
	return depth ? depth : path->count;
}

static bool is_foreign(const struct function *function, const char *file)
{
	static const char *const modules[] = { "*.so", "*.so.[0-9]*", NULL };
	static const char *const files[] = { "/usr/include/*",
					     "/usr/lib/gcc/*",
					     "*/lib/python[23]*",
					     "*/lib64/python3*",
					     "*-packages/*",
					     "<frozen *",
					     "/rustc/*",
					     "*/.cargo/registry/*",
					     "*/pkg/mod/*",
					     "/usr/lib/go*/src/*",
					     "/usr/share/go*/src/*",
					     "/usr/local/go/src/*",
					     NULL };
	static const char *const java[] = {
		"java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*", NULL
	};

	return is_library(function, false) || text_matches_any(function->module, modules) ||
	       text_matches_any(file, files) ||
	       (function->code_type == CODE_JIT && text_matches_any(function->name, java));
}

enum owner own_code_owner(const struct view *view, uint32_t entry, const struct word_list *globs)
{
	const struct function *function = view_function(view, entry);
	const char *file = profile_string(view->profile, view_entry(view, entry)->file);

	vec_for_each(glob, globs)
		if (filter_matches_path(*glob, function->module) ||
		    filter_matches_path(*glob, file) || !fnmatch(*glob, function->name, 0))
			return OWNER_USER;
	if (globs->count || is_foreign(function, file))
		return OWNER_LIBRARY;
	return is_library(function, true) ? OWNER_RUNTIME : OWNER_USER;
}
