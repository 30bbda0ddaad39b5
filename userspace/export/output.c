// SPDX-License-Identifier: GPL-2.0-only
#include "export/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

/* Temporary files that a fatal signal must not leave behind. */
static const char *volatile unfinished[4];

static void remove_unfinished(int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(unfinished); i++)
		if (unfinished[i])
			unlink(unfinished[i]);
	raise(number);
}

static void replace_unfinished(const char *before, const char *after)
{
	for (size_t i = 0; i < ARRAY_SIZE(unfinished); i++) {
		if (unfinished[i] == before) {
			unfinished[i] = after;
			return;
		}
	}
}

static void catch_signals(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action = { .sa_handler = remove_unfinished, .sa_flags = SA_RESETHAND };
	struct sigaction before;

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(fatal[i], &action, NULL);
	/* So that passing `ulimit -f` is an error like any other. */
	signal(SIGXFSZ, SIG_IGN);
}

static bool fail(const struct output *output, struct error *error)
{
	bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;

	error_set(error, "cannot write %s: %s", output->name, strerror(errno));
	return error_advise(error, "%s",
			    full ? "Free some space, or send the output elsewhere." :
				   "Name a file in a directory that you can write.");
}

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static FILE *open_temporary(struct output *output, mode_t mode)
{
	int folder = (int)(text_basename(output->target) - output->target);
	char *path = alloc_printf("%.*s.ringprof-XXXXXX", folder, output->target);

	catch_signals();

	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0) {
		free(path);
		return NULL;
	}
	output->temporary = path;
	replace_unfinished(NULL, path);
	/* Some file systems have no modes, and the output is as good without. */
	fchmod(fd, mode);

	FILE *stream = fdopen(fd, "w");

	if (!stream)
		close(fd);
	return stream;
}

static bool is_standard_output(const struct stat *status)
{
	struct stat own;

	return fstat(STDOUT_FILENO, &own) == 0 && own.st_dev == status->st_dev &&
	       own.st_ino == status->st_ino;
}

bool output_init(struct output *output, const char *path, struct error *error)
{
	struct stat status;
	bool exists = stat(path, &status) == 0;

	*output = (struct output){ .name = alloc_string(path) };
	if (!strcmp(path, "-") || (exists && is_standard_output(&status))) {
		output->stream = stdout;
	} else if (!exists) {
		output->target = alloc_string(path);
		output->stream = open_temporary(output, default_mode());
	} else if (!S_ISREG(status.st_mode)) {
		output->stream = fopen(path, "we");
	} else if (access(path, W_OK) == 0 && (output->target = realpath(path, NULL))) {
		output->stream = open_temporary(output, status.st_mode & 0777);
	}
	return output->stream || fail(output, error);
}

static void forget_temporary(struct output *output)
{
	replace_unfinished(output->temporary, NULL);
	free(output->temporary);
	output->temporary = NULL;
}

void output_deinit(struct output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	if (output->temporary) {
		unlink(output->temporary);
		forget_temporary(output);
	}
	free(output->name);
	free(output->target);
	*output = (struct output){ 0 };
}

bool output_flush(struct output *output, struct error *error)
{
	/* Standard output is checked once, when the command ends. */
	if (output->stream == stdout)
		return true;
	return (fflush(output->stream) == 0 && !ferror(output->stream)) || fail(output, error);
}

bool output_commit(struct output *output, struct error *error)
{
	if (!output_flush(output, error))
		return false;
	if (!output->temporary)
		return true;

	FILE *stream = output->stream;

	output->stream = NULL;
	if (fclose(stream) != 0 || rename(output->temporary, output->target) != 0)
		return fail(output, error);
	forget_temporary(output);
	return true;
}
