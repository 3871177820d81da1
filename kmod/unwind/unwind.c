// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Kernel stacks. All of this runs in NMI context.
 *
 * Every frame but the first is a return address, whose call is one byte before it. An
 * interrupted instruction in the middle of a stack is therefore sent as its address plus one.
 */
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>
#include <asm/irq_regs.h>

#include "kmod/stream/cpu_buffer.h"
#include "kmod/unwind/orc_cache.h"
#include "kmod/unwind/unwind.h"

static void abort_trace(struct op_sample_record *record)
{
	op_stat_count(OP_STAT_TRACE_ABORTED);
	op_record_cut(record);
}

#ifdef CONFIG_X86
#include <asm/unwind.h>

#include "kmod/unwind/retpoline.h"

#define return_address_at_entry(regs) READ_ONCE_NOCHECK(*(unsigned long *)(regs)->sp)
/* As a retpoline is entered, the stack is as at the first instruction of any function. */
#define FUNCTION_ENTRY ((unsigned long)op_unwind_callers)

static noinline void start_in_retpoline(struct unwind_state *state, const struct pt_regs *regs)
{
	struct pt_regs at_entry = *regs;

	at_entry.ip = FUNCTION_ENTRY;
	at_entry.sp = op_retpoline_entry_sp(regs->ip, regs->sp);
	/* This takes the first step, after which the state does not point to the registers. */
	unwind_start(state, current, &at_entry, NULL);
}

/* @state is at an instruction that an interrupt has stopped. */
static void mend_if_in_retpoline(struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_ORC
	if (!op_in_retpoline(state->ip))
		return;
	state->sp = op_retpoline_entry_sp(state->ip, state->sp);
	state->ip = FUNCTION_ENTRY;
#endif
}

static struct pt_regs *unwind_callers(struct op_sample_record *record, struct pt_regs *regs,
				      unsigned int max_frames, bool only_interrupt)
{
	struct unwind_state state;
	/* A tracepoint's registers are made up, and hold only a place on the stack. */
	bool made_up = !(regs->flags & X86_EFLAGS_FIXED), partial;

	if (made_up)
		unwind_start(&state, current, NULL, (unsigned long *)regs->sp);
	else if (unlikely(op_in_retpoline(regs->ip)))
		start_in_retpoline(&state, regs);
	else if (!op_orc_cache_start(&state, regs))
		unwind_start(&state, current, regs, NULL);

	for (; !unwind_done(&state); unwind_next_frame(&state)) {
		struct pt_regs *entry = unwind_get_entry_regs(&state, &partial);
		unsigned long address;

		/* Early in an interrupt's entry, most of the user's registers are not saved yet. */
		if (entry && user_mode(entry) && partial) {
			op_record_cut(record);
			return NULL;
		}
		if (entry && user_mode(entry))
			return entry;
		if (entry && only_interrupt)
			return NULL;
		/* The frame-pointer unwinder begins with the frame that we have already. */
		if (entry == regs)
			continue;
		address = unwind_get_return_address(&state);
		if (!address) {
			abort_trace(record);
			return NULL;
		}
		/* From made-up registers, the first address is that of the sample. */
		if (made_up && address == regs->ip) {
			made_up = false;
			continue;
		}
		made_up = false;
		if (record->nr_kernel == max_frames) {
			op_record_cut(record);
			return NULL;
		}
		record->frames[record->nr_kernel++] = address + !!entry;
		if (entry)
			mend_if_in_retpoline(&state);
		record->nr_kernel = op_orc_cache_walk(&state, &record->frames[record->nr_kernel],
						      &record->frames[max_frames]) -
			record->frames;
		/* The remembered steps may have reached the user's registers. */
		entry = unwind_get_entry_regs(&state, &partial);
		if (entry && user_mode(entry))
			return entry;
	}
	if (unwind_error(&state))
		abort_trace(record);
	return NULL;
}

#else /* CONFIG_ARM64 */

#define return_address_at_entry(regs) procedure_link_pointer(regs)

/* The unwinder does not say which of its addresses is that of an interrupted instruction. */
static bool follows_call(unsigned long address)
{
	const u32 bl = 0x94000000, bl_mask = 0xfc000000, blr = 0xd63f0000, blr_mask = 0xfefff000;
	u32 before;

	return copy_from_kernel_nofault(&before, (u32 *)address - 1, sizeof(before)) ||
		(before & bl_mask) == bl || (before & blr_mask) == blr;
}

/* arm64 exports only stack_trace_save(), which starts here. So we skip our own frames. */
static struct pt_regs *unwind_callers(struct op_sample_record *record, struct pt_regs *regs,
				      unsigned int max_frames, bool only_interrupt)
{
	struct pt_regs *interrupted = only_interrupt ? get_irq_regs() : NULL;
	const unsigned int room = OP_RECORD_MAX_WORDS - OP_RECORD_HEADER_WORDS - 1;
	unsigned long *trace = (unsigned long *)&record->frames[1];
	unsigned int total = stack_trace_save(trace, room, 0);
	unsigned int first = 0, count, i;

	while (first < total && trace[first] != regs->pc)
		first++;
	if (first++ == total) {
		abort_trace(record);
		return NULL;
	}
	for (count = first; interrupted && count < total; count++) {
		if (trace[count] == interrupted->pc)
			total = count;
	}
	count = min(total - first, max_frames - 1);
	for (i = 0; i < count; i++)
		trace[i] = trace[first + i] + !follows_call(trace[first + i]);
	record->nr_kernel += count;
	if (first + count < total || total == room) {
		op_record_cut(record);
		return NULL;
	}
	/* A pseudo-NMI can land after the address space was switched and before current is. */
	if (in_nmi() && op_regs_irqs_off(regs))
		return NULL;
	return task_pt_regs(current);
}
#endif

struct pt_regs *op_unwind_callers(struct op_sample_record *record, struct pt_regs *regs,
				  unsigned int max_frames)
{
	return unwind_callers(record, regs, max_frames, false);
}

/* The function has not made its frame yet, so frame pointers lead past its caller. */
struct pt_regs *op_unwind_from_entry(struct op_sample_record *record, struct pt_regs *regs,
				     unsigned int max_frames)
{
	unsigned long caller = return_address_at_entry(regs);
	struct pt_regs *user = op_unwind_kernel(record, regs, max_frames);

	if (max_frames == 1 || (record->nr_kernel > 1 && record->frames[1] == caller))
		return user;
	if (record->nr_kernel == max_frames) {
		op_record_cut(record);
		record->nr_kernel--;
		user = NULL;
	}
	memmove(&record->frames[2], &record->frames[1], (record->nr_kernel - 1) * sizeof(u64));
	record->frames[1] = caller;
	record->nr_kernel++;
	return user;
}

void op_unwind_interrupt(struct op_sample_record *record, struct pt_regs *regs)
{
	record->frames[0] = instruction_pointer(regs);
	record->nr_kernel = 1;
	unwind_callers(record, regs, OP_MAX_DEPTH + 1, true);
}
