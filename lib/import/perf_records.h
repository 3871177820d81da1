/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds all records of a perf.data, and puts them in order. perf writes each CPU's records in turn,
 * so a sample may come before the mapping that it is in. As in lib/perf, a "change" is any of the
 * kernel's records that is no sample.
 */
#ifndef OP_IMPORT_PERF_RECORDS_H
#define OP_IMPORT_PERF_RECORDS_H

#include "lib/import/perf_header.h"
#include "lib/perf/ring.h"

struct op_found_record {
	const u8 *bytes; /* not always aligned */
	u64 time;
	u32 position; /* the number of changes before it in the file */
	u32 next; /* the first sample before a change, or the next one after a sample */
};

/* Set the first three, and zero the rest. */
struct op_perf_records {
	struct op_perf_header *header;
	const struct op_input *input; /* the header's */
	bool follows_roles; /* switches are kept, and so are the samples of events with a role, in
			       order */
	OP_ARRAY(struct op_found_record) samples;
	OP_ARRAY(struct op_found_record) changes;
	OP_ARRAY(struct op_input) inputs; /* that the records lie in, beside the header's */
	u64 first_time; /* these two are of the samples, and of the switches that are kept */
	u64 last_time;
	u64 strays; /* samples of no known event */
	uintptr_t last_block; /* of memory that a record was read from */
	size_t blocks; /* since the inputs were trimmed */
	bool has_samples;
	bool has_switches;
	bool has_trace; /* such as that of Intel PT */
	u64 aligned[(UINT16_MAX + 1) / sizeof(u64)];
};

/* Finds the header's records, and with it those of the other files in the folder of @path. */
struct op_error *op_perf_records_find(struct op_perf_records *records, const char *path);
void op_perf_records_deinit(struct op_perf_records *records);
/* Returns @found where its fields can be read. That holds until the next call. */
const struct perf_event_header *op_perf_records_get(struct op_perf_records *records,
						    const struct op_found_record *found);
/*
 * Hands over the changes in the order of their times, and each sample between the two changes that
 * surround it. A sample that is kept in order comes as a change. Call it once. It returns false
 * without memory.
 */
bool op_perf_records_replay(struct op_perf_records *records,
			    const struct op_perf_handlers *handlers, void *context);

#endif
