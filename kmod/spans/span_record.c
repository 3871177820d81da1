// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A call costs no record. Each CPU adds it to a small cache of counts, by command, call and class
 * of length. A count is written when another needs its place, and twice a second.
 */
#include <linux/hash.h>

#include "kmod/spans/span_record.h"
#include "kmod/stream/record_push.h"

#define FLUSH_NS (500 * NSEC_PER_MSEC)
/* So that reports can list the slowest, the first calls of each class near the top get spans. */
#define LISTED_CALLS 10
#define LISTED_CLASSES (2 * OP_CLASSES_IN_OCTAVE)

struct op_span_state op_spans __read_mostly;
DEFINE_PER_CPU(bool, op_span_is_busy);
DEFINE_PER_CPU(struct op_span_space *, op_span_space);

static void push(struct op_ring *ring, const struct op_record_header *const *parts)
{
	if (ring)
		op_record_push(ring, parts);
	else
		op_record_push_here(parts);
}

static void write_counts(struct op_calls_record *counts, struct op_ring *ring)
{
	const struct op_record_header *parts[] = { &counts->header, NULL };

	counts->header = OP_RECORD_HEADER(OP_RECORD_CALL_COUNTS, *counts);
	if (counts->count)
		push(ring, parts);
}

void op_calls_flush(struct op_span_space *space)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(space->counts); i++) {
		if (space->counts[i].key)
			write_counts(&space->counts[i].record, NULL);
		space->counts[i].key = 0;
	}
}

void op_calls_write_untimed(unsigned int number, enum op_span_outcome outcome, u64 count,
			    struct op_ring *ring)
{
	write_counts(
		&(struct op_calls_record){ .number = number, .outcome = outcome, .count = count },
		ring);
}

static void write_span(struct op_span_record span, const struct op_sample_record *owner,
		       const struct op_requester *requester, struct op_sample_record *scratch,
		       struct op_ring *ring)
{
	const struct op_record_header *parts[] = { &span.header, &owner->header, NULL, NULL };

	span.header = OP_RECORD_HEADER(OP_RECORD_SPAN, span);
	span.has_requester = requester && requester->time;
	if (span.has_requester) {
		op_requester_describe(requester, scratch);
		parts[2] = &scratch->header;
	}
	push(ring, parts);
}

static noinline void write_span_here(struct op_span_place *place, unsigned int number, u64 ns,
				     u64 now, const struct op_requester *requester)
{
	struct op_sample_record owner;

	op_sample_caller(&owner, NULL, now);
	if (place->thread && place->thread->is_target)
		owner.flags |= OP_SAMPLE_TARGET;
	write_span((struct op_span_record){ .number = number, .ns = ns }, &owner, requester,
		   &place->space->scratch, NULL);
}

void op_deferred_write(struct op_span_place *place, u64 now)
{
	const struct op_open_spans *open = place->open;

	write_span_here(place, open->deferred.number, now - open->deferred.start, now,
			&open->requester);
}

static u64 key_of(unsigned int number, unsigned int class, unsigned int flags)
{
	return (u64)flags << 32 | number << 16 | class;
}

/* Makes @cached the empty count of these calls. */
static noinline void replace(struct op_cached_calls *cached, u64 key, const char *comm, u64 cgroup)
{
	if (cached->key)
		write_counts(&cached->record, NULL);
	cached->key = key;
	cached->record = (struct op_calls_record){ .number = (u16)(key >> 16),
						   .flags = key >> 32,
						   .cgroup = cgroup };
	memcpy(cached->record.comm, comm, OP_COMM_SIZE);
}

static bool is_near_top(struct op_span_space *space, const struct op_calls_record *counts)
{
	u16 *highest = &space->highest[counts->number][!!(counts->flags & OP_SAMPLE_TARGET)];
	unsigned int class = op_length_class(counts->longest);

	*highest = max_t(u16, *highest, class);
	return class + LISTED_CLASSES >= *highest;
}

static noinline void end_rare_call(struct op_span_place *place,
				   const struct op_calls_record *counts, u64 ns, u64 now)
{
	struct op_cpu_buffer *buffer = this_cpu_ptr(&op_cpu_buffers);
	struct op_span_space *space = place->space;

	if ((counts->count <= LISTED_CALLS && is_near_top(space, counts)) ||
	    op_span_matters(place, now - ns, ns))
		write_span_here(place, counts->number, ns, now, NULL);
	/* In a ring that is filling up, the counts might be lost. */
	if (now >= space->flush_due && op_ring_used(&buffer->ring) < buffer->drain_level) {
		space->flush_due = now + FLUSH_NS;
		op_calls_flush(space);
	}
}

void op_call_end(struct op_span_place *place, unsigned int number, u64 start, u64 now)
{
	static const char nobody[OP_COMM_SIZE] __aligned(8);
	const struct op_thread *thread = place->thread;
	/* The fast clock can differ a little between CPUs while it is being adjusted. */
	u64 ns = max_t(s64, now - start, 1), cgroup = thread ? thread->cgroup : 0;
	u64 key = key_of(number, op_length_class(ns),
			 thread ? thread->is_target * OP_SAMPLE_TARGET : place->context);
	const u64 *comm = (const u64 *)(thread ? current->comm : nobody);
	struct op_cached_calls *cached =
		&place->space
			 ->counts[hash_64(key + comm[0] + comm[1] + cgroup, OP_CALL_CACHE_BITS)];
	struct op_calls_record *counts = &cached->record;

	if (unlikely(cached->key != key || counts->cgroup != cgroup ||
		     ((u64 *)counts->comm)[0] != comm[0] || ((u64 *)counts->comm)[1] != comm[1]))
		replace(cached, key, (const char *)comm, cgroup);
	counts->count++;
	counts->ns += ns;
	counts->longest = max(counts->longest, ns);
	if (unlikely(counts->count <= LISTED_CALLS || now >= place->space->flush_due ||
		     op_span_matters(place, start, ns)))
		end_rare_call(place, counts, ns, now);
}

void op_spans_write_unfinished(struct op_thread *thread, u64 end, struct op_sample_record *scratch,
			       struct op_ring *ring)
{
	const struct op_open_spans *open = op_spans_of(thread);
	const struct op_open_span *spans[] = { &open->syscall, &open->function, &open->deferred };
	struct op_calls_record counts = { .outcome = OP_SPAN_UNFINISHED, .cgroup = thread->cgroup };
	struct op_sample_record owner;
	unsigned int i;

	counts.flags = thread->is_target ? OP_SAMPLE_TARGET : 0;
	memcpy(counts.comm, thread->comm, sizeof(counts.comm));
	op_thread_describe(thread, &owner, end);
	for (i = 0; i < ARRAY_SIZE(spans); i++) {
		if (!spans[i]->start || spans[i]->start >= end)
			continue;
		write_span((struct op_span_record){ .number = spans[i]->number,
						    .outcome = OP_SPAN_UNFINISHED,
						    .ns = end - spans[i]->start },
			   &owner, spans[i] == &open->deferred ? &open->requester : NULL, scratch,
			   ring);
		counts.number = spans[i]->number;
		counts.count = counts.number < OP_NR_CALL_NUMBERS;
		write_counts(&counts, ring);
	}
}
