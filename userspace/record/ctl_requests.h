// SPDX-License-Identifier: GPL-2.0-only
/* Carries out the requests of `ringprof ctl`. */
#pragma once

#include "record/ctl_socket.h"
#include "record/run.h"
#include "store/storage.h"

/* Call it when the socket's descriptor is readable. */
void ctl_requests_serve(struct ctl_socket *ctl, const struct record_options *options,
			struct collector *collector, struct storage *storage);
