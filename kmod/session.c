// SPDX-License-Identifier: GPL-2.0-or-later
/* The life of a profiling session. The open buffer file owns all of it. */
#include <linux/kallsyms.h>
#include <linux/rcupdate.h>

#include "cookie.h"
#include "cpu_buffer.h"
#include "image.h"
#include "mapping.h"
#include "modules.h"
#include "sample.h"
#include "sampler.h"
#include "session.h"
#include "settings.h"
#include "stream.h"

DEFINE_MUTEX(op_session_mutex);

static enum op_session_state state;
static struct op_settings settings; /* as they were at the open */
static u64 dump_requests;
static char last_error[160];

enum op_session_state op_session_state(void)
{
	lockdep_assert_held(&op_session_mutex);
	return state;
}

/* Leave the reason for @error in the file last_error, and return @error. */
int op_session_fail(int error, const char *format, ...)
{
	va_list arguments;

	lockdep_assert_held(&op_session_mutex);
	va_start(arguments, format);
	vsnprintf(last_error, sizeof(last_error), format, arguments);
	va_end(arguments);
	return error;
}

const char *op_session_last_error(void)
{
	return last_error;
}

static int set_up(void)
{
	int err;

	err = op_cpu_buffers_init(&settings.cpus, settings.cpu_buffer_size);
	if (err)
		return err;
	err = op_stream_init(&settings);
	if (err)
		goto undo_cpu_buffers;
	err = op_cookies_init();
	if (err)
		goto undo_stream;
	err = op_sample_init(&settings);
	if (err)
		goto undo_cookies;
	err = op_sampler_choose(&settings);
	if (err)
		goto undo_sample;
	op_images_init(settings.stream_version);
	err = op_modules_init(settings.stream_version);
	if (err)
		goto undo_sample;
	return 0;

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
	last_error[0] = '\0';
	settings = op_settings;
	/* A request for a version holds for one open, so the next reader gets what it expects. */
	op_settings.stream_version = 0;
	dump_requests = 0;
	err = op_settings_check(&settings) ?: set_up();
	if (err)
		return err;
	state = OP_SESSION_PAUSED;
	return 0;
}

void op_session_close(void)
{
	op_session_stop();
	op_modules_deinit();
	op_sample_deinit();
	op_cookies_deinit();
	op_stream_deinit();
	op_images_deinit();
	op_cpu_buffers_deinit();
	state = OP_SESSION_CLOSED;
}

static void stop_sampling(void)
{
	op_sampler_stop();
	/* Samples are taken without preemption, so this waits for those in flight. */
	synchronize_rcu();
	op_mappings_sync();
	op_cookies_sync();
}

int op_session_start(void)
{
	int err;

	if (op_session_state() == OP_SESSION_RUNNING)
		return 0;
	if (state == OP_SESSION_CLOSED)
		return op_session_fail(-EINVAL, "nobody has the buffer open");
	last_error[0] = '\0';
	settings.backtrace_depth = min_t(unsigned long, op_settings.backtrace_depth, OP_MAX_DEPTH);
	op_sample_set_depth(settings.backtrace_depth);
	op_stats_zero();
	err = op_sampler_start();
	if (err) {
		stop_sampling();
		return err;
	}
	state = OP_SESSION_RUNNING;
	op_stream_notify();
	return 0;
}

void op_session_stop(void)
{
	if (op_session_state() != OP_SESSION_RUNNING)
		return;
	stop_sampling();
	state = OP_SESSION_PAUSED;
	op_stream_set_ready();
}

void op_session_request_dump(void)
{
	lockdep_assert_held(&op_session_mutex);
	dump_requests++;
	op_stream_set_ready();
}

void op_session_status(struct op_status *status)
{
	int cpu, i;

	memset(status, 0, sizeof(*status));
	status->enabled = op_session_state() == OP_SESSION_RUNNING;
	status->depth = settings.backtrace_depth;
	status->dump_requests = dump_requests;
	status->ring_words = op_cpu_buffers_words();
	status->kernel_address = (unsigned long)sprint_symbol;
	op_sampler_status(status);
	for_each_cpu(cpu, &settings.cpus) {
		struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);

		for (i = 0; i < OP_MAX_COUNTERS; i++)
			status->counters[i].interrupts += local_read(&buffer->interrupts[i]);
	}
}
