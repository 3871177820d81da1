// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/module.h>
#include <linux/random.h>
#include <linux/vmalloc.h>

#include "kmod/base/compat.h"
#include "kmod/flight/crash_index.h"
#include "kmod/images/modules.h"
#include "kmod/stream/cpu_buffer.h"

#define AREA(base, size) \
	((struct op_crash_area){ offsetof(struct module, base), offsetof(struct module, size) })

static struct op_crash_index *index;

static void describe_modules(void)
{
	index->epoch = (unsigned long)&op_modules_changes;
	index->own_module = (unsigned long)THIS_MODULE;
	index->list = offsetof(struct module, list);
	index->self = offsetof(struct module, mkobj.mod);
	index->name = offsetof(struct module, name);
	index->kallsyms = offsetof(struct module, kallsyms);
#ifdef OP_HAVE_MODULE_MEMORY
	index->text = AREA(mem[MOD_TEXT].base, mem[MOD_TEXT].size);
	index->init_text = AREA(mem[MOD_INIT_TEXT].base, mem[MOD_INIT_TEXT].size);
	index->constants = AREA(mem[MOD_RODATA].base, mem[MOD_RODATA].size);
#else
	index->text = AREA(core_layout.base, core_layout.text_size);
	index->init_text = AREA(init_layout.base, init_layout.text_size);
	index->constants = AREA(core_layout.base, core_layout.ro_size);
#endif
}

int op_crash_index_init(void)
{
	int cpu;

	/* A makedumpfile that is older than the kernel may leave slab pages out of a dump. */
	index = vzalloc(struct_size(index, rings, num_possible_cpus()));
	if (!index)
		return -ENOMEM;
	index->key = get_random_u64() | 1;
	index->ring_words = op_cpu_buffer_ring_words();
	describe_modules();
	for_each_possible_cpu(cpu) {
		struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);

		index->rings[index->nr_rings++] = (struct op_crash_ring){
			.words = (unsigned long)&buffer->ring.words,
			.published = (unsigned long)&buffer->ring.published,
			.lost = (unsigned long)&buffer->stats[OP_STAT_OVERFLOW],
			.lost_and_told = (unsigned long)&buffer->losses_sent[OP_LOSS_CPU_BUFFER],
		};
	}
	return 0;
}

void op_crash_index_deinit(void)
{
	/* A later dump must not seem to have our rings. */
	memzero_explicit(index, sizeof(*index));
	vfree(index);
	index = NULL;
}

struct op_crash_key op_crash_index_key(void)
{
	return (struct op_crash_key){ (unsigned long)index, index->key };
}
