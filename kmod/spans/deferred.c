// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What deferred work asks for in turn goes to its own requester. That one rule carries a task
 * through delayed work, which a timer queues, and through work that queues itself again.
 *
 * The probes run under the locks of work queues and timers, in any context but NMI.
 */
#include <linux/bio.h>
#include <linux/ftrace.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/workqueue.h>

#include "kmod/base/compat.h"
#include "kmod/base/last_error.h"
#include "kmod/base/probes.h"
#include "kmod/spans/deferred.h"
#include "kmod/spans/span_record.h"

struct pool_workqueue;

/* A timer that asks to be restarted is started just after its end, by nobody else's wish. */
#define RESTART_NS (100 * NSEC_PER_USEC)

struct expired_timer {
	const struct hrtimer *timer;
	u64 ended;
	struct op_requester requester;
};

static DEFINE_PER_CPU(struct expired_timer, last_expired);

/* The task that takes a CPU offline sets its timers again, elsewhere. */
static struct task_struct *hotplugger;

#define KNOWN_FUNCTION_BITS 9

/* The work functions that have run lately, each doubled, and plus one if it serves everyone. */
static unsigned long known_functions[1 << KNOWN_FUNCTION_BITS];

static noinline bool has_name_of_shared_work(work_func_t function)
{
	/* These empty a list that any task adds to, but only the first to do so queues them. */
	static const char *const names[] = {
		"wb_workfn",
		"blk_throtl_dispatch_work_fn",
		"delayed_fput",
		"delayed_mntput",
		"delayed_vfree_work",
		"free_work",
		"drain_vmap_area_work",
		"cleanup_net",
		"free_ipc",
		"kfree_rcu_work",
		"kfree_rcu_monitor",
		"do_free_init",
		"fsnotify_mark_destroy_workfn",
		"fsnotify_connector_destroy_workfn",
	};
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(name, (unsigned long)function);
	name[strcspn(name, ". ")] = '\0';
	return match_string(names, ARRAY_SIZE(names), name) >= 0;
}

static bool serves_everyone(work_func_t function)
{
	unsigned long *slot = &known_functions[hash_ptr(function, KNOWN_FUNCTION_BITS)];
	unsigned long known = READ_ONCE(*slot), doubled = (unsigned long)function << 1;

	if ((known & ~1UL) != doubled) {
		known = doubled | has_name_of_shared_work(function);
		WRITE_ONCE(*slot, known);
	}
	return known & 1;
}

static void note_request(const void *key, enum op_span_number kind)
{
	struct op_requester requester;
	struct op_span_place place;

	if (!op_span_enter(&place, false))
		return;
	if (!place.open->deferred.start)
		op_requester_here(&requester, kind, &place.space->scratch);
	/* Work may be queued again just before its run is traced. A timer is simply set anew. */
	op_request_put(key, place.open->deferred.start ? &place.open->requester : &requester,
		       kind == OP_SPAN_WORK);
	op_span_leave(&place);
}

static void begin(const void *key, enum op_span_number kind, bool is_shared)
{
	struct op_span_place place;

	if (!op_span_enter(&place, false))
		return;
	op_request_get(key, &place.open->requester, true);
	if (is_shared)
		place.open->requester.time = 0;
	place.open->deferred = (struct op_open_span){ ktime_get_mono_fast_ns(), kind };
	op_span_leave(&place);
}

static void finish(struct op_span_place *place, u64 now)
{
	u64 start = place->open->deferred.start;

	if (start && now > start && op_span_matters(place, start, now - start))
		op_deferred_write(place, now);
	place->open->deferred.start = 0;
}

static void end(const struct hrtimer *timer)
{
	struct op_span_place place;
	u64 now;

	if (!op_span_enter(&place, false))
		return;
	now = ktime_get_mono_fast_ns();
	if (timer && place.open->deferred.start)
		*this_cpu_ptr(&last_expired) =
			(struct expired_timer){ timer, now, place.open->requester };
	finish(&place, now);
	op_span_leave(&place);
}

static void on_work_queued(void *unused, int cpu, struct pool_workqueue *queue,
			   struct work_struct *work)
{
	note_request(work, OP_SPAN_WORK);
}

static void on_work_start(void *unused, struct work_struct *work)
{
	begin(work, OP_SPAN_WORK, serves_everyone(work->func));
}

static void on_work_end(void *unused, struct work_struct *work, work_func_t function)
{
	end(NULL);
}

static void on_hotplug_step(void *unused, unsigned int cpu, int target, int step,
			    int (*function)(unsigned int))
{
	WRITE_ONCE(hotplugger, current);
}

static void on_hotplug_step_end(void *unused, unsigned int cpu, int state, int step, int result)
{
	WRITE_ONCE(hotplugger, NULL);
}

static void on_timer_set(void *unused, struct timer_list *timer, OP_TIMER_START_ARGUMENTS)
{
	if (current != READ_ONCE(hotplugger))
		note_request(timer, OP_SPAN_TIMER);
}

static void on_timer_start(void *unused, struct timer_list *timer, unsigned long base_clock)
{
	begin(timer, OP_SPAN_TIMER, false);
}

static void on_timer_end(void *unused, struct timer_list *timer)
{
	end(NULL);
}

static bool is_ours(const struct hrtimer *timer)
{
	return within_module_core((unsigned long)op_hrtimer_function(timer), THIS_MODULE);
}

static void on_hrtimer_set(void *unused, struct hrtimer *timer, OP_HRTIMER_START_ARGUMENTS)
{
	struct expired_timer *last = this_cpu_ptr(&last_expired);
	struct op_span_place place;

	if (is_ours(timer) || current == READ_ONCE(hotplugger))
		return;
	if (last->timer != timer || in_task() ||
	    ktime_get_mono_fast_ns() - last->ended > RESTART_NS) {
		note_request(timer, OP_SPAN_TIMER);
	} else if (op_span_enter(&place, false)) {
		op_request_put(timer, &last->requester, false);
		op_span_leave(&place);
	}
	last->timer = NULL;
}

static void on_hrtimer_start(void *unused, struct hrtimer *timer, op_hrtimer_now now)
{
	if (!is_ours(timer))
		begin(timer, OP_SPAN_TIMER, false);
}

/* The timer may have been freed. */
static void on_hrtimer_end(void *unused, struct hrtimer *timer)
{
	end(timer);
}

static void on_bio_queued(void *unused, struct bio *bio)
{
	note_request(bio, OP_SPAN_BLOCK);
}

static struct op_probe probes[] = {
	{ "workqueue_queue_work", on_work_queued },
	{ "workqueue_execute_start", on_work_start },
	{ "workqueue_execute_end", on_work_end },
	{ "timer_start", on_timer_set },
	{ "timer_expire_entry", on_timer_start },
	{ "timer_expire_exit", on_timer_end },
	{ "hrtimer_start", on_hrtimer_set },
	{ "hrtimer_expire_entry", on_hrtimer_start },
	{ "hrtimer_expire_exit", on_hrtimer_end },
	{ "block_bio_queue", on_bio_queued, .is_optional = true },
	{ "cpuhp_enter", on_hotplug_step },
	{ "cpuhp_exit", on_hotplug_step_end },
	{},
};

#if defined(CONFIG_KRETPROBES) && defined(OP_HAVE_FTRACE_ARGUMENTS)

/* A completion may run inside other deferred work, which then goes on. */
struct completion_call {
	u64 start;
	struct op_open_span outer;
	struct op_requester outer_requester;
};

/* Returns 0 if the return is wanted too. */
static int on_bio_ending(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct completion_call *call = (void *)instance->data;
	struct bio *bio = (void *)regs_get_kernel_argument(regs, 0);
	bool is_last = !bio_flagged(bio, BIO_CHAIN) || atomic_read(&bio->__bi_remaining) <= 1;
	struct op_span_place place;

	if (!op_span_enter(&place, false))
		return 1;
	*call = (struct completion_call){ ktime_get_mono_fast_ns(), place.open->deferred,
					  place.open->requester };
	place.open->deferred = (struct op_open_span){ call->start, OP_SPAN_BLOCK };
	/* A part that was split off was never queued, but points to the whole. */
	if (!op_request_get(bio, &place.open->requester, is_last) && bio->bi_private)
		op_request_get(bio->bi_private, &place.open->requester, false);
	op_span_leave(&place);
	return 0;
}

static int on_bio_ended(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct completion_call *call = (void *)instance->data;
	struct op_span_place place;

	if (!op_span_enter(&place, false))
		return 0;
	if (call->start >= op_spans.start) {
		finish(&place, ktime_get_mono_fast_ns());
		place.open->deferred = call->outer;
		place.open->requester = call->outer_requester;
	}
	op_span_leave(&place);
	return 0;
}

static struct kretprobe completions;

/* Whether the pending request for @key is that of whoever runs here. */
static bool is_own_request(struct op_span_place *place, const void *key)
{
	struct op_requester pending, here = { .time = 1, .flags = place->context };

	if (place->thread) {
		here.tgid = current->tgid;
		here.flags |= place->thread->is_target ? OP_SAMPLE_TARGET : 0;
	}
	return op_request_get(key, &pending, false) &&
		op_requesters_agree(&pending,
				    place->open->deferred.start ? &place->open->requester : &here);
}

/* Until its timer expires, the request for delayed work is that of the timer. */
static const void *pending_key(struct work_struct *work, unsigned long address)
{
	bool is_delayed = address - (unsigned long)queue_delayed_work_on < OP_HOOK_REACH ||
		address - (unsigned long)mod_delayed_work_on < OP_HOOK_REACH;

	if (is_delayed && timer_pending(&to_delayed_work(work)->timer))
		return &to_delayed_work(work)->timer;
	return work;
}

/* Queueing work that is pending passes no tracepoint, but the one run is then for both. */
static void on_queueing(unsigned long address, unsigned long return_address,
			struct ftrace_ops *unused, struct ftrace_regs *regs)
{
	struct work_struct *work = (void *)ftrace_regs_get_argument(regs, 2);
	struct op_span_place place;

	if (!work_pending(work) || !rcu_is_watching() || in_nmi() || !op_span_enter(&place, false))
		return;
	if (!is_own_request(&place, pending_key(work, address)))
		op_request_put(work, &(struct op_requester){}, false);
	op_span_leave(&place);
}

static struct ftrace_ops queueing;

static int attach_hooks(void)
{
	void *const functions[] = { queue_work_on, queue_work_node, queue_delayed_work_on,
				    mod_delayed_work_on };
	unsigned int i;
	int err = 0;

	queueing =
		(struct ftrace_ops){ .func = on_queueing,
				     .flags = OP_FTRACE_WITH_ARGUMENTS | FTRACE_OPS_FL_PERMANENT };
	completions = (struct kretprobe){ .kp.symbol_name = "bio_endio",
					  .entry_handler = on_bio_ending,
					  .handler = on_bio_ended,
					  .data_size = sizeof(struct completion_call),
					  .maxactive = 64 + 8 * num_possible_cpus() };
	for (i = 0; !err && i < ARRAY_SIZE(functions); i++)
		err = ftrace_set_filter_ip(&queueing, (unsigned long)functions[i], 0, 0);
	err = err ?: register_ftrace_function(&queueing);
	if (!err && IS_ENABLED(CONFIG_BLOCK)) {
		err = register_kretprobe(&completions);
		if (err)
			unregister_ftrace_function(&queueing);
	}
	if (!err)
		return 0;
	ftrace_free_filter(&queueing);
	return op_fail(-ENODEV, "cannot hook the queueing of work (error %d); is ftrace off?",
		       -err);
}

static void detach_hooks(void)
{
	if (IS_ENABLED(CONFIG_BLOCK))
		unregister_kretprobe(&completions);
	unregister_ftrace_function(&queueing);
	ftrace_free_filter(&queueing);
}

#else

static int attach_hooks(void)
{
	return op_fail(-ENODEV, "deferred work needs CONFIG_KRETPROBES and CONFIG_DYNAMIC_FTRACE");
}

static void detach_hooks(void)
{
}

#endif

int op_deferred_attach(void)
{
	int err = attach_hooks();

	if (err)
		return err;
	memset(known_functions, 0, sizeof(known_functions));
	hotplugger = NULL;
	err = op_probes_attach(probes);
	if (err)
		detach_hooks();
	return err;
}

void op_deferred_detach(void)
{
	op_probes_detach(probes);
	detach_hooks();
}
