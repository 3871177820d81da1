// SPDX-License-Identifier: GPL-2.0-or-later
#include <oprofile/unwind_step.h>

#include "lib/perf/user_stack.h"

struct copy {
	const struct op_perf_user_stack *stack;
	u64 address; /* of its first byte */
	size_t word_size;
};

const struct op_perf_registers op_perf_x86_64_registers = {
	.sp = 7,
	.numbers = { [OP_UNWIND_PC] = 8,
		     [OP_UNWIND_FP] = 6,
		     [OP_UNWIND_SPARE] = 1,
		     [OP_UNWIND_LINK] = 5 },
	.others = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23 },
	.code_mask = UINT64_MAX,
};

/* No rule uses the spare register here. A program gets addresses above 48 bits only if it asks. */
const struct op_perf_registers op_perf_arm64_registers = {
	.sp = 31,
	.numbers = { [OP_UNWIND_PC] = 32,
		     [OP_UNWIND_FP] = 29,
		     [OP_UNWIND_SPARE] = 29,
		     [OP_UNWIND_LINK] = 30 },
	.others = { 0,	1,  2,	3,  4,	5,  6,	7,  8,	9,  10, 11, 12, 13, 14, 15,
		    16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 },
	.code_mask = (1ULL << 48) - 1,
	.frame_records_float = true,
};

u64 op_perf_registers_mask(const struct op_perf_registers *registers)
{
	u64 mask = 1ULL << registers->sp;

	for (int i = 0; i < OP_UNWIND_NR_REGISTERS; i++)
		mask |= 1ULL << registers->numbers[i];
	for (int i = 0; i < OP_UNWIND_NR_OTHERS; i++)
		mask |= 1ULL << registers->others[i];
	return mask;
}

static u64 value_of(const struct op_perf_user_stack *stack, u8 number)
{
	u64 bit = 1ULL << number;

	return stack->mask & bit ? stack->registers[__builtin_popcountll(stack->mask & (bit - 1))] :
				   0;
}

static bool read_copy(void *context, __u64 address, __u64 *ret)
{
	const struct copy *copy = context;
	u64 offset = address - copy->address;

	if (copy->stack->size < copy->word_size || offset > copy->stack->size - copy->word_size)
		return false;
	*ret = 0;
	if (copy->word_size == sizeof(u64))
		memcpy(ret, copy->stack->bytes + offset, sizeof(u64));
	else
		memcpy(ret, copy->stack->bytes + offset, sizeof(u32));
	return true;
}

static struct op_unwind_state first_state(const struct op_perf_registers *registers,
					  const struct op_perf_user_stack *stack)
{
	struct op_unwind_state state = {
		.sp = value_of(stack, registers->sp),
		.code_mask = registers->code_mask,
		.word_size = stack->abi & PERF_SAMPLE_REGS_ABI_32 ? sizeof(u32) : sizeof(u64),
		.frame_records_float = registers->frame_records_float,
	};

	for (int i = 0; i < OP_UNWIND_NR_REGISTERS; i++)
		state.registers[i] = value_of(stack, registers->numbers[i]);
	return state;
}

u64 op_stack_walk_link(const struct op_stack_walk *walk, const struct op_perf_user_stack *stack,
		       u64 pc)
{
	struct op_frame frame = op_processes_resolve(walk->processes, walk->process, pc);
	const struct op_unwind_rule *rule =
		frame.image ? op_unwind_table_find(frame.image->unwind_table, frame.address) : NULL;

	if (!rule || rule->base < OP_UNWIND_FROM_SP ||
	    ((rule->saved_near_frame | rule->saved_near_base) & 1U << OP_UNWIND_PC))
		return 0;
	return value_of(stack, walk->registers->numbers[OP_UNWIND_LINK]) &
		walk->registers->code_mask;
}

/* Whether the frame pointer is this function's own, so that following it skips no caller. */
static bool has_frame_record(const struct op_unwind_state *state, const struct op_unwind_rule *rule)
{
	enum op_unwind_base base = op_unwind_base_of(rule, state->is_at_call);
	const u8 fp = 1U << OP_UNWIND_FP, both = fp | 1U << OP_UNWIND_PC;

	if (base == OP_UNWIND_NO_ENTRY)
		return true;
	if (state->frame_records_float)
		return (rule->saved_near_frame & both) == both &&
			(state->is_at_call || base == OP_UNWIND_FROM_FP);
	if (base != OP_UNWIND_FROM_FP)
		return false;
	if (rule->saved_near_base & fp)
		return !rule->distances[OP_UNWIND_FP];
	return (rule->saved_near_frame & fp) &&
		(s64)rule->offset + rule->distances[OP_UNWIND_FP] == 0;
}

/* How far the walk has come along the kernel's chain. */
struct link {
	u64 index; /* of the next return address */
	u64 fp; /* at which the kernel has read that */
	bool is_beyond_copy; /* only the chain is left, and the state has nothing but its PC */
};

static enum op_unwind_outcome step(const struct op_stack_walk *walk, struct op_unwind_state *state,
				   const struct op_unwind_rule *rule, struct copy *copy,
				   struct link *link)
{
	bool is_linked = link->index < walk->chain_length && has_frame_record(state, rule) &&
		(link->is_beyond_copy || state->registers[OP_UNWIND_FP] == link->fp);
	enum op_unwind_outcome outcome =
		rule && rule->base == OP_UNWIND_ROOT ? OP_UNWIND_AT_ROOT : OP_UNWIND_LOST;
	u64 next = is_linked ? walk->chain[link->index] & state->code_mask : 0;

	if (rule && rule->base == OP_UNWIND_FROM_OTHER)
		state->other = value_of(copy->stack, walk->registers->others[rule->other]);
	if (!link->is_beyond_copy)
		outcome = op_unwind_step(state, rule, read_copy, copy);
	if (!is_linked || outcome == OP_UNWIND_AT_ROOT)
		return outcome;
	if (outcome == OP_UNWIND_LOST) {
		link->is_beyond_copy = state->is_at_call = true;
		state->registers[OP_UNWIND_PC] = next;
	}
	link->index = state->registers[OP_UNWIND_PC] == next ? link->index + 1 : UINT64_MAX;
	link->fp = state->registers[OP_UNWIND_FP];
	return OP_UNWIND_STEPPED;
}

void op_stack_walk_run(struct op_stack_walk *walk, const struct op_perf_user_stack *stack)
{
	struct op_unwind_state state = first_state(walk->registers, stack);
	struct link link = { .index = 1, .fp = state.registers[OP_UNWIND_FP] };
	struct copy copy = { stack, state.sp, state.word_size };
	enum op_unwind_outcome outcome = OP_UNWIND_STEPPED;

	while (outcome == OP_UNWIND_STEPPED && walk->count < walk->room) {
		struct op_frame frame = op_processes_resolve(walk->processes, walk->process,
							     op_unwind_address(&state));
		const struct op_unwind_rule *rule;

		if (!frame.image)
			break;
		if (frame.image->awaits_unwind_table) {
			walk->awaited = frame.image;
			break;
		}
		rule = op_unwind_table_find(frame.image->unwind_table, frame.address);
		frame.address += op_unwind_shift(&state, rule);
		walk->frames[walk->count++] = frame;
		/* Without the file's table, frame pointers could skip callers. No 32-bit file has
		 * one. */
		if (!frame.image->unwind_table && frame.image->row.kind == OP_IMAGE_FILE &&
		    state.word_size == sizeof(u64))
			break;
		outcome = step(walk, &state, rule, &copy, &link);
	}
	walk->is_whole = outcome == OP_UNWIND_AT_ROOT;
}
