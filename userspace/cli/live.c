// SPDX-License-Identifier: GPL-2.0-only
#include "cli/live.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "profile/excerpt.h"
#include "profile/reader.h"

void live_release(struct profile *profile)
{
	if (profile)
		profile_deinit(profile);
	free(profile);
}

struct profile *live_take(struct live *live)
{
	return atomic_exchange(&live->latest, NULL);
}

static void offer_excerpt(void *context, struct profile *profile)
{
	struct live *live = context;
	uint64_t end = profile_end(profile);

	if (end < live->excerpt_end + NS_PER_S / 2)
		return;

	struct profile *excerpt = alloc_zeroed(1, sizeof(*excerpt));

	live->excerpt_end = end;
	profile_excerpt(profile, end > live->window ? end - live->window : 0, excerpt);
	live_release(atomic_exchange(&live->latest, excerpt));
}

/* A stream that cannot be read comes from a recorder that failed, and that has said why. */
static void *read_stream(void *context)
{
	struct live *live = context;
	struct profile profile;
	struct error error;

	profile_init(&profile);
	profile_read_stream(&profile, live->stream, "the recording",
			    &(struct follower){ offer_excerpt, live }, &error);
	profile_deinit(&profile);
	fclose(live->stream);
	atomic_store(&live->ended, true);
	return NULL;
}

static int spawn_recorder(struct live *live, char *const *arguments, int output)
{
	posix_spawn_file_actions_t actions;
	char *program = realpath("/proc/self/exe", NULL); /* which gives the child our name */

	if (!program)
		return errno;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, live->messages, STDERR_FILENO);

	int problem = posix_spawn(&live->recorder, program, &actions, NULL, arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	free(program);
	return problem;
}

bool live_start(struct live *live, char *const *arguments, struct error *error)
{
	int ends[2] = { -1, -1 }, problem;

	live->messages = memfd_create("messages", MFD_CLOEXEC);
	if (live->messages >= 0 && !pipe2(ends, O_CLOEXEC))
		live->stream = fdopen(ends[0], "r");
	problem = live->stream ? spawn_recorder(live, arguments, ends[1]) : errno;
	close(ends[1]);
	if (!problem)
		problem = pthread_create(&live->reader, NULL, read_stream, live);
	if (!problem)
		return true;
	if (live->stream)
		fclose(live->stream); /* which stops a recorder that did start */
	else
		close(ends[0]);
	close(live->messages);
	error_set(error, "cannot start recording: %s", strerror(problem));
	return error_advise(error, "Try 'ringprof record', and then 'ringprof top FILE'.");
}

int live_stop(struct live *live)
{
	bool interrupted = !live_has_ended(live) && !kill(live->recorder, SIGINT);
	char text[4096];
	ssize_t size;
	int status = 0;

	pthread_join(live->reader, NULL);
	waitpid(live->recorder, &status, 0);
	live_release(live_take(live));
	if (WIFSIGNALED(status))
		status = interrupted ? EXIT_SUCCESS : EXIT_FAILURE;
	else
		status = WEXITSTATUS(status);
	lseek(live->messages, 0, SEEK_SET);
	while (status && (size = read(live->messages, text, sizeof(text))) > 0)
		fwrite(text, 1, (size_t)size, stderr);
	close(live->messages);
	return status;
}
