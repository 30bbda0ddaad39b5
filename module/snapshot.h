/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_SNAPSHOT_H
#define RINGPROF_SNAPSHOT_H

#include "uapi/ringprof.h"

struct ringprof_session;

int ringprof_snapshot(struct ringprof_session *session, struct ringprof_snapshot *request);

#endif
