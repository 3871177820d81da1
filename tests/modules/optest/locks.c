// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The load "hog-KIND" holds a lock for long, and "victim-KIND" takes it briefly. A victim's first
 * time is how long it has waited, and its second the number of its rounds.
 */
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/percpu-rwsem.h>
#include <linux/rtmutex.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "optest.h"

#define HOLD_LOOPS 300000
#define REST_LOOPS 60000
#define SLOW_TURN_LOOPS 10000
#define NR_BUCKETS 16

enum kind {
	SPINLOCK,
	IN_IRQ,
	RWLOCK_READ,
	RWLOCK_WRITE,
	MUTEX,
	RWSEM_READ,
	RWSEM_WRITE,
	PERCPU,
	RT_MUTEX,
	/* From here on, the hog sleeps with the lock. */
	SLEEPY_MUTEX,
	SLEEPY_READER,
	ARRAY,
	HEAP,
	/* These have only one side. */
	NESTED,
	TURNS,
	SLOW_TURNS,
};

static const char *const kind_names[] = {
	"spinlock", "irq",    "rwlock-r", "rwlock-w", "mutex", "rwsem-r", "rwsem-w", "percpu",
	"rt_mutex", "sleepy", "reader",	  "array",    "heap",  "nested",  "turns",   "slow-turns",
};

static DEFINE_SPINLOCK(table_lock);
static DEFINE_RWLOCK(table_rwlock);
static DEFINE_MUTEX(table_mutex);
static DECLARE_RWSEM(table_rwsem);
DEFINE_STATIC_PERCPU_RWSEM(table_percpu);
static DEFINE_RT_MUTEX(table_rt_mutex);
static struct mutex buckets[NR_BUCKETS], *heap;
static unsigned int bucket;

static struct mutex *mutex_of(enum kind kind)
{
	if (kind == ARRAY || kind == HEAP)
		return (kind == ARRAY ? buckets : heap) + READ_ONCE(bucket) % NR_BUCKETS;
	return &table_mutex;
}

/* An emulator that counts instructions runs one CPU at a time, and changes over at a pause. */
static __always_inline void work(unsigned long loops)
{
	for (; loops >= 1000; loops -= 1000) {
		optest_spin(1000);
		cpu_relax();
	}
}

/* It is inlined, so that its caller is the function that takes the lock. */
#define WITH_LOCK(kind, reads, body)                                                             \
	do {                                                                                     \
		struct mutex *mutex = mutex_of(kind);                                            \
		unsigned long flags;                                                             \
                                                                                                 \
		if (kind <= IN_IRQ) {                                                            \
			spin_lock_irqsave(&table_lock, flags);                                   \
			body;                                                                    \
			spin_unlock_irqrestore(&table_lock, flags);                              \
		} else if (kind <= RWLOCK_WRITE && (reads)) {                                    \
			read_lock(&table_rwlock);                                                \
			body;                                                                    \
			read_unlock(&table_rwlock);                                              \
		} else if (kind <= RWLOCK_WRITE) {                                               \
			write_lock(&table_rwlock);                                               \
			body;                                                                    \
			write_unlock(&table_rwlock);                                             \
		} else if (kind == PERCPU && (reads)) {                                          \
			percpu_down_read(&table_percpu);                                         \
			body;                                                                    \
			percpu_up_read(&table_percpu);                                           \
		} else if (kind == PERCPU) {                                                     \
			percpu_down_write(&table_percpu);                                        \
			body;                                                                    \
			percpu_up_write(&table_percpu);                                          \
		} else if (reads) {                                                              \
			down_read(&table_rwsem);                                                 \
			body;                                                                    \
			up_read(&table_rwsem);                                                   \
		} else if (kind == RWSEM_READ || kind == RWSEM_WRITE || kind == SLEEPY_READER) { \
			down_write(&table_rwsem);                                                \
			body;                                                                    \
			up_write(&table_rwsem);                                                  \
		} else if (kind == RT_MUTEX) {                                                   \
			rt_mutex_lock(&table_rt_mutex);                                          \
			body;                                                                    \
			rt_mutex_unlock(&table_rt_mutex);                                        \
		} else {                                                                         \
			mutex_lock(mutex);                                                       \
			body;                                                                    \
			mutex_unlock(mutex);                                                     \
		}                                                                                \
	} while (0)

static __always_inline void hold(enum kind kind)
{
	if (kind >= SLEEPY_MUTEX)
		usleep_range(2000, 2100);
	else
		work(HOLD_LOOPS);
}

static noinline __noclone void hog(enum kind kind)
{
	WITH_LOCK(kind, kind == RWLOCK_WRITE || kind == SLEEPY_READER, hold(kind));
	WRITE_ONCE(bucket, bucket + 1);
}

static noinline __noclone void outer_hog(void)
{
	mutex_lock(&table_mutex);
	hog(SPINLOCK);
	mutex_unlock(&table_mutex);
}

static noinline __noclone void victim(enum kind kind, u64 *times)
{
	u64 start = ktime_get_ns();

	WITH_LOCK(kind, kind == RWLOCK_READ || kind == RWSEM_READ || kind == PERCPU,
		  times[0] += ktime_get_ns() - start);
}

/* On one CPU, two of these wait for each other in every round. */
static noinline __noclone void take_turn(unsigned long loops, u64 *times)
{
	u64 start = ktime_get_ns();

	mutex_lock(&table_mutex);
	times[0] += ktime_get_ns() - start;
	yield();
	optest_spin(loops);
	mutex_unlock(&table_mutex);
	yield();
}

struct interrupt {
	struct irq_work work;
	u64 *times;
};

static void victim_in_irq(struct irq_work *work)
{
	victim(IN_IRQ, container_of(work, struct interrupt, work)->times);
}

static void be_victim(enum kind kind, u64 *times)
{
	struct interrupt interrupt = { IRQ_WORK_INIT(victim_in_irq), times };

	times[1] += NSEC_PER_USEC;
	if (kind >= TURNS) {
		take_turn(kind == SLOW_TURNS ? SLOW_TURN_LOOPS : 0, times);
		return;
	}
	if (kind == IN_IRQ) {
		irq_work_queue(&interrupt.work);
		irq_work_sync(&interrupt.work);
	} else {
		victim(kind, times);
	}
	work(REST_LOOPS);
}

/*
 * An emulator's CPUs take turns. Without this pause, the waiter would stand still until the hog's
 * pending interrupts are over, and count that time, in which no sample can find it.
 */
static void hog_and_pause(void)
{
	local_irq_disable();
	hog(SPINLOCK);
	cpu_relax();
	local_irq_enable();
}

static void be_hog(enum kind kind)
{
	if (kind == NESTED)
		outer_hog();
	else if (kind == SPINLOCK)
		hog_and_pause();
	else
		hog(kind);
	work(REST_LOOPS / 4);
}

static noinline __noclone void take_both(struct mutex *first, struct mutex *second)
{
	static atomic_t arrivals;
	int both_here;

	lockdep_off();
	mutex_lock(first);
	/* On a slow kernel, the other side can be long in coming. */
	both_here = round_up(atomic_inc_return(&arrivals), 2);
	while (atomic_read(&arrivals) < both_here && !fatal_signal_pending(current))
		msleep(20);
	if (!mutex_lock_killable(second))
		mutex_unlock(second);
	mutex_unlock(first);
	lockdep_on();
}

/* Two of these deadlock until one is killed. */
void optest_deadlock(u64 *times)
{
	static atomic_t turns;

	if (atomic_inc_return(&turns) % 2)
		take_both(&table_mutex, &buckets[0]);
	else
		take_both(&buckets[0], &table_mutex);
}

int optest_lock_load(const char *name, u64 end, u64 *times)
{
	bool is_hog = str_has_prefix(name, "hog-");
	const char *dash = strchr(name, '-');
	int kind = dash ? match_string(kind_names, ARRAY_SIZE(kind_names), dash + 1) : -EINVAL;

	if (kind < 0 || (!is_hog && !str_has_prefix(name, "victim-")))
		return -EINVAL;
	while (ktime_get_ns() < end && !fatal_signal_pending(current)) {
		if (is_hog)
			be_hog(kind);
		else
			be_victim(kind, times);
		cond_resched();
	}
	return 0;
}

int optest_locks_init(void)
{
	int i;

	heap = kcalloc(NR_BUCKETS, sizeof(*heap), GFP_KERNEL);
	for (i = 0; heap && i < NR_BUCKETS; i++) {
		mutex_init(&buckets[i]);
		mutex_init(&heap[i]);
	}
	return heap ? 0 : -ENOMEM;
}

void optest_locks_exit(void)
{
	kfree(heap);
}
