// SPDX-License-Identifier: GPL-2.0-only
/* What perf events do not say, from /proc. A process may be gone by the time it is asked about. */
#pragma once

#include "base/parse.h"
#include "privsep/broker_client.h"

enum { COMM_SIZE = 16 };

struct proc_stat {
	char comm[COMM_SIZE];
	bool is_zombie;
	uint32_t ppid;
	uint64_t start_time; /* CLOCK_MONOTONIC, rounded down to a clock tick */
};

/* An executable mapping, as perf or /proc describes it. */
struct proc_mapping {
	uint64_t start, end, offset;
	uint64_t device, inode, generation; /* the last is 0 where unknown */
	const char *path;
};

/* Replaces the list with the threads of a process, or with all processes if the pid is 0. */
void proc_list(uint32_t pid, struct number_list *ids);
/* Call these two before the reader gives up its privileges. */
void proc_append_children(uint32_t pid, uint32_t tid, struct number_list *pids);
void proc_list_online_cpus(struct number_list *cpus);

bool proc_read_stat(struct opener *opener, uint32_t tid, struct proc_stat *stat);
/* The pid in the process's own namespace, or 0. */
uint32_t proc_read_inner_pid(struct opener *opener, uint32_t pid);
/* Sets its effective user id, unless the process that began then is gone. */
bool proc_read_uid(struct opener *opener, uint32_t pid, uint64_t start_time, uint32_t *uid);
/* The start of a thread's file, such as "cmdline", and then a zero byte. Returns its length. */
size_t proc_read_entry(struct opener *opener, uint32_t tid, const char *name, char *text,
		       size_t size);

/* The text of /proc/TID/maps, which is empty if it cannot be read; free() it. */
char *proc_read_maps(struct opener *opener, uint32_t tid);
/* Takes the next mapping of code or of the SDK from such a text, which it cuts into lines. */
bool proc_next_mapping(char **text, struct proc_mapping *mapping);
