/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_MAPPING_H
#define OP_MAPPING_H

#include <linux/mm_types.h>
#include <oprofile/stream.h>

struct op_cookie;

/*
 * One executable mapping. An address in it is at the offset address + bias in the cookie's file.
 * With OP_COOKIE_NONE, that offset is the address itself.
 */
struct op_mapping {
	unsigned long start, size;
	u64 bias;
	u64 cookie;
	struct op_cookie *slot; /* of the cookie, or NULL if that has none */
	const struct inode *inode; /* or NULL; valid until the address space's sequence changes */
};

/*
 * A space holds the remembered mappings of one address space. They are valid for as long as
 * op_mm_id() and op_mm_sequence() return @id and @sequence.
 */
struct op_space {
	u64 id;
	unsigned int sequence;
	unsigned int found; /* how many mappings were stored, including those since replaced */
	struct op_cookie *executable; /* the slot last used for the executable, or NULL */
	u64 executable_value; /* what that slot had then, or OP_COOKIE_NONE after a change */
	struct op_mapping mappings[6]; /* an unused one has the size 0 */
};

/*
 * A view of the current task's address space, for the length of one sample. It starts zeroed. Each
 * CPU has one for each level of nesting, so it needs no lock.
 */
struct op_mappings {
	/* The caller sets these two before op_mappings_begin(). */
	struct pt_regs *interrupted; /* NULL if the sampled code has called us itself */
	bool from_code; /* see op_late_release_claim() */

	struct mm_struct *mm;
	enum {
		OP_MMAP_LOCK_UNTRIED,
		/* The sampled code had interrupts on, so it is safe to unlock and wake a writer. */
		OP_MMAP_LOCK_HELD,
		/* It may hold the scheduler's locks, so late_release.c unlocks. */
		OP_MMAP_LOCK_HELD_FOR_LATER,
		OP_MMAP_LOCK_BUSY
	} lock;
	struct op_space *space;
	u64 executable; /* its cookie */
	/* The result of a search that found no mapping, only a page. Its size is 0. */
	struct op_mapping lone;
	struct op_space spaces[8]; /* these outlast the sample */
};

/* All functions below may run in an NMI. Their callers must not be preemptible. */

/*
 * Starts a view of the current task's address space. Returns false if the task has none. Otherwise
 * the caller must call op_mappings_end() afterwards.
 */
bool op_mappings_begin(struct op_mappings *mappings);
/* Releases mmap_lock, at once or later. Only op_mappings_end() calls this. */
void op_mappings_unlock(struct op_mappings *mappings);
/*
 * Returns the mapping of @address, which holds until the next search, and may try to take mmap_lock
 * to find it. The cookie is OP_COOKIE_INVALID if the table of cookies is full.
 *
 * Returns NULL unless @address is known to be in executable memory. @is_pc says that the task was
 * running at @address, which proves that it is code.
 */
const struct op_mapping *op_mappings_search(struct op_mappings *mappings, unsigned long address,
					    bool is_pc);

/* Stands in for the result of a search. An offset would mean nothing without a file, so it is 0. */
static inline const struct op_mapping *op_mappings_unknown(struct op_mappings *mappings,
							   unsigned long address)
{
	mappings->lone = (struct op_mapping){ .cookie = OP_COOKIE_INVALID, .bias = -address };
	return &mappings->lone;
}

static inline bool op_mappings_are_locked(const struct op_mappings *mappings)
{
	return mappings->lock == OP_MMAP_LOCK_HELD || mappings->lock == OP_MMAP_LOCK_HELD_FOR_LATER;
}

/* Ends the view, and releases mmap_lock if the sample took it. */
static inline void op_mappings_end(struct op_mappings *mappings)
{
	if (op_mappings_are_locked(mappings))
		op_mappings_unlock(mappings);
}

#endif
