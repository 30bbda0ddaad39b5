/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_VDSO_H
#define RINGPROF_VDSO_H

#include "uapi/ringprof.h"

void ringprof_vdso_note_exec(void);
int ringprof_vdso_read(struct ringprof_vdso *request);

#endif
