// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writing "ALLOCATOR SIZE COUNT KEEP_EVERY FREE_BY CONTEXT MS" to /proc/optest_memory makes so many
 * allocations, spread over that time. optest_leaks() makes one in KEEP_EVERY, and keeps it, and
 * optest_churns() the others. Reading gives the bytes of both since the last read, and frees what
 * was kept, unless that was to be freed by "nobody".
 */
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/mempool.h>
#include <linux/mm.h>
#include <linux/proc_fs.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "optest.h"

#define MAX_KEPT (1 << 18)
#define BULK 8
#define OBJECT_SIZE 776

enum allocator {
	KMALLOC,
	CACHE,
	CACHE_BULK,
	PAGES,
	EXACT_PAGES,
	PAGES_BULK,
	POOL,
	VMAP,
	VMALLOC,
	PERCPU
};

static const char *const allocators[] = {
	"kmalloc",    "cache", "cache-bulk", "pages",	"exact",
	"pages-bulk", "pool",  "vmap",	     "vmalloc", "percpu"
};

struct block {
	void *address;
	unsigned int size;
	enum allocator allocator;
};

struct load {
	struct block block;
	char free_by[16];
	gfp_t flags;
	bool keeps;
	struct irq_work work;
};

struct with_head {
	u64 before;
	struct rcu_head head;
};

static struct kmem_cache *cache;
static mempool_t *pool;
static struct block *kept;
static unsigned int nr_kept;
static u64 leaked_bytes, churned_bytes;
static DEFINE_MUTEX(load_mutex);

/* A cache that has one is never merged with another, and so keeps its name. */
static void construct(void *object)
{
}

/* Some places of the array are taken already, as when nfsd fills up its own. */
static __always_inline unsigned int allocate_pages_in_bulk(gfp_t flags, void **ret)
{
	struct page *pages[BULK] = {};
	unsigned int i, count = 0;

	pages[3] = ZERO_PAGE(0);
	pages[BULK - 1] = ZERO_PAGE(0);
#ifdef alloc_pages_bulk
	alloc_pages_bulk(flags, BULK, pages);
#else
	alloc_pages_bulk_array(flags, BULK, pages);
#endif
	for (i = 0; i < BULK; i++) {
		if (pages[i] && pages[i] != ZERO_PAGE(0))
			ret[count++] = page_address(pages[i]);
	}
	return count;
}

/* Returns how many blocks it has put into @ret. */
static __always_inline unsigned int allocate(const struct load *load, void **ret)
{
	size_t size = load->block.size;
	struct page *page;

	switch (load->block.allocator) {
	case KMALLOC:
		*ret = kmalloc(size, load->flags);
		break;
	case CACHE:
		*ret = kmem_cache_alloc(cache, load->flags);
		break;
	case CACHE_BULK:
		return kmem_cache_alloc_bulk(cache, load->flags, BULK, ret) ? BULK : 0;
	case PAGES:
		*ret = (void *)__get_free_pages(load->flags, get_order(size));
		break;
	case EXACT_PAGES:
		*ret = alloc_pages_exact(size, load->flags);
		break;
	case PAGES_BULK:
		return allocate_pages_in_bulk(load->flags, ret);
	case POOL:
		page = mempool_alloc(pool, load->flags);
		*ret = page ? page_address(page) : NULL;
		break;
	case VMAP:
		page = ZERO_PAGE(0);
		*ret = vmap(&page, 1, VM_MAP, PAGE_KERNEL_RO);
		break;
	case VMALLOC:
		*ret = vmalloc(size);
		break;
	case PERCPU:
		*ret = (__force void *)__alloc_percpu(size, sizeof(long));
	}
	return !!*ret;
}

/* Returns the bytes that a block takes, at first or once its unused end has been given back. */
static size_t bytes_of(const struct block *block, bool at_first)
{
	switch (block->allocator) {
	case KMALLOC:
		return ksize(block->address);
	case CACHE:
	case CACHE_BULK:
		return OBJECT_SIZE;
	case PAGES_BULK:
	case POOL:
		return PAGE_SIZE;
	case PERCPU:
		return ALIGN(block->size, PCPU_MIN_ALLOC_SIZE) * num_possible_cpus();
	default:
		return block->allocator == PAGES || (block->allocator == EXACT_PAGES && at_first) ?
			PAGE_SIZE << get_order(block->size) :
			PAGE_ALIGN(block->size);
	}
}

static void release(const struct block *block)
{
	if (block->allocator == PAGES || block->allocator == PAGES_BULK)
		free_pages((unsigned long)block->address, get_order(bytes_of(block, false)));
	else if (block->allocator == POOL)
		mempool_free(virt_to_page(block->address), pool);
	else if (block->allocator == VMAP)
		vunmap(block->address);
	else if (block->allocator == EXACT_PAGES)
		free_pages_exact(block->address, block->size);
	else if (block->allocator == PERCPU)
		free_percpu((__force void __percpu *)block->address);
	else if (block->allocator == CACHE || block->allocator == CACHE_BULK)
		kmem_cache_free(cache, block->address);
	else
		kvfree(block->address);
}

static void free_now(struct rcu_head *head)
{
	kvfree(container_of(head, struct with_head, head));
}

static void free_after_another_grace_period(struct rcu_head *head)
{
	call_rcu(head, free_now);
}

static noinline __noclone void optest_leaks(struct load *load)
{
	void *blocks[BULK];
	unsigned int count = nr_kept + BULK <= MAX_KEPT ? allocate(load, blocks) : 0;

	while (count--) {
		load->block.address = blocks[count];
		leaked_bytes += bytes_of(&load->block, false);
		if (strcmp(load->free_by, "nobody") != 0)
			kept[nr_kept++] = load->block;
	}
	load->block.address = NULL;
}

static noinline __noclone void optest_churns(struct load *load)
{
	void *blocks[BULK];
	unsigned int count = allocate(load, blocks), i;

	for (i = 0; i < count; i++) {
		struct with_head *object = blocks[i];

		load->block.address = object;
		churned_bytes += bytes_of(&load->block, true);
		if (!strcmp(load->free_by, "kfree-rcu"))
			kvfree_rcu(object, head);
		else if (!strcmp(load->free_by, "callbacks"))
			call_rcu(&object->head, free_after_another_grace_period);
		else if (strcmp(load->free_by, "bulk") != 0)
			release(&load->block);
	}
	if (count && !strcmp(load->free_by, "bulk"))
		kmem_cache_free_bulk(load->block.allocator == KMALLOC ? NULL : cache, count,
				     blocks);
}

static noinline __noclone void allocate_once(struct irq_work *work)
{
	struct load *load = container_of(work, struct load, work);

	if (load->keeps)
		optest_leaks(load);
	else
		optest_churns(load);
}

static void run(struct load *load, unsigned int count, unsigned int every, unsigned int ms)
{
	u64 start = ktime_get_ns();
	unsigned int i;

	for (i = 0; i < count && !fatal_signal_pending(current); i++) {
		load->keeps = every && i % every == every - 1;
		if (load->flags & __GFP_DIRECT_RECLAIM) {
			allocate_once(&load->work);
		} else {
			irq_work_queue(&load->work);
			irq_work_sync(&load->work);
		}
		while (ktime_get_ns() - start < div_u64((u64)ms * NSEC_PER_MSEC * i, count))
			usleep_range(1000, 1100);
		cond_resched();
	}
}

static ssize_t memory_write(struct file *file, const char __user *from, size_t size,
			    loff_t *position)
{
	struct load load = { .work = IRQ_WORK_INIT(allocate_once) };
	char text[128] = "", allocator[16], context[16];
	unsigned int count, every, ms;
	int number;

	if (size >= sizeof(text) || copy_from_user(text, from, size) ||
	    sscanf(text, "%15s %u %u %u %15s %15s %u", allocator, &load.block.size, &count, &every,
		   load.free_by, context, &ms) != 7)
		return -EINVAL;
	number = match_string(allocators, ARRAY_SIZE(allocators), allocator);
	if (number < 0 || !kept || !cache || !pool)
		return -EINVAL;
	load.block.allocator = number;
	load.flags = __GFP_NOWARN | (strcmp(context, "hardirq") ? GFP_KERNEL : GFP_ATOMIC);
	mutex_lock(&load_mutex);
	run(&load, count, every, ms);
	mutex_unlock(&load_mutex);
	return size;
}

static int memory_show(struct seq_file *file, void *unused)
{
	mutex_lock(&load_mutex);
	seq_printf(file, "{\"leaked\": %llu, \"churned\": %llu}\n", leaked_bytes, churned_bytes);
	leaked_bytes = 0;
	churned_bytes = 0;
	while (nr_kept) {
		release(&kept[--nr_kept]);
		cond_resched();
	}
	mutex_unlock(&load_mutex);
	return 0;
}

static int memory_open(struct inode *inode, struct file *file)
{
	return single_open(file, memory_show, NULL);
}

static const struct proc_ops operations = {
	.proc_open = memory_open,
	.proc_read = seq_read,
	.proc_write = memory_write,
	.proc_release = single_release,
};

void optest_memory_init(void)
{
	kept = vmalloc(MAX_KEPT * sizeof(*kept));
	cache = kmem_cache_create("optest_object", OBJECT_SIZE, 0, 0, construct);
	pool = mempool_create_page_pool(1, 0);
	proc_create("optest_memory", 0600, NULL, &operations);
}

void optest_memory_exit(void)
{
	remove_proc_entry("optest_memory", NULL);
	/* Each callback queues one more. */
	rcu_barrier();
	rcu_barrier();
	while (nr_kept)
		release(&kept[--nr_kept]);
	kmem_cache_destroy(cache);
	mempool_destroy(pool);
	vfree(kept);
}
