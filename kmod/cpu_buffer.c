// SPDX-License-Identifier: GPL-2.0-or-later
/* Each CPU's ring and counts. All of this runs under the session's mutex. */
#include <linux/log2.h>
#include <linux/slab.h>
#include <linux/topology.h>

#include "cpu_buffer.h"
#include "orc_cache.h"

/* cpu_buffer_size counts samples without stacks, which take up to this many words. */
#define WORDS_PER_SAMPLE 8
/* A larger batch saves nothing. The rest of a large ring is for when the reader is late. */
#define MAX_DRAIN_LEVEL 32768UL
#define SCRATCH_WORDS (OP_MAX_NESTING * sizeof(struct op_scratch) / sizeof(u64))

DEFINE_PER_CPU_ALIGNED(struct op_cpu_buffer, op_cpu_buffers);

int op_cpu_buffers_init(const struct cpumask *cpus, unsigned long samples)
{
	unsigned long words, total;
	int cpu;

	if (samples > OP_MAX_CPU_BUFFER_SIZE)
		return -ENOMEM;
	words = roundup_pow_of_two(max(samples * WORDS_PER_SAMPLE, OP_RECORD_MAX_WORDS));
	total = words + OP_RECORD_MAX_WORDS + SCRATCH_WORDS + OP_ORC_CACHE_WORDS;

	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(&op_cpu_buffers, cpu), 0, sizeof(struct op_cpu_buffer));
	for_each_cpu(cpu, cpus) {
		struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);

		buffer->ring.words = kvmalloc_node(total * sizeof(u64), GFP_KERNEL | __GFP_NOWARN,
						   cpu_to_node(cpu));
		if (!buffer->ring.words) {
			op_cpu_buffers_deinit();
			return -ENOMEM;
		}
		buffer->ring.mask = words - 1;
		buffer->drain_level = min(words / 2, MAX_DRAIN_LEVEL);
		buffer->scratch = (void *)(buffer->ring.words + words + OP_RECORD_MAX_WORDS);
		buffer->orc_cache = (u64 *)(buffer->scratch + OP_MAX_NESTING);
		memset(buffer->scratch, 0, (SCRATCH_WORDS + OP_ORC_CACHE_WORDS) * sizeof(u64));
	}
	return 0;
}

/* The counts stay, so that stats/ can be read after the run. */
void op_cpu_buffers_deinit(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct op_ring *ring = &per_cpu_ptr(&op_cpu_buffers, cpu)->ring;

		kvfree(ring->words);
		ring->words = NULL;
	}
}

unsigned long op_cpu_buffers_words(void)
{
	unsigned long words = 0;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct op_ring *ring = &per_cpu_ptr(&op_cpu_buffers, cpu)->ring;

		if (ring->words)
			words += ring->mask + 1;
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
