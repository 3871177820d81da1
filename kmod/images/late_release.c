// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Release what a sample took, once interrupts are on again.
 *
 * Releasing mmap_lock may wake a writer, and dropping the last reference to a page takes the
 * allocator's locks. The sampled code may hold those locks if it has interrupts off. So an irq_work
 * does the release, as it does for BPF's stack maps.
 *
 * The irq_work's interrupt passes tracepoints on its way in and out. If one of them is sampled,
 * that sample can queue another release, and so on for ever. The task runs no user code in such a
 * loop, so its user PC and stack pointer stay the same.
 *
 * So after a sample from a tracepoint or software event has queued a release, further such samples
 * of that task on this CPU get none until its user PC or stack pointer has changed. They do without
 * the lock or the page.
 */
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/sched/task_stack.h>

#include "kmod/images/late_release.h"

struct user_position {
	pid_t tid;
	unsigned long pc;
	unsigned long sp;
};

struct late_release {
	struct irq_work work;
	int claimed; /* whoever sets this owns the fields below, until unclaim() */
	bool from_code;
	void *object;
	struct user_position last_asker; /* the last sample from code that queued a release */
};

static DEFINE_PER_CPU(struct late_release, late_releases[OP_NR_RELEASES]);

static struct late_release *release_of(struct irq_work *work)
{
	return container_of(work, struct late_release, work);
}

static void unclaim(struct late_release *release)
{
	/*
	 * Keeps our accesses to @release before the store. Pairs with the cmpxchg_local() in
	 * op_late_release_claim(). Without it, an NMI could claim @release and replace the object
	 * before we have read it. Only this CPU takes part, so a compiler barrier is enough.
	 */
	barrier();
	WRITE_ONCE(release->claimed, false);
}

/* Context: hardirq. */
static void unlock_now(struct irq_work *work)
{
	struct mm_struct *mm = release_of(work)->object;

	up_read_non_owner(&mm->mmap_lock);
	unclaim(release_of(work));
}

/* Context: hardirq. */
static void put_now(struct irq_work *work)
{
	put_page(release_of(work)->object);
	unclaim(release_of(work));
}

/* Older kernels do not relocate pointers in a module's per-CPU data. */
void op_late_releases_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct late_release *releases = per_cpu_ptr(&late_releases[0], cpu);

		releases[OP_RELEASE_MMAP_LOCK].work = IRQ_WORK_INIT_HARD(unlock_now);
		releases[OP_RELEASE_PAGE].work = IRQ_WORK_INIT_HARD(put_now);
	}
}

void op_late_releases_sync(void)
{
	int cpu, kind;

	for_each_possible_cpu(cpu) {
		struct late_release *releases = per_cpu_ptr(&late_releases[0], cpu);

		for (kind = 0; kind < OP_NR_RELEASES; kind++) {
			irq_work_sync(&releases[kind].work);
			releases[kind].last_asker = (struct user_position){};
		}
	}
}

static struct user_position current_position(void)
{
	struct pt_regs *regs = task_pt_regs(current);

	return (struct user_position){ current->pid, instruction_pointer(regs),
				       user_stack_pointer(regs) };
}

static bool current_is_at(const struct user_position *position)
{
	struct user_position now = current_position();

	return now.tid == position->tid && now.pc == position->pc && now.sp == position->sp;
}

/**
 * op_late_release_claim() - make sure that a release is possible, before taking the object
 * @kind: what is to be released
 * @from_code: the sample comes from a tracepoint or software event, not from an interrupt
 *
 * Context: NMI, or any other without preemption.
 *
 * Return: false if the caller must do without the object.
 */
bool op_late_release_claim(enum op_release kind, bool from_code)
{
	struct late_release *release = this_cpu_ptr(&late_releases[kind]);

	if (cmpxchg_local(&release->claimed, false, true))
		return false;
	if (from_code && current_is_at(&release->last_asker)) {
		unclaim(release);
		return false;
	}
	release->from_code = from_code;
	return true;
}

void op_late_release_cancel(enum op_release kind)
{
	unclaim(this_cpu_ptr(&late_releases[kind]));
}

void op_late_release_queue(enum op_release kind, void *object)
{
	struct late_release *release = this_cpu_ptr(&late_releases[kind]);

	release->object = object;
	if (release->from_code)
		release->last_asker = current_position();
	irq_work_queue(&release->work);
}
