// SPDX-License-Identifier: GPL-2.0-only
#include "privsep/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "privsep/sdk_memfd.h"
#include "profile/profile.h"

void proc_list(uint32_t pid, struct number_list *ids)
{
	DIR *directory = opendir(pid ? text_format("/proc/%u/task", pid).text : "/proc");
	uint64_t id;

	ids->count = 0;
	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));)
		if (parse_number(entry->d_name, &id))
			vec_push(ids, (uint32_t)id);
	closedir(directory);
}

/* Appends the numbers and ranges in a text, and frees that. */
static void append_numbers(char *text, uint32_t max, struct number_list *list)
{
	for (char *rest = text, *word; (word = strsep(&rest, " \n"));)
		parse_number_list(word, max, list);
	free(text);
}

void proc_append_children(uint32_t pid, uint32_t tid, struct number_list *pids)
{
	append_numbers(path_read_text("/proc/%u/task/%u/children", pid, tid), INT32_MAX, pids);
}

void proc_list_online_cpus(struct number_list *cpus)
{
	append_numbers(path_read_text("/sys/devices/system/cpu/online"), PROFILE_MAX_CPUS - 1,
		       cpus);
	if (cpus->count)
		return;
	/* A container may have no /sys. */
	for (uint32_t cpu = 0, count = (uint32_t)get_nprocs(); cpu < count; cpu++)
		vec_push(cpus, cpu);
}

/* Most entries are open to anyone, unless /proc has hidepid. Asking the broker costs far more. */
static int open_entry(struct opener *opener, uint32_t tid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/task/%u/%s", tid, tid, name);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 ? fd : opener->open(opener, 0, path);
}

size_t proc_read_entry(struct opener *opener, uint32_t tid, const char *name, char *text,
		       size_t size)
{
	int fd = open_entry(opener, tid, name);
	ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
	size_t length = (size_t)MAX(got, 0);

	close_if_open(fd);
	text[length] = '\0';
	return length;
}

static const char *skip_words(const char *text, int count)
{
	for (; count; count--) {
		text += strcspn(text, " ");
		text += strspn(text, " ");
	}
	return text;
}

bool proc_read_stat(struct opener *opener, uint32_t tid, struct proc_stat *stat)
{
	enum { STATE = 1, PPID = 2, START_TIME = 20 }; /* words after the name */
	char text[1024];

	proc_read_entry(opener, tid, "stat", text, sizeof(text));

	const char *name = strchr(text, '('), *rest = strrchr(text, ')');

	if (!name || !rest || rest < name)
		return false;

	uint64_t since_boot = strtoull(skip_words(rest, START_TIME), NULL, 10) *
			      (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
	uint64_t awake = clock_ns(CLOCK_MONOTONIC), asleep = clock_ns(CLOCK_BOOTTIME) - awake;

	*stat = (struct proc_stat){
		.is_zombie = strchr("ZX", *skip_words(rest, STATE)),
		.ppid = (uint32_t)strtoul(skip_words(rest, PPID), NULL, 10),
		.start_time = since_boot > asleep ? since_boot - asleep : 0,
	};
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(rest - name - 1), name + 1);
	return true;
}

uint32_t proc_read_inner_pid(struct opener *opener, uint32_t pid)
{
	char text[4096];

	proc_read_entry(opener, pid, "status", text, sizeof(text));

	char *line = strstr(text, "\nNStgid:\t");

	if (!line)
		return 0;
	*strchrnul(line + 1, '\n') = '\0';
	return (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
}

bool proc_read_uid(struct opener *opener, uint32_t pid, uint64_t start_time, uint32_t *uid)
{
	char text[1024];
	struct proc_stat stat;

	proc_read_entry(opener, pid, "status", text, sizeof(text));

	const char *line = strstr(text, "\nUid:\t");
	const char *effective = line ? strchr(line + strlen("\nUid:\t"), '\t') : NULL;

	/* The start is read last, to show that the pid had not passed to another process. */
	if (!effective || !proc_read_stat(opener, pid, &stat) ||
	    stat.start_time > start_time + 20 * NS_PER_MS)
		return false;
	*uid = (uint32_t)strtoul(effective, NULL, 10);
	return true;
}

char *proc_read_maps(struct opener *opener, uint32_t tid)
{
	return file_read_and_close(open_entry(opener, tid, "maps"), NULL);
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH" */
bool proc_next_mapping(char **text, struct proc_mapping *mapping)
{
	for (char *line, *end; (line = strsep(text, "\n"));) {
		const char *rights = skip_words(line, 1);

		if (strnlen(rights, 4) < 4 ||
		    (rights[2] != 'x' && !sdk_memfd_has_path(skip_words(line, 5))))
			continue;

		unsigned long major = strtoul(skip_words(line, 3), &end, 16);
		unsigned long minor = strtoul(end + (*end == ':'), NULL, 16);

		*mapping = (struct proc_mapping){
			.start = strtoull(line, &end, 16),
			.offset = strtoull(skip_words(line, 2), NULL, 16),
			.device = makedev(major, minor),
			.inode = strtoull(skip_words(line, 4), NULL, 10),
			.path = skip_words(line, 5),
		};
		mapping->end = strtoull(end + (*end == '-'), NULL, 16);
		if (mapping->start < mapping->end)
			return true;
	}
	return false;
}
