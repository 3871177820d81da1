/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts equal samples in memory, and writes them to a session. */
#ifndef OP_COLLECT_COLLECTOR_H
#define OP_COLLECT_COLLECTOR_H

#include "lib/collect/image.h"
#include "libdb/writer.h"

struct op_frame {
	struct op_image *image;
	u64 address; /* of the sampled instruction, or within the call */
};

struct op_sample {
	u32 counter;
	u32 cpu;
	u32 flags; /* enum op_context and OP_SAMPLE_* */
	u32 tid;
	u32 tgid;
	const char *comm; /* OP_COMM_SIZE bytes */
	struct op_image *application; /* or NULL */
	u32 nr_frames;
	const struct op_frame *frames; /* innermost first */
};

struct op_collector {
	struct op_images *images;
	unsigned int keep; /* OP_SEPARATE_THREAD and OP_SEPARATE_CPU */
	const char *image_filter; /* paths with commas between them, or NULL */
	bool filter_by_application;
	bool knows_all; /* the session has no stack that the tables do not have */
	struct op_table nodes;
	struct op_table kernel_symbols;
	struct op_table locations;
	struct op_table tasks;
	struct op_table counts;
};

void op_collector_init(struct op_collector *collector, struct op_images *images, unsigned int keep);
void op_collector_deinit(struct op_collector *collector);
/* Returns false without memory. */
bool op_collector_add(struct op_collector *collector, const struct op_sample *sample);
/* Whether it holds so much that it should be flushed now. */
bool op_collector_is_full(const struct op_collector *collector);

/*
 * Writes the counts within the caller's transaction, and forgets them. @events has the ID of each
 * counter's event. *@filtered grows by the samples that the image filter left out.
 */
struct op_error *op_collector_flush(struct op_collector *collector, struct op_db_writer *writer,
				    const u32 *events, s64 *filtered);
/* After a flush: the next one goes to another session. */
void op_collector_forget_session(struct op_collector *collector);

#endif
