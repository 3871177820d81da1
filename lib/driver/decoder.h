/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Takes apart the records of one read. It trusts nothing in them, and keeps no state. */
#ifndef OP_DRIVER_DECODER_H
#define OP_DRIVER_DECODER_H

#include <oprofile/locks.h>
#include <oprofile/memory.h>
#include <oprofile/spans.h>

#include "lib/base/error.h"

/* The part of a read that has yet to be decoded. */
struct op_records {
	const u64 *next;
	const u64 *end;
};

/* An error from any of these ends the decoding. All but @samples may be NULL. */
struct op_decoder_handlers {
	/* Samples come in long runs. This takes one or more with op_records_take_sample(). */
	struct op_error *(*samples)(void *context, struct op_records *rest);
	/* Its two samples are whole, or have no frames. @waker may be NULL. */
	struct op_error *(*wait)(void *context, const struct op_wait_record *wait,
				 const struct op_sample_record *sleeper,
				 const struct op_sample_record *waker);
	struct op_error *(*thread)(void *context, const struct op_thread_record *thread);
	/* Its sample is whole or has no frames, and for a wait may be NULL. Its enums are in their
	 * ranges. */
	struct op_error *(*lock)(void *context, const struct op_lock_record *lock,
				 const struct op_sample_record *sample);
	/* The enums of these three are in their ranges. The samples are as for a wait. */
	struct op_error *(*span)(void *context, const struct op_span_record *span,
				 const struct op_sample_record *owner,
				 const struct op_sample_record *requester);
	struct op_error *(*calls)(void *context, const struct op_calls_record *calls);
	struct op_error *(*allocation)(void *context, const struct op_allocation_record *allocation,
				       const struct op_sample_record *sample);
	struct op_error *(*free)(void *context, const struct op_free_record *freed);
	struct op_error *(*stall)(void *context, const struct op_stall_record *stall);
	struct op_error *(*image)(void *context, const struct op_image_record *record);
	struct op_error *(*module)(void *context);
	void (*loss)(void *context, enum op_loss cause, u64 samples);
	/*
	 * A record makes no sense, and is skipped. If its size is wrong, so is the rest of the
	 * read.
	 */
	void (*malformed)(void *context);
};

/*
 * Calls a handler for each record in the @count @words, and skips records of unknown types. Returns
 * the first error of a handler.
 */
struct op_error *op_decode(const u64 *words, size_t count,
			   const struct op_decoder_handlers *handlers, void *context);

/* Returns the next record, or NULL if there is none or its size is wrong. */
static inline const struct op_record_header *op_records_peek(const struct op_records *rest)
{
	const struct op_record_header *header = (const void *)rest->next;
	size_t left = (const char *)rest->end - (const char *)rest->next;

	return left && header->size % sizeof(u64) == 0 && header->size - 1UL < left ? header : NULL;
}

/*
 * Takes the next record if it is a sample, or returns NULL. Only its size has been checked; see the
 * next function.
 */
static inline const struct op_sample_record *op_records_take_sample(struct op_records *rest)
{
	const struct op_record_header *header = op_records_peek(rest);

	if (!header || header->type != OP_RECORD_SAMPLE)
		return NULL;
	rest->next = (const void *)((const char *)header + header->size);
	return (const void *)header;
}

/*
 * Whether all that the record describes lies within its size. It then has from 1 to
 * OP_MAX_DEPTH + 1 frames, no empty group, and a counter below OP_MAX_COUNTERS.
 */
static inline bool op_sample_record_is_whole(const struct op_sample_record *record)
{
	size_t words, used, frames;

	if (record->header.size < sizeof(*record) || record->counter >= OP_MAX_COUNTERS)
		return false;
	words = (record->header.size - sizeof(*record)) / sizeof(u64);
	used = record->nr_kernel;
	for (unsigned int groups = record->nr_groups; groups; groups--) {
		if (used >= words || !OP_GROUP_COUNT(record->frames[used]))
			return false;
		used += 1 + OP_GROUP_COUNT(record->frames[used]);
	}
	frames = used - record->nr_groups;
	return used <= words && frames && frames <= OP_MAX_DEPTH + 1;
}

#endif
