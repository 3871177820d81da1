/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_CPU_BUFFER_H
#define OP_CPU_BUFFER_H

#include <linux/cpumask.h>
#include <linux/percpu.h>
#include <asm/local.h>

#include "kmod/images/mapping.h"
#include "kmod/stream/record.h"
#include "kmod/stream/ring.h"

/* Task, softirq, hardirq and NMI can each be in the middle of a sample. */
#define OP_MAX_NESTING 4

/* The room for the two tables of orc_cache.c. */
#define OP_ORC_TABLE_BITS 12
#define OP_ORC_TABLE_WORDS (1UL << OP_ORC_TABLE_BITS)
#define OP_ORC_CACHE_WORDS (IS_ENABLED(CONFIG_UNWINDER_ORC) ? 2 * OP_ORC_TABLE_WORDS : 0)

enum op_stat {
	OP_STAT_RECEIVED,
	OP_STAT_OVERFLOW,
	OP_STAT_INVALID,
	OP_STAT_TRACE_ABORTED,
	OP_STAT_NO_MM,
	OP_STAT_NO_MAPPING,
	OP_STAT_TRACE_NO_MAPPING,
	OP_STAT_WAIT_OVERFLOW,
	OP_STAT_NO_THREAD,
	OP_STAT_NO_WAKER,
	OP_STAT_NO_LOCK_WAITER,
	OP_STAT_NO_LIVE_SLOT,
	OP_STAT_UNSEEN_ALLOCATION,
	OP_STAT_UNSEEN_FREE,
	OP_NR_STATS
};

struct op_cpu_buffer {
	struct op_ring ring; /* stays empty until the buffer is ready */
	unsigned long drain_level; /* a drain is requested when the ring holds this many words */
	struct op_mappings
		*scratch; /* one for each level of nesting, so no two samples share one */
	u64 *orc_cache;
	unsigned int nesting;
	u64 last_tick;
	u64 last_lock_wait; /* when the last one that has a record ended */
	u64 halted_ns; /* of the time since then; only a counter's sampler sets it */
	/* These only grow while the buffer is open. */
	local_t stats[OP_NR_STATS];
	local_t interrupts[OP_MAX_COUNTERS];
	/* The counts at the last start, which stats/ subtracts. Under the session's mutex. */
	unsigned long stats_base[OP_NR_STATS];
	/* The losses that the reader has been told about. Under the stream's mutex. */
	unsigned long losses_sent[OP_NR_LOSSES];
};

DECLARE_PER_CPU_ALIGNED(struct op_cpu_buffer, op_cpu_buffers);

/*
 * Takes the burst of records that a stop writes about all threads. Only sessions with waits or
 * locks have it.
 */
extern struct op_ring op_closing_ring;
#define OP_CLOSING_RING_WORDS (1UL << 19)
#define OP_CLOSING_RING_BYTES ((OP_CLOSING_RING_WORDS + OP_LONGEST_RECORD_WORDS) * sizeof(u64))

/* Context: NMI, or any other without preemption. */
static inline void op_stat_count(enum op_stat stat)
{
	local_inc(&this_cpu_ptr(&op_cpu_buffers)->stats[stat]);
}

/* Returns when this CPU last took a sample, or kept a wait for a lock. Context: interrupts off. */
static inline u64 op_cpu_observed_at(void)
{
	u64 tick = this_cpu_read(op_cpu_buffers.last_tick);
	u64 lock_wait = __this_cpu_read(op_cpu_buffers.last_lock_wait);

	return max(tick, lock_wait);
}

/* Returns whether the CPU has a ring and scratch space. Context: any. */
static inline bool op_cpu_buffer_is_ready(struct op_cpu_buffer *buffer)
{
	/* Pairs with the release in op_cpu_buffer_allocate(), which explains the order. */
	return smp_load_acquire(&buffer->scratch);
}

/* Returns the bytes that one CPU needs for a ring of @samples and its scratch. Context: any. */
unsigned long op_cpu_buffer_bytes(unsigned long samples);
/* Returns the capacity of one ring. Context: any, while the buffer is open. */
unsigned long op_cpu_buffer_ring_words(void);
int op_cpu_buffer_allocate(unsigned int cpu);
/* The callers of all functions below hold op_session_mutex. */

/* Zeroes all counts, and gives each online CPU in @cpus a ring. Returns 0 or -ENOMEM. */
int op_cpu_buffers_init(const struct cpumask *cpus, unsigned long samples);
/* Returns 0 or -ENOMEM. op_cpu_buffers_deinit() frees it. */
int op_closing_ring_allocate(void);
/* Frees the rings. The counts stay, so that stats/ can be read after the run. */
void op_cpu_buffers_deinit(void);
/* Returns the capacity of all rings together, in words. */
unsigned long op_cpu_buffers_words(void);
/* Makes op_stat_read() count from zero again. */
void op_stats_zero(void);
/* Returns how much a count of @cpu has grown since op_stats_zero(). */
unsigned long op_stat_read(int cpu, enum op_stat stat);

#endif
