/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_REPLAY_H
#define RINGPROF_REPLAY_H

#include "uapi/ringprof.h"

struct ringprof_session;

int ringprof_replay(struct ringprof_session *session, struct ringprof_replay *request);

#endif
