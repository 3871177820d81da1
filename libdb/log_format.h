/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The log: all that a recorder writes while it samples. It is a series of segments, each a file
 * that can be read without the others. A segment is a header and then writes, and a write is a
 * series of records under one checksum. So a recorder that dies costs no more than its last write.
 *
 * A segment numbers its own images, symbols, locations, pieces, tasks and objects, each from 0. It
 * defines each of them no later than in the write that first uses it.
 *
 * Like the tables, this layout may change with the session format.
 */
#ifndef OP_LIBDB_LOG_FORMAT_H
#define OP_LIBDB_LOG_FORMAT_H

#include <sys/random.h>

#include "lib/base/cursor.h"
#include "lib/base/table.h"

/* A segment's file has this name, and then its number. */
#define OP_LOG_PREFIX "log."
#define OP_LOG_NAME_SIZE 32
#define OP_LOG_MAGIC "oplog 4"

struct op_log_header {
	char magic[8];
	u64 session; /* a random number, which the session's file has too */
	/*
	 * If a write fails, the recorder puts its run's key and count of samples here, as that
	 * needs no room on the disk. Otherwise both are 0.
	 */
	s64 failed_run;
	s64 taken;
};

struct op_log_write_header {
	u64 size; /* of its records */
	u64 checksum;
};

/* A record is a word, with its size above its type, and then that many bytes, padded to words. */
#define OP_LOG_TYPE_BITS 8

/*
 * A write has at most one record of each type, which is a list of items. Their numbers are LEB128,
 * and their texts end with a NUL. A reference that is "optional" is the number plus one, or 0.
 */
enum op_log_type {
	OP_LOG_IMAGES, /* number, fields, problem, count of segments, and three numbers for each */
	OP_LOG_SYMBOLS, /* image, address, size, name */
	OP_LOG_LOCATIONS, /* image, address, optional symbol */
	OP_LOG_NAMES, /* location, and the symbol that it has turned out to have */
	OP_LOG_PIECES, /* struct op_log_piece */
	OP_LOG_TASKS, /* command, cgroup, optional image, tgid, tid, is_target */
	OP_LOG_OBJECTS, /* number, kind, name, instances */
	/* Fields, unit of times or 0, whether CPUs are kept, time 0; each event's counter and
	 * fields. */
	OP_LOG_RUN,
	OP_LOG_SAMPLES, /* struct op_log_sample, and its parts */
	OP_LOG_LOSSES, /* cause, samples */
	OP_LOG_STALLS, /* the fields of struct op_stall_row, without the run */
	OP_LOG_NOTES, /* text; reports sum up those of the form "WHAT: WHY" by their reason */
	OP_LOG_FILES, /* build ID, size, bytes */
	OP_LOG_MARKERS, /* fields; all but the kernel's log are provisional */
	OP_NR_LOG_TYPES
};

/* With a stall's irqs_off, this bit says that it is provisional. */
#define OP_LOG_PROVISIONAL_STALL 2

/* Stacks as a whole often differ, but pieces of this length repeat. */
#define OP_PIECE_FRAMES 8
/* In a stack, the number of a piece has this bit. A number without it is a single location's. */
#define OP_LOG_PIECE (1U << 31)

struct op_log_piece {
	u32 locations[OP_PIECE_FRAMES]; /* innermost first, and then OP_NONE */
};

#define OP_LOG_MAX_COUNTERS 4096
#define OP_LOG_NO_CPU UINT16_MAX

enum op_log_part {
	OP_LOG_HAS_COUNT = 1,
	OP_LOG_HAS_DETAIL = 2,
	/*
	 * The sample is of something that had not ended when an incident was saved. It is logged
	 * again when it ends, so it counts only if it is in the last segment of the log.
	 */
	OP_LOG_IS_PROVISIONAL = 4,
};

/*
 * These follow it: its time if the run has times, its pieces, innermost first, and the parts that
 * it has. A detail is followed by the pieces of its cause. So a plain sample takes 12 bytes, and 4
 * more for each piece.
 */
struct op_log_sample {
	u16 nr_pieces;
	u16 counter : 12;
	u16 parts : 4; /* enum op_log_part */
	u16 cpu;
	u16 flags;
	u32 task;
};

struct op_log_detail {
	u64 weight;
	u64 length; /* see struct op_sample_detail */
	u32 object; /* this and the task may be OP_NONE */
	u32 cause_task;
	u16 cause_flags;
	u8 nr_cause_pieces;
	u8 state;
} __attribute__((packed, aligned(4)));

/* One write. A record that it lacks is empty. */
struct op_log_write {
	struct op_cursor records[OP_NR_LOG_TYPES];
};

/* How much of its log a session's file has. */
struct op_log_position {
	u64 session;
	u64 segment;
	u64 offset;
};

/* A sample and its parts, where they lie in their record. */
struct op_logged_sample {
	const struct op_log_sample *head;
	const u32 *pieces;
	const struct op_log_detail *detail; /* or NULL */
	const u32 *cause_pieces;
	s64 time_ns;
	u64 count;
};

/* Takes the next sample of a record. Returns false at the end, or if the record is cut short. */
static _always_inline_ bool op_log_take_sample(struct op_cursor *record, bool has_time,
					       struct op_logged_sample *ret)
{
	if (record->at == record->end)
		return false;
	ret->head = (const void *)op_cursor_take(record, sizeof(*ret->head)).at;
	if (record->has_overrun)
		return false;
	ret->time_ns = has_time ? (s64)op_cursor_number(record, sizeof(s64)) : 0;
	ret->pieces = (const void *)op_cursor_take(record, ret->head->nr_pieces * sizeof(u32)).at;
	ret->count =
		ret->head->parts & OP_LOG_HAS_COUNT ? op_cursor_number(record, sizeof(u64)) : 1;
	ret->detail = NULL;
	if (!(ret->head->parts & OP_LOG_HAS_DETAIL))
		return !record->has_overrun;
	ret->detail = (const void *)op_cursor_take(record, sizeof(*ret->detail)).at;
	if (record->has_overrun)
		return false;
	ret->cause_pieces =
		(const void *)op_cursor_take(record, ret->detail->nr_cause_pieces * sizeof(u32)).at;
	return !record->has_overrun;
}

/* Takes the next file of a record, and returns its build ID. */
static inline const char *op_log_take_file(struct op_cursor *record, struct op_cursor *bytes)
{
	const char *build_id = op_cursor_text(record);

	*bytes = op_cursor_take(record, op_cursor_unsigned(record));
	return build_id;
}

/* Goes on from @sum, which starts as the write's size. @size is a multiple of 8. */
static inline u64 op_log_checksum(u64 sum, const void *bytes, size_t size)
{
#pragma GCC unroll 8
	for (size_t at = 0; at < size; at += sizeof(u64))
		sum = __builtin_bswap64((sum ^ op_word_at(bytes, at)) * OP_HASH_FACTOR);
	return sum;
}

/* A number that no other session, run or image has. There is room to count up from it. */
static inline s64 op_log_new_key(void)
{
	u64 key;

	/* Early in a boot, the time must do. */
	if (getrandom(&key, sizeof(key), GRND_NONBLOCK) != sizeof(key))
		key = op_now() * OP_HASH_FACTOR;
	return (s64)(key >> 2 | 1);
}

static inline size_t op_log_padded(size_t size)
{
	return (size + sizeof(u64) - 1) / sizeof(u64) * sizeof(u64);
}

static inline const char *op_log_name(char name[OP_LOG_NAME_SIZE], u64 segment)
{
	snprintf(name, OP_LOG_NAME_SIZE, OP_LOG_PREFIX "%" PRIu64, segment);
	return name;
}

#endif
