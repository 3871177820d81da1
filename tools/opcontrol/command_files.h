/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_OPCONTROL_COMMAND_FILES_H
#define OP_OPCONTROL_COMMAND_FILES_H

#include "lib/base/array.h"
#include "lib/base/workload.h"

/* A zeroed one is empty. */
struct op_command_files {
	OP_ARRAY(void *) pages;
};

/*
 * Maps the program that @workload is to run, its libraries, and any programs among its arguments
 * into this process. They then count among our own files, whose unwind tables the daemon prepares.
 * A file that is missed only has its table a moment after its first sample.
 */
void op_command_files_map(struct op_command_files *files, const struct op_workload *workload);
void op_command_files_unmap(struct op_command_files *files);

#endif
