// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/completion.h>
#include <linux/ktime.h>
#include <linux/workqueue.h>

#include "kmod/base/compat.h"
#include "kmod/locks/lock_ftrace.h"
#include "kmod/locks/lock_holds.h"
#include "kmod/locks/lock_hooks.h"

/* The releases have their hooks from the start, and keep them for so long after contention. */
#define FIRST_PATIENCE HZ
#define PATIENCE (10 * HZ)
/* ftrace waits for every CPU, and a real-time task may keep one for ever. */
#define MAX_WAIT_AT_START (20 * HZ)

static void adjust(struct work_struct *unused);
static DECLARE_DELAYED_WORK(adjusting, adjust);
static DECLARE_COMPLETION(attached);

/* Only the work changes these. */
static bool has_slow_path_hooks, has_release_hooks;
static bool are_wanted;
static unsigned long releases_wanted_until;

static void adjust(struct work_struct *unused)
{
	bool wants_any = READ_ONCE(are_wanted);
	long left = READ_ONCE(releases_wanted_until) - jiffies;
	bool wants_releases = wants_any && left > 0;

	if (wants_any && !has_slow_path_hooks)
		has_slow_path_hooks = op_slow_path_hooks_attach();
	if (wants_releases && !has_release_hooks) {
		unsigned int types = op_release_hooks_attach();

		op_holds_set_hooked(types, ktime_get_mono_fast_ns());
	} else if (!wants_releases && has_release_hooks) {
		op_holds_set_hooked(0, ktime_get_mono_fast_ns());
		op_release_hooks_detach();
	}
	has_release_hooks = wants_releases;
	if (!wants_any && has_slow_path_hooks) {
		op_slow_path_hooks_detach();
		has_slow_path_hooks = false;
	}
	if (wants_any)
		complete_all(&attached);
	if (wants_releases)
		queue_delayed_work(op_unbound_wq, &adjusting, left);
}

/* Context: hardirq. */
static void adjust_soon(struct irq_work *unused)
{
	mod_delayed_work(op_unbound_wq, &adjusting, 0);
}

static DEFINE_IRQ_WORK(waker, adjust_soon);

/* If two CPUs race here, the work runs once more, which does no harm. */
void op_lock_note_contention(void)
{
	unsigned long now = jiffies;

	if (time_after(READ_ONCE(releases_wanted_until), now + PATIENCE / 2))
		return;
	WRITE_ONCE(releases_wanted_until, now + PATIENCE);
	irq_work_queue(&waker);
}

bool op_lock_hooks_start(void)
{
	WRITE_ONCE(releases_wanted_until, jiffies + PATIENCE);
	reinit_completion(&attached);
	WRITE_ONCE(are_wanted, true);
	mod_delayed_work(op_unbound_wq, &adjusting, 0);
	if (wait_for_completion_killable_timeout(&attached, MAX_WAIT_AT_START) <= 0) {
		op_lock_hooks_stop();
		return false;
	}
	WRITE_ONCE(releases_wanted_until, jiffies + FIRST_PATIENCE);
	mod_delayed_work(op_unbound_wq, &adjusting, FIRST_PATIENCE);
	return has_slow_path_hooks;
}

void op_lock_hooks_stop(void)
{
	WRITE_ONCE(are_wanted, false);
	irq_work_sync(&waker);
	mod_delayed_work(op_unbound_wq, &adjusting, 0);
}

void op_lock_hooks_deinit(void)
{
	flush_delayed_work(&adjusting);
	cancel_delayed_work_sync(&adjusting);
	op_release_hooks_free();
	op_slow_path_hooks_free();
}
