/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_MAPS_H
#define RINGPROF_MAPS_H

#include "uapi/ringprof.h"

struct ringprof_session;
struct task_struct;
struct vm_area_struct;

int ringprof_maps_attach(struct ringprof_session *session);
void ringprof_maps_detach(struct ringprof_session *session);
bool ringprof_maps_wanted(struct ringprof_session *session, struct task_struct *task,
			  struct vm_area_struct *vma);
bool ringprof_maps_describe(struct ringprof_session *session, struct task_struct *task,
			    struct vm_area_struct *vma, bool may_lock, struct ringprof_map *map);
int ringprof_maps_check(struct ringprof_session *session, const struct ringprof_range *range);

#endif
