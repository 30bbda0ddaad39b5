// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "check.h"
#include "privsep/broker_client.h"

/* What the privileged side answers when it is asked for an ELF file of that type. */
static int ask_for(uint16_t type)
{
	Elf64_Ehdr header = { .e_ident = ELFMAG, .e_type = type };
	char path[] = "/tmp/ringprof-broker-XXXXXX";
	int file = mkstemp(path);
	struct broker_channel channel;
	struct child broker;
	struct error error;

	CHECK_INT(write(file, &header, sizeof(header)), sizeof(header));
	close(file);
	CHECK(broker_start(&broker, (struct broker_rights){ 0 }, &error));
	broker_channel_init(&channel, &broker, 200000);

	int answer = broker_open(&channel, 0, 0, path);

	broker_channel_deinit(&channel);
	broker_stop(&broker);
	unlink(path);
	return answer;
}

TEST(a_library_is_handed_over_but_a_core_file_is_not)
{
	int library = ask_for(ET_DYN);

	CHECK(library >= 0);
	close(library);
	CHECK_INT(ask_for(ET_CORE), -EPERM);
}

/* Where the process's program starts, as its list of mappings says. */
static struct memory_range first_bytes(pid_t pid)
{
	char *maps = path_read_text("/proc/%d/maps", pid);
	struct memory_range range = { strtoull(maps, NULL, 16), SELFMAG };

	free(maps);
	return range;
}

static ssize_t read_first_bytes(struct broker_channel *channel, pid_t pid)
{
	struct memory_range range = first_bytes(pid);
	char bytes[SELFMAG];

	return broker_read(channel, (uint32_t)pid, &range, 1, bytes);
}

static void check_reads(bool reads_memory, ssize_t before_exec, ssize_t after_exec)
{
	void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct broker_channel channel;
	struct child broker;
	struct error error;
	int ends[2];
	char byte;

	CHECK(broker_start(&broker, (struct broker_rights){ 0, reads_memory }, &error));
	broker_channel_init(&channel, &broker, 200000);
	CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));

	pid_t child = fork();

	if (!child) {
		if (read(ends[1], &byte, 1) == 1 && dup2(ends[1], 0) == 0 && dup2(0, 1) == 1)
			execlp("cat", "cat", NULL);
		_exit(EXIT_FAILURE);
	}
	close(ends[1]);
	CHECK_INT(read_first_bytes(&channel, child), before_exec);
	/* The first byte lets it exec, and the second comes back once it has. */
	CHECK_INT(write(ends[0], "ab", 2), 2);
	CHECK_INT(read(ends[0], &byte, 1), 1);
	CHECK_INT(read_first_bytes(&channel, child), after_exec);

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	close(ends[0]);
	broker_channel_deinit(&channel);
	broker_stop(&broker);
	munmap(code, 1);
}

TEST(memory_is_read_only_while_its_program_has_generated_code)
{
	check_reads(true, SELFMAG, -EACCES);
}

TEST(a_broker_without_the_right_reads_no_memory)
{
	check_reads(false, -EINVAL, -EINVAL);
}
