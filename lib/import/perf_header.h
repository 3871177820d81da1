/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What perf.data says about its events and its machine. A file has that before and after its
 * records, and a pipe among them. Linux describes both in perf.data-file-format.txt.
 */
#ifndef OP_IMPORT_PERF_HEADER_H
#define OP_IMPORT_PERF_HEADER_H

#include <linux/perf_event.h>

#include "lib/base/array.h"
#include "lib/base/strings.h"
#include "lib/import/input.h"

#define OP_PERF_MAGIC "PERFILE2"
/* The records that perf itself adds start at this type. */
#define OP_PERF_FIRST_OWN_RECORD 64
/* Those of Android's simpleperf start here. */
#define OP_SIMPLEPERF_FIRST_RECORD 32769

/* What an event's samples tell beyond where they were taken. */
enum op_event_role {
	OP_ROLE_NONE,
	OP_ROLE_OFF_CPU, /* each is a wait, or the sum of some */
	OP_ROLE_LEAVING, /* the stack of a thread that is about to be switched out */
	OP_ROLE_SWITCH,
	OP_ROLE_WAKING,
	OP_ROLE_WAKEUP, /* it may be taken on another CPU than the waker's */
	OP_ROLE_CONTENTION_BEGIN,
	OP_ROLE_CONTENTION_END,
	OP_NR_EVENT_ROLES
};

struct op_recorded_event {
	struct perf_event_attr attr;
	const char *name; /* or NULL */
	enum op_event_role role; /* known once the first sample has been found */
	/* These are of its samples. */
	u64 samples;
	u64 first_period;
	bool periods_vary;
};

struct op_recorded_id {
	u64 key;
	u32 event;
};

struct op_perf_header {
	const char *path;
	struct op_strings *strings;
	OP_ARRAY(struct op_recorded_event) events;
	struct op_table ids;
	struct op_table build_ids;
	/* These are empty where they were not recorded. */
	const char *kernel_build_id;
	const char *host;
	const char *release;
	const char *machine;
	const char *cpu_model;
	const char *command;
	struct op_cursor tracing_data; /* it has the formats of the tracepoints */
	struct op_cursor groups;
	struct op_cursor records;
	bool is_of_directory; /* more records are in the files data.N beside it */
	bool is_cut; /* the end of the file is missing */
	bool may_be_cut; /* nothing says where its records end */
	bool no_memory;
};

/*
 * Reads all that is not in records. @path, which is for messages, and @strings and @input must
 * outlive the header. Deinit must follow in any case.
 */
struct op_error *op_perf_header_read(struct op_perf_header *header, const struct op_input *input,
				     const char *path, struct op_strings *strings);
void op_perf_header_deinit(struct op_perf_header *header);
/* Takes in one of perf's own records, if it is a part of the header. @body lacks its first word. */
struct op_error *op_perf_header_take(struct op_perf_header *header, struct perf_event_header record,
				     struct op_cursor body);
/* Returns the build ID that was recorded for the file or pseudo-file @path, or an empty one. */
const char *op_perf_header_build_id(const struct op_perf_header *header, const char *path);
/* Completes the events, once all of the header has been taken in. */
void op_perf_header_finish(struct op_perf_header *header);
/* Returns the format of the raw data of an event's samples as allocated text, or NULL. */
char *op_perf_header_format(const struct op_perf_header *header,
			    const struct perf_event_attr *attr);
/* Returns where the raw data of the tracepoint @name, such as sched_switch, has @field; or 0. */
u32 op_perf_header_field(const struct op_perf_header *header, const char *name, const char *field);
/* Returns the event that has @id, or NULL. */
struct op_recorded_event *op_perf_header_event(const struct op_perf_header *header, u64 id);
/* Returns the error which says that the file is damaged, and @how. */
_error_ struct op_error *op_perf_damaged(const struct op_perf_header *header, const char *how);

#endif
