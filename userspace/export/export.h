// SPDX-License-Identifier: GPL-2.0-only
/* The formats of other programs. Each is one file, and one row of the table in export.c. */
#pragma once

#include <stdio.h>

#include "profile/sums.h"
#include "profile/view.h"

enum { EXPORT_MAX_FILES = 2 };

struct export_format {
	const char *name;
	const char *patterns[4]; /* the names of outputs that imply it */
	/* One file without a name, or the named files of a directory. Errors are left in `out`. */
	struct export_file {
		const char *name;
		void (*write)(const struct view *view, FILE *out);
	} files[EXPORT_MAX_FILES];
	/* If set, it says whether the view has anything that the format can hold. */
	bool (*check)(const struct view *view, struct error *error);
	bool binary;
	bool in_order;	  /* needs the events sorted by time */
	bool many_kinds;  /* keeps kinds of events apart, so takes them all by default */
	bool whole_heap;  /* keeps allocated and live bytes apart */
	bool only_sums;	  /* adds events up, */
	unsigned details; /* and keeps these of enum detail apart */
	bool unweighted;  /* has no weights, so repeats a sample that stands for several */
};

/* Ends with NULL. */
extern const struct export_format *const export_formats[];

/* Both return NULL if there is none. */
const struct export_format *export_format_named(const char *name);
const struct export_format *export_format_for_path(const char *path);

static inline bool export_is_directory(const struct export_format *format)
{
	return format->files[0].name;
}

/* The path "-" is standard output. After a failure, what was at the path is as it was. */
bool export_write(const struct export_format *format, const struct view *view, const char *path,
		  struct error *error);
