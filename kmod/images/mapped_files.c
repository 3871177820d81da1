// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The files of a running program, so that the reader can send their unwind tables before the first
 * sample. Unlike /proc, this waits for no lock of that program, and calls no filesystem.
 */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "kmod/images/cookie.h"
#include "kmod/images/mapped_files.h"

/* The first thread of a process may have ended, and has no address space then. */
static struct mm_struct *get_mm_of(pid_t pid)
{
	struct task_struct *task, *thread;
	struct mm_struct *mm = NULL;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	if (task) {
		for_each_thread(task, thread) {
			mm = get_task_mm(thread);
			if (mm)
				break;
		}
	}
	rcu_read_unlock();
	return mm;
}

/* Returns false if the table of cookies has no room just now. */
static bool describe(struct op_mapped_file_query *query, struct vm_area_struct *vma)
{
	struct op_cookie *cookie;

	/* Like a sample, this keeps the slot from being reused. */
	preempt_disable();
	cookie = op_cookie_get(vma->vm_file->f_mapping->host);
	if (cookie) {
		op_cookie_note_code(cookie, vma->vm_pgoff, vma->vm_pgoff + vma_pages(vma));
		query->cookie = cookie->value;
		query->size = cookie->version.size;
		query->mtime_ns = cookie->version.mtime_ns;
		query->address = vma->vm_end;
		query->pages = vma_pages(vma);
	}
	preempt_enable();
	return cookie;
}

/* The caller holds mmap_lock. Opening with O_PATH does not call the filesystem. */
static struct file *open_next(struct mm_struct *mm, struct op_mapped_file_query *query)
{
	VMA_ITERATOR(iterator, mm, query->address);
	struct vm_area_struct *vma;

	for_each_vma(iterator, vma) {
		if ((vma->vm_flags & (VM_EXEC | VM_SHARED)) == VM_EXEC && vma->vm_file &&
		    describe(query, vma))
			return dentry_open(file_user_path(vma->vm_file), O_PATH, current_cred());
	}
	return ERR_PTR(-ENOENT);
}

static struct file *find_file(struct op_mapped_file_query *query)
{
	struct mm_struct *mm = get_mm_of(query->pid);
	struct file *file = ERR_PTR(-EBUSY);

	if (!mm)
		return ERR_PTR(-ESRCH);
	/* The bare semaphore keeps mmap_lock's tracepoints out of the module altogether. */
	if (down_read_trylock(&mm->mmap_lock)) {
		file = open_next(mm, query);
		up_read(&mm->mmap_lock);
	}
	/* If the process has ended meanwhile, closing its files could hang the reader. */
	mmput_async(mm);
	return file;
}

long op_mapped_file_ioctl(struct op_mapped_file_query __user *user_query)
{
	struct op_mapped_file_query query;
	struct file *file;
	long err;

	if (copy_from_user(&query, user_query, sizeof(query)))
		return -EFAULT;
	query.fd = get_unused_fd_flags(O_CLOEXEC);
	if (query.fd < 0)
		return query.fd;
	file = find_file(&query);
	err = PTR_ERR_OR_ZERO(file);
	if (!err && copy_to_user(user_query, &query, sizeof(query))) {
		fput(file);
		err = -EFAULT;
	}
	if (err)
		put_unused_fd(query.fd);
	else
		fd_install(query.fd, file);
	return err;
}
