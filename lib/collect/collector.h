/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Holds samples until the next write of the log. It turns their locations, pieces and tasks into
 * numbers, so that a sample takes only a few words. Whole stacks and counts are the builder's job.
 */
#ifndef OP_COLLECT_COLLECTOR_H
#define OP_COLLECT_COLLECTOR_H

#include "lib/base/bytes.h"
#include "lib/collect/memo.h"
#include "lib/collect/sample.h"
#include "libdb/frame_tree.h"
#include "libdb/log_format.h"

#define OP_FINEST_TICK_NS 1000

struct op_collected_location {
	struct op_frame key;
};

struct op_collected_piece {
	struct op_log_piece key;
};

struct op_collected_symbol {
	struct {
		u32 image;
		u32 version; /* of the image's names */
		u64 address;
	} key;
};

struct op_collected_task {
	struct {
		char comm[OP_COMM_SIZE];
		const char *cgroup;
		u32 tid;
		u32 tgid;
		u32 application; /* an image, or OP_NONE */
		u32 is_target;
	} key;
};

struct op_collected_object {
	struct {
		const char *kind;
		const char *name;
	} key;
	u32 instances;
	bool is_logged; /* as it is now, in this segment */
};

struct op_collector {
	struct op_images *images;
	/* The options. Change them only while the collector has no samples. */
	unsigned int keep; /* OP_SEPARATE_THREAD and OP_SEPARATE_CPU */
	bool keeps_times;
	bool skips_names;
	bool is_provisional; /* what is added now; this one may change at any time */
	s64 start_time; /* of the run; times are stored from here */
	s64 tick_ns; /* times are stored as multiples of this */

	struct op_bytes records[OP_NR_LOG_TYPES]; /* of the next write */
	struct op_memo *memo; /* for the source to fill with our numbers */

	/* These are the segment's, and the counts say how many entries it has defined so far. */
	struct op_table locations, pieces, tasks, symbols;
	u32 segment; /* changes whenever those numbers begin anew */
	u32 logged_locations, logged_pieces, logged_tasks;
	OP_ARRAY(struct op_image *) logged_images;

	/* These are the session's. */
	struct op_table objects, instances;
	s64 first_image_key;
};

/* Returns false without memory. Deinit must follow in any case. */
bool op_collector_init(struct op_collector *collector, struct op_images *images, unsigned int keep);
void op_collector_deinit(struct op_collector *collector);

/*
 * These two return a number, or OP_NONE without memory. The number holds until the next flush of
 * the recording or, if it is in the memo, for as long as it is there.
 *
 * The first gives that of a piece of a stack: up to OP_PIECE_FRAMES frames, innermost first.
 */
u32 op_collector_piece(struct op_collector *collector, const struct op_frame *frames, u32 count);
/* The stack of @actor does not matter. */
u32 op_collector_task(struct op_collector *collector, const struct op_actor *actor);
/*
 * Cuts a whole stack into pieces, and stores their numbers. Returns how many, or 0 without memory.
 */
u32 op_collector_pieces(struct op_collector *collector, const struct op_frame *frames, u32 count,
			u32 *pieces);
/* Stores the frames of a piece, and returns how many they are. */
u32 op_collector_frames(const struct op_collector *collector, u32 piece, struct op_frame *ret);

/* The innermost piece is the short one, so that stacks with one root have the same outer pieces. */
static inline u32 op_first_piece_length(u32 frames)
{
	return 1 + (frames - 1) % OP_PIECE_FRAMES;
}

/* Keeps no pointer to the sample or its parts. This and the next return false without memory. */
bool op_collector_add(struct op_collector *collector, const struct op_sample *sample);
/* Counts the distinct values of @instance for the detail's object, unless that is 0. */
bool op_collector_note_instance(struct op_collector *collector,
				const struct op_sample_detail *detail, u64 instance);

/*
 * A source may add a sample in two steps, which copies nothing. This one returns room for its head,
 * or NULL without memory. *@pieces gets room for the numbers of OP_MAX_DEPTH + 1 pieces.
 */
static _always_inline_ struct op_log_sample *
op_collector_begin_sample(struct op_collector *collector, s64 time, u32 **pieces)
{
	struct op_bytes *samples = &collector->records[OP_LOG_SAMPLES];
	struct op_log_sample *head = op_bytes_reserve(
		samples, sizeof(*head) + sizeof(time) + OP_MAX_STACK_FRAMES * sizeof(u32));

	if (!head)
		return NULL;
	*pieces = (u32 *)(head + 1);
	if (collector->keeps_times) {
		time -= collector->start_time;
		*pieces = mempcpy(head + 1, &time, sizeof(time));
	}
	return head;
}

/* Stores the root of a stack that was cut at @end, and returns the new end. */
u32 *op_collector_add_cut(struct op_collector *collector, u32 *end);

/* The source has filled in @head, but for the count of its pieces. Those go from @pieces to @end.
 */
static _always_inline_ void op_collector_end_sample(struct op_collector *collector,
						    struct op_log_sample *head, const u32 *pieces,
						    u32 *end)
{
	struct op_bytes *samples = &collector->records[OP_LOG_SAMPLES];

	if (head->flags & OP_SAMPLE_CUT)
		end = op_collector_add_cut(collector, end);
	samples->count = (u8 *)end - samples->items;
	head->nr_pieces = (u16)(end - pieces);
}

/* This must follow the second step if the sample's head says that it has a detail. */
void op_collector_add_detail(struct op_collector *collector, const struct op_sample_detail *detail);

/* Makes times just so coarse that the gap between two ticks of @period takes one byte. */
static inline void op_collector_set_period(struct op_collector *collector, s64 period)
{
	collector->tick_ns = MAX(MIN(period, NSEC_PER_SEC) / 32, OP_FINEST_TICK_NS);
}

/* Counts the instances of all objects anew. */
void op_collector_forget_instances(struct op_collector *collector);

/* Returns about how much memory the segment's tables take. */
size_t op_collector_bytes(const struct op_collector *collector);

#endif
