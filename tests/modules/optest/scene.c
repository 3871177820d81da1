// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The actors of tests/guest/scenes.bash. Writing "NUMBER LOCK INNER HOW HOLD_US REST_US
 * MILLISECONDS" to /proc/optest_scene plays one in the writer. Reading gives the truth since the
 * last read as JSON: for each lock, the nanoseconds waited, and those waited while each actor held
 * it.
 */
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/percpu-rwsem.h>
#include <linux/proc_fs.h>
#include <linux/rtmutex.h>
#include <linux/sched/signal.h>
#include <linux/semaphore.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "optest.h"

#define NR_ACTORS 8
/* A lock's tally has the number of its waiters above this bit. */
#define ONE_WAITER (1LL << 52)

enum lock {
	SPINLOCK,
	RWLOCK,
	MUTEX,
	RWSEM,
	PERCPU,
	RT_MUTEX,
	SEMAPHORE,
	NR_LOCKS
};

static const char *const lock_names[] = { "spinlock", "rwlock",	  "mutex",     "rwsem",
					  "percpu",   "rt_mutex", "semaphore", "-" };

struct actor {
	unsigned int number;
	enum lock lock;
	enum lock inner; /* or NR_LOCKS */
	bool reads;
	bool sleeps; /* while it holds the lock */
	bool in_irq;
	bool without_bh;
	unsigned int hold_us;
	struct irq_work work;
};

static DEFINE_SPINLOCK(scene_spinlock);
static DEFINE_RWLOCK(scene_rwlock);
static DEFINE_MUTEX(scene_mutex);
static DECLARE_RWSEM(scene_rwsem);
DEFINE_STATIC_PERCPU_RWSEM(scene_percpu);
static DEFINE_RT_MUTEX(scene_rt_mutex);
static struct semaphore scene_semaphore;

/* A wait takes its start off the tally, and adds its end. So one word tells all waiting so far. */
static atomic64_t tallies[NR_LOCKS], held[NR_LOCKS][NR_ACTORS];

static s64 waited_so_far(enum lock lock)
{
	s64 tally = atomic64_read(&tallies[lock]), waiters = (tally + ONE_WAITER / 2) >> 52;

	return tally - waiters * ONE_WAITER + waiters * (s64)ktime_get_ns();
}

/* These two are inlined, so that the actor is the function that takes and releases the lock. */
static __always_inline s64 take(const struct actor *actor, enum lock lock, unsigned long *flags)
{
	/* A task that is preempted just before or after the lock is not waiting for it. */
	if (lock == SPINLOCK)
		local_irq_save(*flags);
	else if (lock == RWLOCK && actor->without_bh)
		local_bh_disable();
	else if (lock == RWLOCK)
		preempt_disable();
	else
		cond_resched();
	atomic64_add(ONE_WAITER - ktime_get_ns(), &tallies[lock]);
	if (lock == SPINLOCK)
		spin_lock(&scene_spinlock);
	else if (lock == RWLOCK && actor->reads)
		read_lock(&scene_rwlock);
	else if (lock == RWLOCK)
		write_lock(&scene_rwlock);
	else if (lock == MUTEX)
		mutex_lock(&scene_mutex);
	else if (lock == RWSEM && actor->reads)
		down_read(&scene_rwsem);
	else if (lock == RWSEM)
		down_write(&scene_rwsem);
	else if (lock == PERCPU && actor->reads)
		percpu_down_read(&scene_percpu);
	else if (lock == PERCPU)
		percpu_down_write(&scene_percpu);
	else if (lock == RT_MUTEX)
		rt_mutex_lock(&scene_rt_mutex);
	else
		down(&scene_semaphore);
	atomic64_add(ktime_get_ns() - ONE_WAITER, &tallies[lock]);
	return waited_so_far(lock);
}

static __always_inline void release(const struct actor *actor, enum lock lock, s64 waited,
				    unsigned long flags)
{
	atomic64_add(waited_so_far(lock) - waited, &held[lock][actor->number]);
	if (lock == SPINLOCK)
		spin_unlock_irqrestore(&scene_spinlock, flags);
	else if (lock == RWLOCK && actor->reads)
		read_unlock(&scene_rwlock);
	else if (lock == RWLOCK)
		write_unlock(&scene_rwlock);
	else if (lock == MUTEX)
		mutex_unlock(&scene_mutex);
	else if (lock == RWSEM && actor->reads)
		up_read(&scene_rwsem);
	else if (lock == RWSEM)
		up_write(&scene_rwsem);
	else if (lock == PERCPU && actor->reads)
		percpu_up_read(&scene_percpu);
	else if (lock == PERCPU)
		percpu_up_write(&scene_percpu);
	else if (lock == RT_MUTEX)
		rt_mutex_unlock(&scene_rt_mutex);
	else
		up(&scene_semaphore);
	if (lock == RWLOCK && actor->without_bh)
		local_bh_enable();
	else if (lock == RWLOCK)
		preempt_enable();
	/* Without this, the release could be a tail call, and the actor not on its stack. */
	barrier();
}

static __always_inline void act(const struct actor *actor)
{
	unsigned long flags = 0, inner_flags = 0;
	s64 waited = take(actor, actor->lock, &flags), inner_waited;

	if (actor->sleeps)
		usleep_range(actor->hold_us, actor->hold_us);
	else
		optest_stay(actor->hold_us * NSEC_PER_USEC);
	if (actor->inner != NR_LOCKS) {
		inner_waited = take(actor, actor->inner, &inner_flags);
		optest_stay(actor->hold_us * NSEC_PER_USEC);
		release(actor, actor->inner, inner_waited, inner_flags);
	}
	release(actor, actor->lock, waited, flags);
}

/* The constant keeps the compiler from making one function of them all. */
#define DEFINE_ACTOR(n)                                                     \
	static noinline __noclone void actor_##n(const struct actor *actor) \
	{                                                                   \
		act(actor);                                                 \
		asm volatile("" ::"r"(n));                                  \
	}

DEFINE_ACTOR(0)
DEFINE_ACTOR(1)
DEFINE_ACTOR(2)
DEFINE_ACTOR(3)
DEFINE_ACTOR(4)
DEFINE_ACTOR(5)
DEFINE_ACTOR(6)
DEFINE_ACTOR(7)

static void (*const actors[NR_ACTORS])(const struct actor *) = {
	actor_0, actor_1, actor_2, actor_3, actor_4, actor_5, actor_6, actor_7
};

static void act_in_irq(struct irq_work *work)
{
	const struct actor *actor = container_of(work, struct actor, work);

	actors[actor->number](actor);
}

static void play(struct actor *actor, unsigned int rest_us, u64 end)
{
	while (ktime_get_ns() < end && !fatal_signal_pending(current)) {
		if (actor->in_irq) {
			irq_work_queue(&actor->work);
			irq_work_sync(&actor->work);
		} else {
			actors[actor->number](actor);
		}
		optest_stay(rest_us * NSEC_PER_USEC);
		cond_resched();
	}
}

static ssize_t scene_write(struct file *file, const char __user *from, size_t size,
			   loff_t *position)
{
	char text[80] = "", lock[sizeof(text)], inner[sizeof(text)], how[sizeof(text)];
	struct actor actor = { .work = IRQ_WORK_INIT(act_in_irq) };
	unsigned int rest_us, milliseconds;

	if (size >= sizeof(text) || copy_from_user(text, from, size) ||
	    sscanf(text, "%u %s %s %s %u %u %u", &actor.number, lock, inner, how, &actor.hold_us,
		   &rest_us, &milliseconds) != 7)
		return -EINVAL;
	actor.lock = match_string(lock_names, NR_LOCKS, lock);
	actor.inner = match_string(lock_names, NR_LOCKS + 1, inner);
	if (actor.number >= NR_ACTORS || actor.lock >= NR_LOCKS || actor.inner > NR_LOCKS)
		return -EINVAL;
	actor.reads = strstr(how, "reads");
	actor.sleeps = strstr(how, "sleeps");
	actor.in_irq = strstr(how, "irq");
	actor.without_bh = strstr(how, "bh");
	play(&actor, rest_us, ktime_get_ns() + (u64)milliseconds * NSEC_PER_MSEC);
	return size;
}

static int scene_show(struct seq_file *file, void *unused)
{
	int lock, actor;

	for (lock = 0; lock < NR_LOCKS; lock++) {
		seq_printf(file, "%s\"scene_%s\": {\"waited\": %lld, \"held\": {",
			   lock ? ", " : "{", lock_names[lock], atomic64_xchg(&tallies[lock], 0));
		for (actor = 0; actor < NR_ACTORS; actor++)
			seq_printf(file, "%s\"actor_%d\": %lld", actor ? ", " : "", actor,
				   atomic64_xchg(&held[lock][actor], 0));
		seq_puts(file, "}}");
	}
	seq_puts(file, "}\n");
	return 0;
}

static int scene_open(struct inode *inode, struct file *file)
{
	return single_open(file, scene_show, NULL);
}

static const struct proc_ops operations = {
	.proc_open = scene_open,
	.proc_read = seq_read,
	.proc_write = scene_write,
	.proc_release = single_release,
};

void optest_scene_init(void)
{
	sema_init(&scene_semaphore, 1);
	/* A grace period is no wait for the lock. With a writer counted for ever, there is none. */
	percpu_down_write(&scene_percpu);
	scene_percpu.rss.gp_count++;
	percpu_up_write(&scene_percpu);
	proc_create("optest_scene", 0600, NULL, &operations);
}

void optest_scene_exit(void)
{
	remove_proc_entry("optest_scene", NULL);
}
