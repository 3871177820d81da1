// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/driver/decoder.h"

/* Returns the sample at *@at bytes into the record and moves past it, or returns NULL. */
static const struct op_sample_record *take_part(const struct op_record_header *header, size_t *at)
{
	const struct op_sample_record *part = (const void *)((const char *)header + *at);

	if (*at + sizeof(*part) > header->size || *at + part->header.size > header->size ||
	    part->header.size < sizeof(*part) || part->header.size % sizeof(u64))
		return NULL;
	*at += part->header.size;
	return !(part->nr_kernel | part->nr_groups) || op_sample_record_is_whole(part) ? part :
											 NULL;
}

/* Returns false for a record that makes no sense. */
static bool take_lock(const struct op_lock_record *lock, const struct op_sample_record **sample)
{
	size_t at = sizeof(*lock);

	*sample = take_part(&lock->header, &at);
	return lock->header.size >= sizeof(*lock) && lock->event < OP_NR_LOCK_EVENTS &&
		lock->type < OP_NR_LOCK_TYPES && lock->home < OP_NR_LOCK_HOMES &&
		(lock->event != OP_LOCK_WAIT || lock->type) &&
		(*sample || (lock->event == OP_LOCK_WAIT && lock->header.size == sizeof(*lock)));
}

static bool take_span(const struct op_span_record *span, const struct op_sample_record **owner,
		      const struct op_sample_record **requester)
{
	size_t at = sizeof(*span);

	*owner = take_part(&span->header, &at);
	*requester = *owner && span->has_requester ? take_part(&span->header, &at) : NULL;
	return *owner && !*requester == !span->has_requester && span->number < OP_NR_SPAN_NUMBERS &&
		span->outcome < OP_NR_SPAN_OUTCOMES;
}

static bool are_calls(const struct op_calls_record *calls)
{
	return calls->header.size >= sizeof(*calls) && calls->number < OP_NR_CALL_NUMBERS &&
		calls->outcome < OP_NR_SPAN_OUTCOMES && calls->count;
}

static bool take_allocation(const struct op_allocation_record *allocation,
			    const struct op_sample_record **sample)
{
	size_t at = sizeof(*allocation);

	*sample = take_part(&allocation->header, &at);
	return *sample && allocation->allocator < OP_NR_ALLOCATORS;
}

static struct op_error *decode_news(const struct op_record_header *header,
				    const struct op_decoder_handlers *handlers, void *context)
{
	const struct op_image_record *image = (const void *)header;
	const struct op_loss_record *loss = (const void *)header;
	const struct op_wait_record *wait = (const void *)header;
	const struct op_sample_record *sleeper, *waker, *sample, *requester;
	size_t at = sizeof(*wait);

	switch (header->type) {
	case OP_RECORD_WAIT:
		sleeper = take_part(header, &at);
		waker = sleeper && wait->has_waker ? take_part(header, &at) : NULL;
		if (!sleeper || (wait->has_waker && !waker) || wait->state >= OP_NR_STATES)
			break;
		return handlers->wait ? handlers->wait(context, wait, sleeper, waker) : NULL;
	case OP_RECORD_LOCK:
		if (!take_lock((const void *)header, &sample))
			break;
		return handlers->lock ? handlers->lock(context, (const void *)header, sample) :
					NULL;
	case OP_RECORD_SPAN:
		if (!take_span((const void *)header, &sample, &requester))
			break;
		return handlers->span ?
			handlers->span(context, (const void *)header, sample, requester) :
			NULL;
	case OP_RECORD_CALL_COUNTS:
		if (!are_calls((const void *)header))
			break;
		return handlers->calls ? handlers->calls(context, (const void *)header) : NULL;
	case OP_RECORD_ALLOCATION:
		if (!take_allocation((const void *)header, &sample))
			break;
		return handlers->allocation ?
			handlers->allocation(context, (const void *)header, sample) :
			NULL;
	case OP_RECORD_FREE:
		if (header->size < sizeof(struct op_free_record))
			break;
		return handlers->free ? handlers->free(context, (const void *)header) : NULL;
	case OP_RECORD_THREAD:
		if (header->size < sizeof(struct op_thread_record))
			break;
		return handlers->thread ? handlers->thread(context, (const void *)header) : NULL;
	case OP_RECORD_STALL:
		if (header->size < sizeof(struct op_stall_record))
			break;
		return handlers->stall ? handlers->stall(context, (const void *)header) : NULL;
	case OP_RECORD_IMAGE:
		if (header->size >= sizeof(*image))
			return handlers->image ? handlers->image(context, image) : NULL;
		break;
	case OP_RECORD_MODULE:
		return handlers->module ? handlers->module(context) : NULL;
	case OP_RECORD_LOSS:
		if (header->size < sizeof(*loss) || loss->cause >= OP_NR_LOSSES)
			break;
		if (handlers->loss)
			handlers->loss(context, loss->cause, loss->samples);
		return NULL;
	default:
		return NULL;
	}
	if (handlers->malformed)
		handlers->malformed(context);
	return NULL;
}

struct op_error *op_decode(const u64 *words, size_t count,
			   const struct op_decoder_handlers *handlers, void *context)
{
	struct op_records rest = { words, words + count };
	const struct op_record_header *header;
	struct op_error *err = NULL;

	while (!err && (header = op_records_peek(&rest))) {
		if (header->type == OP_RECORD_SAMPLE) {
			err = handlers->samples(context, &rest);
		} else {
			err = decode_news(header, handlers, context);
			rest.next += header->size / sizeof(u64);
		}
	}
	if (!err && rest.next != rest.end && handlers->malformed)
		handlers->malformed(context);
	return err;
}
