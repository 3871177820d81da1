// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "lib/base/output.h"
#include "lib/base/temporary.h"
#include "lib/base/text.h"

static volatile sig_atomic_t pipe_closed;

/* Unlike SIG_IGN, a handler is not passed on to the programs that we run. */
static void note_signal(int number)
{
	if (number == SIGPIPE)
		pipe_closed = true;
}

void op_output_handle_signals(void)
{
	signal(SIGPIPE, note_signal);
	signal(SIGXFSZ, note_signal);
}

static FILE *open_temporary(struct op_output *output, const struct stat *earlier)
{
	mode_t mask = umask(0);
	FILE *file;
	int fd;

	umask(mask);
	output->target = earlier ? realpath(output->path, NULL) : strdup(output->path);
	output->temporary = output->target ? op_temporary_file(output->target, &fd) : NULL;
	if (!output->temporary)
		return NULL;
	fchmod(fd, earlier ? earlier->st_mode & 0777 : 0666 & ~mask);
	file = fdopen(fd, "w");
	if (!file)
		op_close_at(&fd);
	return file;
}

struct op_error *op_output_open(struct op_output *output, const char *path)
{
	struct op_error *err;
	struct stat status;
	bool exists;

	*output = (struct op_output){ .file = stdout, .path = "standard output" };
	if (!path || !strcmp(path, "-"))
		return NULL;
	output->path = path;
	exists = stat(path, &status) == 0;
	if (exists &&
	    (!S_ISREG(status.st_mode) || op_starts_with(path, "/dev/std") ||
	     op_starts_with(path, "/dev/fd/")))
		output->file = fopen(path, "we");
	else
		output->file = open_temporary(output, exists ? &status : NULL);
	if (output->file)
		return NULL;
	err = op_error_os(errno, "cannot write %s", path);
	free(output->target);
	op_temporary_remove(output->temporary);
	return err;
}

struct op_error *op_output_close(struct op_output *output, struct op_error *err)
{
	bool failed = fflush(output->file) != 0 || ferror(output->file);
	int errnum = errno ?: EIO;

	if (output->file != stdout && fclose(output->file) != 0 && !failed) {
		failed = true;
		errnum = errno;
	}
	/* It is no failure if the program at the other end of a pipe has read enough. */
	if (!err && failed && (output->temporary || !pipe_closed))
		err = op_error_os(errnum, "cannot write %s", output->path);
	if (!err && output->temporary && rename(output->temporary, output->target) < 0)
		err = op_error_os(errno, "cannot write %s", output->path);
	free(output->target);
	op_temporary_remove(output->temporary);
	return err;
}

struct op_error *op_output_finish_stdout(struct op_error *err)
{
	return op_output_close(&(struct op_output){ .file = stdout, .path = "standard output" },
			       err);
}
