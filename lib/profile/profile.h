/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Sessions made ready for a report. A profile has the sessions as they were loaded, one name for
 * each image and function in them, and the selection of their samples that a query asks for.
 */
#ifndef OP_PROFILE_PROFILE_H
#define OP_PROFILE_PROFILE_H

#include "lib/base/file_set.h"
#include "lib/legacy/sample_file.h"
#include "lib/profile/spec.h"
#include "lib/symbols/demangle.h"
#include "lib/symbols/source.h"

#define OP_UNKNOWN_NAME "[unknown]"
/* In a filter, beside the bits of enum op_context. */
#define OP_ONLY_IRQS_OFF (1U << OP_NR_CONTEXTS)
#define OP_ALL_STATES ((1U << OP_NR_STATES) - 1)
#define OP_WAITING_STATES (OP_ALL_STATES & ~(1U << OP_STATE_RUNNING))

enum op_merge {
	OP_MERGE_CPU = 1,
	OP_MERGE_LIB = 2,
	OP_MERGE_TID = 4,
	OP_MERGE_TGID = 8,
	OP_MERGE_UNIT_MASK = 16,
	OP_MERGE_ALL = 31
};

enum op_lock_side_bit {
	OP_LOCK_WAITERS = 1,
	OP_LOCK_HOLDERS = 2,
};

/* What a report is like. It says what has to be loaded for it, and what may be left out. */
enum op_report_trait {
	/* It shows no callers, and no thread or CPU that a run has not kept apart. */
	OP_REPORT_FLAT = 1 << 0,
	OP_REPORT_NO_NAMES = 1 << 1, /* no functions, so no binary need be opened */
	OP_REPORT_NO_STAND_INS = 1 << 2, /* an image's unnamed code is one function */
	OP_REPORT_ADDRESSES = 1 << 3, /* it shows them */
	OP_REPORT_THOROUGH = 1 << 4, /* it needs the images' files, so they may supply names too */
	/* Its rows include their callees, so filters of symbols choose rows and not samples. */
	OP_REPORT_CALLEES = 1 << 5,
	/* It has all states beside the CPU samples, if the session has waits. */
	OP_REPORT_WALL_TIME_TOO = 1 << 6,
	/*
	 * Unless a filter names tasks, wall time is that of the workload. Without a workload, idle
	 * threads' waits are left out or, with the next trait, keep their flag.
	 */
	OP_REPORT_FOCUSED = 1 << 7,
	OP_REPORT_MARKS_IDLE = 1 << 8,
	OP_REPORT_WANTS_TIMES = 1 << 9, /* if there are any */
	OP_REPORT_NEEDS_TIMES = 1 << 10,
	OP_REPORT_KEPT = 1 << 11, /* it is a file that will be read later, so it has dates */
	OP_REPORT_MAY_BE_EMPTY = 1 << 12,
	OP_REPORT_ALL_ARCS = 1 << 13, /* also the calls of old sessions that have no names */
	OP_REPORT_STORED_WAITS = 1 << 14, /* it takes their rows as they are, to copy them */
	OP_REPORT_WITHOUT_LOG = 1 << 15, /* of a live session, only what has been stored */
	OP_REPORT_CALLS_TOO = 1 << 16, /* it has a selection of calls, if the session has any */
	OP_REPORT_OF_CALLS = 1 << 17, /* with that: it needs them */
};

/* A part of a profile's time, in nanoseconds. It ends just before @to. */
struct op_slice {
	s64 from;
	s64 to; /* in a query, 0 for the end */
};

/* A zeroed one asks for all of the current session. Lists have commas between their items. */
struct op_query {
	struct op_spec spec;
	const char *session_dir;
	const struct op_legacy_abi *abi;
	struct op_search search;
	const char *treat_as_source; /* patterns of files that are source despite their names */
	FILE *notices;
	bool verbose;
	unsigned int traits; /* enum op_report_trait */

	/* The bits of enum op_state. With any, the report is of wall time, not of CPU samples. */
	unsigned int states;
	/* The bits of enum op_lock_side_bit to select, beside the CPU samples or in their place. */
	unsigned int lock_sides;
	bool of_locks;
	const char *lock_name; /* or NULL for all */
	/* The bits of OP_SEES_MEMORY to select, beside the CPU samples or in their place. */
	unsigned int memory_measures;
	unsigned int memory_groups; /* a bit for each enum op_memory_group */
	bool of_memory;
	bool by_allocated; /* those bytes come first, and not the live ones */
	const char *caches; /* globs, or NULL for all */

	const char *field; /* the name of a tracepoint's field, and globs of its values */
	const char *field_values;
	bool by_field;
	const char *weight;

	const char *during; /* names or globs of calls */
	s64 slower_than;

	struct op_slice slice; /* a negative @from counts back from the end */
	bool with_kernel_log;
	bool by_time; /* split rows at each multiple of the interval */
	s64 interval; /* 0 to choose one */

	unsigned int contexts;
	const char *commands;
	const char *cgroups;
	const char *under; /* a newline ends each name, as names may have commas */
	const char *include_symbols;
	const char *exclude_symbols;
	bool kernel_only;
	bool no_idle;
	bool workload_only;
	bool exclude_dependent;

	unsigned int merge;
	bool merges_lib_by_name; /* and not only as a part of "all" */
	enum op_demangling demangling;
	bool inline_frames;
	bool fold_locks;
};

static inline bool op_query_has(const struct op_query *query, enum op_report_trait trait)
{
	return query->traits & trait;
}

/* Whether the report is of nanoseconds, and has no CPU samples. */
static inline bool op_query_is_of_time(const struct op_query *query)
{
	return query->states || query->of_locks;
}

static inline bool op_query_is_of_samples(const struct op_query *query)
{
	return !op_query_is_of_time(query) && !query->of_memory;
}

static inline bool op_query_has_slice(const struct op_query *query)
{
	return query->slice.from || query->slice.to;
}

static inline bool op_query_filters_calls(const struct op_query *query)
{
	return query->during || query->slower_than;
}

static inline bool op_query_needs_times(const struct op_query *query)
{
	return op_query_has(query, OP_REPORT_NEEDS_TIMES) || query->by_time ||
		op_query_has_slice(query);
}

/* Whether selected rows on one of the @sides of locks get @event. */
static inline bool op_event_is_lock_side(const struct op_event_row *event, unsigned int sides)
{
	return op_event_is_of_locks(event) && !(event->sees & OP_SEES_SOME_WAITS) &&
		(sides & (event->sees & OP_SEES_HOLDERS ? OP_LOCK_HOLDERS : OP_LOCK_WAITERS));
}

/* What goes before the paths of the recording machine, or NULL. */
static inline const char *op_query_root(const struct op_query *query)
{
	return op_spec_archive(&query->spec) ?: query->search.root;
}

struct op_profile_image {
	struct op_image_row row;
	u32 same_as; /* the first image with this identity; only that one is referred to */
	u32 run;
	const char *name;
	const char *long_name;
	struct op_segments segments;
	struct op_binary *binary;
	bool searched_thoroughly;
	bool warned;
	bool withheld; /* its files are not to be read, and a warning has said why */
};

struct op_function {
	struct op_symbol_row symbol; /* without a name, it is all the unnamed code of the image */
	const char *name; /* as shown; unique in its image */
	bool inlined;
	bool is_stand_in; /* see lib/symbols/stand_in.h */
	bool is_hidden; /* see ->symbols_choose_rows of the query */
	bool located;
	bool has_source;
	struct op_source_position source; /* of its first instruction */
	u64 vma; /* once located */
};

/* A location with its function. With --inline, a location has a site for each inlined function. */
struct op_site {
	u32 function;
	u32 host; /* the function that holds the address; differs for an inlined one */
	u64 address;
	bool has_source;
	struct op_source_position source;
};

/* A site, and the frame that called it. */
struct op_named_frame {
	u32 caller; /* a lower index, or OP_NONE */
	u32 site;
};

/* Copies of the sessions' rows, whose frames are those of the profile. */
struct op_selection {
	op_sample_rows samples;
	op_sample_rows arcs;
	op_sample_rows calls; /* their counts and their spans */
	u64 count; /* of the samples; with CPU samples beside wall time, only of those */
	/* The weights of the user stacks that could be judged, and of the cut ones among them. */
	u64 user_stacks;
	u64 cut_user_stacks;
};

/* See wall_time.h. */
struct op_wall_time {
	bool is_recorded;
	bool has_workload;
	op_sample_rows samples;
};

/* All the locks of one name and type. */
struct op_lock {
	struct {
		const char *name;
		const char *type;
	} key;
	const char *label; /* both, as one text */
	u64 instances;
	bool is_asked_for;
};

/* See lock_time.h. */
struct op_locks {
	bool is_recorded;
	struct op_table all;
	u32 *of_object; /* for each of the session's objects, its number in @all */
};

/* See memory.h. The figures are of whole sessions, whatever is selected. */
struct op_memory {
	u64 step; /* the largest of any run; 0 if none has memory */
	u8 *kinds; /* for each object */
	bool knows_live;
	bool has_meminfo;
	double growth[OP_NR_MEMORY_KINDS]; /* by /proc/meminfo */
	u64 live[OP_NR_MEMORY_KINDS];
	op_words hidden; /* allocators that pass no probe */
};

/* One call, or one run of deferred work. Its times count from the start of its run. */
struct op_span {
	u64 owner; /* a run, with a thread or with a CPU and a context */
	s64 start;
	s64 end;
	u32 row; /* of the session */
	u32 outer; /* the span of that owner that it lies in, or OP_NONE */
};

/* See spans.h. */
struct op_spans {
	OP_ARRAY(struct op_span) all; /* by owner and start */
	bool *is_asked_for; /* for each object; NULL if the session has no calls */
	bool *passes; /* for each time; NULL unless the query filters by calls */
};

/* See timeline.h. It is all zero unless the session was read with times. */
struct op_timeline {
	s64 length;
	s64 interval; /* 0 unless rows are split */
	s64 *run_starts; /* and the end of the last run */
	u32 *order; /* the indexes of the session's times, by sample */
	u32 *firsts; /* where each sample's begin in @order, and where the last one's end */
	struct op_table lives; /* of threads, if the session has their totals */
};

/* The weights of one class's samples, whether or not they are selected. */
struct op_contexts {
	u64 samples; /* this one is their number */
	u64 all;
	u64 in[OP_NR_CONTEXTS];
	u64 in_user;
	u64 irqs_off;
};

/* The totals of one class of events, over all runs. */
struct op_event_total {
	const char *label; /* the name, with the count and unit mask if the name is not enough */
	double interrupts;
	double cpu_ns;
	double throttled_ns;
	double starved_ns;
	double busy_ns; /* 0 unless the event is cycles, and every run has that figure */
	bool misses_idle; /* it has samples of all tasks, but none of a halted CPU */
	struct op_contexts contexts; /* see contexts.h */
};

/* The figures of all samples in the sessions, whether or not they are selected. */
struct op_overview {
	u64 taken;
	u64 stored;
	u64 lost;
	double seconds;
	u64 ticks; /* of the timers */
	u64 uneven_ticks; /* those that would have to move to make the rate even */
	bool has_periods; /* some event's samples weigh as much as their periods */
	unsigned int sees; /* the bits of enum op_sight that all events have */
};

/* Warnings wait here until op_warnings_sum_up(). A zeroed one is empty. */
struct op_warning_sorter {
	struct op_strings texts; /* all that have been given */
	struct op_table kinds;
	unsigned int kinds_of_notes;
};

struct op_profile {
	const struct op_query *query;
	struct op_session session; /* after the loading, only its strings change */
	struct op_wall_time wall;
	struct op_locks locks;
	struct op_spans spans;
	struct op_memory memory;
	const char *field_values; /* the globs that a sample's field must fit, or NULL */
	struct op_timeline timeline;
	struct op_selection selection;
	/*
	 * These three start with the session's images, locations and frames, at the same indexes.
	 */
	OP_ARRAY(struct op_profile_image) images;
	OP_ARRAY(struct op_site) sites;
	OP_ARRAY(struct op_named_frame) frames;
	OP_ARRAY(struct op_function) functions;
	struct op_table function_index;
	OP_ARRAY(u32) event_classes; /* for each event, the first one that is the same */
	OP_ARRAY(struct op_event_total) event_totals; /* at the index of that first event */
	unsigned int separate; /* what every run was asked to keep apart */
	struct op_overview overview;
	struct op_file_set inputs; /* the sessions, binaries and sources that have been read */
	struct op_warning_sorter warning_sorter;
	op_words warnings; /* as of the last op_warnings_sum_up() */
	size_t warnings_shown;
	bool no_memory; /* in a step that cannot return an error */
};

/* Notes that @path, which may be NULL, has been read, so that no output replaces it. */
void op_profile_add_input(struct op_profile *profile, const char *path);

/* Returns the program of a sample's task as an image of the profile, or OP_NONE. */
u32 op_profile_application(const struct op_profile *profile, const struct op_sample_row *sample);
/* The image that the classic reports file @image under: itself, or the sample's application. */
u32 op_profile_owner(const struct op_profile *profile, const struct op_sample_row *sample,
		     u32 image);

static inline struct op_site *op_frame_site(const struct op_profile *profile, u32 frame)
{
	return &profile->sites.items[profile->frames.items[frame].site];
}

static inline struct op_function *op_frame_function(const struct op_profile *profile, u32 frame)
{
	return &profile->functions.items[op_frame_site(profile, frame)->function];
}

static inline struct op_profile_image *op_function_image(const struct op_profile *profile,
							 const struct op_function *function)
{
	return &profile->images.items[function->symbol.image];
}

/* Whether nothing at all is known of the frame's code. A placeholder has a name. */
static inline bool op_frame_is_unknown(const struct op_profile *profile, u32 frame)
{
	const struct op_function *function = op_frame_function(profile, frame);

	return op_function_image(profile, function)->row.kind == OP_IMAGE_UNKNOWN &&
		!function->symbol.name;
}

/* Returns the object that a row is about, or NULL. */
static inline const struct op_object_row *op_sample_object(const struct op_profile *profile,
							   const struct op_sample_row *sample)
{
	u32 object = sample->detail == OP_NONE ?
		OP_NONE :
		profile->session.details.items[sample->detail].object;

	return object == OP_NONE ? NULL : &profile->session.objects.items[object];
}

static inline u32 op_frame_caller(const struct op_profile *profile, u32 frame)
{
	return profile->frames.items[frame].caller;
}

static inline const struct op_run *op_profile_last_run(const struct op_profile *profile)
{
	return &profile->session.runs.items[profile->session.runs.count - 1];
}

/*
 * A loop over samples would wait for two cache misses in each round, on its way to the function.
 * This starts them for later rounds. @sample is the current one of @rows.
 */
static _always_inline_ void op_prefetch_sites(const struct op_profile *profile,
					      const op_sample_rows *rows,
					      const struct op_sample_row *sample)
{
	const int lead = 8;

	if (rows->items + rows->count - sample <= 2L * lead)
		return;
	__builtin_prefetch(&profile->frames.items[sample[2L * lead].frame]);
	__builtin_prefetch(op_frame_site(profile, sample[lead].frame));
}

/* Steps through the stack of @sample, from the innermost frame outwards. */
#define op_for_each_frame(frame, profile, sample)             \
	for (u32 frame = (sample)->frame; (frame) != OP_NONE; \
	     (frame) = op_frame_caller(profile, frame))

#endif
