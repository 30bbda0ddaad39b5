// SPDX-License-Identifier: GPL-2.0-only
/* Carries out the requests of `ringprof ctl`. */
#pragma once

#include "record/ctl_socket.h"
#include "store/storage.h"

struct steering {
	struct control control;
	VEC(int) awaiting_file; /* clients that asked for a dump */
};

void steering_deinit(struct steering *steering);
/* Call it when the control's descriptor is readable. */
void steering_serve(struct steering *steering, struct recorder *recorder, struct storage *storage);
/* Answers those that wait for a dump: with its path, or else with the error. */
void steering_tell_of_file(struct steering *steering, const char *path, const struct error *error);
