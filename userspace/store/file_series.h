// SPDX-License-Identifier: GPL-2.0-only
/*
 * The files of a rotation or a flight recorder. For "-o DIR/web.rprof" they are
 * DIR/web-20260131T235959.123Z.rprof, so they sort by time, and end in ".part" until complete.
 * While a clock that was set back has them out of order, DIR/.web.order lists the true one.
 */
#pragma once

#include <stdint.h>

#include "base/new_file.h"
#include "base/parse.h"

struct file_series {
	char *directory; /* absolute */
	char *stem;
	char *plain_path; /* the one that was asked for, without a time */
	char *order_path;
	uint64_t last_ms; /* in the latest name */
};

/* `output` is a file's name, or a directory. */
bool series_init(struct file_series *series, const char *output, struct error *error);
void series_deinit(struct file_series *series);

/* Call new_file_deinit() after a failure too. */
bool series_begin_file(struct file_series *series, struct new_file *file, struct error *error);

/* Makes the file that was just begun the last for series_list(), in later runs too. */
void series_note_newest(const struct file_series *series, const char *path);

/* Finishes the files that a killed recorder left, and appends their paths. */
void series_adopt(struct file_series *series, struct word_list *adopted);
/* Appends the paths of the complete files, those of earlier runs too, oldest first. */
void series_list(const struct file_series *series, struct word_list *paths);
