/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Random samples whose truth is known. Each is also written as a line of text, and so is each row
 * that is read back, so that the two can be compared without knowing how the session holds them.
 */
#ifndef OP_TESTS_MODEL_H
#define OP_TESTS_MODEL_H

#include "lib/collect/recorder.h"

#define MODEL_CPUS 3
#define MODEL_COMMANDS 3
#define MODEL_FUNCTIONS 12 /* in each of the two images, called f0, f1 and so on */

enum {
	MODEL_TICKS, /* the event "ticks", which is counted */
	MODEL_WAITS, /* "waits", which is weighted and has causes and objects */
};

struct ledger_entry {
	const char *key;
	u64 count;
	u64 weight;
	u64 longest;
	u64 time_sum; /* in microseconds */
};

/* Sums by line. */
struct ledger {
	struct op_strings lines;
	struct op_table entries;
};

struct model {
	unsigned int seed;
	char root[40];
	char path[96]; /* of the session's file */
	struct op_session_dir session_dir;
	struct op_recorder recorder;
	struct op_recording *recording; /* the recorder's */
	struct op_image *images[2]; /* "vmlinux" and "/bin/load" */
	struct ledger truth;
	u64 samples;
};

/* Begins a recording in a new folder, which model_deinit() removes. */
void model_init(struct model *model, unsigned int seed, bool keeps_times);
void model_deinit(struct model *model);
/* Ends the recording, and begins another one that adds to its session. */
void model_begin_again(struct model *model);
void model_flush(struct model *model);
/* Flushes, and waits until a child has stored the log. Returns that child's error. */
struct op_error *model_dump(struct model *model);
void model_close(struct model *model);

u32 model_below(struct model *model, u32 limit);
void model_add(struct model *model, u32 counter);
/* Fails the test unless the session's file and log hold just what has been added. */
void model_check(struct model *model);
/* The one number that @sql gives, through the views if it likes. */
s64 model_query(const struct model *model, const char *sql);

#endif
