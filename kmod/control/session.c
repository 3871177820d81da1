// SPDX-License-Identifier: GPL-2.0-or-later
/* The life of a profiling session. The open buffer file owns all of it. */
#include <linux/kallsyms.h>
#include <linux/rcupdate.h>

#include "kmod/base/last_error.h"
#include "kmod/base/memory_limit.h"
#include "kmod/base/session_lock.h"
#include "kmod/base/settings.h"
#include "kmod/base/worker.h"
#include "kmod/control/session.h"
#include "kmod/flight/flight.h"
#include "kmod/images/cookie.h"
#include "kmod/images/image.h"
#include "kmod/images/late_release.h"
#include "kmod/images/modules.h"
#include "kmod/locks/locks.h"
#include "kmod/memory/memory.h"
#include "kmod/sampling/sample.h"
#include "kmod/sampling/sampler.h"
#include "kmod/sampling/stalls.h"
#include "kmod/spans/spans.h"
#include "kmod/stream/cpu_buffer.h"
#include "kmod/stream/stream.h"
#include "kmod/stream/wakeup.h"
#include "kmod/waits/waits.h"

static enum op_session_state state;
static struct op_settings *const settings = &op_session_settings;
static u64 dump_requests;

enum op_session_state op_session_state(void)
{
	lockdep_assert_held(&op_session_mutex);
	return state;
}

/* Refuses buffers so large that the allocator would kill other processes to provide them. */
static int check_memory(void)
{
	/* The reader needs a copy of the event buffer. */
	unsigned long bytes = 2 * settings->buffer_size * sizeof(u64) + op_waits_bytes() +
		op_locks_bytes() + op_spans_bytes() + op_memory_bytes() + op_flight_bytes();
	unsigned long limit = op_buffer_memory_limit();
	int cpu;

	for_each_cpu_and(cpu, &settings->cpus, cpu_online_mask)
		bytes += op_cpu_buffer_bytes(settings->cpu_buffer_size);
	if (bytes <= limit)
		return 0;
	return op_fail(-ENOMEM,
		       "the buffers need %lu MiB, and may have %lu: half of the free memory",
		       DIV_ROUND_UP(bytes, SZ_1M), limit / SZ_1M);
}

static int set_up(void)
{
	int err;

	err = check_memory() ?: op_cpu_buffers_init(&settings->cpus, settings->cpu_buffer_size);
	if (err)
		return err;
	err = op_stream_init(settings);
	if (err)
		goto undo_cpu_buffers;
	err = op_cookies_init();
	if (err)
		goto undo_stream;
	err = op_sample_init(settings);
	if (err)
		goto undo_cookies;
	err = op_sampler_choose(settings);
	if (err)
		goto undo_sample;
	err = op_waits_init();
	if (err)
		goto undo_sample;
	err = op_locks_init();
	if (err)
		goto undo_waits;
	err = op_spans_init();
	if (err)
		goto undo_locks;
	err = op_memory_init();
	if (err)
		goto undo_spans;
	err = op_flight_init();
	if (err)
		goto undo_memory;
	err = op_modules_init();
	if (err)
		goto undo_flight;
	return 0;

undo_flight:
	op_flight_deinit();
undo_memory:
	op_memory_deinit();
undo_spans:
	op_spans_deinit();
undo_locks:
	op_locks_deinit();
undo_waits:
	op_waits_deinit();
undo_sample:
	op_sample_deinit();
undo_cookies:
	op_cookies_deinit();
undo_stream:
	op_stream_deinit();
undo_cpu_buffers:
	op_cpu_buffers_deinit();
	return err;
}

int op_session_open(void)
{
	int err;

	if (op_session_state() != OP_SESSION_CLOSED)
		return -EBUSY;
	op_last_error_clear();
	*settings = op_settings;
	/* A request for a version holds for one open, so the next reader gets what it expects. */
	op_settings.stream_version = 0;
	dump_requests = 0;
	err = op_settings_check(settings) ?: set_up();
	if (err)
		return err;
	state = OP_SESSION_PAUSED;
	return 0;
}

void op_session_close(void)
{
	op_session_stop();
	op_modules_deinit();
	op_flight_deinit();
	op_memory_deinit();
	op_spans_deinit();
	op_locks_deinit();
	op_waits_deinit();
	op_sample_deinit();
	op_cookies_deinit();
	op_stream_deinit();
	op_images_deinit();
	op_cpu_buffers_deinit();
	state = OP_SESSION_CLOSED;
}

static void stop_sampling(void)
{
	/* We are about to wait for the workers, and real-time tasks may hog every sampled CPU. */
	op_workers_unpin();
	op_memory_stop();
	op_waits_stop();
	op_spans_stop();
	op_sampler_stop();
	op_locks_stop();
	op_waits_record_rest();
	/* Samples are taken without preemption, so this waits for those in flight. */
	synchronize_rcu();
	op_locks_record_rest();
	op_stalls_stop();
	op_memory_settle();
	op_late_releases_sync();
	op_cookies_sync();
}

int op_session_start(void)
{
	int err;

	if (op_session_state() == OP_SESSION_RUNNING)
		return 0;
	if (state == OP_SESSION_CLOSED)
		return op_fail(-EINVAL, "nobody has the buffer open");
	op_last_error_clear();
	settings->backtrace_depth = min_t(unsigned long, op_settings.backtrace_depth, OP_MAX_DEPTH);
	op_sample_set_depth(settings->backtrace_depth);
	op_stats_zero();
	op_workers_allow(&settings->cpus);
	op_sampler_prepare();
	op_locks_start(op_sampler_sees_irqs_off());
	op_waits_start();
	op_spans_start();
	op_memory_start();
	op_stalls_start(op_settings_period(settings), !op_sampler_is_timer());
	err = op_sampler_start();
	if (err) {
		stop_sampling();
		return err;
	}
	state = OP_SESSION_RUNNING;
	op_wake_reader_of_records();
	return 0;
}

void op_session_stop(void)
{
	if (op_session_state() != OP_SESSION_RUNNING)
		return;
	stop_sampling();
	state = OP_SESSION_PAUSED;
	op_wake_reader();
}

void op_session_request_dump(void)
{
	lockdep_assert_held(&op_session_mutex);
	dump_requests++;
	op_wake_reader();
}

void op_session_status(struct op_status *status)
{
	int cpu, i;

	memset(status, 0, sizeof(*status));
	status->enabled = op_session_state() == OP_SESSION_RUNNING;
	status->depth = settings->backtrace_depth;
	status->dump_requests = dump_requests;
	status->ring_words = op_cpu_buffers_words();
	status->kernel_address = (unsigned long)sprint_symbol;
	op_sampler_status(status);
	for_each_cpu(cpu, &settings->cpus) {
		struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);

		for (i = 0; i < OP_MAX_COUNTERS; i++)
			status->counters[i].interrupts += local_read(&buffer->interrupts[i]);
	}
}
