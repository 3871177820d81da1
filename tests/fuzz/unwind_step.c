// SPDX-License-Identifier: GPL-2.0-or-later
/* The input is a state, a stack and a table, which is walked as the module would walk it. */
#include <oprofile/stream.h>
#include <oprofile/unwind_step.h>

#include "tests/fuzz/fuzz.h"

#define MAX_READS 5
#define STACK_WORDS 16

struct input {
	u8 registers[OP_UNWIND_NR_REGISTERS + 1];
	u8 flags;
	u8 nr_rules;
	u8 stack[STACK_WORDS];
};

static unsigned int reads;

static bool read_stack(void *context, __u64 address, __u64 *ret)
{
	const struct input *input = context;

	if (++reads > MAX_READS || address % sizeof(u32))
		abort();
	if (address / sizeof(u64) >= STACK_WORDS)
		return false;
	*ret = input->stack[address / sizeof(u64)];
	return true;
}

static void walk(const struct input *input, const struct op_unwind_table *table)
{
	struct op_unwind_state state = { .sp = input->registers[OP_UNWIND_NR_REGISTERS],
					 .code_mask = UINT64_MAX,
					 .word_size = input->flags & 1 ? sizeof(u32) : sizeof(u64),
					 .frame_records_float = input->flags & 2 };

	for (int i = 0; i < OP_UNWIND_NR_REGISTERS; i++)
		state.registers[i] = input->registers[i];
	for (int depth = 0; depth < OP_MAX_DEPTH; depth++) {
		const struct op_unwind_rule *rule =
			op_unwind_table_find(table, op_unwind_address(&state));
		u64 sp = state.sp;

		reads = 0;
		if (op_unwind_step(&state, rule, read_stack, (void *)input) != OP_UNWIND_STEPPED)
			return;
		if (state.sp < sp && !(rule && (rule->flags & OP_UNWIND_SIGNAL)))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	const struct input *input = (const void *)bytes;
	_cleanup_free_ struct op_unwind_table *table = NULL;
	struct op_unwind_table counts;

	if (size < sizeof(*input) + sizeof(counts))
		return 0;
	size -= sizeof(*input);
	table = memcpy(malloc(size), input + 1, size);
	if (op_unwind_table_is_sound(table, size))
		walk(input, table);
	/* Few inputs get the two counts right by themselves. */
	counts = (struct op_unwind_table){ 1 + input->nr_rules % 4, 0 };
	if (size <= op_unwind_table_size(&counts))
		return 0;
	counts.nr_rows = (size - op_unwind_table_size(&counts)) / (sizeof(u32) + sizeof(u16));
	if (op_unwind_table_is_sound(memcpy(table, &counts, sizeof(counts)),
				     op_unwind_table_size(&counts)))
		walk(input, table);
	return 0;
}
