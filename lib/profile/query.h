/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that the report tools share, so that each means the same in all of them. */
#ifndef OP_PROFILE_QUERY_H
#define OP_PROFILE_QUERY_H

#include "lib/base/options.h"
#include "lib/profile/profile.h"

enum op_query_option {
	OP_QUERY_SESSION_DIR = OP_FIRST_LONG_OPTION,
	OP_QUERY_VMLINUX,
	OP_QUERY_KALLSYMS,
	OP_QUERY_TREAT_AS_SOURCE,
	OP_QUERY_CONTEXT,
	OP_QUERY_STATE,
	OP_QUERY_TIME,
	OP_QUERY_LAST,
	OP_QUERY_DURING,
	OP_QUERY_SLOWER_THAN,
	OP_QUERY_FIELD,
	OP_QUERY_WEIGHT,
	OP_QUERY_COMM,
	OP_QUERY_CGROUP,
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
	{ OP_QUERY_KALLSYMS, "kallsyms", "FILE", "for perf.data: that kernel's /proc/kallsyms" }, \
	{ OP_QUERY_TREAT_AS_SOURCE, "treat-as-source", "GLOBS", \
	  "these files are source code, whatever their suffix" }, \
	{ 'V', "verbose", "[LIST]", "say which files are used, and give every warning" }

#define OP_QUERY_FILTER_OPTIONS \
	{ .help = "Which samples" }, \
	{ OP_QUERY_TIME, "time", "FROM-TO", "only these seconds from the start; either may be left out" }, \
	{ OP_QUERY_LAST, "last", "SECONDS", "only so much of the session's end" }, \
	{ OP_QUERY_DURING, "during", "NAMES", "only what lay in these calls; needs --calls when recording" }, \
	{ OP_QUERY_SLOWER_THAN, "slower-than", "DURATION", "only in calls that took longer, such as 5ms" }, \
	{ OP_QUERY_FIELD, "field", "NAME[=VALUES]", "only samples whose tracepoint had these values there; from perf.data, take that field" }, \
	{ OP_QUERY_WEIGHT, "weight", "NAME", "for perf.data: weigh each sample by this field" }, \
	{ OP_QUERY_CONTEXT, "context", "LIST", \
	  "of task, softirq, hardirq, idle; with irqs-off, only those" }, \
	{ OP_QUERY_NO_IDLE, "no-idle", NULL, "leave out idle, but not what interrupted it" }, \
	{ OP_QUERY_KERNEL_ONLY, "kernel-only", NULL, "only the kernel and its modules" }, \
	{ OP_QUERY_COMM, "comm", "NAMES", "only tasks with these command names" }, \
	{ OP_QUERY_CGROUP, "cgroup", "PATHS", "only tasks in these cgroups, or below them" }, \
	{ OP_QUERY_WORKLOAD, "workload", NULL, "only the recorded command and its children" }, \
	{ OP_QUERY_UNDER, "under", "FUNC", "only samples with FUNC on the stack; may be repeated" }, \
	{ 'i', "include-symbols", "LIST", "only these functions, by names or globs" }, \
	{ 'e', "exclude-symbols", "LIST", "not these functions" }

#define OP_QUERY_CLASSIC_OPTIONS \
	{ OP_CLASSIC, .help = "Which samples, as OProfile chose them" }, \
	{ 'x', "exclude-dependent", NULL, "not what --separate filed under an application" }, \
	{ 'm', "merge", "LIST", "add up by cpu, lib, tid, tgid, unitmask or all" }, \
	{ 'D', "demangle", "HOW", "normal (default), none or smart" }

#define OP_QUERY_STATE_OPTION \
	{ OP_QUERY_STATE, "state", "LIST", "wall time that is running, runnable, asleep or blocked" }
/* clang-format on */

/*
 * Handles the options above, --inline, --fold-locks, and the words of a specification. The query
 * keeps pointers to the values.
 */
struct op_error *op_query_option(struct op_query *query, const struct op_argument *argument);
/*
 * Appends @items to the comma-separated *@list, so that an option may be given several times. The
 * query owns the joined text, but a first @items is not copied.
 */
struct op_error *op_query_append(struct op_query *query, const char **list, const char *items);
/* Parses FROM-TO. */
struct op_error *op_parse_slice(const char *text, struct op_slice *ret);
/* Parses the value of --last. */
struct op_error *op_parse_last(const char *text, struct op_slice *ret);
void op_query_deinit(struct op_query *query);

#endif
