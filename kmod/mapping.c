// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Turn a user address into a cookie and an offset, in the sampled task's own address space and
 * at the time of the sample. All runs in NMI context, unless it says otherwise.
 *
 * The mapping is looked up under mmap_lock if that is free. If not, the page at the address
 * tells its file and its place in it.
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

/* Returns false if the task runs no program. */
bool op_mappings_begin(struct op_mappings *mappings, enum op_mmap_locking locking, bool name_vdso)
{
	mappings->mm = current->mm;
	if (!mappings->mm || (current->flags & PF_KTHREAD))
		return false;
	mappings->lock = locking == OP_NEVER_LOCK ? OP_MMAP_LOCK_BUSY : OP_MMAP_LOCK_UNTRIED;
	mappings->unlock_later = locking == OP_UNLOCK_LATER;
	mappings->name_vdso = name_vdso;
	mappings->latest = (struct op_mapping){};
	mappings->earlier.end = 0;
	return true;
}

void op_mappings_end(struct op_mappings *mappings)
{
	if (mappings->lock != OP_MMAP_LOCK_HELD)
		return;
	if (!mappings->unlock_later) {
		mmap_read_unlock(mappings->mm);
		return;
	}
	rwsem_release(&mappings->mm->mmap_lock.dep_map, _RET_IP_);
	irq_work_queue(this_cpu_ptr(&late_unlocks.work));
}

u64 op_mappings_executable(struct op_mappings *mappings)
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
	cookie = op_cookie_get(inode);
	if (!cookie)
		return OP_COOKIE_NONE;
	if (op_cookie_wants_file(cookie) && try_lock(mappings) &&
	    file == rcu_access_pointer(mm->exe_file))
		op_cookie_offer_file(cookie, file);
	return cookie->value;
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

static bool remember_mapping(struct op_mappings *mappings, unsigned long address)
{
	struct vm_area_struct *vma = vma_lookup(mappings->mm, address);
	struct op_mapping *latest = &mappings->latest;
	struct op_cookie *cookie;

	if (!vma || !(vma->vm_flags & VM_EXEC))
		return false;
	mappings->earlier = *latest;
	latest->start = vma->vm_start;
	latest->end = vma->vm_end;
	if (!vma->vm_file) {
		latest->first =
			fileless_place(mappings, vma->vm_start,
				       vma->vm_start == (unsigned long)mappings->mm->context.vdso);
		return true;
	}
	cookie = op_cookie_get(vma->vm_file->f_mapping->host);
	if (!cookie) {
		latest->first = (struct op_place){ .cookie = OP_COOKIE_INVALID };
		return true;
	}
	op_cookie_note_code(cookie, vma->vm_pgoff, vma->vm_pgoff + vma_pages(vma));
	if (op_cookie_wants_file(cookie))
		op_cookie_offer_file(cookie, vma->vm_file);
	latest->first = (struct op_place){ cookie->value, (u64)vma->vm_pgoff << PAGE_SHIFT };
	return true;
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

static bool resolve_by_page(struct op_mappings *mappings, unsigned long address, bool is_pc,
			    struct op_place *ret)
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

static bool covers(const struct op_mapping *mapping, unsigned long address)
{
	return address < mapping->end && address >= mapping->start;
}

/* Returns false unless @address is known to be in executable memory. */
bool op_mappings_resolve(struct op_mappings *mappings, unsigned long address, bool is_pc,
			 struct op_place *ret)
{
	const struct op_mapping *mapping = &mappings->latest;

	if (covers(&mappings->earlier, address)) {
		mapping = &mappings->earlier;
	} else if (!covers(mapping, address)) {
		if (!try_lock(mappings))
			return resolve_by_page(mappings, address, is_pc, ret);
		if (!remember_mapping(mappings, address))
			return false;
	}
	*ret = mapping->first;
	if (ret->cookie != OP_COOKIE_INVALID)
		ret->offset += address - mapping->start;
	return true;
}
