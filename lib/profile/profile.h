/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sessions made ready for a report: merged, named and narrowed down. */
#ifndef OP_PROFILE_PROFILE_H
#define OP_PROFILE_PROFILE_H

#include "lib/profile/spec.h"
#include "lib/symbols/demangle.h"
#include "lib/symbols/source.h"
#include "libdb/legacy_file.h"

#define OP_UNKNOWN_NAME "[unknown]"
/* In a filter, beside the bits of enum op_context. */
#define OP_ONLY_IRQS_OFF (1U << OP_NR_CONTEXTS)

enum op_merge {
	OP_MERGE_CPU = 1,
	OP_MERGE_LIB = 2,
	OP_MERGE_TID = 4,
	OP_MERGE_TGID = 8,
	OP_MERGE_UNIT_MASK = 16,
	OP_MERGE_ALL = 31
};

/* A zeroed one asks for all of the current session. Lists have commas between their items. */
struct op_query {
	struct op_spec spec;
	const char *session_dir;
	const struct op_legacy_abi *abi;
	struct op_search search;
	FILE *notices;
	bool verbose;

	unsigned int contexts;
	const char *commands;
	const char *under;
	const char *include_symbols;
	const char *exclude_symbols;
	bool kernel_only;
	bool no_idle;
	bool workload_only;
	bool exclude_dependent;
	bool may_be_empty;
	bool all_arcs; /* also the calls of old sessions that have no names */

	unsigned int merge;
	enum op_demangling demangling;
	bool without_names; /* no function will be shown, so no binary need be opened */
	bool thorough; /* the files of images are needed anyway, so they may also supply names */
	bool inline_frames;
	bool fold_locks;
};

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
};

struct op_function {
	struct op_symbol_row symbol; /* without a name, it is all the unnamed code of the image */
	const char *name; /* as shown; unique in its image */
	bool inlined;
	bool located;
	bool has_source;
	struct op_source source; /* of its first instruction */
	u64 vma; /* once located */
};

/* What a frame refers to. */
struct op_site {
	u32 function;
	u32 host; /* the function that holds the address; differs for an inlined one */
	u64 address;
	bool has_source;
	struct op_source source;
};

/* Of all samples in the sessions, whichever are selected. */
struct op_overview {
	u64 taken;
	u64 stored;
	u64 lost;
	double seconds;
	/* These count the first event only, as shares of different events do not add up. */
	u64 counted;
	u64 contexts[OP_NR_CONTEXTS];
	u64 in_user;
	u64 irqs_off;
	bool has_contexts;
	bool sees_interrupts;
};

struct op_profile {
	const struct op_query *query;
	/* Its frames refer to sites, and its samples are the selected ones. */
	struct op_session session;
	OP_ARRAY(struct op_profile_image) images;
	OP_ARRAY(struct op_function) functions;
	OP_ARRAY(struct op_site) sites;
	struct op_table function_index;
	OP_ARRAY(u32) event_classes; /* for each event, the first one that is the same */
	unsigned int separate; /* what every run was asked to keep apart */
	struct op_overview overview;
	u64 selected;
	op_words warnings;
	size_t warnings_shown;
	bool no_memory; /* in a step that cannot return an error */
};

/* @query must outlive @profile. Deinit must follow in any case. */
struct op_error *op_profile_init(struct op_profile *profile, const struct op_query *query);
void op_profile_deinit(struct op_profile *profile);
/* Says each thing once. */
_printf_(2, 3) void op_profile_warn(struct op_profile *profile, const char *format, ...);

/* The image that the classic reports file @image under: itself, or the sample's application. */
u32 op_profile_owner(const struct op_profile *profile, const struct op_sample_row *sample,
		     u32 image);

static inline struct op_site *op_frame_site(const struct op_profile *profile, u32 frame)
{
	return &profile->sites.items[profile->session.frames.items[frame].location];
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

static inline u32 op_frame_caller(const struct op_profile *profile, u32 frame)
{
	return profile->session.frames.items[frame].caller;
}

static inline const struct op_run *op_profile_last_run(const struct op_profile *profile)
{
	return &profile->session.runs.items[profile->session.runs.count - 1];
}

#define op_for_each_frame(frame, profile, sample)             \
	for (u32 frame = (sample)->frame; (frame) != OP_NONE; \
	     (frame) = op_frame_caller(profile, frame))

#endif
