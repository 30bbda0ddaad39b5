// SPDX-License-Identifier: GPL-2.0-only
/*
 * The process that prints a recording while it is made. It is apart from the recorder so that
 * formatting takes no time from the rings.
 */
#pragma once

#include "base/child.h"
#include "base/text.h"

struct trace_printer {
	const char *output; /* a path, "-" for standard output, or NULL for standard error */
	bool stacks, summary;

	/* Set by trace_printer_start(). */
	struct child child;
	int fd;			/* the pipe to which the recorder writes */
	struct short_text path; /* a name for that descriptor */
};

bool trace_printer_start(struct trace_printer *printer, struct error *error);

enum trace_printer_end {
	PRINTER_FINISHED,
	PRINTER_CUT_OFF, /* its output was closed, as by head */
	PRINTER_FAILED,	 /* it has printed an error */
};

/* Waits until all has been printed. */
enum trace_printer_end trace_printer_stop(struct trace_printer *printer);
