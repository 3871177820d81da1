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

	if (!made_up)
		unwind_start(&state, current, regs, NULL);
	else
		unwind_start(&state, current, NULL, (unsigned long *)regs->sp);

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
		entry = unwind_get_entry_regs(&state, &partial);
		if (entry && user_mode(entry))
			return entry;
	}
	if (unwind_error(&state))
		abort_trace(record);
	return NULL;
}

static bool read_user(void *to, unsigned long from, size_t size)
{
	return !copy_from_user_nmi(to, (const void __user *)from, size);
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

/* Not copy_from_user_nofault(): with hardened usercopy, that takes a lock. */
static bool read_user(void *to, unsigned long from, size_t size)
{
	const void __user *source = (const void __user *)from;
	bool done;

	if (!access_ok(source, size))
		return false;
	pagefault_disable();
	done = !raw_copy_from_user(to, source, size);
	pagefault_enable();
	return done;
}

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

static bool read_user_frame(unsigned long *frame, unsigned long *return_address, bool is_32bit)
{
	union {
		u64 wide[2];
		u32 narrow[2];
	} words;

	if (!read_user(&words, *frame, is_32bit ? sizeof(words.narrow) : sizeof(words.wide)))
		return false;
	*frame = is_32bit ? words.narrow[0] : words.wide[0];
	*return_address = is_32bit ? words.narrow[1] : user_return_address(words.wide[1]);
	return true;
}

static void add_user_frame(struct op_record *record, const struct op_place *place)
{
	u64 *pair = &record->frames[record->nr_kernel + 2 * record->nr_user];
	bool is_caller = record->nr_kernel || record->nr_user;

	pair[0] = place->cookie;
	pair[1] = place->offset + is_caller;
	record->nr_user++;
}

static bool room_for_frame(struct op_record *record, unsigned int max_frames)
{
	if (record->nr_kernel + record->nr_user < max_frames)
		return true;
	cut(record);
	return false;
}

/*
 * In code without frame pointers the register holds anything at all, so a frame that is not on
 * the way up the stack, or does not return to executable memory, is just the end.
 */
static void follow_frame_pointers(struct op_record *record, struct pt_regs *regs,
				  struct op_mappings *mappings, unsigned int max_frames)
{
	unsigned long frame = user_frame_pointer(regs), lowest = user_stack_pointer(regs);
	bool is_32bit = user_regs_are_32bit(regs);
	unsigned long return_address;
	struct op_place place;

	while (frame >= lowest && IS_ALIGNED(frame, is_32bit ? 4 : 8)) {
		lowest = frame + 1;
		if (!read_user_frame(&frame, &return_address, is_32bit)) {
			op_stat_count(OP_STAT_TRACE_ABORTED);
			return;
		}
		if (!op_mappings_resolve(mappings, return_address - 1, false, &place)) {
			op_stat_count(OP_STAT_TRACE_NO_MAPPING);
			return;
		}
		if (!room_for_frame(record, max_frames))
			return;
		add_user_frame(record, &place);
	}
}

void op_unwind_user(struct op_record *record, struct pt_regs *regs, struct op_mappings *mappings,
		    unsigned int max_frames)
{
	struct op_place place;

	if (!user_mode(regs) || !room_for_frame(record, max_frames))
		return;
	if (!op_mappings_resolve(mappings, instruction_pointer(regs), true, &place)) {
		op_stat_count(OP_STAT_NO_MAPPING);
		place = (struct op_place){ .cookie = OP_COOKIE_INVALID };
	}
	add_user_frame(record, &place);
	if (max_frames > 1)
		follow_frame_pointers(record, regs, mappings, max_frames);
}
