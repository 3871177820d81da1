// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Turn a user address into a cookie and an offset. This happens in the sampled task's own
 * address space and at the time of the sample, so all of this file may run in an NMI.
 *
 * Where the kernel numbers the changes to an address space (see op_mm_sequence()), each CPU keeps
 * the mappings that it has found until the next change, and needs no lock for them. Any other
 * mapping is looked up under mmap_lock, if that lock is free. If it is not, the page at the address
 * tells us its file and its offset.
 */
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>
#include <oprofile/stream.h>

#include "kmod/base/compat.h"
#include "kmod/base/regs.h"
#include "kmod/base/settings.h"
#include "kmod/images/cookie.h"
#include "kmod/images/late_release.h"
#include "kmod/images/mapping.h"

#define MAX_VDSO_SIZE (4 * PAGE_SIZE)

/*
 * The lock is taken as a bare semaphore. The mmap_read_*() calls pass tracepoints which, on older
 * kernels, take a lock of their own to find the name of a cgroup.
 */
static bool try_lock(struct op_mappings *mappings)
{
	struct pt_regs *regs = mappings->interrupted;
	bool later = in_nmi() || (regs ? op_regs_irqs_off(regs) : irqs_disabled());

	if (mappings->lock != OP_MMAP_LOCK_UNTRIED)
		return op_mappings_are_locked(mappings);
	mappings->lock = OP_MMAP_LOCK_BUSY;
	/* A late unlock raises an interrupt, which a sampled interrupt tracepoint would count. */
	if (mappings->from_code && in_hardirq())
		return false;
	if (later && !op_late_release_claim(OP_RELEASE_MMAP_LOCK, mappings->from_code))
		return false;
	if (!down_read_trylock(&mappings->mm->mmap_lock)) {
		if (later)
			op_late_release_cancel(OP_RELEASE_MMAP_LOCK);
		return false;
	}
	mappings->lock = later ? OP_MMAP_LOCK_HELD_FOR_LATER : OP_MMAP_LOCK_HELD;
	return true;
}

/*
 * Returns the space of @mm, emptied if the address space has changed. A change that begins after we
 * read the sequence counts as later than the sample. It cannot free an inode while we use it,
 * because inodes are freed through RCU.
 */
static struct op_space *space_of(struct op_mappings *mappings, struct mm_struct *mm)
{
	unsigned int sequence = op_mm_sequence(mm), i;
	u64 id = op_mm_id(mm);
	struct op_space *space = &mappings->spaces[id % ARRAY_SIZE(mappings->spaces)];

	if (!id || space->id != id || space->sequence != sequence || sequence % 2) {
		space->id = id;
		space->sequence = sequence;
		space->found = 0;
		space->executable_value = OP_COOKIE_NONE;
		for (i = 0; i < ARRAY_SIZE(space->mappings); i++)
			space->mappings[i].size = 0;
	}
	return space;
}

static u64 look_up_executable(struct op_mappings *mappings, struct file *file, struct inode *inode)
{
	struct op_cookie *cookie = op_cookie_get(inode);

	mappings->space->executable = cookie;
	if (!cookie)
		return OP_COOKIE_NONE;
	if (op_cookie_wants_file(cookie) && try_lock(mappings) &&
	    file == rcu_access_pointer(mappings->mm->exe_file))
		op_cookie_offer_file(cookie, file, 0);
	return cookie->value;
}

static noinline u64 check_executable(struct op_mappings *mappings)
{
	struct mm_struct *mm = mappings->mm;
	struct file *file = rcu_dereference_sched(mm->exe_file);
	const struct op_cookie *last = mappings->space->executable;
	struct inode *inode;

	if (!file)
		return OP_COOKIE_NONE;
	inode = READ_ONCE(file->f_inode);
	/*
	 * Orders the read of the inode before the second read of exe_file. Pairs with the full
	 * barrier in the final fput(), which follows the change of exe_file. RCU keeps an inode,
	 * but a file's memory can be reused at once. Without the barrier, we could accept the inode
	 * of an unrelated file.
	 */
	smp_rmb();
	if (file != rcu_access_pointer(mm->exe_file))
		return OP_COOKIE_NONE;
	if (likely(last && op_cookie_stands_for(last, inode) && !op_cookie_wants_file(last)))
		return last->value;
	return look_up_executable(mappings, file, inode);
}

/* A process cannot get another executable without a change to its address space. */
static u64 executable_of(struct op_mappings *mappings)
{
	struct op_space *space = mappings->space;

	if (unlikely(space->executable_value == OP_COOKIE_NONE ||
		     !op_cookie_has_value(space->executable, space->executable_value) ||
		     op_cookie_wants_file(space->executable)))
		space->executable_value = check_executable(mappings);
	return space->executable_value;
}

bool op_mappings_begin(struct op_mappings *mappings)
{
	mappings->mm = current->mm;
	if (!mappings->mm || (current->flags & PF_KTHREAD))
		return false;
	mappings->lock = OP_MMAP_LOCK_UNTRIED;
	mappings->space = space_of(mappings, mappings->mm);
	mappings->executable = executable_of(mappings);
	return true;
}

void op_mappings_unlock(struct op_mappings *mappings)
{
	if (mappings->lock == OP_MMAP_LOCK_HELD) {
		up_read(&mappings->mm->mmap_lock);
		return;
	}
	rwsem_release(&mappings->mm->mmap_lock.dep_map, _RET_IP_);
	op_late_release_queue(OP_RELEASE_MMAP_LOCK, mappings->mm);
}

static void set_no_file(const struct op_mappings *mappings, struct op_mapping *mapping,
			bool is_vdso)
{
	unsigned long task_size = TASK_SIZE;

	mapping->cookie = OP_COOKIE_NONE;
	mapping->bias = 0;
	mapping->slot = NULL;
	if (!is_vdso || !op_stream_has_records())
		return;
	mapping->cookie = task_size <= SZ_4G ? OP_COOKIE_VDSO32 : OP_COOKIE_VDSO;
	mapping->bias = -(unsigned long)mappings->mm->context.vdso;
	mapping->slot = task_size <= SZ_4G ? NULL : &op_vdso_cookie;
}

/*
 * Returns whether a remembered mapping can be used as it is. It cannot if the file was rewritten
 * while it was mapped, or if the reader needs the file again.
 */
static bool still_holds(const struct op_mapping *mapping)
{
	const struct op_cookie *cookie = mapping->slot;

	if (!mapping->inode)
		return true;
	if (!cookie || op_cookie_wants_file(cookie))
		return false;
	return op_cookie_stands_for(cookie, mapping->inode) && cookie->value == mapping->cookie;
}

/*
 * VM_SHARED is set only if the file was opened for writing, which no loader does. JITs do, and name
 * their code by address. Older readers go on getting the file.
 */
static bool has_file_of_its_own(const struct vm_area_struct *vma)
{
	return vma->vm_file && !((vma->vm_flags & VM_SHARED) && op_stream_has_records());
}

/*
 * Finds the executable mapping at @address, or returns NULL. The result is stored in @mapping or,
 * if that is NULL, replaces the oldest in the space. The caller holds mmap_lock.
 */
static struct op_mapping *look_up(struct op_mappings *mappings, struct op_mapping *mapping,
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
	mapping->inode = has_file_of_its_own(vma) ? vma->vm_file->f_mapping->host : NULL;
	if (!mapping->inode) {
		set_no_file(mappings, mapping,
			    vma->vm_start == (unsigned long)mappings->mm->context.vdso);
		return mapping;
	}
	cookie = op_cookie_get(mapping->inode);
	mapping->slot = cookie;
	mapping->cookie = cookie ? cookie->value : OP_COOKIE_INVALID;
	mapping->bias = ((u64)vma->vm_pgoff << PAGE_SHIFT) - vma->vm_start;
	if (!cookie)
		return mapping;
	op_cookie_note_code(cookie, vma->vm_pgoff, vma->vm_pgoff + vma_pages(vma));
	if (op_cookie_wants_file(cookie))
		op_cookie_offer_file(cookie, vma->vm_file, -mapping->bias);
	return mapping;
}

/*
 * A page does not say whether it is mapped executable. The page of the PC must be. A return address
 * counts only if its part of the file has been seen in an executable mapping.
 */
static bool describe_page(struct op_mappings *mappings, struct page *page, unsigned long address,
			  bool is_pc)
{
	struct folio *folio = page_folio(page);
	struct address_space *mapping = READ_ONCE(folio->mapping);
	struct op_cookie *cookie;
	struct inode *inode;
	pgoff_t index;

	if (folio_test_anon(folio)) {
		set_no_file(mappings, &mappings->lone, false);
		return is_pc;
	}
	if (!mapping) {
		set_no_file(mappings, &mappings->lone, true);
		return address - (unsigned long)mappings->mm->context.vdso < MAX_VDSO_SIZE;
	}
	/* RCU keeps the inode if the page is truncated now, as in get_futex_key(). */
	inode = READ_ONCE(mapping->host);
	if (!inode || folio_test_hugetlb(folio))
		return false;
	index = folio->index + folio_page_idx(folio, page);
	cookie = op_cookie_find(inode);
	/* Without the mapping, this is the nearest test to has_file_of_its_own(). */
	if (!cookie && mapping_writably_mapped(mapping) && op_stream_has_records()) {
		set_no_file(mappings, &mappings->lone, false);
		return is_pc;
	}
	if (!cookie && is_pc)
		cookie = op_cookie_get(inode);
	if (!cookie || !(is_pc || op_cookie_has_code_at(cookie, index)))
		return false;
	mappings->lone.cookie = cookie->value;
	mappings->lone.slot = cookie;
	mappings->lone.bias = (index << PAGE_SHIFT) - (address & PAGE_MASK);
	return true;
}

/*
 * Drops our reference and returns true, unless that could free the page. A device's page has its
 * own rules for when it is free, so it is always left to put_page().
 */
static bool put_page_unless_last(struct page *page)
{
	return !is_zone_device_page(page) && atomic_add_unless(&page_folio(page)->_refcount, -1, 1);
}

/* Fills in mappings->lone, or returns false. */
static bool resolve_by_page(struct op_mappings *mappings, unsigned long address, bool is_pc)
{
	struct page *page;
	bool got, found;

	if (address >= TASK_SIZE || !op_late_release_claim(OP_RELEASE_PAGE, mappings->from_code))
		return false;
	/* This cannot fault, but access_ok() warns on older kernels unless faults are disabled. */
	pagefault_disable();
	got = get_user_page_fast_only(address & PAGE_MASK, 0, &page);
	pagefault_enable();
	found = got && describe_page(mappings, page, address, is_pc);
	if (!got || put_page_unless_last(page))
		op_late_release_cancel(OP_RELEASE_PAGE);
	else
		op_late_release_queue(OP_RELEASE_PAGE, page);
	return found;
}

/* @stale is the remembered mapping of @address, or NULL. */
static noinline const struct op_mapping *search_anew(struct op_mappings *mappings,
						     unsigned long address, bool is_pc,
						     struct op_mapping *stale)
{
	const struct op_mapping *mapping;

	if (!try_lock(mappings))
		return resolve_by_page(mappings, address, is_pc) ? &mappings->lone : NULL;
	mapping = look_up(mappings, stale, address);
	if (mapping && mapping->cookie == OP_COOKIE_INVALID)
		return op_mappings_unknown(mappings, address);
	return mapping;
}

const struct op_mapping *op_mappings_search(struct op_mappings *mappings, unsigned long address,
					    bool is_pc)
{
	struct op_space *space = mappings->space;
	struct op_mapping *mapping = space->mappings;

	for (; mapping < space->mappings + ARRAY_SIZE(space->mappings); mapping++) {
		if (address - mapping->start >= mapping->size)
			continue;
		if (likely(still_holds(mapping)))
			return mapping;
		return search_anew(mappings, address, is_pc, mapping);
	}
	return search_anew(mappings, address, is_pc, NULL);
}
