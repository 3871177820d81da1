// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/ktime.h>
#include <linux/prandom.h>
#include <linux/random.h>

#include "kmod/memory/allocations.h"
#include "kmod/memory/slab_names.h"
#include "kmod/sampling/sample.h"
#include "kmod/stream/record_push.h"
#include "kmod/unwind/unwind.h"

/* One CPU's. It is used only between enter() and leave(). */
struct workspace {
	struct rnd_state random;
	bool is_busy; /* some kernels allocate in NMIs */
	struct op_allocation_record record;
	union {
		struct op_sample_record sample;
		u64 words[OP_RECORD_MAX_WORDS];
	};
};

struct op_memory_state op_memory __read_mostly;
DEFINE_PER_CPU(long, op_bytes_to_sample);
static DEFINE_PER_CPU(unsigned long, samples_freed);
static struct workspace __percpu *workspaces __read_mostly;

static u32 random_below(struct workspace *space, u32 limit)
{
	return reciprocal_scale(prandom_u32_state(&space->random), limit);
}

/* The gaps are random, so that no rhythm of a load can stay in step with them. */
static long draw_gap(struct workspace *space)
{
	return 1 + random_below(space, 2 * op_memory.step - 1);
}

unsigned long op_allocations_bytes(void)
{
	return num_possible_cpus() * sizeof(struct workspace);
}

int op_allocations_init(void)
{
	int cpu;

	workspaces = alloc_percpu(struct workspace);
	if (!workspaces)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		prandom_seed_state(&per_cpu_ptr(workspaces, cpu)->random, get_random_u64());
		per_cpu(op_bytes_to_sample, cpu) = draw_gap(per_cpu_ptr(workspaces, cpu));
	}
	return 0;
}

void op_allocations_deinit(void)
{
	free_percpu(workspaces);
	workspaces = NULL;
}

unsigned long op_allocations_freed(void)
{
	unsigned long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(samples_freed, cpu));
	return sum;
}

static void leave(struct workspace *space, unsigned long irq_flags)
{
	barrier();
	WRITE_ONCE(space->is_busy, false);
	local_irq_restore(irq_flags);
}

/* Turns interrupts off. Returns NULL, and leaves them as they were, within another sample. */
static struct workspace *enter(unsigned long *irq_flags)
{
	struct workspace *space;

	local_irq_save(*irq_flags);
	space = this_cpu_ptr(workspaces);
	if (READ_ONCE(space->is_busy)) {
		op_stat_count(OP_STAT_UNSEEN_ALLOCATION);
		local_irq_restore(*irq_flags);
		return NULL;
	}
	WRITE_ONCE(space->is_busy, true);
	barrier();
	return space;
}

/*
 * Moves the countdown past the next sample that it has reached, and returns whether there was one.
 * An interrupt or a migration since op_may_be_sampled() can give that sample to a neighbour.
 */
static bool pass_sample(struct workspace *space)
{
	if (this_cpu_read(op_bytes_to_sample) >= 0)
		return false;
	this_cpu_add(op_bytes_to_sample, draw_gap(space));
	return true;
}

static u64 count_steps(struct workspace *space)
{
	u64 steps = 0;

	while (pass_sample(space))
		steps++;
	return steps;
}

static bool is_wanted(void)
{
	/* Pairs with the release in op_memory_start(), so that we see the table cleared. */
	if (smp_load_acquire(&op_memory.phase) != OP_MEMORY_SAMPLING)
		return false;
	return !op_memory.target_only || (in_task() && op_task_is_target(current));
}

/* Fills in the record, but for the weight. Its stack starts in this function. */
static noinline void describe(struct workspace *space, size_t size, enum op_allocator allocator,
			      const char *cache)
{
	struct op_allocation_record *record = &space->record;
	struct pt_regs regs = {};
	u64 site, now = ktime_get_mono_fast_ns();

	*record = (struct op_allocation_record){
		.header = OP_RECORD_HEADER(OP_RECORD_ALLOCATION, *record),
		.allocator = allocator,
	};
	strscpy(record->cache, cache, sizeof(record->cache));
	op_fetch_regs(&regs);
	op_sample_caller(&space->sample, &regs, 0);
	site = op_hash_words(0, record, sizeof(*record));
	site = op_hash_words(site, &space->sample, space->sample.header.size);
	space->sample.time = now;
	record->allocation = (struct op_allocation){ site, now, min_t(size_t, size, U32_MAX) };
}

/* What cannot be followed is left out of the record, or it would look like a leak. */
static void follow(struct workspace *space, unsigned long key, u64 weight)
{
	struct op_allocation sample = space->record.allocation;

	sample.weight = min_t(u64, weight, U32_MAX - sample.weight);
	if (op_live_table_add(key, &sample))
		space->record.allocation.weight += sample.weight;
	else
		op_stat_count(OP_STAT_NO_LIVE_SLOT);
}

static void send(struct workspace *space)
{
	const struct op_record_header *parts[] = { &space->record.header, &space->sample.header,
						   NULL };

	if (space->record.allocation.weight)
		op_record_push_here(parts);
}

noinline void op_sample_object(unsigned long key, size_t size, enum op_allocator allocator)
{
	struct kmem_cache *cache;
	unsigned long irq_flags;
	struct workspace *space = enter(&irq_flags);
	u64 weight;

	if (!space)
		return;
	weight = size >= op_memory.step ? size : count_steps(space) * op_memory.step;
	if (weight && is_wanted()) {
		cache = allocator == OP_FROM_SLAB ? op_cache_of((void *)key) : NULL;
		/* kmalloc's tracepoint includes the room that debugging takes. */
		if (cache) {
			weight = div64_u64(weight * kmem_cache_size(cache), size);
			size = kmem_cache_size(cache);
		}
		describe(space, size, allocator, cache ? op_cache_name(cache) : "");
		follow(space, key, weight);
		send(space);
	}
	leave(space, irq_flags);
}

/*
 * A block can be split, and be freed page by page. So a sample is of one page of it, at random. A
 * large block is cut into equal stripes of at most a step, and each of those gets one.
 */
noinline void op_sample_pages(unsigned long pfn, unsigned int order, gfp_t flags)
{
	unsigned long pages = 1UL << order, stripe = pages, end = pfn + pages, irq_flags;
	struct workspace *space = enter(&irq_flags);
	u64 weight;

	if (!space)
		return;
	if (pages * PAGE_SIZE >= op_memory.step) {
		stripe = rounddown_pow_of_two(max(op_memory.step / PAGE_SIZE, 1UL));
		weight = stripe * PAGE_SIZE;
	} else {
		weight = count_steps(space) * op_memory.step;
	}
	if (weight && is_wanted()) {
		describe(space, pages * PAGE_SIZE,
			 flags & __GFP_MOVABLE ? OP_FROM_MOVABLE_PAGES : OP_FROM_PAGES, "");
		for (; pfn < end; pfn += stripe)
			follow(space, op_page_key(pfn + random_below(space, stripe)), weight);
		send(space);
	}
	leave(space, irq_flags);
}

noinline void op_free_sample(unsigned long key, bool is_late)
{
	struct op_free_record record = { OP_RECORD_HEADER(OP_RECORD_FREE, record) };
	const struct op_record_header *parts[] = { &record.header, NULL };

	/* A stop waits for this section, so the table stands still from then on. */
	preempt_disable_notrace();
	if (READ_ONCE(op_memory.phase) != OP_MEMORY_IDLE &&
	    op_live_table_take(key, &record.allocation)) {
		this_cpu_inc(samples_freed);
		if (is_late)
			op_stat_count(OP_STAT_UNSEEN_FREE);
		record.allocation.time =
			min_t(u64, ktime_get_mono_fast_ns(), READ_ONCE(op_memory.latest_time));
		op_record_push_here(parts);
	}
	preempt_enable_notrace();
}
