/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A ring of variable-length records. The writers are on one CPU and may interrupt each other;
 * the one reader is anywhere.
 *
 *	tail		published	reserved
 *	 |<- readable ->|<- being written ->|<- free ...
 *
 * Positions count words and only grow. A record that reaches the end of the ring runs on into
 * spare words behind it, so no record is ever split.
 *
 * The includer supplies local_t and the barriers, which lets this run in a user-space test.
 */
#ifndef OP_RING_H
#define OP_RING_H

struct op_ring {
	unsigned long *words; /* mask + 1, and spare room for the longest record */
	unsigned long mask;
	local_t reserved;
	unsigned long published;
	unsigned long tail;
	unsigned int writers;
};

/*
 * Returns where to write the record, or NULL if the ring is full. op_ring_commit() must follow
 * either way.
 *
 * Context: NMI, or any other without preemption.
 */
static inline void *op_ring_reserve(struct op_ring *ring, unsigned long length)
{
	long head;

	/* An interrupting writer restores the count before we go on. */
	WRITE_ONCE(ring->writers, READ_ONCE(ring->writers) + 1);
	barrier();
	do {
		head = local_read(&ring->reserved);
		/* (A) Pairs with the release in op_ring_consume(): the words are free. */
		if (head + length - smp_load_acquire(&ring->tail) > ring->mask + 1)
			return NULL;
	} while (local_cmpxchg(&ring->reserved, head, head + length) != head);
	return &ring->words[head & ring->mask];
}

/* Context: as op_ring_reserve(). Only the outermost writer publishes. */
static inline void op_ring_commit(struct op_ring *ring)
{
	unsigned int writers = READ_ONCE(ring->writers);
	long head;

	barrier();
	if (writers > 1) {
		WRITE_ONCE(ring->writers, writers - 1);
		return;
	}
	for (;;) {
		head = local_read(&ring->reserved);
		/* (B) Pairs with the acquire in op_ring_published(): the records are whole. */
		smp_store_release(&ring->published, head);
		barrier();
		WRITE_ONCE(ring->writers, 0);
		barrier();
		/* A writer that interrupted us before this point left its record to us. */
		if (likely(head == local_read(&ring->reserved)))
			return;
		WRITE_ONCE(ring->writers, 1);
		barrier();
	}
}

/* Context: NMI. */
static inline unsigned long op_ring_used(struct op_ring *ring)
{
	return local_read(&ring->reserved) - READ_ONCE(ring->tail);
}

/* The reader may go up to this position. */
static inline unsigned long op_ring_published(struct op_ring *ring)
{
	/* Pairs with (B). */
	return smp_load_acquire(&ring->published);
}

static inline const void *op_ring_record(const struct op_ring *ring, unsigned long position)
{
	return &ring->words[position & ring->mask];
}

/* The reader is done with everything before @position. */
static inline void op_ring_consume(struct op_ring *ring, unsigned long position)
{
	/* Pairs with (A). */
	smp_store_release(&ring->tail, position);
}

#endif
