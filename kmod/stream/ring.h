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

	/*
	 * A writer that interrupts this increment restores the count before we go on. The barrier
	 * keeps the increment before the reservation, and pairs with the first barrier in
	 * op_ring_commit(). Without it, an interrupting writer could take itself for the outermost,
	 * and publish our unwritten record. All writers are on one CPU, so compiler barriers are
	 * enough among them.
	 */
	WRITE_ONCE(ring->writers, READ_ONCE(ring->writers) + 1);
	barrier();
	do {
		head = local_read(&ring->reserved);
		/*
		 * (A) Orders the read of the tail before our writes to the record. Pairs with the
		 * release in op_ring_consume(). Without it, we could overwrite words that the
		 * reader is still reading.
		 */
		if (head + length - smp_load_acquire(&ring->tail) > ring->mask + 1)
			return NULL;
	} while (local_cmpxchg(&ring->reserved, head, head + length) != head);
	return &ring->words[head & ring->mask];
}

/*
 * Gives back the last @unused words of the @length that were reserved for @record. Returns false if
 * an interrupting writer has put a record behind it, and the words then stay part of @record.
 *
 * Context: between op_ring_reserve() and op_ring_commit().
 */
static inline bool op_ring_give_back(struct op_ring *ring, const void *record, unsigned long length,
				     unsigned long unused)
{
	long head = local_read(&ring->reserved);

	return record == &ring->words[(head - length) & ring->mask] &&
		local_cmpxchg(&ring->reserved, head, head - unused) == head;
}

/*
 * Ends a write. The outermost writer publishes its own record and those of all writers that
 * interrupted it. Context: as op_ring_reserve().
 */
static inline void op_ring_commit(struct op_ring *ring)
{
	unsigned int writers = READ_ONCE(ring->writers);
	long head;

	/* Finish our record before the count drops, or it could be published unwritten. */
	barrier();
	if (writers > 1) {
		WRITE_ONCE(ring->writers, writers - 1);
		return;
	}
	for (;;) {
		head = local_read(&ring->reserved);
		/*
		 * (B) Orders the records before the new position. Pairs with the acquire in
		 * op_ring_published(). Without it, the reader could see a half-written record.
		 */
		smp_store_release(&ring->published, head);
		barrier();
		/*
		 * The barrier above keeps (B) before this store. Otherwise an interrupting writer
		 * could publish a later position, which (B) would then take back. The barrier below
		 * keeps this store before the check. Otherwise a writer could come between them and
		 * leave its record to us unnoticed.
		 */
		WRITE_ONCE(ring->writers, 0);
		barrier();
		/* A writer that interrupted us before this point left its record to us. */
		if (likely(head == local_read(&ring->reserved)))
			return;
		WRITE_ONCE(ring->writers, 1);
		/* As in op_ring_reserve(): we must count as a writer before we read the head. */
		barrier();
	}
}

/* Returns the number of words that are reserved or unread. Context: NMI. */
static inline unsigned long op_ring_used(struct op_ring *ring)
{
	return local_read(&ring->reserved) - READ_ONCE(ring->tail);
}

/* Returns the position up to which the reader may read. */
static inline unsigned long op_ring_published(struct op_ring *ring)
{
	/* Pairs with (B), so that all records before this position are whole. */
	return smp_load_acquire(&ring->published);
}

static inline const void *op_ring_record(const struct op_ring *ring, unsigned long position)
{
	return &ring->words[position & ring->mask];
}

/* Frees everything before @position for the writers. Only the reader calls this. */
static inline void op_ring_consume(struct op_ring *ring, unsigned long position)
{
	/* Pairs with (A), so that our reads are over before a writer reuses the words. */
	smp_store_release(&ring->tail, position);
}

#endif
