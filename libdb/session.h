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
#define OP_DB_FILE "profile.db"
/* A session file starts with this, as every SQLite database does. */
#define OP_SESSION_MAGIC "SQLite format 3"
/* Below this total, no sum of counts overflows, and each sum is exact in a double. */
#define OP_MAX_TOTAL (1LL << 53)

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
	const char *nmi_clock; /* empty or NULL unless the sampler is nmi-timer */
	const char *fallback_reason; /* why only the pacer was left; may be empty or NULL */
	s64 uneven_ticks; /* how many ticks would have to move to make a timer's rate even */
	s64 busy_ns; /* the part of @cpu_ns that was not idle, if cycles were counted; or 0 */
	s64 log_key; /* a random number by which the log refers to it, or 0 */
	s64 keep_ns; /* how much its recorder kept, if that was a flight recorder; or 0 */
	s64 origin_ns; /* for such a run, CLOCK_MONOTONIC at its time 0 */
	bool is_imported; /* @path is no session, but perf.data or folded stacks; not stored */
	bool in_progress; /* its recorder lives; not stored */
};

/* The unit of an event's period, and of the weight of its samples. */
enum op_unit {
	OP_UNIT_EVENTS,
	OP_UNIT_NANOSECONDS,
	OP_UNIT_CYCLES,
	OP_UNIT_TICKS, /* of OProfile's timer, whose length its files do not give */
	OP_UNIT_BYTES,
	OP_NR_UNITS
};

/* What the samples of an event can show. The values are stored. */
enum op_sight {
	OP_SEES_IDLE = 1, /* whether the CPU was idle */
	OP_SEES_INTERRUPTS = 2, /* whether it served a hardirq or a softirq */
	OP_SEES_IRQS_OFF = 4, /* code that runs with interrupts off */
	OP_MAY_SEE_IRQS_OFF = 8, /* such code, but only with some kernels */
	OP_SEES_STACKS = 16, /* whole stacks, if the run has a depth; else only single calls */
	/* Its samples are lengths of time in a state. They are not counted as taken or lost. */
	OP_SEES_WAITS = 32,
	OP_SEES_SOME_WAITS = 64, /* with that: they are a random choice, and so estimates */
	OP_SEES_TOTALS = 128, /* with that: each is all of a thread's time in its state */
	OP_SEES_LOCKS = 256, /* with that: they are waits for locks, and no part of wall time */
	OP_SEES_HOLDERS = 512, /* with both: they divide the same time among the holders */
	OP_SEES_STALLS = 1024, /* its ticks have looked for them */
	OP_SEES_ROOTS = 2048, /* a user stack that lacks its root is marked as cut */
	OP_SEES_ONLY_NAMES = 4096, /* of a stack; a task's command is just the first of them */
	OP_SEES_ALL_TASKS = 8192, /* of its CPUs, so that the run's idle time belongs with them */
	/* These three go with OP_SEES_WAITS, and are no part of wall time. */
	OP_SEES_CALL_COUNTS = 16384, /* each sample is all the calls of one class of length */
	OP_SEES_CALLS = 32768, /* each is one call, if that was long or had samples in it */
	OP_SEES_REQUESTS =
		65536, /* each is such a run of deferred work; its cause has asked for it */
	/* These four go with OP_SEES_WAITS too, but are bytes. The period is the step of sampling.
	 */
	OP_SEES_ALLOCATED = 1 << 17,
	OP_SEES_FREED = 1 << 18, /* with the stack of the allocation, and the time of the free */
	OP_SEES_LIVE = 1 << 19, /* at the run's end; with the stack and time of the allocation */
	OP_SEES_MEMORY_FACTS = 1 << 20, /* each object's kind is one of OP_FACT_* */
	OP_SEES_MEMORY = 15 << 17,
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
	enum op_unit unit;
	unsigned int sees; /* enum op_sight */
	bool is_weighted; /* each sample brings its own amount, and does not stand for a period */
	const char *
		weight; /* the field of a tracepoint that gives that amount; may be empty or NULL */
	bool weighs_periods; /* see lib/profile/event_classes.h; not stored */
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
	s64 log_key; /* as for a run */
	/* A kernel's functions that it marks as the scheduler's, for op_function_fits(); or NULL.
	 */
	const char *scheduler;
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
	const char *cgroup; /* its path, or empty if that is not known */
	u32 application; /* an image, or OP_NONE */
	u32 tgid; /* both OP_NONE where threads were not kept */
	u32 tid;
	bool is_target;
	const char *requester; /* or NULL; see lib/profile/requests.h. Not stored. */
};

/* These flags are beside those of the stream. A wait was still under way when sampling stopped. */
#define OP_WAIT_UNFINISHED 0x1000
/* A wait for a lock was short, and stands for others too. */
#define OP_LOCK_WAIT_SAMPLED 0x2000
/* In place of that, for calls: they were not timed. */
#define OP_CALLS_MISSED 0x2000
/* In place of that, for memory: its weight is an estimate. */
#define OP_MEMORY_SAMPLED 0x2000
/* The next four are in the flags of a lock's holder. Its stack is from the middle of its hold. */
#define OP_HOLDER_SAMPLED 0x4000
/* Only formats 2 and 3 have this: all other CPUs could be ruled out. */
#define OP_HOLDER_INFERRED 0x8000
/* The time is that of a tick or a point, and not the hold's own. */
#define OP_HOLDER_ESTIMATED 0x100
/* Another waiter's row rests on the same observations. */
#define OP_HOLDER_REPEATED 0x200
/* The flags that a sample row keeps. */
#define OP_STORED_FLAGS                                                                        \
	(OP_CONTEXT_MASK | OP_SAMPLE_IRQS_OFF | OP_SAMPLE_PACER | OP_WAIT_UNFINISHED |         \
	 OP_LOCK_WAIT_SAMPLED | OP_HOLDER_SAMPLED | OP_HOLDER_INFERRED | OP_HOLDER_ESTIMATED | \
	 OP_HOLDER_REPEATED)
/* A loss whose cause starts with this is one of waits, and not of samples. */
#define OP_WAIT_LOSS_PREFIX "waits_"
/* The cause for samples that were taken, but are missing from the log. */
#define OP_LOSS_NOT_WRITTEN "not_written"

/* The kinds of the objects that are no locks, and the names of the last kind. */
#define OP_SYSCALL_KIND "syscall"
#define OP_FUNCTION_KIND "function"
#define OP_DEFERRED_KIND "deferred"
#define OP_DEFERRED_WORK "work"
#define OP_DEFERRED_TIMER "timer"
#define OP_DEFERRED_BLOCK "block"

/* The kind of a tracepoint field's value is this, and then the field's name. */
#define OP_FIELD_KIND "field:"

/* The object of a sample of memory has one of these kinds, and its cache as its name. */
enum op_memory_kind {
	OP_MEMORY_SLAB,
	OP_MEMORY_PAGES,
	OP_MEMORY_VMALLOC,
	OP_MEMORY_PERCPU,
	/* The kernel can take these back, or they are not its own. */
	OP_MEMORY_RECLAIMABLE,
	OP_MEMORY_PAGE_CACHE,
	OP_MEMORY_USER,
	OP_MEMORY_UNKNOWN, /* its record was lost; /proc/meminfo has all the kinds before */
	OP_NR_MEMORY_KINDS
};

/* The bytes of the kind of memory in its name, by /proc/meminfo. */
#define OP_FACT_BEFORE "meminfo-before"
#define OP_FACT_AFTER "meminfo-after"
/* The run's live memory is known. */
#define OP_FACT_SETTLED "memory-settled"
/* Its name is an allocator that passes no probe. */
#define OP_FACT_HIDDEN "hidden-allocator"

/* Something that samples can be about, such as a lock. */
struct op_object_row {
	const char *kind;
	const char *name;
	s64 instances; /* how many go by this name, or 0 if that is not known */
};

/* The fields that only some samples have. Each reference may be OP_NONE. */
struct op_detail_row {
	u64 longest; /* the greatest weight of one sample */
	enum op_state state;
	u32 object;
	/* The cause is whoever woke the task, or held the object. */
	u32 cause_task;
	u32 cause_flags;
	u32 cause_frame;
};

/*
 * One row counts samples that differ only in their time and weight. Several rows may count the same
 * kind of sample.
 */
struct op_sample_row {
	u32 frame;
	u32 task;
	u32 event;
	u32 cpu; /* OP_NONE where CPUs were not kept */
	u32 flags;
	u32 detail; /* or OP_NONE, for a running task without a cause or an object */
	/* These two are not stored. lib/profile/timeline.c sets them, if a report needs times. */
	u32 stored_row; /* the index of the session's row that this one was made from */
	u32 interval;
	u64 count;
	u64 weight; /* read it through op_sample_weight() */
};

/* When one sample was taken. */
struct op_time_row {
	u32 sample;
	u32 cpu;
	s64 time_ns; /* since the start of its run */
	u64 weight;
};

#define OP_MAX_STALL_NS (INT64_MAX / 8)

/* A CPU had interrupts off, or ran kernel code without scheduling. */
struct op_stall_row {
	u32 run;
	u32 cpu;
	bool irqs_off;
	s64 start_ns; /* since the start of its run */
	s64 ns;
	s64 uncertainty_ns;
	s64 lost_ns; /* further time in which the CPU did not run at all */
};

/* The kinds of markers. The text of the third is how many triggers since the incident before. */
#define OP_MARKER_LOG "log"
#define OP_MARKER_TRIGGER "trigger"
#define OP_MARKER_SKIPPED "skipped"
/* The machine became idle, and its recorder kept all that followed in memory. */
#define OP_MARKER_REST "rest"
/* The rules that are no triggers of --save-on. */
#define OP_SNAPSHOT_RULE "snapshot"
#define OP_CRASH_RULE "crash"

/* A line of the kernel's log, or what set off an incident. */
struct op_marker_row {
	u32 run;
	s64 time_ns; /* since the start of its run; of its end, if it has a length */
	const char *kind;
	const char *rule;
	s64 ns;
	bool is_unfinished;
	s64 cpu; /* this and the next may be -1 */
	s64 tid;
	const char *text; /* the line, or the task's command */
};

/* The copy of a module or vDSO. */
struct op_file_row {
	const char *build_id;
	void *bytes;
	size_t size;
};

/* The sampler of a run that was read from the sample files of OProfile 0.9 or 1.x. */
#define OP_LEGACY_SAMPLER "legacy"
/* The sampler of a run that operf recorded. */
#define OP_PERF_SAMPLER "perf"
/* The identity of an old run's images starts with this. */
#define OP_LEGACY_IDENTITY "legacy:"

typedef OP_ARRAY(struct op_sample_row) op_sample_rows;

/* A zeroed one is empty. Readers add to it, so one can hold several sessions. */
struct op_session {
	bool with_times; /* set this before reading, or @times stays empty */
	bool with_files; /* the same for the @files of a log */
	bool without_log; /* set this to read only what has been stored */
	/*
	 * Set this before reading if only the function of each sample matters. The reader may then
	 * give a sample another address in that function, and another stack's callers. It may also
	 * merge threads and CPUs, unless the runs and @coarse_keeps both have their bit of
	 * enum op_separation.
	 */
	bool is_coarse;
	unsigned int coarse_keeps;
	struct op_strings strings; /* owns all text */
	OP_ARRAY(struct op_run) runs;
	OP_ARRAY(struct op_event_row) events;
	OP_ARRAY(struct op_loss_row) losses;
	OP_ARRAY(const char *) notes;
	OP_ARRAY(struct op_marker_row) markers;
	OP_ARRAY(struct op_image_row) images;
	OP_ARRAY(struct op_segment_row) segments;
	OP_ARRAY(struct op_symbol_row) symbols;
	OP_ARRAY(struct op_location_row) locations;
	OP_ARRAY(struct op_frame_row) frames;
	OP_ARRAY(struct op_task_row) tasks;
	OP_ARRAY(struct op_object_row) objects;
	OP_ARRAY(struct op_detail_row) details;
	op_sample_rows samples;
	OP_ARRAY(struct op_time_row) times; /* in no order */
	OP_ARRAY(struct op_stall_row) stalls; /* these are read with the times */
	/* Old sessions have calls in place of stacks. Each is a stack of two frames. */
	op_sample_rows arcs;
	OP_ARRAY(struct op_file_row) files; /* those that are yet to be stored */
};

/* The indexes that the next rows will get. */
struct op_session_mark {
	u32 run, note, image, symbol, location, task, object;
};

extern const char *const op_context_names[OP_NR_CONTEXTS];
extern const char *const op_image_kind_names[OP_NR_IMAGE_KINDS];
extern const char *const op_unit_names[OP_NR_UNITS];
extern const char *const op_state_names[OP_NR_STATES];
extern const char *const op_memory_kind_names[OP_NR_MEMORY_KINDS];

void op_session_deinit(struct op_session *session);
struct op_session_mark op_session_end(const struct op_session *session);
/* Frees the frames, samples, calls, times, stalls, markers and files. All that they refer to stays.
 */
void op_session_drop_samples(struct op_session *session);
/* Copies @build_id and @bytes. Returns false without memory. */
bool op_session_add_file(struct op_session *session, const char *build_id, const void *bytes,
			 size_t size);

static inline bool op_marker_is_log(const struct op_marker_row *marker)
{
	return !strcmp(marker->kind, OP_MARKER_LOG);
}

static inline bool op_marker_is_trigger(const struct op_marker_row *marker)
{
	return !strcmp(marker->kind, OP_MARKER_TRIGGER);
}

/* Whether any event of @session has one of these bits of enum op_sight. */
bool op_session_sees(const struct op_session *session, unsigned int sees);
bool op_session_has_marker(const struct op_session *session, const char *kind);
bool op_session_has_flight(const struct op_session *session);
/* Finds what set off an incident. A flight recorder that was cut off counts as one at its end. */
bool op_session_trigger(const struct op_session *session, struct op_marker_row *ret);

/* Only the made-up name of a function in a stripped file has this; no compiler puts it in one. */
#define OP_STAND_IN_MARK "+0x"
/* Whether the symbol's @name, which may be NULL, is such a stand-in. */
bool op_is_stand_in(const char *name);

/*
 * What a row adds to a report. That is its number of samples or, if its event is weighted, the sum
 * of their amounts. Only figures about the recording itself use the count.
 */
static inline u64 op_sample_weight(const struct op_sample_row *sample)
{
	return sample->weight;
}

static inline bool op_event_is_of_waits(const struct op_event_row *event)
{
	return event->sees & OP_SEES_WAITS;
}

static inline bool op_event_is_of_locks(const struct op_event_row *event)
{
	return event->sees & OP_SEES_LOCKS;
}

static inline bool op_event_is_of_spans(const struct op_event_row *event)
{
	return event->sees & (OP_SEES_CALL_COUNTS | OP_SEES_CALLS | OP_SEES_REQUESTS);
}

static inline bool op_event_is_of_memory(const struct op_event_row *event)
{
	return event->sees & OP_SEES_MEMORY;
}

/* Whether its samples say what state threads were in. */
static inline bool op_event_is_of_states(const struct op_event_row *event)
{
	return op_event_is_of_waits(event) && !op_event_is_of_locks(event) &&
		!op_event_is_of_spans(event) && !op_event_is_of_memory(event);
}

static inline bool op_event_is_of_timed_lock_waits(const struct op_event_row *event)
{
	return (event->sees & (OP_SEES_LOCKS | OP_SEES_SOME_WAITS | OP_SEES_HOLDERS)) ==
		OP_SEES_LOCKS;
}

/* Whether its samples weigh as much as their periods, which vary. */
static inline bool op_event_has_periods(const struct op_event_row *event)
{
	return (event->is_weighted || event->weighs_periods) && !op_event_is_of_waits(event);
}

/* Whether the event is a bare timer, which the classic reports do not call an event. */
static inline bool op_event_is_timer(const struct op_event_row *event)
{
	return event->unit == OP_UNIT_TICKS ||
		(event->unit == OP_UNIT_NANOSECONDS && !event->count && !event->is_weighted);
}

static inline u32 op_sample_run(const struct op_session *session,
				const struct op_sample_row *sample)
{
	return session->events.items[sample->event].run;
}

static inline bool op_image_kind_is_kernel(enum op_image_kind kind)
{
	return kind <= OP_IMAGE_KERNEL_DYNAMIC;
}

#endif
