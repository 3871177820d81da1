// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each function gets a kretprobe. Its trampoline and the memory of a call are the kernel's, so a
 * call may sleep on after we have gone, and the probed module may go before us.
 */
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "kmod/base/last_error.h"
#include "kmod/base/memory_limit.h"
#include "kmod/spans/function_calls.h"
#include "kmod/spans/span_record.h"

#if defined(CONFIG_KRETPROBES) && defined(CONFIG_DYNAMIC_FTRACE)

#define MAX_AT_ONCE 4096
/* The kernel's own part of a call, rounded up. */
#define BYTES_OF_CALL 128

struct untimed {
	local_t missed;
	local_t nested; /* entered within another probed call, less those that have returned */
};

struct probe {
	struct kretprobe kretprobe;
	unsigned int number;
	struct untimed __percpu *untimed;
	unsigned long missed_before; /* the kernel's count at the start */
};

struct call {
	u64 start;
	bool is_nested;
};

static struct kretprobe *kretprobes[OP_MAX_PROBES];
static unsigned int nr_probes;

static struct probe *probe_of(struct kretprobe *kretprobe)
{
	return container_of(kretprobe, struct probe, kretprobe);
}

/* Returns 0 if the return is wanted too. Context: any, without preemption. */
static int on_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *kretprobe = get_kretprobe(instance);
	struct call *call = (void *)instance->data;
	struct op_span_place place;
	struct probe *probe;

	/* The calls that a sample makes are not the system's. */
	if (!kretprobe || this_cpu_read(op_cpu_buffers.nesting))
		return 1;
	probe = probe_of(kretprobe);
	if (unlikely(in_nmi() || !cpu_online(smp_processor_id()) ||
		     (is_idle_task(current) && !rcu_is_watching()))) {
		local_inc(&this_cpu_ptr(probe->untimed)->missed);
		return 1;
	}
	if (!op_span_enter(&place, false))
		return 1;
	call->start = op_span_is_wanted(&place) ? ktime_get_mono_fast_ns() : 0;
	call->is_nested = !place.thread || place.open->function.start;
	if (call->start && call->is_nested)
		local_inc(&this_cpu_ptr(probe->untimed)->nested);
	else if (call->start)
		place.open->function = (struct op_open_span){ call->start, probe->number };
	op_span_leave(&place);
	return !call->start;
}

/* Context: that of the entry, without preemption. */
static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *kretprobe = get_kretprobe(instance);
	const struct call *call = (void *)instance->data;
	struct op_span_place place;

	if (!kretprobe || !op_span_enter(&place, false))
		return 0;
	if (call->start >= op_spans.start) {
		struct probe *probe = probe_of(kretprobe);

		op_call_end(&place, probe->number, call->start, ktime_get_mono_fast_ns());
		if (call->is_nested)
			local_dec(&this_cpu_ptr(probe->untimed)->nested);
		else
			place.open->function.start = 0;
	}
	op_span_leave(&place);
	return 0;
}

/* The kernel marks as untraceable what runs where a probe is not safe. */
static bool is_traceable(unsigned long address)
{
	static struct ftrace_ops trial;
	int err = ftrace_set_filter_ip(&trial, address, 0, 1);

	if (!err)
		ftrace_set_filter_ip(&trial, address, 1, 0);
	ftrace_free_filter(&trial);
	memset(&trial, 0, sizeof(trial));
	return !err;
}

static int attach(struct kretprobe *kretprobe, const char *name)
{
	int err = register_kretprobe(kretprobe);
	unsigned long address;

	kretprobe->kp.symbol_name = NULL;
	if (err == -EINVAL || err == -EILSEQ)
		return op_fail(-EINVAL, "the kernel allows no probe on %s", name);
	if (err)
		return op_fail(err, "cannot probe %s: error %d", name, -err);
	address = (unsigned long)kretprobe->kp.addr;
	if (within_module(address, THIS_MODULE))
		err = op_fail(-EINVAL, "%s is the profiler's own", name);
	else if (!is_traceable(address))
		err = op_fail(-EINVAL, "the kernel marks %s as not safe to trace", name);
	else
		err = enable_kretprobe(kretprobe);
	if (err)
		unregister_kretprobe(kretprobe);
	return err;
}

static void destroy(struct probe *probe)
{
	free_percpu(probe->untimed);
	kfree(probe);
}

int op_function_calls_add(const struct op_function_probe *request)
{
	unsigned int at_once = clamp_t(u32, request->at_once, 1, MAX_AT_ONCE);
	struct probe *probe;
	int err;

	if (nr_probes == OP_MAX_PROBES)
		return op_fail(-E2BIG, "at most %d functions can be timed", OP_MAX_PROBES);
	/* Each CPU has a list with room for all calls. */
	if (at_once * (BYTES_OF_CALL + nr_cpu_ids * sizeof(void *)) > op_buffer_memory_limit())
		return op_fail(-ENOMEM, "the probes would take half of the free memory");
	probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	if (!probe)
		return -ENOMEM;
	probe->number = OP_SPAN_FUNCTION + nr_probes;
	probe->untimed = alloc_percpu(struct untimed);
	probe->kretprobe.kp.addr = (void *)(unsigned long)request->address;
	probe->kretprobe.kp.symbol_name = request->address ? NULL : request->name;
	probe->kretprobe.kp.flags = KPROBE_FLAG_DISABLED;
	probe->kretprobe.entry_handler = on_entry;
	probe->kretprobe.handler = on_return;
	probe->kretprobe.data_size = sizeof(struct call);
	probe->kretprobe.maxactive = at_once;
	err = probe->untimed ? attach(&probe->kretprobe, request->name) : -ENOMEM;
	if (err)
		destroy(probe);
	else
		kretprobes[nr_probes++] = &probe->kretprobe;
	return err;
}

void op_function_calls_remove(void)
{
	unregister_kretprobes(kretprobes, nr_probes);
	while (nr_probes)
		destroy(probe_of(kretprobes[--nr_probes]));
}

static unsigned long missed_by_kernel(const struct kretprobe *kretprobe)
{
	/* The kernel counts these without a lock. */
	return data_race(kretprobe->nmissed + kretprobe->kp.nmissed);
}

void op_function_calls_start(void)
{
	unsigned int i;
	int cpu;

	for (i = 0; i < nr_probes; i++) {
		struct probe *probe = probe_of(kretprobes[i]);

		probe->missed_before = missed_by_kernel(kretprobes[i]);
		for_each_possible_cpu(cpu) {
			local_set(&per_cpu_ptr(probe->untimed, cpu)->missed, 0);
			local_set(&per_cpu_ptr(probe->untimed, cpu)->nested, 0);
		}
	}
}

void op_function_calls_record_rest(void)
{
	unsigned int i;
	int cpu;

	for (i = 0; i < nr_probes; i++) {
		struct probe *probe = probe_of(kretprobes[i]);
		long missed = missed_by_kernel(kretprobes[i]) - probe->missed_before, nested = 0;

		for_each_possible_cpu(cpu) {
			missed += local_read(&per_cpu_ptr(probe->untimed, cpu)->missed);
			nested += local_read(&per_cpu_ptr(probe->untimed, cpu)->nested);
		}
		preempt_disable();
		op_calls_write_untimed(probe->number, OP_SPAN_MISSED, missed, &op_closing_ring);
		op_calls_write_untimed(probe->number, OP_SPAN_UNFINISHED, max(nested, 0L),
				       &op_closing_ring);
		preempt_enable();
	}
}

#else

int op_function_calls_add(const struct op_function_probe *request)
{
	return op_fail(-ENODEV, "functions need CONFIG_KRETPROBES and CONFIG_DYNAMIC_FTRACE");
}

void op_function_calls_remove(void)
{
}

void op_function_calls_start(void)
{
}

void op_function_calls_record_rest(void)
{
}

#endif
