/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_TASKS_H
#define RINGPROF_TASKS_H

#include "uapi/ringprof.h"

struct ringprof_session;
struct task_struct;

int ringprof_tasks_init(void);
int ringprof_tasks_attach(struct ringprof_session *session);
void ringprof_tasks_detach(struct ringprof_session *session);

void ringprof_tasks_identify(struct ringprof_session *session, struct task_struct *task,
			     enum ringprof_record_type type, struct ringprof_record *record);
void ringprof_tasks_describe(struct ringprof_session *session, struct task_struct *task,
			     enum ringprof_record_type type, struct ringprof_process *process);
u32 ringprof_tasks_end_command(struct ringprof_process *process, u32 length);

#endif
