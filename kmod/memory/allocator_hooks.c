// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Most allocations and frees pass a tracepoint. Those in bulk and those through RCU do not, and
 * would look like leaks. Such frees get a hook of ftrace, as a kprobe misses calls that interrupt
 * another one. Such allocations need their results, and so get a kretprobe.
 *
 * vmalloc() and large kmalloc()s are seen through their pages. The probes run in any context.
 */
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/slab.h>

#include "kmod/base/compat.h"
#include "kmod/base/last_error.h"
#include "kmod/base/probes.h"
#include "kmod/memory/allocations.h"
#include "kmod/memory/allocator_hooks.h"
#include "kmod/stream/cpu_buffer.h"

#if defined(OP_HAVE_FTRACE_ARGUMENTS) && defined(CONFIG_KRETPROBES)

/* So many bulk allocations can be under way for each CPU. They may sleep. */
#define BULKS_AT_ONCE 32

#define MAX_HOLED_BULK 512

/* The places in a caller's array that a bulk allocation is about to fill. */
struct bulk {
	void **first;
	size_t count;
	struct kmem_cache *cache; /* NULL for pages */
	gfp_t flags;
	DECLARE_BITMAP(were_filled, MAX_HOLED_BULK);
};

/*
 * When a bulk of pages fails, it takes a single page in the usual way, which is traced. If an
 * interrupt or a migration comes just then, that page counts as allocated twice, but as live once.
 */
static DEFINE_PER_CPU(struct page *, last_traced_page);

static void on_kmalloc(void *data, unsigned long site, const void *object, size_t asked,
		       size_t size, gfp_t flags, int node)
{
	if (!ZERO_OR_NULL_PTR(object) && asked <= KMALLOC_MAX_CACHE_SIZE)
		op_note_object((unsigned long)object, size, OP_FROM_SLAB);
}

static void on_cache_alloc(void *data, unsigned long site, const void *object,
			   struct kmem_cache *cache, gfp_t flags, int node)
{
	if (object)
		op_note_object((unsigned long)object, kmem_cache_size(cache), OP_FROM_SLAB);
}

static void on_kfree(void *data, unsigned long site, const void *object)
{
	if (object)
		op_note_free((unsigned long)object, false);
}

static void on_cache_free(void *data, unsigned long site, const void *object,
			  const struct kmem_cache *cache)
{
	on_kfree(data, site, object);
}

static void on_page_alloc(void *data, struct page *page, unsigned int order, gfp_t flags,
			  int migratetype)
{
	if (!page)
		return;
	op_note_pages(page, order, flags);
	this_cpu_write(last_traced_page, page);
}

static void on_page_free(void *data, struct page *page, unsigned int order)
{
	op_note_free_pages(page_to_pfn(page), order, false);
}

static void on_percpu_alloc(void *data, unsigned long site, bool reserved, bool is_atomic,
			    size_t size, size_t align, void *base, int offset,
			    void __percpu *pointer, size_t bytes, gfp_t flags)
{
	op_note_object(op_percpu_key(pointer), size * num_possible_cpus(), OP_FROM_PERCPU);
}

static void on_percpu_free(void *data, void *base, int offset, void __percpu *pointer)
{
	op_note_free(op_percpu_key(pointer), false);
}

static struct op_probe tracepoints[] = { { "kfree", on_kfree },
					 { "kmem_cache_free", on_cache_free },
					 { "mm_page_free", on_page_free },
					 { "percpu_free_percpu", on_percpu_free },
					 { "kmalloc", on_kmalloc },
					 { "kmem_cache_alloc", on_cache_alloc },
					 { "mm_page_alloc", on_page_alloc },
					 { "percpu_alloc_percpu", on_percpu_alloc },
					 {} };

static void on_free_bulk(unsigned long address, unsigned long caller, struct ftrace_ops *ops,
			 struct ftrace_regs *regs)
{
	size_t count = ftrace_regs_get_argument(regs, 1);
	void **objects = (void **)ftrace_regs_get_argument(regs, 2);

	while (count--)
		on_kfree(NULL, caller, objects[count]);
}

/* It counts as freed at once, as the kernel may keep it in a batch for any time. */
static void on_free_by_rcu(unsigned long address, unsigned long caller, struct ftrace_ops *ops,
			   struct ftrace_regs *regs)
{
	const void *object = op_kvfree_rcu_object(ftrace_regs_get_argument(regs, 0),
						  ftrace_regs_get_argument(regs, 1));
	struct page *page;

	if (is_vmalloc_addr(object)) {
		/* A guard page follows each area. */
		for (; (page = vmalloc_to_page(object)); object += PAGE_SIZE)
			on_page_free(NULL, page, 0);
	} else if (virt_addr_valid(object)) {
		page = virt_to_head_page(object);
		if (PageSlab(page))
			on_kfree(NULL, caller, object);
		else
			on_page_free(NULL, page, compound_order(page));
	}
}

static void on_free_without_lock(unsigned long address, unsigned long caller,
				 struct ftrace_ops *ops, struct ftrace_regs *regs)
{
	on_kfree(NULL, caller, (void *)ftrace_regs_get_argument(regs, 0));
}

/* With PERMANENT, nobody can turn ftrace off behind our back. */
#define HOOK(callback)                                                                          \
	{                                                                                       \
		.func = callback,                                                               \
		.flags = OP_FTRACE_WITH_ARGUMENTS | FTRACE_OPS_FL_PERMANENT | FTRACE_OPS_FL_RCU \
	}

static const struct {
	const char *name;
	struct ftrace_ops ops;
	bool is_optional;
} silent_frees[] = {
	{ "kmem_cache_free_bulk", HOOK(on_free_bulk) },
	{ "kvfree_call_rcu", HOOK(on_free_by_rcu) },
	{ "kfree_call_rcu_nolock", HOOK(on_free_by_rcu), true },
	{ "kfree_nolock", HOOK(on_free_without_lock), true },
};

/* Those that are not attached have no callback. */
static struct ftrace_ops hooks[ARRAY_SIZE(silent_frees)];

static int on_objects_asked(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	*(struct bulk *)instance->data =
		(struct bulk){ .cache = (void *)regs_get_kernel_argument(regs, 0),
			       .count = regs_get_kernel_argument(regs, 2),
			       .first = (void **)regs_get_kernel_argument(regs, 3) };
	return 0;
}

static int on_objects_given(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct bulk *bulk = (void *)instance->data;
	size_t i;

	/* It gives all or nothing. */
	for (i = 0; op_bulk_has_succeeded(regs_return_value(regs)) && i < bulk->count; i++)
		on_cache_alloc(NULL, 0, bulk->first[i], bulk->cache, 0, NUMA_NO_NODE);
	return 0;
}

/* Callers may pass pages that they have already, anywhere in the array. */
static int on_pages_asked(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	void **pages = (void **)regs_get_kernel_argument(regs, OP_BULK_PAGES_ARGUMENT);
	int wanted = pages ? regs_get_kernel_argument(regs, 3) : 0, first = 0;
	struct bulk *bulk = (void *)instance->data;
	size_t i;

	while (first < wanted && pages[first])
		first++;
	if (first >= wanted)
		return 1;
	*bulk = (struct bulk){ .first = pages + first,
			       .count = wanted - first,
			       .flags = (__force gfp_t)regs_get_kernel_argument(regs, 0) };
	for (i = 0; i < bulk->count; i++) {
		if (!bulk->first[i])
			continue;
		if (i < MAX_HOLED_BULK) {
			__set_bit(i, bulk->were_filled);
			continue;
		}
		bulk->count = i;
		local_inc(&this_cpu_ptr(&op_cpu_buffers)->stats[OP_STAT_UNSEEN_ALLOCATION]);
	}
	this_cpu_write(last_traced_page, NULL);
	return 0;
}

static int on_pages_given(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct bulk *bulk = (void *)instance->data;
	size_t i;

	for (i = 0; i < bulk->count && bulk->first[i]; i++) {
		if (bulk->first[i] != this_cpu_read(last_traced_page) &&
		    (i >= MAX_HOLED_BULK || !test_bit(i, bulk->were_filled)))
			op_note_pages(bulk->first[i], 0, bulk->flags);
	}
	return 0;
}

static const struct kretprobe silent_allocations[] = {
	{ .kp.symbol_name = OP_OBJECTS_IN_BULK,
	  .entry_handler = on_objects_asked,
	  .handler = on_objects_given },
	{ .kp.symbol_name = OP_PAGES_IN_BULK,
	  .entry_handler = on_pages_asked,
	  .handler = on_pages_given },
};

static struct kretprobe kretprobes[ARRAY_SIZE(silent_allocations)];
static struct kretprobe *attached_kretprobes[ARRAY_SIZE(kretprobes)];
static int nr_kretprobes;
static unsigned long missed_so_far;

static int attach_hook(unsigned int number)
{
	const char *name = silent_frees[number].name;
	struct ftrace_ops *ops = &hooks[number];
	int err;

	*ops = silent_frees[number].ops;
	err = ftrace_set_filter(ops, (unsigned char *)name, strlen(name), 1) ?:
		register_ftrace_function(ops);
	if (!err)
		return 0;
	ftrace_free_filter(ops);
	ops->func = NULL;
	if (err == -EINVAL && silent_frees[number].is_optional)
		return 0;
	return op_fail(err, "cannot hook %s, so freed memory would look leaked%s", name,
		       err == -EBUSY ? "; set kernel.ftrace_enabled to 1" : "");
}

static int attach_kretprobe(struct kretprobe *kretprobe, const struct kretprobe *model)
{
	int err;

	*kretprobe = *model;
	kretprobe->data_size = sizeof(struct bulk);
	kretprobe->maxactive = min(BULKS_AT_ONCE * num_possible_cpus(), 1024U);
	err = register_kretprobe(kretprobe);
	if (err)
		return op_fail(err, "cannot probe %s: error %d", model->kp.symbol_name, -err);
	attached_kretprobes[nr_kretprobes++] = kretprobe;
	return 0;
}

int op_allocator_hooks_attach(void)
{
	int err = op_probes_attach(tracepoints), i;

	missed_so_far = 0;
	for (i = 0; !err && i < ARRAY_SIZE(hooks); i++)
		err = attach_hook(i);
	for (i = 0; !err && i < ARRAY_SIZE(kretprobes); i++)
		err = attach_kretprobe(&kretprobes[i], &silent_allocations[i]);
	if (err)
		op_allocator_hooks_detach();
	return err;
}

void op_allocator_hooks_detach(void)
{
	struct ftrace_ops *ops;

	unregister_kretprobes(attached_kretprobes, nr_kretprobes);
	nr_kretprobes = 0;
	for (ops = hooks; ops < hooks + ARRAY_SIZE(hooks); ops++) {
		if (!ops->func)
			continue;
		unregister_ftrace_function(ops);
		ftrace_free_filter(ops);
		ops->func = NULL;
	}
	op_probes_detach(tracepoints);
}

void op_allocator_hooks_count_missed(void)
{
	unsigned long missed = 0;
	int i;

	for (i = 0; i < nr_kretprobes; i++) {
		/* The kernel counts these without a lock. */
		missed += data_race(kretprobes[i].nmissed + kretprobes[i].kp.nmissed);
	}
	local_add(missed - missed_so_far,
		  &get_cpu_var(op_cpu_buffers).stats[OP_STAT_UNSEEN_ALLOCATION]);
	put_cpu_var(op_cpu_buffers);
	missed_so_far = missed;
}

#else

int op_allocator_hooks_attach(void)
{
	return op_fail(-ENODEV,
		       "memory needs CONFIG_KRETPROBES, and CONFIG_DYNAMIC_FTRACE with arguments");
}

void op_allocator_hooks_detach(void)
{
}

void op_allocator_hooks_count_missed(void)
{
}

#endif
