// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/percpu.h>
#include <linux/ktime.h>

#include "kmod/nmi/nmi.h"
#include "kmod/nmi/nmi_tick.h"
#include "kmod/sampling/pace.h"
#include "kmod/sampling/rate.h"

struct target {
	bool sampled;
	/* Written by this CPU's samples, and read by the CPU that starts a tick. */
	u32 average_cost;
	u32 idle_streak;
	struct op_rate_window rate;
};

static DEFINE_PER_CPU_ALIGNED(struct target, targets);
struct cpumask op_nmi_targets __read_mostly;

void op_nmi_target_add(unsigned int cpu)
{
	struct target *target = per_cpu_ptr(&targets, cpu);

	target->average_cost = 0;
	target->idle_streak = 0;
	op_rate_begin(&target->rate);
	/* Publishes the fields above. Pairs with the acquire in sample_here(). */
	smp_store_release(&target->sampled, true);
	cpumask_set_cpu(cpu, &op_nmi_targets);
}

void op_nmi_target_remove(unsigned int cpu)
{
	cpumask_clear_cpu(cpu, &op_nmi_targets);
	WRITE_ONCE(per_cpu_ptr(&targets, cpu)->sampled, false);
}

void op_nmi_target_finish(unsigned int cpu)
{
	/* An NMI to a CPU that is offline gets dropped, and would stay expected for ever. */
	op_nmi_wait(cpu);
	op_rate_close(&per_cpu_ptr(&targets, cpu)->rate, ktime_get_ns());
}

/* Takes a sample. All the time since @now counts as its cost. Context: NMI. */
static void sample_here(struct pt_regs *regs, enum op_trigger trigger, u64 now)
{
	struct target *self = this_cpu_ptr(&targets);
	bool idle;

	/* Pairs with the release in op_nmi_target_add(), so that we see the fields reset. */
	if (!smp_load_acquire(&self->sampled))
		return;
	idle = op_sample(regs, 0, trigger, now) == OP_CONTEXT_IDLE;
	op_rate_count(&self->rate, now);
	WRITE_ONCE(self->idle_streak, idle ? min_t(u32, self->idle_streak + 1, U16_MAX) : 0);
	WRITE_ONCE(self->average_cost,
		   op_pace_average(self->average_cost, ktime_get_mono_fast_ns() - now));
}

void op_nmi_tick_arrived(struct pt_regs *regs, u64 now)
{
	sample_here(regs, OP_FROM_INTERRUPT, now);
}

u32 op_nmi_tick(struct pt_regs *regs, enum op_trigger trigger, u64 now)
{
	u32 highest_cost = 0;
	int cpu;

	/* This comes first, as the others run on until their NMI arrives, while we stand still. */
	op_nmi_send(&op_nmi_targets);
	sample_here(regs, trigger, now);
	for_each_cpu(cpu, &op_nmi_targets) {
		u32 cost = READ_ONCE(per_cpu_ptr(&targets, cpu)->average_cost);

		highest_cost = max(highest_cost, cost);
	}
	return highest_cost;
}

u32 op_nmi_idle_streak(unsigned int cpu)
{
	return READ_ONCE(per_cpu_ptr(&targets, cpu)->idle_streak);
}
