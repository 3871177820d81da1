/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Small steps on files. Like the system calls, they return -1 and set errno on failure. */
#ifndef OP_BASE_FILE_H
#define OP_BASE_FILE_H

#include <sys/types.h>

#include "lib/base/util.h"

/* Reads at most @size - 1 bytes, adds a NUL and returns the length. */
ssize_t op_read_file(const char *path, void *buffer, size_t size);
/* The same for text, less its last newline. */
ssize_t op_read_line(const char *path, char *buffer, size_t size);
/* Opens a file for reading unless it is a device or the like, where that could do things. */
int op_open_regular(const char *path);
int op_write_all(int fd, const void *data, size_t size);
/* Closes all descriptors from 3 up but these two, which may be -1. */
void op_close_others(int keep, int keep_too);
/* Waits until @fd is readable. Returns 1, or 0 after @timeout_ms, which may be -1. */
int op_wait_readable(int fd, int timeout_ms);
/* A number from /proc/PID/stat; fields count from 1, as in proc(5). Returns whether it is there. */
bool op_process_stat_field(pid_t pid, int field, u64 *ret);
/* Of a process or a thread. A zombie is not. */
bool op_process_is_alive(pid_t pid);
/* The folder of the running program, or NULL. */
char *op_program_dir(void);
/* The path of another of our programs, or NULL. */
char *op_sibling_program(const char *name);
/* Resolves no link. NULL without memory. */
char *op_absolute_path(const char *path);
/* Copies from the start of @from to the position of @to. */
int op_copy_file(int from, int to);

#endif
