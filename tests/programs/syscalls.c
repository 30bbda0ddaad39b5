// SPDX-License-Identifier: GPL-2.0-only
/* Makes the same system calls on every run, from known places, and exits with status 3. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

enum { NO_SUCH_CALL = 1000 };

/* On a page of its own, which is not resident when it is used. */
static const char last_path[4096] __attribute__((aligned(4096))) = "/usr/bin/true";

FRAME static int open_settings(void)
{
	return open("/hush-folder/settings.conf", O_RDONLY | O_CLOEXEC);
}

FRAME static void load_settings(void)
{
	if (open_settings() >= 0 || !chdir("/hush-folder/hush-inner"))
		abort();
}

FRAME static void write_much(void)
{
	int fd = open("/dev/null", O_WRONLY);

	for (int i = 0; i < 100; i++)
		if (write(fd, "12345", 5) != 5)
			abort();
	if (lseek64(fd, 0, SEEK_END) || close(fd))
		abort();
}

static void handle(int signal)
{
	(void)signal;
}

FRAME static void run_child(void)
{
	if (!fork()) {
		execl("/hush-folder/absent", "absent", NULL);
		madvise((void *)last_path, sizeof(last_path), MADV_DONTNEED);
		execl(last_path, "true", NULL);
		abort();
	}
	wait(NULL);
}

int main(void)
{
	sigset_t child;

	/* A tracer is told even of a signal that is ignored, which would interrupt a call. */
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);

	load_settings();
	write_much();
	signal(SIGUSR1, handle);
	raise(SIGUSR1);
	run_child();
	syscall(NO_SUCH_CALL, 7);
	nanosleep(&(struct timespec){ .tv_nsec = 150000000 }, NULL);
	return 3;
}
