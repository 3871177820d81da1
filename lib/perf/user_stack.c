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
	.code_mask = UINT64_MAX,
};

/* No rule uses the spare register here. A program gets addresses above 48 bits only if it asks. */
const struct op_perf_registers op_perf_arm64_registers = {
	.sp = 31,
	.numbers = { [OP_UNWIND_PC] = 32,
		     [OP_UNWIND_FP] = 29,
		     [OP_UNWIND_SPARE] = 29,
		     [OP_UNWIND_LINK] = 30 },
	.code_mask = (1ULL << 48) - 1,
	.frame_records_float = true,
};

u64 op_perf_registers_mask(const struct op_perf_registers *registers)
{
	u64 mask = 1ULL << registers->sp;

	for (int i = 0; i < OP_UNWIND_NR_REGISTERS; i++)
		mask |= 1ULL << registers->numbers[i];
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
		.word_size = stack->abi == PERF_SAMPLE_REGS_ABI_32 ? sizeof(u32) : sizeof(u64),
		.frame_records_float = registers->frame_records_float,
	};

	for (int i = 0; i < OP_UNWIND_NR_REGISTERS; i++)
		state.registers[i] = value_of(stack, registers->numbers[i]);
	return state;
}

void op_stack_walk_run(struct op_stack_walk *walk, const struct op_perf_user_stack *stack)
{
	struct op_unwind_state state = first_state(walk->registers, stack);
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
		outcome = op_unwind_step(&state, rule, read_copy, &copy);
	}
	walk->is_whole = outcome == OP_UNWIND_AT_ROOT;
}
