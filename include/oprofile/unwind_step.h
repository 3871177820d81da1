/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One step from a frame of a user stack to its caller. The module takes these steps in an NMI, and
 * operf on copies of stacks. Neither the rule nor the stack is trusted: a step has no loop that
 * they control, and reads at most five words, all through the caller's function.
 */
#ifndef OPROFILE_UNWIND_STEP_H
#define OPROFILE_UNWIND_STEP_H

#include <oprofile/unwind_table.h>

/* A stack may go on at a lower address so often. A shorter way back is a circle, or garbage. */
#define OP_MAX_STACK_SWITCHES 4
#define OP_MIN_STACK_SWITCH 2048

struct op_unwind_state {
	/* The caller sets these from the interrupted code, and zeroes the rest. */
	__u64 registers[OP_UNWIND_NR_REGISTERS];
	__u64 sp;
	__u64 code_mask; /* clears the signature in a return address */
	__u8 word_size;
	/* As on arm64, a frame pointer may point anywhere into its frame, and not at its end. */
	bool frame_records_float;

	bool is_at_call; /* the PC is a return address, and the link register is not known */
	bool came_by_frame_pointer;
	__u8 switches; /* of stacks */
	__u32 changed; /* see struct op_unwind_rule */
	/* Before a step from OP_UNWIND_FROM_OTHER, the caller sets this from the interrupted code.
	 */
	__u64 other;
};

enum op_unwind_outcome {
	OP_UNWIND_STEPPED,
	OP_UNWIND_AT_ROOT,
	OP_UNWIND_LOST,
};

/* Reads one aligned word of the stack. Returns false, and leaves *@ret alone, if it cannot. */
typedef bool op_stack_reader(void *context, __u64 address, __u64 *ret);

/* Returns an address in the frame's instruction. A return address may lie past its function. */
static inline __u64 op_unwind_address(const struct op_unwind_state *state)
{
	return state->registers[OP_UNWIND_PC] - state->is_at_call;
}

/*
 * Returns 1 if the frame, which has @rule, is to be shown one byte after op_unwind_address(). A
 * signal handler returns to the first instruction of a trampoline, which has made no call.
 */
static inline unsigned int op_unwind_shift(const struct op_unwind_state *state,
					   const struct op_unwind_rule *rule)
{
	return state->is_at_call && rule && (rule->flags & OP_UNWIND_SIGNAL);
}

static __always_inline bool op_unwind_read(const struct op_unwind_state *state,
					   op_stack_reader *read_word, void *context, __u64 address,
					   __u64 *ret)
{
	return !(address & (state->word_size - 1)) && read_word(context, address, ret);
}

/* Whether a frame pointer may lead to @address. Go and coroutines call across stacks. */
static __always_inline bool op_unwind_may_go_to(struct op_unwind_state *state, __u64 address)
{
	return address >= state->sp ||
		(state->is_at_call && state->sp - address >= OP_MIN_STACK_SWITCH &&
		 address >= OP_MIN_STACK_SWITCH && state->switches++ < OP_MAX_STACK_SWITCHES);
}

static __always_inline enum op_unwind_outcome
op_unwind_by_frame_pointer(struct op_unwind_state *state, op_stack_reader *read_word, void *context)
{
	__u64 *fp = &state->registers[OP_UNWIND_FP], *pc = &state->registers[OP_UNWIND_PC];
	__u64 record = *fp;

	/* Only in a chain of frame pointers does a zero mean the end. Elsewhere it may be data. */
	if (!record && state->came_by_frame_pointer)
		return OP_UNWIND_AT_ROOT;
	if (!op_unwind_may_go_to(state, record) ||
	    !op_unwind_read(state, read_word, context, record, fp) ||
	    !op_unwind_read(state, read_word, context, record + state->word_size, pc))
		return OP_UNWIND_LOST;
	*pc &= state->code_mask;
	state->sp = record + 2ULL * state->word_size;
	state->is_at_call = true;
	state->came_by_frame_pointer = true;
	state->changed = ~0U;
	return OP_UNWIND_STEPPED;
}

/* Returns false if the caller's PC cannot be had. */
static __always_inline bool op_unwind_restore(struct op_unwind_state *state,
					      const struct op_unwind_rule *rule, __u64 base,
					      __u64 frame, op_stack_reader *read_word,
					      void *context)
{
	unsigned int saved = rule->saved_near_frame | rule->saved_near_base, i;

	if (!(saved & 1U << OP_UNWIND_PC)) {
		if (state->is_at_call)
			return false;
		state->registers[OP_UNWIND_PC] = state->registers[OP_UNWIND_LINK];
	}
	for (i = 0; i < OP_UNWIND_NR_REGISTERS; i++) {
		__u64 address =
			(rule->saved_near_base & 1U << i ? base : frame) + rule->distances[i];

		/*
		 * In an epilogue, a rule still points at registers that have been popped. A copy of
		 * the stack lacks those words, but then the register has the value already.
		 */
		if ((saved & 1U << i) &&
		    !op_unwind_read(state, read_word, context, address, &state->registers[i]) &&
		    i == OP_UNWIND_PC)
			return false;
	}
	for (i = OP_UNWIND_FP; rule->lost && i < OP_UNWIND_NR_REGISTERS; i++)
		state->registers[i] = rule->lost & 1U << i ? 0 : state->registers[i];
	state->changed |= rule->changed;
	return true;
}

static __always_inline enum op_unwind_outcome op_unwind_by_rule(struct op_unwind_state *state,
								const struct op_unwind_rule *rule,
								op_stack_reader *read_word,
								void *context)
{
	bool is_signal = rule->flags & OP_UNWIND_SIGNAL;
	__u64 base = state->sp, frame;

	if (rule->base == OP_UNWIND_FROM_FP)
		base = state->registers[OP_UNWIND_FP];
	else if (rule->base == OP_UNWIND_FROM_SPARE)
		base = state->registers[OP_UNWIND_SPARE];
	else if (rule->base == OP_UNWIND_FROM_OTHER && (state->changed & 1U << rule->other))
		return OP_UNWIND_LOST;
	else if (rule->base == OP_UNWIND_FROM_OTHER)
		base = state->other;
	frame = base + rule->offset;
	if ((rule->flags & OP_UNWIND_INDIRECT) &&
	    !op_unwind_read(state, read_word, context, frame, &frame))
		return OP_UNWIND_LOST;
	frame += rule->addend;
	/* A function that has made a call has a frame. A signal may lead to any other stack. */
	if (!is_signal && (frame < state->sp || (frame == state->sp && state->is_at_call)) &&
	    (frame == state->sp || rule->base != OP_UNWIND_FROM_FP ||
	     !op_unwind_may_go_to(state, frame)))
		return OP_UNWIND_LOST;
	if (!op_unwind_restore(state, rule, base, frame, read_word, context))
		return OP_UNWIND_LOST;
	state->registers[OP_UNWIND_PC] &= state->code_mask;
	state->sp = frame;
	state->is_at_call = !is_signal;
	state->came_by_frame_pointer = false;
	return OP_UNWIND_STEPPED;
}

/*
 * Where frame records float, a step by frame pointer leaves the stack pointer unknown. If this
 * function has a record, the frame pointer leads to it, and @rule says where in the frame that is.
 */
static inline bool op_unwind_recover_sp(struct op_unwind_state *state,
					const struct op_unwind_rule *rule)
{
	__u64 sp = state->registers[OP_UNWIND_FP] - rule->distances[OP_UNWIND_FP] - rule->offset;

	if (!(rule->saved_near_frame & 1U << OP_UNWIND_FP) || !op_unwind_may_go_to(state, sp))
		return false;
	state->sp = sp;
	return true;
}

static inline enum op_unwind_base op_unwind_base_of(const struct op_unwind_rule *rule,
						    bool is_at_call)
{
	return !rule || (is_at_call && (rule->flags & OP_UNWIND_NOT_AT_CALLS)) ?
		OP_UNWIND_NO_ENTRY :
		rule->base;
}

/**
 * op_unwind_step() - move to the caller
 * @state: the present frame
 * @rule: the rule for op_unwind_address(), or NULL to follow the frame pointer
 * @read_word: reads the stack
 * @context: for @read_word
 *
 * Signal frames can form a circle, so the caller must limit the number of steps.
 *
 * Context: any.
 *
 * Return: whether there is a caller. @state is of no further use if there is none.
 */
static __always_inline enum op_unwind_outcome op_unwind_step(struct op_unwind_state *state,
							     const struct op_unwind_rule *rule,
							     op_stack_reader *read_word,
							     void *context)
{
	enum op_unwind_base base = op_unwind_base_of(rule, state->is_at_call);
	bool lacks_sp = state->came_by_frame_pointer && state->frame_records_float;

	if (base == OP_UNWIND_ROOT)
		return OP_UNWIND_AT_ROOT;
	if (base == OP_UNWIND_TOO_HARD)
		return OP_UNWIND_LOST;
	if (base == OP_UNWIND_NO_ENTRY)
		return op_unwind_by_frame_pointer(state, read_word, context);
	if (base == OP_UNWIND_FROM_SP && lacks_sp && !op_unwind_recover_sp(state, rule))
		return OP_UNWIND_LOST;
	return op_unwind_by_rule(state, rule, read_word, context);
}

#endif
