// SPDX-License-Identifier: GPL-2.0-only
/* Carries out the requests of `ringprof ctl`. */
#pragma once

#include "record/ctl_socket.h"
#include "record/options.h"
#include "store/storage.h"

struct ctl_requests {
	struct ctl_socket ctl;
	VEC(int) awaiting_file; /* clients that asked for a dump */
};

void ctl_requests_deinit(struct ctl_requests *requests);
/* Call it when the socket's descriptor is readable. */
void ctl_requests_serve(struct ctl_requests *requests, const struct record_options *options,
			struct collector *collector, struct storage *storage);
/* Answers those that wait for a dump: with its path, or else with the error. */
void ctl_requests_tell_of_file(struct ctl_requests *requests, const char *path,
			       const struct error *error);
