// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/sched/clock.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "kmod/base/last_error.h"
#include "kmod/base/settings.h"
#include "kmod/flight/black_box.h"
#include "kmod/flight/crash_index.h"
#include "kmod/flight/digest.h"
#include "kmod/flight/flight.h"
#include "kmod/locks/locks.h"
#include "kmod/stream/cpu_buffer.h"
#include "kmod/waits/waits.h"

#define CENSUS_RING_BYTES (OP_MAX_CENSUS_BYTES + OP_LONGEST_RECORD_WORDS * sizeof(u64))

/* It is there from the start, as memory may be short just when a census is wanted. */
static unsigned long *census_words;

unsigned long op_flight_bytes(void)
{
	if (!op_settings_want_flight(&op_session_settings))
		return 0;
	return CENSUS_RING_BYTES + num_possible_cpus() * sizeof(struct op_black_box);
}

int op_flight_init(void)
{
	int err = -ENOMEM;

	if (!op_settings_want_flight(&op_session_settings))
		return 0;
	census_words = vzalloc(CENSUS_RING_BYTES);
	if (!census_words)
		return err;
	err = op_black_boxes_init();
	if (err)
		goto undo_census;
	err = op_crash_index_init();
	if (err)
		goto undo_boxes;
	op_digest_init();
	return 0;

undo_boxes:
	op_black_boxes_deinit();
undo_census:
	vfree(census_words);
	census_words = NULL;
	return err;
}

void op_flight_deinit(void)
{
	if (!census_words)
		return;
	op_digest_deinit();
	op_crash_index_deinit();
	op_black_boxes_deinit();
	vfree(census_words);
	census_words = NULL;
}

/* Nobody reads this ring, so its records lie in one piece from its start. */
static long census_ioctl(struct op_census_query __user *argument, bool is_running)
{
	struct op_ring ring = { .words = census_words,
				.mask = OP_MAX_CENSUS_BYTES / sizeof(u64) - 1 };
	struct op_census_query query;

	if (copy_from_user(&query, argument, sizeof(query)))
		return -EFAULT;
	query.time = ktime_get_mono_fast_ns();
	if (is_running) {
		op_stalls_census(&ring);
		op_locks_census(&ring, query.time);
		op_waits_census(&ring, query.time);
	}
	query.size = op_ring_published(&ring) * sizeof(u64);
	if (copy_to_user(u64_to_user_ptr(query.records), census_words, query.size) ||
	    copy_to_user(argument, &query, sizeof(query)))
		return -EFAULT;
	return 0;
}

static long overdue_ioctl(struct op_overdue_query __user *argument, bool is_running)
{
	struct op_overdue_query query = {};

	if (copy_from_user(&query, argument, offsetof(typeof(query), start)))
		return -EFAULT;
	if (query.kind > OP_OVERDUE_WAIT)
		return -EINVAL;
	if (is_running && query.kind == OP_OVERDUE_STALL)
		op_stalls_find_overdue(&query);
	else if (is_running)
		op_waits_find_overdue(&query);
	return copy_to_user(argument, &query, sizeof(query)) ? -EFAULT : 0;
}

static long log_clock_ioctl(void __user *argument)
{
	s64 ahead;

	local_irq_disable();
	ahead = local_clock() - ktime_get_mono_fast_ns();
	local_irq_enable();
	/* A counter does not tick on an idle CPU, so the reader may be the first to get here. */
	op_digest_print_if_asked();
	return copy_to_user(argument, &ahead, sizeof(ahead)) ? -EFAULT : 0;
}

long op_flight_ioctl(unsigned int command, void __user *argument, bool is_running)
{
	struct op_crash_key key;

	if (!census_words)
		return op_fail(-EINVAL, "the file keep held 0 when the buffer was opened");
	switch (command) {
	case OP_IOC_CENSUS:
		return census_ioctl(argument, is_running);
	case OP_IOC_OVERDUE:
		return overdue_ioctl(argument, is_running);
	case OP_IOC_LOG_CLOCK:
		return log_clock_ioctl(argument);
	default:
		key = op_crash_index_key();
		return copy_to_user(argument, &key, sizeof(key)) ? -EFAULT : 0;
	}
}
