/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that the report tools share, so that each means the same in all of them. */
#ifndef OP_PROFILE_QUERY_H
#define OP_PROFILE_QUERY_H

#include "lib/base/options.h"
#include "lib/profile/profile.h"

enum op_query_option {
	OP_QUERY_SESSION_DIR = OP_FIRST_LONG_OPTION,
	OP_QUERY_VMLINUX,
	OP_QUERY_CONTEXT,
	OP_QUERY_COMM,
	OP_QUERY_UNDER,
	OP_QUERY_KERNEL_ONLY,
	OP_QUERY_NO_IDLE,
	OP_QUERY_WORKLOAD,
	OP_QUERY_INLINE,
	OP_QUERY_FOLD_LOCKS,
	OP_QUERY_OPTIONS_END
};

/* clang-format off */
#define OP_QUERY_PLACE_OPTIONS \
	{ .help = "Where things are" }, \
	{ OP_QUERY_SESSION_DIR, "session-dir", "DIR", \
	  "default: ./oprofile_data if it exists, else /var/lib/oprofile" }, \
	{ 'p', "image-path", "DIRS", "search these for binaries and debug files" }, \
	{ 'R', "root", "DIR", "put this before the paths of binaries" }, \
	{ OP_QUERY_VMLINUX, "vmlinux", "FILE", "the profiled kernel's file" }, \
	{ 'V', "verbose", "[LIST]", "say which files are used" }

#define OP_QUERY_FILTER_OPTIONS \
	{ .help = "Which samples" }, \
	{ OP_QUERY_CONTEXT, "context", "LIST", \
	  "of task, softirq, hardirq, idle; with irqs-off, only those" }, \
	{ OP_QUERY_NO_IDLE, "no-idle", NULL, "leave out idle, but not what interrupted it" }, \
	{ OP_QUERY_KERNEL_ONLY, "kernel-only", NULL, "only the kernel and its modules" }, \
	{ OP_QUERY_COMM, "comm", "NAMES", "only tasks with these command names" }, \
	{ OP_QUERY_WORKLOAD, "workload", NULL, "only the recorded command and its children" }, \
	{ OP_QUERY_UNDER, "under", "FUNC", "only samples with FUNC on the stack" }, \
	{ 'i', "include-symbols", "LIST", "only these functions" }, \
	{ 'e', "exclude-symbols", "LIST", "not these functions" }, \
	{ 'x', "exclude-dependent", NULL, "not what --separate filed under an application" }, \
	{ 'm', "merge", "LIST", "add up by cpu, lib, tid, tgid, unitmask or all" }, \
	{ 'D', "demangle", "HOW", "normal (default), none or smart" }
/* clang-format on */

/* Takes those options, --inline, --fold-locks, and the words of a specification. */
struct op_error *op_query_option(struct op_query *query, const struct op_argument *argument);
/* An option with a list may be given several times. */
struct op_error *op_query_append(struct op_query *query, const char **list, const char *items);
void op_query_deinit(struct op_query *query);

#endif
