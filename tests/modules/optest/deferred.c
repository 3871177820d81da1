// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writing "WAY MICROSECONDS COUNT" to /proc/optest_defer has optest_job() spin for that long, so
 * many times, somewhere else. The writer waits for each run. The parameter job_ns then has the time
 * that the runs really took, for a writer on CPU 0 and one on CPU 1.
 */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/moduleparam.h>
#include <linux/proc_fs.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#include "optest.h"

static unsigned long long job_ns[2];
module_param_array(job_ns, ullong, NULL, 0444);

struct job {
	u64 ns, took_ns;
	unsigned int runs_left;
	bool sleeps;
	struct delayed_work work;
	struct timer_list timer;
	struct hrtimer hrtimer;
	struct completion done;
};

/* Returns whether it wants to run again. */
static noinline __noclone bool optest_job(struct job *job)
{
	u64 start = ktime_get_ns();

	if (job->sleeps)
		usleep_range(job->ns / NSEC_PER_USEC, job->ns / NSEC_PER_USEC);
	else
		optest_stay(job->ns);
	job->took_ns += ktime_get_ns() - start;
	return --job->runs_left;
}

static void run_work(struct work_struct *work)
{
	struct job *job = container_of(work, struct job, work.work);

	if (optest_job(job))
		schedule_delayed_work(&job->work, job->runs_left % 2);
	else
		complete(&job->done);
}

static void run_timer(struct timer_list *timer)
{
	struct job *job = container_of(timer, struct job, timer);

	optest_job(job);
	complete(&job->done);
}

static enum hrtimer_restart run_hrtimer(struct hrtimer *timer)
{
	struct job *job = container_of(timer, struct job, hrtimer);

	if (!optest_job(job)) {
		complete(&job->done);
		return HRTIMER_NORESTART;
	}
	hrtimer_forward_now(timer, 3 * NSEC_PER_MSEC);
	return HRTIMER_RESTART;
}

static u64 shared_ns;

static noinline __noclone void optest_shared_job(struct work_struct *work)
{
	optest_stay(READ_ONCE(shared_ns));
}

static DECLARE_DELAYED_WORK(shared_work, optest_shared_job);

static noinline __noclone void optest_request(struct job *job, const char *way)
{
	if (!strcmp(way, "timer"))
		mod_timer(&job->timer, jiffies + 1);
	else if (!strcmp(way, "hrtimer"))
		hrtimer_start(&job->hrtimer, NSEC_PER_MSEC, HRTIMER_MODE_REL);
	else
		schedule_delayed_work(&job->work, !strcmp(way, "delayed"));
	wait_for_completion(&job->done);
}

static void defer(struct job *job, const char *way, unsigned int count)
{
	unsigned int in_a_row = !strcmp(way, "requeued") || !strcmp(way, "hrtimer") ? count : 1;

	for (; count; count -= in_a_row) {
		job->runs_left = in_a_row;
		if (strcmp(way, "shared")) {
			optest_request(job, way);
			continue;
		}
		/* Each writer asks several times while it is pending. */
		WRITE_ONCE(shared_ns, job->ns);
		schedule_delayed_work(&shared_work, HZ / 20);
		msleep(5);
	}
}

static ssize_t defer_write(struct file *file, const char __user *from, size_t size,
			   loff_t *position)
{
	char text[48] = "", way[sizeof(text)];
	unsigned int us, count;
	struct job *job;

	if (size >= sizeof(text) || copy_from_user(text, from, size) ||
	    sscanf(text, "%s %u %u", way, &us, &count) != 3)
		return -EINVAL;
	job = kzalloc(sizeof(*job), GFP_KERNEL);
	if (!job)
		return -ENOMEM;
	job->ns = us * NSEC_PER_USEC;
	job->sleeps = !strcmp(way, "sleeping");
	INIT_DELAYED_WORK(&job->work, run_work);
	timer_setup(&job->timer, run_timer, 0);
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(&job->hrtimer, run_hrtimer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
#else
	hrtimer_init(&job->hrtimer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	job->hrtimer.function = run_hrtimer;
#endif
	init_completion(&job->done);
	defer(job, way, count);
	cancel_delayed_work_sync(&job->work);
	timer_delete_sync(&job->timer);
	hrtimer_cancel(&job->hrtimer);
	job_ns[raw_smp_processor_id() % ARRAY_SIZE(job_ns)] = job->took_ns;
	kfree(job);
	return size;
}

static const struct proc_ops operations = { .proc_write = defer_write };

void optest_deferred_init(void)
{
	proc_create("optest_defer", 0200, NULL, &operations);
}

void optest_deferred_exit(void)
{
	remove_proc_entry("optest_defer", NULL);
	cancel_delayed_work_sync(&shared_work);
}
