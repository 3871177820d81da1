/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Small steps on files. Like the system calls, they return -1 and set errno on failure. */
#ifndef OP_BASE_FILE_H
#define OP_BASE_FILE_H

#include <sys/types.h>

#include "lib/base/util.h"

/* Reads at most @size - 1 bytes, adds a NUL and returns the length. */
ssize_t op_read_file(const char *path, void *buffer, size_t size);
/* Does the same, and removes a newline at the end. */
ssize_t op_read_line(const char *path, char *buffer, size_t size);
/*
 * Opens a regular file for reading. It refuses a device or the like, as opening that could have
 * side effects.
 */
int op_open_regular(const char *path);
/* Whether @path leads to a regular file whose first bytes are @magic, which is at most 64 long. */
bool op_file_starts_with(const char *path, const char *magic);
/* Writes all @size bytes, also across short writes and signals. Returns 0. */
int op_write_all(int fd, const void *data, size_t size);
/* Closes all descriptors from 3 up but these two, which may be -1. */
void op_close_others(int keep, int keep_too);
/* Waits until @fd is readable. Returns 1, or 0 after @timeout_ms, which may be -1. */
int op_wait_readable(int fd, int timeout_ms);
/* A number from /proc/PID/stat; fields count from 1, as in proc(5). Returns whether it is there. */
bool op_process_stat_field(pid_t pid, int field, u64 *ret);
/* Whether the process or thread @pid exists, and is neither exiting nor a zombie. */
bool op_process_is_alive(pid_t pid);
/* Returns the folder of the running program as allocated text, or NULL. */
char *op_program_dir(void);
/* Returns the path of our program @name in that folder as allocated text, or NULL. */
char *op_sibling_program(const char *name);
/* Whether @path is that of one of our programs, or of a file of the distribution. */
bool op_path_is_installed(const char *path);
/* Returns @path made absolute, as allocated text, or NULL without memory. It resolves no link. */
char *op_absolute_path(const char *path);
/* Copies from the start of @from to the position of @to. */
int op_copy_file(int from, int to);
/* Raises the limit on open files as far as is allowed. A workload gets the old limit back. */
void op_allow_many_files(void);

#endif
