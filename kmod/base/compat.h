/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every difference between kernel versions. Kbuild sets the OP_HAVE_* macros. */
#ifndef OP_COMPAT_H
#define OP_COMPAT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/mm_types.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "oprofile supports x86-64 and arm64"
#endif
#if !defined(CONFIG_KALLSYMS) || !defined(CONFIG_PERF_EVENTS)
#error "oprofile needs CONFIG_KALLSYMS and CONFIG_PERF_EVENTS"
#endif

#ifndef OP_HAVE_HRTIMER_SETUP /* before 6.13 */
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

#ifndef kthread_run_worker /* before 6.14, a worker runs once it is created */
#define kthread_run_worker kthread_create_worker
#endif

/* With kCFI, a probe must have just the type of its tracepoint. Stable kernels change these too. */
#ifdef OP_HAVE_TIMER_BUCKET_EXPIRY
#define OP_TIMER_START_ARGUMENTS unsigned long bucket_expiry
#else
#define OP_TIMER_START_ARGUMENTS unsigned long expires, unsigned int flags
#endif
#ifdef OP_HAVE_HRTIMER_WAS_ARMED
#define OP_HRTIMER_START_ARGUMENTS enum hrtimer_mode mode, bool was_armed
#else
#define OP_HRTIMER_START_ARGUMENTS enum hrtimer_mode mode
#endif
#ifdef OP_HAVE_HRTIMER_NOW_BY_VALUE
#define op_hrtimer_now ktime_t
#else
#define op_hrtimer_now ktime_t *
#endif
#ifdef OP_HAVE_HRTIMER_PRIVATE_FUNCTION
#define op_hrtimer_function(timer) ACCESS_PRIVATE(timer, function)
#else
#define op_hrtimer_function(timer) ((timer)->function)
#endif

/* An ftrace hook gets an address at most this far from the start of its function. */
#define OP_HOOK_REACH 16

#if defined(CONFIG_DYNAMIC_FTRACE_WITH_ARGS) || defined(CONFIG_DYNAMIC_FTRACE_WITH_REGS)
#define OP_HAVE_FTRACE_ARGUMENTS
#endif
#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
#define OP_FTRACE_WITH_ARGUMENTS 0
#else
#define OP_FTRACE_WITH_ARGUMENTS FTRACE_OPS_FL_SAVE_REGS
#endif
#ifndef OP_HAVE_FTRACE_REGS_HAS_ARGS /* before 6.2 */
#define ftrace_regs_get_argument(fregs, n) regs_get_kernel_argument(&(fregs)->regs, n)
#define ftrace_regs_set_instruction_pointer(fregs, ip) instruction_pointer_set(&(fregs)->regs, ip)
#endif

#ifdef OP_HAVE_NOPROF /* from 6.10 */
#define OP_OBJECTS_IN_BULK "kmem_cache_alloc_bulk_noprof"
#define OP_PAGES_IN_BULK "alloc_pages_bulk_noprof"
#define op_objects_in_bulk kmem_cache_alloc_bulk_noprof
#else
#define OP_OBJECTS_IN_BULK "kmem_cache_alloc_bulk"
#define OP_PAGES_IN_BULK "__alloc_pages_bulk"
#define op_objects_in_bulk kmem_cache_alloc_bulk
#endif
/* It returns an int or a bool, and the rest of that register may hold anything. */
#define op_bulk_has_succeeded(result) \
	(sizeof(op_objects_in_bulk(NULL, 0, 0, NULL)) == sizeof(int) ? (int)(result) : (u8)(result))
#ifdef OP_HAVE_BULK_PAGE_LIST /* before 6.14 */
#define OP_BULK_PAGES_ARGUMENT 5
#else
#define OP_BULK_PAGES_ARGUMENT 4
#endif

#ifdef OP_HAVE_KMALLOC_NOLOCK /* from 6.18 */
#define OP_KERNEL_HAS_KMALLOC_NOLOCK 1
#else
#define OP_KERNEL_HAS_KMALLOC_NOLOCK 0
#endif

/* Returns what the two arguments of kvfree_call_rcu() stand for. Before 6.3, one was an offset. */
static inline void *op_kvfree_rcu_object(unsigned long head, unsigned long second)
{
	bool is_offset = __same_type(kvfree_call_rcu, void(struct rcu_head *, rcu_callback_t));

	return (void *)(is_offset && head ? head - second : second);
}

#ifndef PF_USER_WORKER /* before 6.4, vhost's workers are kernel threads */
#define PF_USER_WORKER 0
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
 * op_mm_id() returns a number that no other address space ever has, or 0 if the kernel offers none.
 * op_mm_sequence() returns a number that grows at each change to the mappings, and is odd during a
 * change. Context of both: NMI.
 */
#if defined(CONFIG_X86) && defined(CONFIG_PER_VMA_LOCK) && defined(OP_HAVE_MM_LOCK_SEQCOUNT)
#define op_mm_id(mm) ((mm)->context.ctx_id)
#define op_mm_sequence(mm) raw_read_seqcount(&(mm)->mm_lock_seq)
#else /* before 6.14, though Debian's 6.12 has the sequence */
#define op_mm_id(mm) 0
#define op_mm_sequence(mm) 0
#endif

/* Context: any. */
static inline bool op_task_on_cpu(struct task_struct *task)
{
#ifdef CONFIG_SMP
	/* Pairs with the release in finish_task(), so that we see all that it did on its CPU. */
	return smp_load_acquire(&task->on_cpu);
#else
	return task == current;
#endif
}

/*
 * Returns whether the scheduler can run @task without a wake-up. Newer kernels leave some sleepers
 * on their run queues. This is read before anything that follows it. Context: under its pi_lock.
 */
static inline bool op_task_may_be_picked(struct task_struct *task)
{
	bool sleeps_on_queue = false, is_queued = READ_ONCE(task->on_rq);

#ifdef OP_HAVE_SCHED_DELAYED /* from 6.12 */
	sleeps_on_queue |= READ_ONCE(task->se.sched_delayed);
#endif
#ifdef OP_HAVE_IS_BLOCKED
	sleeps_on_queue |= READ_ONCE(task->is_blocked);
#endif
	/* As in try_to_wake_up(). Pairs with the barrier after the lock in __schedule(). */
	smp_rmb();
	return is_queued && !sleeps_on_queue;
}

#ifdef CONFIG_FUNCTION_GRAPH_TRACER
/*
 * Whether the function graph tracer keeps any return address of @task. Its ->curr_ret_depth cannot
 * tell, as that drops before the address is taken off. From 6.11 on, the tracer's stack is one of
 * words, and ->curr_ret_stack counts them. Before, it was the index of the top entry.
 */
static inline bool op_graph_tracer_has_returns(struct task_struct *task)
{
	int if_empty = __same_type(task->ret_stack, unsigned long *) ? 0 : -1;

	return task->ret_stack && task->curr_ret_stack > if_empty;
}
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

#ifdef OP_HAVE_CONSOLE_LIST_LOCK /* from 6.2 */
#define op_console_list_lock console_list_lock
#define op_console_list_unlock console_list_unlock
#else
#define op_console_list_lock console_lock
#define op_console_list_unlock console_unlock
#endif

#ifdef OP_HAVE_SYSTEM_DFL_WQ /* from 6.17 */
#define op_unbound_wq system_dfl_wq
#else
#define op_unbound_wq system_unbound_wq
#endif

#endif
