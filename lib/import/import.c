// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/import/formats.h"
#include "lib/import/import.h"
#include "lib/import/perf_header.h"

#define BIG_ENDIAN_MAGIC "2ELIFREP"
#define FIRST_VERSION_MAGIC "PERFFILE"

/* With --threads or --kcore, perf.data is a folder. Returns NULL without memory. */
static char *file_at(const char *path)
{
	struct stat status;

	return op_format("%s%s", path,
			 stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? "/data" : "");
}

bool op_import_is_perf_data(const char *path)
{
	_cleanup_free_ char *file = file_at(path);

	return file &&
		(op_file_starts_with(file, OP_PERF_MAGIC) ||
		 op_file_starts_with(file, BIG_ENDIAN_MAGIC) ||
		 op_file_starts_with(file, FIRST_VERSION_MAGIC));
}

bool op_import_is_pipe(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

bool op_import_can_read(const char *path)
{
	_cleanup_(op_input_close) struct op_input input = {};
	struct stat status;

	if (!strcmp(path, OP_STANDARD_INPUT) || op_import_is_pipe(path) ||
	    op_import_is_perf_data(path) || op_input_is_packed(path))
		return true;
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
		op_error_destroy(op_input_open(&input, path));
	return op_folded_fits(&input);
}

static struct op_error *refuse(const struct op_input *input, const char *path)
{
	const char *shown = strcmp(path, OP_STANDARD_INPUT) != 0 ? path : "standard input";

	if (!input->size)
		return op_error_hint(op_error_new("%s is empty", shown),
				     "see whether the command that writes it has failed");
	if (op_input_starts_with(input, BIG_ENDIAN_MAGIC) ||
	    op_input_starts_with(input, FIRST_VERSION_MAGIC))
		return op_error_hint(
			op_error_new("%s is from a big-endian machine, or from perf before 3.2",
				     shown),
			"have perf turn it into folded stacks: perf script report stackcollapse");
	if (op_input_starts_with(input, OP_SESSION_MAGIC))
		return op_error_hint(
			op_error_new("a session cannot come through a pipe, nor be compressed"),
			"name its plain file");
	return op_error_hint(
		op_error_new("%s is neither perf.data nor folded stacks", shown),
		"let the command of 'perf record -o -' print nothing to standard output");
}

struct op_error *op_import_read(const struct op_import *import)
{
	_cleanup_(op_input_close) struct op_input input = {};
	_cleanup_free_ char *file = file_at(import->path);
	struct op_error *err = file ? op_input_open(&input, file) : op_error_no_memory();

	if (err)
		return err;
	if (op_input_starts_with(&input, OP_PERF_MAGIC))
		return op_perf_data_read(import, file, &input);
	return op_folded_fits(&input) ? op_folded_read(import, &input) :
					refuse(&input, import->path);
}
