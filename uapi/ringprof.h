/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The protocol between the ringprof module and a reader.
 *
 * SESSIONS
 *
 * Each open() of /dev/ringprof is a session, which ends when its last descriptor and mapping are
 * gone. Open fails with EACCES without CAP_SYS_ADMIN, or CAP_PERFMON and CAP_SYS_PTRACE, in the
 * initial user namespace; with EPERM under lockdown; and with EBUSY past RINGPROF_MAX_SESSIONS.
 * The rights go with the descriptor: nothing later checks the caller's capabilities.
 *
 *	INFO	compare abi_version with RINGPROF_ABI_VERSION
 *	SETUP	once: makes the rings and starts map and process records
 *	TRACK	for each process to follow, under RINGPROF_ONLY_TRACKED
 *	REPLAY	for the processes that are already running
 *	START	starts the timers; STOP stops them, and may be followed by START again
 *	SYNC	then read the rings; repeat whenever poll() says so, and at least once a second
 *
 * RINGS
 *
 * Every CPU that has been online during the session has a ring. At RINGPROF_CONTROL_OFFSET(cpu),
 * map one page shared and writable: struct ringprof_control. At RINGPROF_DATA_OFFSET(cpu), map
 * ring_size + max_record bytes read-only. The ring's start shows again after its end, so no record
 * is ever split. mmap() fails with ENXIO for a CPU that has no ring yet.
 *
 * Head and tail count bytes and never wrap; a record lies at (position % ring_size).
 *
 *	module				reader
 *	load-acquire tail	(A)	load-acquire head	(C)
 *	write a record			read records
 *	store-release head	(B)	store-release tail	(D)
 *
 * (B) and (C) make a record whole before it is read. (D) and (A) have it read before it is
 * overwritten. The module reads nothing but the tail from the control page, and takes a tail
 * outside [head - ring_size, head] to mean that the ring is full.
 *
 * Each ring is in time order. To merge them, take SYNC's time, then every head, then consume the
 * records up to that time: a mapping then always comes before the samples that need it.
 *
 * As a ring fills, stack copies are shortened at 3/4 and samples are dropped at 7/8. The rest is
 * kept for map and process records. A CPU whose stack copies exceed both 16 KiB and 1/256 of the
 * ring samples less often from 1/4 on, and says so in each sample's period.
 *
 * FILES
 *
 * A map record for a regular file carries a hold, through which FILE yields that very file, even
 * if it has since been deleted or its mount is out of sight. A hold keeps the mount busy, but no
 * lock, lease or write access. It lasts until the reader drops it, or until it is
 * RINGPROF_HOLD_MS old and the reader has not called SYNC or FILE for as long. REPLAY makes more.
 *
 * COMPATIBILITY
 *
 * Within one RINGPROF_ABI_VERSION things are only added: ioctls, flags, counts, record types, and
 * meanings for reserved fields. A reader skips record types that it does not know and passes zero
 * in reserved fields; the module refuses what it does not know with EINVAL or ENOTTY. INFO is the
 * same in every version. Times are CLOCK_MONOTONIC nanoseconds, outside any time namespace.
 */
#ifndef _UAPI_RINGPROF_H
#define _UAPI_RINGPROF_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define RINGPROF_ABI_VERSION		1
#define RINGPROF_DEVICE			"/dev/ringprof"

#define RINGPROF_MAX_SESSIONS		8
#define RINGPROF_MAX_FREQUENCY		20000
#define RINGPROF_MIN_STACK_SIZE		(4U << 10)
#define RINGPROF_MAX_STACK_SIZE		(1U << 20)
#define RINGPROF_MIN_RING_SIZE		(64U << 10)
#define RINGPROF_MAX_RING_SIZE		(256U << 20)
#define RINGPROF_MAX_KERNEL_FRAMES	256
#define RINGPROF_MAX_LINKS		4096
#define RINGPROF_MAX_COMMAND		(16U << 10)
#define RINGPROF_MAX_REPLAY		(16U << 20)
#define RINGPROF_MAX_HOLDS		16384
#define RINGPROF_HOLD_MS		3000

struct ringprof_info {
	__u32 abi_version;
	__u32 nr_cpus;		/* CPU numbers are below this */
	__u64 kernel_anchor;	/* the address of schedule(), from which to undo KASLR */
	char release[32];	/* the module's */
};

enum ringprof_unwind {
	RINGPROF_UNWIND_NONE,	/* kernel stacks only */
	RINGPROF_UNWIND_FP,	/* the innermost bytes of the user stack, and its frame links */
	RINGPROF_UNWIND_COPY,	/* the live user stack */
};

#define RINGPROF_ONLY_TRACKED	(1U << 0)	/* only TRACK's processes and their descendants */
#define RINGPROF_ONLY_CGROUP	(1U << 1)	/* sample only in the subtree of cgroup_fd */

/*
 * SETUP fails with E2BIG if the rings together would take over a quarter of memory, and with ENOMEM
 * if those of all sessions would take over half.
 */
struct ringprof_config {
	__u32 abi_version;	/* EPROTO if it is not the module's */
	__u32 flags;
	__u32 frequency;	/* Hz; 0 for no timer */
	__u32 unwind;
	__u32 stack_size;	/* the most to copy */
	__u32 ring_size;	/* a power of two */
	__s32 cgroup_fd;	/* a cgroup v2 directory */
	__u32 cpu_mask_size;	/* bytes; 0 to sample on every CPU */
	__u64 cpu_mask;		/* points to a mask as sched_setaffinity() takes it */
	__u32 max_record;	/* out: no record in a ring is larger */
	__u32 reserved[5];
};

struct ringprof_sync {
	__u64 time;
	__u64 missed;		/* map and process records that never reached a ring */
	__u32 nr_rings;		/* grows when a CPU first comes online */
	__u32 reserved[3];
};

/*
 * Writes a RINGPROF_RECORD_EXISTING record, then a map record for each executable mapping, for the
 * first followed process whose id is at least `id`, and sets `id` to that. Fails with ESRCH if
 * there is none, EAGAIN if its mappings stay locked, and ENOSPC if the buffer is too small.
 */
struct ringprof_replay {
	__u64 buffer;
	__u32 size;		/* in: of the buffer; out: bytes written */
	__u32 id;
};

enum ringprof_file_action {
	RINGPROF_FILE_DROP,	/* ends the hold */
	RINGPROF_FILE_OPEN,	/* returns a read-only descriptor */
	RINGPROF_FILE_LOCATE,	/* returns an O_PATH descriptor: never waits for a file server */
};

/* Fails with ENOENT once the hold is over. */
struct ringprof_file {
	__u64 hold;
	__u64 path;		/* points to room for the file's path, or is 0 */
	__u32 path_size;
	__u32 action;
};

struct ringprof_symbol {
	__u64 address;
	char text[1016];	/* out: "name+0xOFFSET/0xSIZE [module]", or "0xADDRESS" */
};

/* The 32-bit vdso's image. Fails with ENOENT until a session has seen such a program start. */
struct ringprof_vdso {
	__u64 buffer;
	__u32 size;		/* in: of the buffer, or ENOSPC; out: of the image */
	__u32 reserved;
};

#define RINGPROF_IOC_MAGIC	0xb9
#define RINGPROF_IOC_INFO	_IOR(RINGPROF_IOC_MAGIC, 0x40, struct ringprof_info)
#define RINGPROF_IOC_SETUP	_IOWR(RINGPROF_IOC_MAGIC, 0x41, struct ringprof_config)
#define RINGPROF_IOC_TRACK	_IOW(RINGPROF_IOC_MAGIC, 0x42, __u32)	/* a pid; ESRCH */
#define RINGPROF_IOC_START	_IO(RINGPROF_IOC_MAGIC, 0x43)
#define RINGPROF_IOC_STOP	_IO(RINGPROF_IOC_MAGIC, 0x44)
#define RINGPROF_IOC_SYNC	_IOR(RINGPROF_IOC_MAGIC, 0x45, struct ringprof_sync)
#define RINGPROF_IOC_REPLAY	_IOWR(RINGPROF_IOC_MAGIC, 0x46, struct ringprof_replay)
#define RINGPROF_IOC_FILE	_IOW(RINGPROF_IOC_MAGIC, 0x47, struct ringprof_file)
#define RINGPROF_IOC_SYMBOL	_IOWR(RINGPROF_IOC_MAGIC, 0x48, struct ringprof_symbol)
#define RINGPROF_IOC_VDSO	_IOWR(RINGPROF_IOC_MAGIC, 0x49, struct ringprof_vdso)

#define RINGPROF_CONTROL_OFFSET(cpu)	((__u64)(cpu) << 32)
#define RINGPROF_DATA_OFFSET(cpu)	(RINGPROF_CONTROL_OFFSET(cpu) + (1U << 31))

/* Samples are counted in periods of the configured frequency. */
enum ringprof_count {
	RINGPROF_COUNT_IDLE,		/* samples of an idle CPU */
	RINGPROF_COUNT_RING_FULL,	/* samples lost for lack of room */
	RINGPROF_COUNT_NESTED,		/* samples lost because they interrupted a writer */
	RINGPROF_COUNT_LATE,		/* samples lost because the timer was a second late */
	RINGPROF_COUNT_RECORDS,		/* map and process records lost */
	RINGPROF_COUNT_HOLDS,		/* map records that lack a hold: all were in use */
	RINGPROF_NR_COUNTS = 14,
};

struct ringprof_control {
	__u64 head;
	__u64 records_lost_at;	/* when the latest run of lost records began */
	__u64 counts[RINGPROF_NR_COUNTS];
	__u64 tail;		/* the reader's */
};

enum ringprof_record_type {
	RINGPROF_RECORD_SAMPLE = 1,	/* struct ringprof_sample */
	RINGPROF_RECORD_MAP,		/* struct ringprof_map */
	RINGPROF_RECORD_FORK,		/* struct ringprof_process, as are those below */
	RINGPROF_RECORD_EXEC,		/* follows the new program's first map records */
	RINGPROF_RECORD_EXIT,		/* of the last thread; may come twice */
	RINGPROF_RECORD_EXISTING,	/* from REPLAY */
};

/* How every record starts. A new start_time or exec_id under one id is a new address space. */
struct ringprof_record {
	__u16 type;
	__u16 flags;		/* by type */
	__u32 size;		/* of the whole record; a multiple of 8 */
	__u64 time;
	__u64 start_time;	/* of the process */
	__u32 id;		/* its pid in the initial namespace */
	__u32 exec_id;		/* inherited by fork, and raised by exec */
	__u32 pid, tid;		/* as the opener sees them; 0 if it cannot */
	__u64 cgroup;		/* the id of the thread's v2 cgroup */
	char comm[16];		/* the thread's name at this moment; may lack a final zero */
};

#define RINGPROF_SAMPLE_KERNEL		(1U << 0)	/* it interrupted the kernel */
#define RINGPROF_SAMPLE_SOFTIRQ		(1U << 1)
#define RINGPROF_SAMPLE_USER_STACK	(1U << 2)
#define RINGPROF_SAMPLE_32BIT		(1U << 3)
#define RINGPROF_SAMPLE_SHORTENED	(1U << 4)	/* the ring was filling */

/*
 * Followed by nr_kernel addresses, innermost first, each inside the instruction that was running
 * or that made the call. With RINGPROF_SAMPLE_USER_STACK, a struct ringprof_user follows them.
 */
struct ringprof_sample {
	struct ringprof_record record;
	__u64 period;		/* nanoseconds; a multiple of the configured one */
	__u32 count;		/* periods that fell due together, as when interrupts were off */
	__u32 nr_kernel;
};

/*
 * Followed by pieces, in rising order of address, up to the record's end. They cover the stack
 * from its red zone to copy_end, less the pages that were not resident. If that is short of the
 * top, each later link of the frame-pointer chain has a piece. The last one reaches from 64 bytes
 * below its link to at most 1 KiB above.
 */
struct ringprof_user {
	__u64 registers[17];	/* in DWARF's order: ax dx cx bx si di bp sp r8..r15 ip */
	__u64 copy_end;
	__u64 top;		/* of the stack; 0 if unknown */
};

struct ringprof_piece {
	__u64 address;
	__u32 size;		/* of the bytes that follow; a multiple of 8 */
	__u32 reserved;
};

#define RINGPROF_MAP_FILE	(1U << 0)	/* a regular file; otherwise plain memory */
#define RINGPROF_MAP_VDSO	(1U << 1)

/* An executable mapping, which replaces whatever it overlaps. */
struct ringprof_map {
	struct ringprof_record record;
	__u64 start, end;
	__u64 offset;		/* in the file; all from here on needs RINGPROF_MAP_FILE */
	__u64 hold;		/* 0 if there is none */
	__u64 inode, size, mtime;
	__u32 device, generation;
	__u64 fs_magic;		/* as in statfs(), of the filesystem that has the contents */
	__u64 mount;		/* equal for files that were reached through one mount */
	char name[64];		/* the start of the path's last component */
};

#define RINGPROF_PROCESS_SAMPLED	(1U << 0)	/* within the cgroup and CPU filters */

/* EXEC and EXISTING are followed by the arguments, each ending in a zero byte unless cut. */
struct ringprof_process {
	struct ringprof_record record;
	__u32 ppid;		/* as the opener sees it */
	__u32 inner_pid;	/* in the process's own namespace */
	__u32 forker_id;	/* FORK: the process whose mappings it inherits */
	__u32 command_size;
};

#endif /* _UAPI_RINGPROF_H */
