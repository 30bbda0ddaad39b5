/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_TIMER_H
#define RINGPROF_TIMER_H

struct ringprof_cpu;
struct ringprof_session;

int ringprof_timers_init(void);
void ringprof_timers_exit(void);

void ringprof_timer_init(struct ringprof_cpu *cpu, struct ringprof_session *session);
int ringprof_timers_start(struct ringprof_session *session);
void ringprof_timers_stop(struct ringprof_session *session);

#endif
