/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that mean the same to opcontrol, operf and optop. */
#ifndef OP_DRIVER_RECORDING_OPTIONS_H
#define OP_DRIVER_RECORDING_OPTIONS_H

#include "lib/base/options.h"
#include "lib/base/unwinder.h"

/* These keys lie above all that a program has of its own. */
enum op_recording_option {
	OP_RECORD_PID = 2 * OP_FIRST_LONG_OPTION,
	OP_RECORD_CGROUP,
	OP_RECORD_OFF_CPU,
	OP_RECORD_CALLS,
	OP_RECORD_DEFERRED,
	OP_RECORD_MEMORY,
	OP_RECORD_FIELD,
	OP_RECORD_WEIGHT,
	OP_RECORD_LOCKS,
	OP_RECORD_SAMPLER,
	OP_RECORD_FREQUENCY,
	OP_RECORD_UNWIND,
};

/* A program's table lists those that it takes, each after the key above or a letter of its own. */
#define OP_PID_OPTION "pid", "PID", "sample only this process and its children"
#define OP_CGROUP_OPTION "cgroup", "PATH", "sample only this cgroup and those below it"
#define OP_OFF_CPU_OPTION "off-cpu", NULL, "also record where tasks wait, and who wakes them"
#define OP_LOCKS_OPTION "locks", NULL, "also record who waits for kernel locks, and who holds them"
#define OP_CALLS_OPTION  \
	"calls", "LIST", \
		"also time syscalls, or these kernel functions (names or globs), and say why they are slow"
#define OP_DEFERRED_OPTION \
	"deferred", NULL, "also record who queues work items, timers and block requests"
#define OP_MEMORY_OPTION     \
	"memory", "[BYTES]", \
		"also record who allocates kernel memory: a sample every BYTES (default: 128K; 1 keeps all)"
#define OP_FIELD_OPTION "field", "NAME", "keep this field of a tracepoint with each sample"
#define OP_WEIGHT_OPTION "weight", "NAME", "weigh each sample by this field, such as bytes"
#define OP_SAMPLER_OPTION "sampler", "NAME", "auto (default), pmu, nmi-timer or timer"
#define OP_FREQUENCY_OPTION "frequency", "HZ", "samples a second on each CPU (default: 1000)"
#define OP_UNWIND_OPTION \
	"unwind", "HOW", "user stacks by eh, the files' tables (default), or by fp, frame pointers"

/* A zero or NULL means the default. */
struct op_recording_options {
	u64 pid;
	const char *cgroup;
	bool off_cpu;
	bool locks;
	const char *calls; /* this and the next imply @off_cpu */
	bool deferred;
	u64 memory; /* the step in bytes; 0 records none */
	const char *field;
	const char *weight;
	int sampler; /* enum op_sampler_id */
	u64 frequency;
	int unwinder; /* enum op_unwinder */
};

/* Parses @argument as the option @which. */
struct op_error *op_recording_option(struct op_recording_options *options,
				     enum op_recording_option which,
				     const struct op_argument *argument);

#endif
