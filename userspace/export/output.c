// SPDX-License-Identifier: GPL-2.0-only
#include "export/output.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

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

static mode_t default_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static void open_new_file(struct output *output, const char *path, mode_t mode, struct error *error)
{
	catch_signals();
	if (!new_file_create(&output->file, path, NULL, error))
		return;
	replace_unfinished(NULL, output->file.temporary);
	/* Some file systems have no modes, and the output is as good without. */
	fchmod(output->file.fd, mode);
	output->stream = fdopen(fcntl(output->file.fd, F_DUPFD_CLOEXEC, 0), "w");
}

static bool is_standard_output(const struct stat *status)
{
	struct stat own;

	return fstat(STDOUT_FILENO, &own) == 0 && own.st_dev == status->st_dev &&
	       own.st_ino == status->st_ino;
}

bool output_init(struct output *output, const char *path, struct error *error)
{
	char target[PATH_MAX];
	struct stat status;
	bool exists = stat(path, &status) == 0;

	*output = (struct output){ .name = alloc_string(path), .file = NO_NEW_FILE };
	if (!strcmp(path, "-") || (exists && is_standard_output(&status)))
		output->stream = stdout;
	else if (!exists)
		open_new_file(output, path, default_mode(), error);
	else if (!S_ISREG(status.st_mode))
		output->stream = fopen(path, "we");
	else if (!access(path, W_OK) && realpath(path, target))
		open_new_file(output, target, status.st_mode & 0777, error);
	if (output->stream)
		return true;
	error_cannot_write(error, path);
	/* Not every command names its output with -o. */
	return error_advise(error, "Name a file in a directory that you can write to.");
}

void output_deinit(struct output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	replace_unfinished(output->file.temporary, NULL);
	if (output->file.path)
		new_file_deinit(&output->file);
	free(output->name);
	*output = (struct output){ 0 };
}

bool output_flush(struct output *output, struct error *error)
{
	/* Standard output is checked once, when the command ends. */
	if (output->stream == stdout)
		return true;
	return (fflush(output->stream) == 0 && !ferror(output->stream)) ||
	       error_cannot_write(error, output->name);
}

bool output_commit(struct output *output, struct error *error)
{
	if (!output_flush(output, error) ||
	    (output->file.path && !new_file_close(&output->file, error)))
		return false;
	replace_unfinished(output->file.temporary, NULL);
	return new_file_commit(&output->file, error);
}
