/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_CPU_BUFFER_H
#define OP_CPU_BUFFER_H

#include <linux/cpumask.h>
#include <linux/percpu.h>
#include <asm/local.h>

#include "mapping.h"
#include "record.h"
#include "ring.h"

/* Task, softirq, hardirq and NMI can each be in the middle of a sample. */
#define OP_MAX_NESTING 4

enum op_stat {
	OP_STAT_RECEIVED,
	OP_STAT_OVERFLOW,
	OP_STAT_INVALID,
	OP_STAT_TRACE_ABORTED,
	OP_STAT_NO_MM,
	OP_STAT_NO_MAPPING,
	OP_STAT_TRACE_NO_MAPPING,
	OP_NR_STATS
};

/* What a sample has to itself. */
struct op_scratch {
	u64 record[OP_RECORD_MAX_WORDS];
	struct op_place beyond_the_last; /* shows whether a full stack was cut */
	struct op_mappings mappings; /* on the stack, a hardened kernel would zero it each time */
	struct op_mapping_cache known_mappings;
};

struct op_cpu_buffer {
	struct op_ring ring; /* no words on a CPU that is not sampled */
	unsigned long drain_level; /* words in the ring */
	struct op_scratch *scratch; /* one for each level of nesting */
	u64 *orc_cache;
	unsigned int nesting;
	/* These only grow while the buffer is open. */
	local_t stats[OP_NR_STATS];
	local_t interrupts[OP_MAX_COUNTERS];
	/* What stats/ subtracts. Under the session's mutex. */
	unsigned long stats_base[OP_NR_STATS];
	/* Under the stream's mutex. */
	unsigned long losses_sent[OP_NR_LOSSES];
};

DECLARE_PER_CPU_ALIGNED(struct op_cpu_buffer, op_cpu_buffers);

/* Context: NMI, or any other without preemption. */
static inline void op_stat_count(enum op_stat stat)
{
	local_inc(&this_cpu_ptr(&op_cpu_buffers)->stats[stat]);
}

int op_cpu_buffers_init(const struct cpumask *cpus, unsigned long samples);
void op_cpu_buffers_deinit(void);
unsigned long op_cpu_buffers_words(void);
void op_stats_zero(void);
unsigned long op_stat_read(int cpu, enum op_stat stat);

#endif
