// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One call may wake a thousand threads, with interrupts off. They share one stack. The stack is
 * still the same if its return addresses are still in their places, and the task has not been back
 * in user space.
 */
#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/perf_event.h>
#include <linux/sched/task_stack.h>
#include <linux/vmalloc.h>

#include "kmod/base/task_switches.h"
#include "kmod/images/modules.h"
#include "kmod/sampling/sample.h"
#include "kmod/stream/cpu_buffer.h"
#include "kmod/waits/wakers.h"

/* Each CPU keeps its last one on top of these. */
#define NR_WAKERS 1024
#define WAKER_TRIES 16
/* Most wake-ups come alone, so the search for the return addresses waits for this many in a row. */
#define WAKES_BEFORE_MARKING 2
#define MAX_MARKS 48
/* A hash of this size rules out most words of a stack, without a look at each frame. */
#define FILTER_BITS 9
/* An interrupt's entry code runs on the stack of the code that it has stopped. */
#define MAX_ENTRY_FRAMES 2

struct waker {
	atomic_t users;
	union {
		struct op_sample_record record;
		u64 words[OP_RECORD_MAX_WORDS];
	};
};

/* One CPU's wake-ups in a row, which seem to come from one place. */
struct series {
	u16 number; /* of the last stack, of which this is a user; or 0 */
	u32 wakes;
	const unsigned long *sp;
	struct task_struct *task; /* only for comparing */
	u32 switches;
	u32 nr_marks; /* 0 unless the stack can be shared */
	struct {
		u32 word; /* counted from @sp */
		u32 value; /* the low half, as arm64 may sign the other */
	} marks[MAX_MARKS];
};

static struct waker *wakers;
static unsigned int nr_wakers;
static DEFINE_PER_CPU(struct series, all_series);

const struct op_sample_record *op_waker_stack(u16 number)
{
	return &wakers[number - 1].record;
}

void op_waker_put(u16 number)
{
	/* Orders our reads before the next use. Pairs with the cmpxchg in find_room(). */
	atomic_dec_return_release(&wakers[number - 1].users);
}

/* The new one has two users: the caller and its series. */
static u16 find_room(u32 seed)
{
	unsigned int try;

	for (try = 0; try < WAKER_TRIES; try++) {
		unsigned int index = reciprocal_scale(hash_32(seed + try, 32), nr_wakers);

		if (!atomic_read(&wakers[index].users) &&
		    !atomic_cmpxchg(&wakers[index].users, 0, 2))
			return index + 1;
	}
	return 0;
}

static bool has_user_stack(void)
{
	return in_task() && !(current->flags & PF_KTHREAD);
}

/* Returns a bit for each frame whose return address ends in @value. */
static u64 frames_with(const struct op_sample_record *stack, u32 value)
{
	u64 frames = 0;
	u32 frame;

	for (frame = 1; frame < stack->nr_kernel; frame++) {
		if ((u32)stack->frames[frame] == value)
			frames |= BIT_ULL(frame);
	}
	return frames;
}

/* Marks every word that equals a return address. Returns their number, or 0 if one is not found. */
static u32 mark(struct series *series, const struct op_sample_record *stack)
{
	const unsigned long *sp = series->sp,
			    *top = object_is_on_stack(sp) ? (void *)task_pt_regs(current) :
							    PTR_ALIGN(sp, PAGE_SIZE);
	u32 count = 0, nr_elsewhere = in_task() ? 0 : MAX_ENTRY_FRAMES, frame, word;
	DECLARE_BITMAP(filter, BIT(FILTER_BITS)) = {};
	u64 missing = 0;

	if (stack->nr_kernel > MAX_MARKS + MAX_ENTRY_FRAMES + 1)
		return 0;
	for (frame = 1; frame < stack->nr_kernel; frame++) {
		__set_bit(hash_32(stack->frames[frame], FILTER_BITS), filter);
		if (frame + nr_elsewhere < stack->nr_kernel)
			missing |= BIT_ULL(frame);
	}
	for (word = 0; sp + word < top; word++) {
		u32 value = READ_ONCE_NOCHECK(sp[word]);
		u64 frames = test_bit(hash_32(value, FILTER_BITS), filter) ?
			frames_with(stack, value) :
			0;

		if (!frames)
			continue;
		if (count == MAX_MARKS)
			return 0;
		series->marks[count].word = word;
		series->marks[count++].value = value;
		missing &= ~frames;
	}
	return missing ? 0 : count;
}

static bool marks_are_in_place(const struct series *series)
{
	u32 i;

	for (i = 0; i < series->nr_marks; i++) {
		if ((u32)READ_ONCE_NOCHECK(series->sp[series->marks[i].word]) !=
		    series->marks[i].value)
			return false;
	}
	return true;
}

static bool continues(const struct series *series, const void *sp)
{
	return series->number && series->sp == sp && series->task == current &&
		series->switches == op_task_switches(current) &&
		(!has_user_stack() || test_thread_flag(TIF_NOTIFY_RESUME)) &&
		op_waker_stack(series->number)->epoch == op_modules_epoch() &&
		marks_are_in_place(series);
}

static noinline u16 unwind(struct series *series, const void *sp, u64 now)
{
	struct pt_regs regs = {};

	if (series->number)
		op_waker_put(series->number);
	series->number = find_room(now);
	series->sp = sp;
	series->task = current;
	series->switches = op_task_switches(current);
	series->nr_marks = 0;
	if (!series->number) {
		op_stat_count(OP_STAT_NO_WAKER);
		return 0;
	}
	perf_fetch_caller_regs(&regs);
	op_sample_caller(&wakers[series->number - 1].record, &regs, now);
	/* This only makes the task look for work on its way out of the kernel, which clears it. */
	if (has_user_stack())
		set_thread_flag(TIF_NOTIFY_RESUME);
	if (++series->wakes == WAKES_BEFORE_MARKING)
		series->nr_marks = mark(series, op_waker_stack(series->number));
	return series->number;
}

noinline u16 op_waker_take(u64 now)
{
	const void *sp = __builtin_frame_address(0);
	struct series *series = this_cpu_ptr(&all_series);

	if (!continues(series, sp)) {
		series->wakes = 0;
	} else if (series->nr_marks) {
		atomic_inc(&wakers[series->number - 1].users);
		return series->number;
	}
	return unwind(series, sp, now);
}

unsigned long op_wakers_bytes(void)
{
	return (NR_WAKERS + num_possible_cpus()) * sizeof(*wakers);
}

int op_wakers_init(void)
{
	nr_wakers = NR_WAKERS + num_possible_cpus();
	wakers = vzalloc(op_wakers_bytes());
	return wakers ? 0 : -ENOMEM;
}

void op_wakers_deinit(void)
{
	vfree(wakers);
	wakers = NULL;
}

void op_wakers_clear(void)
{
	unsigned int i;
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(all_series, cpu).number = 0;
	for (i = 0; i < nr_wakers; i++)
		atomic_set(&wakers[i].users, 0);
}
