/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a program's result goes. An earlier file stays whole until the new one is. */
#ifndef OP_BASE_OUTPUT_H
#define OP_BASE_OUTPUT_H

#include "lib/base/error.h"

struct op_output {
	FILE *file;
	const char *path;
	char *target; /* with links resolved */
	char *temporary; /* NULL where writing is direct */
};

/* Makes a closed pipe or a limit on file size a failed write, and no longer a signal. */
void op_output_handle_signals(void);
/*
 * Opens ->file for writing. A NULL @path or "-" is standard output. After success,
 * op_output_close() must follow, and @path must last until then.
 */
struct op_error *op_output_open(struct op_output *output, const char *path);
/*
 * Closes the output, and puts the new file in place only if @err is NULL and all was written.
 * Returns @err, or the failure to write.
 */
struct op_error *op_output_close(struct op_output *output, struct op_error *err);
/* Writes out what standard output holds. Returns as op_output_close() does. */
struct op_error *op_output_finish_stdout(struct op_error *err);

#endif
