/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts equal samples in memory, and writes them to a session. */
#ifndef OP_COLLECT_COLLECTOR_H
#define OP_COLLECT_COLLECTOR_H

#include "lib/collect/image.h"
#include "libdb/writer.h"

/* Of all tables together; this bounds their memory to about 30 MiB. */
#define OP_COLLECTOR_MAX_ENTRIES 400000
#define OP_NR_REPEATS 8192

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
	bool like_the_last; /* all of the above is as in the sample before; only for speed */
	u32 nr_frames; /* at least one */
	const struct op_frame *frames; /* innermost first */
};

/* See repeats.h. */
struct op_repeat {
	u64 space;
	u64 address;
	u32 group;
	u32 count; /* its number plus one, or 0 */
};

struct op_collector {
	struct op_images *images;
	unsigned int keep; /* OP_SEPARATE_THREAD and OP_SEPARATE_CPU */
	const char *image_filter; /* paths with commas between them, or NULL */
	bool filter_by_application;
	bool knows_all; /* the session has no stack that the tables do not have */
	u32 group; /* of the last sample, or OP_NONE */
	u32 last_count; /* where op_collector_add() counted it */
	struct op_table nodes;
	struct op_table locations;
	struct op_table tasks;
	struct op_table groups;
	struct op_table counts;
	struct op_repeat repeats[OP_NR_REPEATS];
};

void op_collector_init(struct op_collector *collector, struct op_images *images, unsigned int keep);
void op_collector_deinit(struct op_collector *collector);
/* Returns false without memory. */
bool op_collector_add(struct op_collector *collector, const struct op_sample *sample);
static inline u32 op_collector_entries(const struct op_collector *collector)
{
	return collector->nodes.count + collector->locations.count + collector->tasks.count +
		collector->groups.count + collector->counts.count;
}

/* Whether it holds so much that it should be flushed now. */
static inline bool op_collector_is_full(const struct op_collector *collector)
{
	return op_collector_entries(collector) > OP_COLLECTOR_MAX_ENTRIES;
}

/*
 * Writes the counts within the caller's transaction. @events has the ID of each counter's event,
 * which may change only after @ends_run. *@filtered grows by the samples that the image filter
 * left out.
 */
struct op_error *op_collector_flush(struct op_collector *collector, struct op_db_writer *writer,
				    const u32 *events, bool ends_run, s64 *filtered);
/* After a flush: the next one goes to another session. */
void op_collector_forget_session(struct op_collector *collector);

#endif
