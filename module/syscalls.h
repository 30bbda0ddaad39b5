/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_SYSCALLS_H
#define RINGPROF_SYSCALLS_H

#include "uapi/ringprof.h"

struct ringprof_session;

int ringprof_syscalls_init(void);
int ringprof_syscalls_configure(struct ringprof_session *session,
				const struct ringprof_syscalls __user *request);
void ringprof_syscalls_detach(struct ringprof_session *session);

#endif
