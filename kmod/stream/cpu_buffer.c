// SPDX-License-Identifier: GPL-2.0-or-later
/* Each CPU's ring, scratch space and counts. */
#include <linux/cpu.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/topology.h>
#include <linux/vmalloc.h>

#include "kmod/base/memory_limit.h"
#include "kmod/stream/cpu_buffer.h"

/* cpu_buffer_size counts samples without stacks. Such a kernel sample takes this many words. */
#define WORDS_PER_SAMPLE 8
/* Draining more at once saves no time. The rest of a large ring is for a late reader. */
#define MAX_DRAIN_LEVEL 32768UL
#define SCRATCH_WORDS (OP_MAX_NESTING * sizeof(struct op_mappings) / sizeof(u64))

DEFINE_PER_CPU_ALIGNED(struct op_cpu_buffer, op_cpu_buffers);
struct op_ring op_closing_ring;

static unsigned long samples_per_ring;

static unsigned long ring_words(unsigned long samples)
{
	return roundup_pow_of_two(max(samples * WORDS_PER_SAMPLE, OP_LONGEST_RECORD_WORDS));
}

unsigned long op_cpu_buffer_bytes(unsigned long samples)
{
	return sizeof(u64) *
		(ring_words(samples) + OP_LONGEST_RECORD_WORDS + SCRATCH_WORDS +
		 OP_ORC_CACHE_WORDS);
}

/**
 * op_cpu_buffer_allocate() - give a CPU its ring, unless it has one
 * @cpu: one that is online, or is coming online
 *
 * Context: process. Under the session's mutex and the hotplug read lock, or in hotplug itself.
 *
 * Return: 0 or -ENOMEM. Without a ring, the CPU's samples are counted as lost.
 */
int op_cpu_buffer_allocate(unsigned int cpu)
{
	struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);
	unsigned long bytes = op_cpu_buffer_bytes(samples_per_ring);
	unsigned long words = ring_words(samples_per_ring);
	struct op_mappings *scratch;

	if (buffer->ring.words)
		return 0;
	if (bytes > op_buffer_memory_limit())
		return -ENOMEM;
	/* The size is just above a power of two, which kvmalloc() would double. */
	buffer->ring.words = vmalloc_node(bytes, cpu_to_node(cpu));
	if (!buffer->ring.words)
		return -ENOMEM;
	buffer->ring.mask = words - 1;
	buffer->drain_level = min(words / 2, MAX_DRAIN_LEVEL);
	scratch = (void *)(buffer->ring.words + words + OP_LONGEST_RECORD_WORDS);
	buffer->orc_cache = (u64 *)(scratch + OP_MAX_NESTING);
	memset(scratch, 0, (SCRATCH_WORDS + OP_ORC_CACHE_WORDS) * sizeof(u64));
	/*
	 * Orders all of the above before the pointer. Pairs with the acquire in
	 * op_cpu_buffer_is_ready(). Without it, a sample could use a ring that is half set up.
	 */
	smp_store_release(&buffer->scratch, scratch);
	return 0;
}

/* A virtual machine may have hundreds of CPUs that never come, so only those online get a ring. */
int op_cpu_buffers_init(const struct cpumask *cpus, unsigned long samples)
{
	int cpu, err = 0;

	samples_per_ring = samples;
	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(&op_cpu_buffers, cpu), 0, sizeof(struct op_cpu_buffer));
	cpus_read_lock();
	for_each_cpu_and(cpu, cpus, cpu_online_mask)
		err = err ?: op_cpu_buffer_allocate(cpu);
	cpus_read_unlock();
	if (err)
		op_cpu_buffers_deinit();
	return err;
}

int op_closing_ring_allocate(void)
{
	op_closing_ring.mask = OP_CLOSING_RING_WORDS - 1;
	op_closing_ring.words = op_closing_ring.words ?: vmalloc(OP_CLOSING_RING_BYTES);
	return op_closing_ring.words ? 0 : -ENOMEM;
}

void op_cpu_buffers_deinit(void)
{
	int cpu;

	vfree(op_closing_ring.words);
	op_closing_ring = (struct op_ring){};
	for_each_possible_cpu(cpu) {
		struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);

		vfree(buffer->ring.words);
		buffer->ring.words = NULL;
		buffer->scratch = NULL;
	}
}

unsigned long op_cpu_buffer_ring_words(void)
{
	return ring_words(samples_per_ring);
}

unsigned long op_cpu_buffers_words(void)
{
	unsigned long words = op_closing_ring.words ? OP_CLOSING_RING_WORDS : 0;
	int cpu;

	for_each_possible_cpu(cpu) {
		if (op_cpu_buffer_is_ready(per_cpu_ptr(&op_cpu_buffers, cpu)))
			words += ring_words(samples_per_ring);
	}
	return words;
}

void op_stats_zero(void)
{
	int cpu, stat;

	for_each_possible_cpu(cpu) {
		struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);

		for (stat = 0; stat < OP_NR_STATS; stat++)
			buffer->stats_base[stat] = local_read(&buffer->stats[stat]);
	}
}

unsigned long op_stat_read(int cpu, enum op_stat stat)
{
	struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);

	return local_read(&buffer->stats[stat]) - buffer->stats_base[stat];
}
