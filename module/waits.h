/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_WAITS_H
#define RINGPROF_WAITS_H

#include "uapi/ringprof.h"

struct ringprof_session;
struct ringprof_thread;

int ringprof_waits_init(void);
int ringprof_waits_configure(struct ringprof_session *session, const struct ringprof_waits *waits);
void ringprof_waits_detach(struct ringprof_session *session);
void ringprof_waits_note_exit(struct ringprof_session *session);

/* For snapshots. */
u64 ringprof_waits_since(struct ringprof_session *session);
u64 ringprof_waits_take_short(struct ringprof_thread *thread, u64 now, struct ringprof_wait *wait);

#endif
