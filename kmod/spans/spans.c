// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/cpu.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "kmod/base/last_error.h"
#include "kmod/sampling/stalls.h"
#include "kmod/spans/deferred.h"
#include "kmod/spans/function_calls.h"
#include "kmod/spans/span_record.h"
#include "kmod/spans/spans.h"
#include "kmod/spans/syscalls.h"

#define THREADS_BYTES (OP_MAX_THREADS * sizeof(struct op_open_spans))

static bool is_wanted(void)
{
	return op_stream_has_records() &&
		(op_session_settings.calls || op_session_settings.deferred);
}

static void on_thread_end(struct op_thread *thread, u64 now, struct op_ring *ring)
{
	if (!thread->has_spans)
		return;
	__this_cpu_write(op_span_is_busy, true);
	op_spans_write_unfinished(thread, now, &__this_cpu_read(op_span_space)->scratch, ring);
	__this_cpu_write(op_span_is_busy, false);
}

void op_spans_start(void)
{
	int cpu;

	if (!op_spans.of_threads)
		return;
	for_each_possible_cpu(cpu)
		memset(per_cpu(op_span_space, cpu), 0, sizeof(struct op_span_space));
	if (op_session_settings.deferred)
		op_requests_clear();
	op_function_calls_start();
	op_spans.start = ktime_get_mono_fast_ns();
	/* Publishes all of the above. Pairs with the acquire in op_span_enter(). */
	smp_store_release(&op_spans.is_active, true);
}

/* We would spin for as long as such a stall lasts, which may be for ever. */
static bool can_answer(int cpu, void *unused)
{
	return !op_spans.is_active || !op_stalls_have_irqs_off(cpu);
}

/* Context: interrupts off, so no probe is under way on this CPU. */
static void flush_here(void *space)
{
	__this_cpu_write(op_span_is_busy, true);
	op_calls_flush(space ?: __this_cpu_read(op_span_space));
	__this_cpu_write(op_span_is_busy, false);
}

static void flush(void)
{
	int cpu;

	cpus_read_lock();
	on_each_cpu_cond(can_answer, flush_here, NULL, true);
	for_each_possible_cpu(cpu) {
		if (cpu_online(cpu))
			continue;
		local_irq_disable();
		flush_here(per_cpu(op_span_space, cpu));
		local_irq_enable();
	}
	cpus_read_unlock();
}

void op_spans_stop(void)
{
	if (!op_spans.is_active)
		return;
	WRITE_ONCE(op_spans.is_active, false);
	/* The probes run with interrupts off, so this also waits for those that are under way. */
	flush();
	op_function_calls_record_rest();
}

static long time_function(const struct op_function_probe __user *from)
{
	struct op_function_probe *request = memdup_user(from, sizeof(*from));
	long err;

	if (IS_ERR(request))
		return PTR_ERR(request);
	request->name[sizeof(request->name) - 1] = '\0';
	err = op_function_calls_add(request);
	kfree(request);
	return err;
}

long op_spans_ioctl(unsigned int command, const void __user *argument)
{
	op_last_error_clear();
	if (!op_spans.of_threads || !op_session_settings.calls)
		return op_fail(-EINVAL, "the file calls held 0 when the buffer was opened");
	if (command == OP_IOC_FLUSH_CALLS) {
		flush();
		return 0;
	}
	if (op_spans.is_active)
		return op_fail(-EBUSY, "probes cannot be added while sampling runs");
	return command == OP_IOC_TIME_SYSCALLS ? op_syscalls_attach() : time_function(argument);
}

unsigned long op_spans_bytes(void)
{
	if (!is_wanted())
		return 0;
	return THREADS_BYTES + num_possible_cpus() * sizeof(struct op_span_space) +
		(op_session_settings.deferred ? op_requests_bytes() : 0);
}

static void free_tables(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		kvfree(per_cpu(op_span_space, cpu));
		per_cpu(op_span_space, cpu) = NULL;
	}
	op_requests_deinit();
	vfree(op_spans.of_threads);
	op_spans.of_threads = NULL;
}

static int allocate_tables(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(op_span_space, cpu) =
			kvzalloc_node(sizeof(struct op_span_space), GFP_KERNEL, cpu_to_node(cpu));
		if (!per_cpu(op_span_space, cpu))
			return -ENOMEM;
	}
	op_spans.of_threads = vzalloc(THREADS_BYTES);
	return op_spans.of_threads ? 0 : -ENOMEM;
}

int op_spans_init(void)
{
	const struct op_settings *settings = &op_session_settings;
	int err;

	if (!is_wanted())
		return 0;
	if (!settings->off_cpu)
		return op_fail(-EINVAL, "calls and deferred work need off_cpu too");
	op_spans.target_only = op_settings_want_only_targets(settings);
	if (settings->deferred && op_spans.target_only)
		return op_fail(-EINVAL, "other tasks do deferred work, so all must be sampled");
	err = allocate_tables();
	if (!err && settings->deferred)
		err = op_requests_init() ?: op_deferred_attach();
	if (err)
		free_tables();
	else
		op_waits_set_observer(on_thread_end);
	return err;
}

void op_spans_deinit(void)
{
	if (!op_spans.of_threads)
		return;
	op_waits_set_observer(NULL);
	op_syscalls_detach();
	op_function_calls_remove();
	if (op_session_settings.deferred)
		op_deferred_detach();
	free_tables();
}
