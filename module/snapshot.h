/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_SNAPSHOT_H
#define RINGPROF_SNAPSHOT_H

#include "session.h"

int ringprof_snapshot(struct ringprof_session *session, struct ringprof_snapshot *request);

#endif
