// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Turn a user address into a cookie and an offset, in the sampled task's own address space and
 * at the time of the sample. All runs in NMI context, unless it says otherwise.
 *
 * A mapping that an earlier sample found holds until the address space changes. Any other is
 * looked up under mmap_lock if that is free. If not, the page at the address tells its file and
 * its place in it.
 */
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/task_stack.h>
#include <oprofile/stream.h>

#include "compat.h"
#include "cookie.h"
#include "mapping.h"

#define MAX_VDSO_SIZE (4 * PAGE_SIZE)

/*
 * Releasing mmap_lock may wake a writer, which takes locks that code with interrupts off may
 * hold. As in BPF's stack maps, an irq_work releases it then.
 */
struct late_unlock {
	struct irq_work work;
	struct mm_struct *mm; /* non-NULL while in use */
};

/* Context: hardirq. */
static void unlock_now(struct irq_work *work)
{
	struct late_unlock *unlock = container_of(work, struct late_unlock, work);

	mmap_read_unlock_non_owner(unlock->mm);
	WRITE_ONCE(unlock->mm, NULL);
}

static DEFINE_PER_CPU(struct late_unlock, late_unlocks);

/* Likewise the last reference to a page, which takes the locks of the allocator. */
struct late_put {
	struct irq_work work;
	struct page *page;
	int in_use;
};

/* Context: hardirq. */
static void put_now(struct irq_work *work)
{
	struct late_put *put = container_of(work, struct late_put, work);

	put_page(put->page);
	WRITE_ONCE(put->in_use, false);
}

static DEFINE_PER_CPU(struct late_put, late_puts);

/* Older kernels do not relocate pointers in a module's per-CPU data. Context: process. */
void op_mappings_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu_ptr(&late_unlocks, cpu)->work = IRQ_WORK_INIT_HARD(unlock_now);
		per_cpu_ptr(&late_puts, cpu)->work = IRQ_WORK_INIT_HARD(put_now);
	}
}

/* Context: process. No sampler runs. */
void op_mappings_sync(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		irq_work_sync(&per_cpu_ptr(&late_unlocks, cpu)->work);
		irq_work_sync(&per_cpu_ptr(&late_puts, cpu)->work);
	}
}

static bool try_lock(struct op_mappings *mappings)
{
	if (mappings->lock != OP_MMAP_LOCK_UNTRIED)
		return mappings->lock == OP_MMAP_LOCK_HELD;
	mappings->lock = OP_MMAP_LOCK_BUSY;
	if (mappings->unlock_later && this_cpu_cmpxchg(late_unlocks.mm, NULL, mappings->mm))
		return false;
	if (!mmap_read_trylock(mappings->mm)) {
		if (mappings->unlock_later)
			this_cpu_write(late_unlocks.mm, NULL);
		return false;
	}
	mappings->lock = OP_MMAP_LOCK_HELD;
	return true;
}

/*
 * A change that begins after this look at the sequence comes later than the sample. It cannot
 * free an inode under us, which RCU keeps.
 */
static struct op_space *space_of(struct op_mapping_cache *cache, struct mm_struct *mm)
{
	unsigned int sequence = op_mm_sequence(mm);
	u64 id = op_mm_id(mm);
	struct op_space *space = &cache->spaces[id % ARRAY_SIZE(cache->spaces)];

	if (!id || space->id != id || space->sequence != sequence || sequence % 2) {
		space->id = id;
		space->sequence = sequence;
		space->found = 0;
	}

	return space;
}

static u64 executable_of(struct op_mappings *mappings)
{
	struct mm_struct *mm = mappings->mm;
	struct file *file = rcu_dereference_sched(mm->exe_file);
	struct op_cookie *cookie;
	struct inode *inode;

	if (!file)
		return OP_COOKIE_NONE;
	inode = READ_ONCE(file->f_inode);
	/* RCU keeps an inode, but a file's memory can be reused. Pairs with the final fput(). */
	smp_rmb();
	if (file != rcu_access_pointer(mm->exe_file))
		return OP_COOKIE_NONE;
	cookie = op_cookie_get_again(mappings->space->executable, inode);
	mappings->space->executable = cookie;
	if (!cookie)
		return OP_COOKIE_NONE;
	if (op_cookie_wants_file(cookie) && try_lock(mappings) &&
	    file == rcu_access_pointer(mm->exe_file))
		op_cookie_offer_file(cookie, file);

	return cookie->value;
}

/* Returns false if the task runs no program. Else it sets the cookie of that, and end must follow.
 */
bool op_mappings_begin(struct op_mappings *mappings, struct op_mapping_cache *cache,
		       enum op_mmap_locking locking, bool name_vdso, u64 *executable)
{
	mappings->mm = current->mm;
	if (!mappings->mm || (current->flags & PF_KTHREAD))
		return false;
	mappings->lock = locking == OP_NEVER_LOCK ? OP_MMAP_LOCK_BUSY : OP_MMAP_LOCK_UNTRIED;
	mappings->unlock_later = locking == OP_UNLOCK_LATER;
	mappings->name_vdso = name_vdso;
	mappings->space = space_of(cache, mappings->mm);

	mappings->start = 0;
	mappings->size = 0;
	*executable = executable_of(mappings);
	return true;
}

void op_mappings_unlock(struct op_mappings *mappings)
{
	if (!mappings->unlock_later) {
		mmap_read_unlock(mappings->mm);
		return;
	}
	rwsem_release(&mappings->mm->mmap_lock.dep_map, _RET_IP_);
	irq_work_queue(this_cpu_ptr(&late_unlocks.work));
}

static struct op_place fileless_place(const struct op_mappings *mappings, unsigned long address,
				      bool is_vdso)
{
	if (!is_vdso || !mappings->name_vdso)
		return (struct op_place){ OP_COOKIE_NONE, address };
	return (struct op_place){
		.cookie = TASK_SIZE <= SZ_4G ? OP_COOKIE_VDSO32 : OP_COOKIE_VDSO,
		.offset = address - (unsigned long)mappings->mm->context.vdso,
	};
}

/* A file can be rewritten while it is mapped, and the daemon may need it again. */
static bool still_holds(const struct op_mapping *mapping)
{
	const struct op_cookie *cookie = mapping->cookie;

	return !mapping->inode ||
		(cookie && op_cookie_stands_for(cookie, mapping->inode) &&
		 cookie->value == mapping->first.cookie && !op_cookie_wants_file(cookie));
}

/* The caller holds mmap_lock. A @mapping of NULL takes the place of the oldest. */
static noinline struct op_mapping *look_up(struct op_mappings *mappings, struct op_mapping *mapping,
					   unsigned long address)
{
	struct vm_area_struct *vma = vma_lookup(mappings->mm, address);
	struct op_space *space = mappings->space;
	struct op_cookie *cookie;

	if (!vma || !(vma->vm_flags & VM_EXEC))
		return NULL;
	if (!mapping)
		mapping = &space->mappings[space->found++ % ARRAY_SIZE(space->mappings)];
	mapping->start = vma->vm_start;
	mapping->size = vma->vm_end - vma->vm_start;
	mapping->inode = vma->vm_file ? vma->vm_file->f_mapping->host : NULL;
	if (!mapping->inode) {
		mapping->first =
			fileless_place(mappings, vma->vm_start,
				       vma->vm_start == (unsigned long)mappings->mm->context.vdso);
		return mapping;
	}
	cookie = op_cookie_get(mapping->inode);
	mapping->cookie = cookie;
	mapping->first.cookie = cookie ? cookie->value : OP_COOKIE_INVALID;
	mapping->first.offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	if (!cookie)
		return mapping;
	op_cookie_note_code(cookie, vma->vm_pgoff, vma->vm_pgoff + vma_pages(vma));
	if (op_cookie_wants_file(cookie))
		op_cookie_offer_file(cookie, vma->vm_file);
	return mapping;
}

/*
 * A page does not say whether it is mapped executable. The PC must be; a return address counts
 * only if its part of the file has been seen in an executable mapping.
 */
static bool place_of_page(struct op_mappings *mappings, struct page *page, unsigned long address,
			  bool is_pc, struct op_place *ret)
{
	struct folio *folio = page_folio(page);
	struct address_space *mapping = READ_ONCE(folio->mapping);
	struct op_cookie *cookie;
	struct inode *inode;
	pgoff_t index;

	if (folio_test_anon(folio)) {
		*ret = fileless_place(mappings, address, false);
		return is_pc;
	}
	if (!mapping) {
		*ret = fileless_place(mappings, address, true);
		return address - (unsigned long)mappings->mm->context.vdso < MAX_VDSO_SIZE;
	}
	/* RCU keeps the inode if the page is truncated now, as in get_futex_key(). */
	inode = READ_ONCE(mapping->host);
	if (!inode || folio_test_hugetlb(folio))
		return false;
	index = folio->index + folio_page_idx(folio, page);
	cookie = is_pc ? op_cookie_get(inode) : op_cookie_find(inode);
	if (!cookie || !(is_pc || op_cookie_has_code_at(cookie, index)))
		return false;
	*ret = (struct op_place){ cookie->value, (index << PAGE_SHIFT) + offset_in_page(address) };
	return true;
}

static noinline bool resolve_by_page(struct op_mappings *mappings, unsigned long address,
				     bool is_pc, struct op_place *ret)
{
	struct late_put *put = this_cpu_ptr(&late_puts);
	bool found = false;

	if (address >= TASK_SIZE || this_cpu_cmpxchg(late_puts.in_use, false, true))
		return false;
	if (get_user_page_fast_only(address & PAGE_MASK, 0, &put->page)) {
		found = place_of_page(mappings, put->page, address, is_pc, ret);
		if (is_zone_device_page(put->page) ||
		    !atomic_add_unless(&page_folio(put->page)->_refcount, -1, 1)) {
			irq_work_queue(&put->work);
			return found;
		}
	}
	this_cpu_write(late_puts.in_use, false);
	return found;
}

static struct op_mapping *recall(struct op_space *space, unsigned long address)
{
	unsigned int count = min_t(unsigned int, space->found, ARRAY_SIZE(space->mappings));
	struct op_mapping *mapping;

	for (mapping = space->mappings; count--; mapping++) {
		if (address - mapping->start < mapping->size)
			return mapping;
	}
	return NULL;
}

bool op_mappings_search(struct op_mappings *mappings, unsigned long address, bool is_pc,
			struct op_place *ret)
{
	struct op_mapping *mapping = recall(mappings->space, address);

	if (unlikely(!mapping || !still_holds(mapping))) {
		if (!try_lock(mappings))
			return resolve_by_page(mappings, address, is_pc, ret);
		mapping = look_up(mappings, mapping, address);
		if (!mapping)
			return false;
	}
	*ret = (struct op_place){ .cookie = mapping->first.cookie };
	if (ret->cookie == OP_COOKIE_INVALID)
		return true;
	ret->offset = mapping->first.offset + address - mapping->start;
	mappings->start = mapping->start;
	mappings->size = mapping->size;
	mappings->first = mapping->first;
	return true;
}
