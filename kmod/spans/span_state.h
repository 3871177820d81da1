/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the probes of calls and of deferred work share. */
#ifndef OP_SPAN_STATE_H
#define OP_SPAN_STATE_H

#include <linux/ktime.h>
#include <oprofile/spans.h>

#include "kmod/sampling/sample.h"
#include "kmod/spans/requests.h"
#include "kmod/stream/cpu_buffer.h"
#include "kmod/waits/waits.h"

#define OP_CALL_CACHE_BITS 9

struct op_open_span {
	u64 start; /* 0 if there is none */
	u32 number;
};

/* The spans of one thread, or of one CPU in another context. Only that context writes them. */
struct op_open_spans {
	struct op_open_span syscall;
	struct op_open_span function; /* the outermost */
	struct op_open_span deferred; /* the innermost */
	struct op_requester requester; /* of that one */
};

struct op_cached_calls {
	u64 key; /* the number, the class and the flags; 0 if there is no count */
	struct op_calls_record record;
};

/* One CPU's. It is used only between op_span_enter() and op_span_leave(). */
struct op_span_space {
	u64 flush_due;
	struct op_open_spans open[OP_NR_CONTEXTS];
	/* The highest class of each call so far, for the targets and for the rest. */
	u16 highest[OP_NR_CALL_NUMBERS][2];
	struct op_cached_calls counts[1 << OP_CALL_CACHE_BITS];
	union {
		struct op_sample_record scratch;
		u64 words[OP_RECORD_MAX_WORDS];
	};
};

struct op_span_state {
	bool is_active;
	bool target_only;
	u64 start;
	struct op_open_spans *of_threads; /* at the indexes of their entries in threads.h */
};

extern struct op_span_state op_spans;
/* A probe's own work may call a function that has a probe. */
DECLARE_PER_CPU(bool, op_span_is_busy);
DECLARE_PER_CPU(struct op_span_space *, op_span_space);

/* Where a probe runs. */
struct op_span_place {
	struct op_span_space *space;
	struct op_thread *thread; /* NULL outside a task */
	struct op_open_spans *open;
	enum op_context context;
	unsigned long irq_flags;
};

static __always_inline struct op_open_spans *op_spans_of(struct op_thread *thread)
{
	struct op_open_spans *open = &op_spans.of_threads[thread - op_threads->threads];

	if (unlikely(!thread->has_spans)) {
		*open = (struct op_open_spans){};
		thread->has_spans = true;
	}
	return open;
}

static __always_inline void op_span_leave(struct op_span_place *place)
{
	barrier();
	__this_cpu_write(op_span_is_busy, false);
	local_irq_restore(place->irq_flags);
}

/*
 * Turns interrupts off. Returns false, and leaves them as they were, if there is nothing to record.
 * @in_syscall saves the look at the context. Context: any but NMI.
 */
static __always_inline bool op_span_enter(struct op_span_place *place, bool in_syscall)
{
	local_irq_save(place->irq_flags);
	/* Pairs with the release in op_spans_start(), so that we see the tables cleared. */
	if (unlikely(!smp_load_acquire(&op_spans.is_active) || __this_cpu_read(op_span_is_busy))) {
		local_irq_restore(place->irq_flags);
		return false;
	}
	__this_cpu_write(op_span_is_busy, true);
	barrier();
	place->space = __this_cpu_read(op_span_space);
	place->context = in_syscall || (in_task() && !is_idle_task(current)) ? OP_CONTEXT_TASK :
									       op_current_context();
	if (place->context != OP_CONTEXT_TASK) {
		place->thread = NULL;
		place->open = &place->space->open[place->context];
		return true;
	}
	place->thread = op_thread_find(current) ?: op_waits_add_current();
	if (unlikely(!place->thread)) {
		op_span_leave(place);
		return false;
	}
	place->open = op_spans_of(place->thread);
	return true;
}

static __always_inline bool op_span_is_wanted(const struct op_span_place *place)
{
	return !op_spans.target_only ||
		(place->thread ? place->thread->is_target : op_task_is_target(current));
}

/* Whether a report may want to know what lies within this span. It errs towards yes. */
static __always_inline bool op_span_matters(const struct op_span_place *place, u64 start, u64 ns)
{
	return ns >= OP_LONG_WAIT_NS || op_cpu_observed_at() >= start ||
		(place->thread && place->thread->observed_at >= start);
}

#endif
