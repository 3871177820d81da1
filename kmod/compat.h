/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every difference between kernel versions. Kbuild sets the OP_HAVE_* macros. */
#ifndef OP_COMPAT_H
#define OP_COMPAT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm_types.h>
#include <linux/module.h>
#include <linux/sched.h>

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "oprofile supports x86-64 and arm64"
#endif
#if !defined(CONFIG_KALLSYMS) || !defined(CONFIG_PERF_EVENTS)
#error "oprofile needs CONFIG_KALLSYMS and CONFIG_PERF_EVENTS"
#endif

#ifndef OP_HAVE_HRTIMER_SETUP /* before 6.13 */
/* Context: hardirq. */
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifdef OP_HAVE_D_MAKE_PERSISTENT
#define op_kill_super kill_anon_super
#else /* before 6.19 */
#define op_kill_super kill_litter_super
static inline void d_make_persistent(struct dentry *dentry, struct inode *inode)
{
	d_add(dget(dentry), inode);
}
#endif

#ifndef OP_HAVE_FILE_USER_PATH /* before 6.7, f_path is what the user opened */
static inline const struct path *file_user_path(struct file *file)
{
	return &file->f_path;
}
#endif

#ifndef OP_HAVE_INODE_GET_CTIME /* before 6.6 */
#define inode_get_ctime(inode) ((inode)->i_ctime)
#endif
#ifndef OP_HAVE_INODE_GET_MTIME /* before 6.7 */
#define inode_get_mtime(inode) ((inode)->i_mtime)
#endif

#ifndef OP_HAVE_SIMPLE_INODE_INIT_TS /* before 6.7 */
static inline void simple_inode_init_ts(struct inode *inode)
{
	inode->i_mtime = current_time(inode);
	inode->i_atime = inode->i_mtime;
#ifdef OP_HAVE_INODE_GET_CTIME
	inode_set_ctime_current(inode);
#else
	inode->i_ctime = inode->i_mtime;
#endif
}
#endif

#ifndef OP_HAVE_WQ_PERCPU /* before 6.17, that is the default */
#define WQ_PERCPU 0
#endif

/*
 * Take a reference to a file that the caller found under mmap_lock. Before 6.7 that lock does
 * not keep mm->exe_file from losing its last reference.
 *
 * Context: NMI.
 */
static inline bool op_get_mapped_file(struct file *file)
{
#ifdef OP_HAVE_GET_FILE_ACTIVE
	get_file(file);
	return true;
#else
	return get_file_rcu(file);
#endif
}

/*
 * The ID is never that of another address space, or 0 where the kernel cannot tell. The sequence
 * grows at each change to the mappings, and is odd during one. Context of both: NMI.
 */
#if defined(CONFIG_X86) && defined(CONFIG_PER_VMA_LOCK) && defined(OP_HAVE_MM_LOCK_SEQCOUNT)
#define op_mm_id(mm) ((mm)->context.ctx_id)
#define op_mm_sequence(mm) raw_read_seqcount(&(mm)->mm_lock_seq)
#else /* before 6.14 */
#define op_mm_id(mm) 0
#define op_mm_sequence(mm) 0
#endif

#ifdef OP_HAVE_MODULE_MEMORY
#define op_module_text(mod) ((unsigned long)(mod)->mem[MOD_TEXT].base)
#define op_module_text_size(mod) ((mod)->mem[MOD_TEXT].size)
#define op_module_init_text(mod) ((unsigned long)(mod)->mem[MOD_INIT_TEXT].base)
#define op_module_init_text_size(mod) ((mod)->mem[MOD_INIT_TEXT].size)
#define op_module_rodata(mod) ((mod)->mem[MOD_RODATA].base)
#define op_module_rodata_size(mod) ((mod)->mem[MOD_RODATA].size)
#else /* before 6.4 */
#define op_module_text(mod) ((unsigned long)(mod)->core_layout.base)
#define op_module_text_size(mod) ((mod)->core_layout.text_size)
#define op_module_init_text(mod) ((unsigned long)(mod)->init_layout.base)
#define op_module_init_text_size(mod) ((mod)->init_layout.text_size)
#define op_module_rodata(mod) ((mod)->core_layout.base + (mod)->core_layout.text_size)
#define op_module_rodata_size(mod) ((mod)->core_layout.ro_size - (mod)->core_layout.text_size)
#endif

#endif
