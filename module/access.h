/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_ACCESS_H
#define RINGPROF_ACCESS_H

#include <linux/cred.h>

#include "uapi/ringprof.h"

struct path;

/* What a session's opener was allowed at the time. */
struct ringprof_access {
	kuid_t uid;
	kgid_t gid;
	kernel_cap_t capabilities;
	bool traces_all;	/* CAP_SYS_PTRACE */
	bool enters_all;	/* any directory */
	bool follows_links;	/* those in /proc/PID/map_files */
};

/* How far the opener would get with a process's mapped files. Each includes those before. */
enum ringprof_reach {
	RINGPROF_REACH_NOTHING,
	RINGPROF_REACH_PATHS,	/* it may read /proc/PID/maps */
	RINGPROF_REACH_SHARED,	/* it may open what is in /proc/PID/fd, as a memfd is at first */
	RINGPROF_REACH_FILES,	/* it may open what is in /proc/PID/map_files */
};

int ringprof_access_init(struct ringprof_access *access);
enum ringprof_reach ringprof_access_reach(const struct ringprof_access *access,
					  struct task_struct *task, struct mm_struct *mm);
int ringprof_access_check(enum ringprof_reach reach, enum ringprof_file_action action,
			  const struct cred *opener, const char *name, struct path *path);

#endif
