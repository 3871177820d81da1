/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a session holds, whatever it was read from. Rows refer to each other by their index.
 * docs/session-format.md describes the fields.
 */
#ifndef OP_LIBDB_SESSION_H
#define OP_LIBDB_SESSION_H

#include <oprofile/stream.h>

#include "lib/base/array.h"
#include "lib/base/strings.h"

#define OP_NONE UINT32_MAX

enum op_separation {
	OP_SEPARATE_LIBRARY = 1,
	OP_SEPARATE_KERNEL = 2,
	OP_SEPARATE_THREAD = 4,
	OP_SEPARATE_CPU = 8,
	OP_SEPARATE_ALL = 15,
};

/* One life of a recorder. A session adds up runs until it is reset or saved. */
struct op_run {
	const char *path; /* of the session; not stored */
	const char *command;
	const char *host;
	const char *kernel;
	const char *machine;
	const char *cpu_model;
	const char *sampler;
	const char *cpus;
	s64 cpu_khz;
	s64 started; /* seconds since 1970 */
	s64 updated;
	s64 frequency;
	s64 depth;
	s64 separate; /* enum op_separation: what the user asked to see apart */
	s64 only_pid;
	s64 duration_ns;
	s64 cpu_ns;
	s64 taken;
	s64 absorbed_nmis;
	s64 finished;
	bool in_progress; /* its recorder lives; not stored */
};

struct op_event_row {
	u32 run;
	const char *name;
	s64 count; /* as asked for; 0 where the frequency sets the rate */
	s64 unit_mask;
	s64 period;
	s64 interrupts;
	s64 throttled_ns;
	s64 starved_ns;
	s64 unsupported_cpus;
	s64 is_hardware;
};

struct op_loss_row {
	u32 run;
	const char *cause;
	s64 samples;
};

enum op_image_kind {
	OP_IMAGE_KERNEL,
	OP_IMAGE_MODULE,
	OP_IMAGE_KERNEL_DYNAMIC, /* BPF programs, trampolines, and what could not be placed */
	OP_IMAGE_FILE,
	OP_IMAGE_VDSO,
	OP_IMAGE_ANONYMOUS,
	OP_IMAGE_UNKNOWN, /* a user address that could not be placed */
	OP_IMAGE_CUT, /* stands for the missing root of a stack */
	OP_NR_IMAGE_KINDS
};

/* A module's init text lies at this address of its image. */
#define OP_MODULE_INIT_ADDRESS 0x40000000

struct op_image_row {
	enum op_image_kind kind;
	const char *path;
	const char *identity; /* equal for rows that are the same image */
	const char *build_id; /* hexadecimal, or empty */
	s64 size;
	s64 mtime_ns;
};

/* Where a part of a file lies in the ELF address space. */
struct op_segment {
	u64 offset;
	u64 size;
	u64 address;
};

struct op_segment_row {
	u32 image;
	struct op_segment segment;
};

struct op_symbol_row {
	u32 image;
	u32 size;
	u64 address;
	const char *name;
};

struct op_location_row {
	u32 image;
	u32 symbol; /* or OP_NONE */
	u64 address;
};

struct op_frame_row {
	u32 caller; /* a lower index, or OP_NONE */
	u32 location;
};

struct op_task_row {
	const char *command;
	u32 application; /* an image, or OP_NONE */
	u32 tgid; /* both OP_NONE where threads were not kept */
	u32 tid;
	bool is_target;
};

/* The flags that a sample row keeps. */
#define OP_STORED_FLAGS (OP_CONTEXT_MASK | OP_SAMPLE_IRQS_OFF | OP_SAMPLE_PACER)

struct op_sample_row {
	u32 frame;
	u32 task;
	u32 event;
	u32 cpu; /* OP_NONE where CPUs were not kept */
	u32 flags;
	u64 count;
};

/* The sampler of a run that was read from the sample files of OProfile 0.9 or 1.x. */
#define OP_LEGACY_SAMPLER "legacy"
/* operf's. It knows no more of a context than whether the CPU was idle. */
#define OP_PERF_SAMPLER "perf"
/* The identity of an old run's images starts with this. */
#define OP_LEGACY_IDENTITY "legacy:"

typedef OP_ARRAY(struct op_sample_row) op_sample_rows;

/* A zeroed one is empty. Readers add to it, so one can hold several sessions. */
struct op_session {
	struct op_strings strings; /* owns all text */
	OP_ARRAY(struct op_run) runs;
	OP_ARRAY(struct op_event_row) events;
	OP_ARRAY(struct op_loss_row) losses;
	OP_ARRAY(const char *) notes;
	OP_ARRAY(struct op_image_row) images;
	OP_ARRAY(struct op_segment_row) segments;
	OP_ARRAY(struct op_symbol_row) symbols;
	OP_ARRAY(struct op_location_row) locations;
	OP_ARRAY(struct op_frame_row) frames;
	OP_ARRAY(struct op_task_row) tasks;
	op_sample_rows samples;
	/* Old sessions have calls in place of stacks. Each is a stack of two frames. */
	op_sample_rows arcs;
};

extern const char *const op_context_names[OP_NR_CONTEXTS];
extern const char *const op_image_kind_names[OP_NR_IMAGE_KINDS];

void op_session_deinit(struct op_session *session);

static inline bool op_image_kind_is_kernel(enum op_image_kind kind)
{
	return kind <= OP_IMAGE_KERNEL_DYNAMIC;
}

#endif
