// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Kernel and user stacks. All of this runs in NMI context.
 *
 * Every frame but the first is a return address, whose call is one byte before it. An
 * interrupted instruction in the middle of a stack is therefore sent as its address plus one.
 */
#include <linux/compat.h>
#include <linux/sched/task_stack.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>

#include "cpu_buffer.h"
#include "orc_cache.h"
#include "unwind.h"

static void cut(struct op_record *record)
{
	if (record->flags & OP_RECORD_TRACED)
		record->flags |= OP_SAMPLE_CUT;
}

static void abort_trace(struct op_record *record)
{
	op_stat_count(OP_STAT_TRACE_ABORTED);
	cut(record);
}

#ifdef CONFIG_X86
#include <asm/unwind.h>

static struct pt_regs *unwind_callers(struct op_record *record, struct pt_regs *regs,
				      unsigned int max_frames)
{
	struct unwind_state state;
	/* A tracepoint's registers are made up, and hold only a place on the stack. */
	bool made_up = !(regs->flags & X86_EFLAGS_FIXED), partial;

	if (made_up)
		unwind_start(&state, current, NULL, (unsigned long *)regs->sp);
	else if (!op_orc_cache_start(&state, regs))
		unwind_start(&state, current, regs, NULL);

	for (; !unwind_done(&state); unwind_next_frame(&state)) {
		struct pt_regs *entry = unwind_get_entry_regs(&state, &partial);
		unsigned long address;

		if (entry && user_mode(entry))
			return partial ? NULL : entry;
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
			cut(record);
			return NULL;
		}
		record->frames[record->nr_kernel++] = address + !!entry;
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

/* In a switch of address spaces, the page tables are not current's. Only this call checks that. */
static bool user_stack_is_reachable(unsigned long frame)
{
	char byte;

	return !copy_from_user_nmi(&byte, (const void __user *)frame, 1);
}

#define user_frame_pointer(regs) ((regs)->bp)
#define user_regs_are_32bit(regs) (!user_64bit_mode(regs))
#define user_return_address(address) (address)

#else /* CONFIG_ARM64 */

/* Only stack_trace_save() is exported, which starts here; our own frames are cut off. */
static struct pt_regs *unwind_callers(struct op_record *record, struct pt_regs *regs,
				      unsigned int max_frames)
{
	const unsigned int room = OP_RECORD_MAX_WORDS - OP_RECORD_HEADER_WORDS - 1;
	unsigned long *trace = (unsigned long *)&record->frames[1];
	unsigned int total = stack_trace_save(trace, room, 0);
	unsigned int first = 0, count;

	while (first < total && trace[first] != regs->pc)
		first++;
	if (first++ == total) {
		abort_trace(record);
		return NULL;
	}
	count = min(total - first, max_frames - 1);
	memmove(trace, trace + first, count * sizeof(*trace));
	record->nr_kernel += count;
	if (first + count < total || total == room) {
		cut(record);
		return NULL;
	}
	/* A pseudo-NMI can land after the address space was switched and before current is. */
	if (in_nmi() && op_regs_irqs_off(regs))
		return NULL;
	return task_pt_regs(current);
}

#define user_stack_is_reachable(frame) true

/* 32-bit ARM code has no one frame layout, so only its PC is taken. */
#define user_frame_pointer(regs) (compat_user_mode(regs) ? 0 : (regs)->regs[29])
#define user_regs_are_32bit(regs) compat_user_mode(regs)
/* Pointer authentication signs the bits above the address. */
#define user_return_address(address) ((address) & (TASK_SIZE_64 - 1))
#endif

/* Returns the registers that the user stack goes on from, if it is to be followed. */
struct pt_regs *op_unwind_kernel(struct op_record *record, struct pt_regs *regs,
				 unsigned int max_frames)
{
	record->frames[0] = instruction_pointer(regs);
	record->nr_kernel = 1;
	return max_frames > 1 ? unwind_callers(record, regs, max_frames) : NULL;
}

/*
 * Page faults are off. Not copy_from_user_nofault(): with hardened usercopy, that takes a lock.
 */
static __always_inline bool read_user_frame(unsigned long *frame, unsigned long *return_address,
					    bool is_32bit)
{
	const u32 __user *narrow = (const u32 __user *)*frame;
	const u64 __user *wide = (const u64 __user *)*frame;

	if (!user_read_access_begin(wide, 2 * sizeof(*wide)))
		return false;
	if (is_32bit) {
		unsafe_get_user(*frame, &narrow[0], fault);
		unsafe_get_user(*return_address, &narrow[1], fault);
	} else {
		unsafe_get_user(*frame, &wide[0], fault);
		unsafe_get_user(*return_address, &wide[1], fault);
	}
	user_read_access_end();
	*return_address = user_return_address(*return_address);
	return true;

fault:
	user_read_access_end();
	return false;
}

/*
 * In code without frame pointers the register holds anything at all, so a frame that is not on
 * the way up the stack, or does not return to executable memory, is just the end.
 *
 * Returns the new end of the places.
 */
static __always_inline struct op_place *
follow_frame_pointers(struct op_record *record, struct pt_regs *regs, struct op_mappings *mappings,
		      struct op_place *place, const struct op_place *end, bool is_32bit)
{
	unsigned long frame = user_frame_pointer(regs), lowest = user_stack_pointer(regs);
	unsigned long return_address;

	for (; frame >= lowest && IS_ALIGNED(frame, is_32bit ? 4 : 8); place++) {
		lowest = frame + 1;
		if (!read_user_frame(&frame, &return_address, is_32bit)) {
			op_stat_count(OP_STAT_TRACE_ABORTED);
			break;
		}
		if (!op_mappings_resolve(mappings, return_address - 1, false, place)) {
			op_stat_count(OP_STAT_TRACE_NO_MAPPING);
			break;
		}
		if (place == end) {
			cut(record);
			break;
		}
		place->offset++;
	}
	return place;
}

static noinline unsigned int add_user_callers(struct op_record *record, struct pt_regs *regs,
					      struct op_mappings *mappings, struct op_place *first,
					      unsigned int room)
{
	struct op_place *end;

	if (user_frame_pointer(regs) < user_stack_pointer(regs))
		return 0;
	/* A sample of user code cannot have come in a switch of address spaces. */
	if (record->nr_kernel && !user_stack_is_reachable(user_frame_pointer(regs))) {
		op_stat_count(OP_STAT_TRACE_ABORTED);
		return 0;
	}
	pagefault_disable();
	if (user_regs_are_32bit(regs))
		end = follow_frame_pointers(record, regs, mappings, first, first + room, true);
	else
		end = follow_frame_pointers(record, regs, mappings, first, first + room, false);
	pagefault_enable();
	return end - first;
}

/* The record must have room for one place more than @max_frames allows. */
void op_unwind_user(struct op_record *record, struct pt_regs *regs, struct op_mappings *mappings,
		    unsigned int max_frames)
{
	struct op_place *pc = (struct op_place *)&record->frames[record->nr_kernel];

	if (!user_mode(regs))
		return;
	if (record->nr_kernel == max_frames) {
		cut(record);
		return;
	}
	if (!op_mappings_search(mappings, instruction_pointer(regs), true, pc)) {
		op_stat_count(OP_STAT_NO_MAPPING);
		*pc = (struct op_place){ .cookie = OP_COOKIE_INVALID };
	}
	pc->offset += record->nr_kernel > 0;
	record->nr_user = 1;
	if (max_frames > 1)
		record->nr_user += add_user_callers(record, regs, mappings, pc + 1,
						    max_frames - record->nr_kernel - 1);
}
