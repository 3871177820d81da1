/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Adds rows to a session as they are read, and merges those that a plain list of functions cannot
 * tell apart. All the later work of such a report then has fewer rows.
 */
#ifndef OP_LIBDB_COARSE_H
#define OP_LIBDB_COARSE_H

#include "libdb/session.h"

#define OP_COARSE_BATCH 64

/* What has become of one of the file's locations. */
struct op_coarse_location {
	u32 index; /* of the one that stands for it in the session */
	u32 last_frame; /* the session's frame that it was last a part of, or OP_NONE */
	u8 last_callers; /* the kinds of image among the callers of that frame */
	u8 kind; /* of its image, as a bit */
};

struct op_coarse_sample {
	struct {
		u32 frame;
		u32 task;
		u32 event;
		u32 cpu;
		u64 flags;
	} key;
	u64 count;
};

/* The state for one file. In the rows that it is given, references count as if none were merged. */
struct op_coarse_reader {
	struct op_session *session;
	unsigned int keeps; /* OP_SEPARATE_THREAD and OP_SEPARATE_CPU */
	size_t first_location, first_frame, first_task;
	OP_ARRAY(struct op_coarse_location) locations;
	/* For each of the file's rows, the index of the one that stands for it in the session. */
	OP_ARRAY(u32) frames;
	OP_ARRAY(u32) tasks;
	OP_ARRAY(u32) of_symbols; /* a location of each symbol, plus one; or 0 */
	/* For each of the file's frames, a bit for each kind of image on its stack. */
	OP_ARRAY(u8) kinds;
	/* For each set of those bits, the first frame that has just them, plus one; or 0. */
	u32 with_kinds[1 << OP_NR_IMAGE_KINDS];
	struct op_table frame_keys;
	struct op_table task_keys;
	struct op_table samples;
	/* Samples wait here, so that the cache misses of many overlap. */
	struct op_coarse_sample batch[OP_COARSE_BATCH];
	u32 in_batch;
};

/* Call it once the file's runs have been read, and none of its locations, frames or tasks. */
void op_coarse_init(struct op_coarse_reader *reader, struct op_session *session);
void op_coarse_deinit(struct op_coarse_reader *reader);

/* All references in @row must be valid. Each returns false without memory. */
bool op_coarse_add_location(struct op_coarse_reader *reader, const struct op_location_row *row);
bool op_coarse_add_frame(struct op_coarse_reader *reader, const struct op_frame_row *row);
bool op_coarse_add_task(struct op_coarse_reader *reader, const struct op_task_row *row);
bool op_coarse_add_sample(struct op_coarse_reader *reader, const struct op_sample_row *row);
/* Only this gives the session its samples. Returns false without memory. */
bool op_coarse_finish(struct op_coarse_reader *reader);

#endif
