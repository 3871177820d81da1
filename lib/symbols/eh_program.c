// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libdw can run these programs too, but starts each one again for every address that it is asked
 * about. That takes seconds for a compiler, whose processes are gone by then.
 */
#include <dwarf.h>

#include "lib/symbols/eh_program.h"

#define MAX_REMEMBERED 8
#define OPERAND_MASK 0x3f
#define PLT_ENTRY_SIZE 16
#define MAX_PLT_SIZE (1 << 20)
/* On arm64, these two say that the return address is now signed, or no longer. */
#define DW_CFA_NEGATE_RA_STATE 0x2d
#define DW_CFA_NEGATE_RA_STATE_WITH_PC 0x2c

enum whereabouts {
	UNCHANGED,
	UNDEFINED,
	NEAR_FRAME, /* at the frame's address + offset */
	NEAR_REGISTER, /* at the register's value + offset */
	IN_REGISTER,
	COMPUTED,
};

struct saved {
	enum whereabouts how;
	u64 column; /* of that register */
	u64 offset;
};

/* What the program has said so far. */
struct row {
	u64 column; /* of the register that the frame's address comes from */
	u64 offset;
	u64 addend;
	bool is_indirect;
	bool is_computed; /* by an expression of an unknown form */
	u8 plt_push_end; /* if not 0, a word has been pushed from this byte of a PLT entry on */
	u32 changed; /* see struct op_unwind_rule */
	struct saved saved[OP_UNWIND_NR_REGISTERS];
};

struct machine {
	const struct op_eh_common *common;
	const struct op_eh_registers *registers;
	op_rule_taker *take;
	void *context;
	u64 address;
	u64 end;
	struct row row;
	struct row initial;
	struct row remembered[MAX_REMEMBERED];
	size_t depth;
};

static bool fits_32_bits(u64 value)
{
	return (s64)value == (int32_t)value;
}

static enum op_unwind_base base_of(const struct machine *machine)
{
	const struct row *row = &machine->row;

	if (row->saved[OP_UNWIND_PC].how == UNDEFINED)
		return OP_UNWIND_ROOT;
	if (row->is_computed || !fits_32_bits(row->offset) || row->addend > INT16_MAX)
		return OP_UNWIND_TOO_HARD;
	if (row->column == machine->registers->sp)
		return OP_UNWIND_FROM_SP;
	if (row->column == machine->registers->fp)
		return OP_UNWIND_FROM_FP;
	if (row->column == machine->registers->spare)
		return OP_UNWIND_FROM_SPARE;
	return row->column < machine->registers->count ? OP_UNWIND_FROM_OTHER : OP_UNWIND_TOO_HARD;
}

/* Returns whether the register is saved in a place that @rule can name. */
static bool add_saved(struct op_unwind_rule *rule, const struct row *row, int number)
{
	const struct saved *saved = &row->saved[number];

	if (!fits_32_bits(saved->offset))
		return false;
	if (saved->how == NEAR_FRAME)
		rule->saved_near_frame |= 1U << number;
	else if (saved->how == NEAR_REGISTER && saved->column == row->column)
		rule->saved_near_base |= 1U << number;
	else
		return false;
	rule->distances[number] = (int32_t)saved->offset;
	return true;
}

static bool returns_through_link(const struct machine *machine)
{
	const struct saved *pc = &machine->row.saved[OP_UNWIND_PC];

	if (pc->how == IN_REGISTER)
		return pc->column == machine->registers->link;
	return pc->how == UNCHANGED && machine->common->return_column == machine->registers->link;
}

static struct op_unwind_rule make_rule(const struct machine *machine)
{
	const struct row *row = &machine->row;
	struct op_unwind_rule rule = { .base = base_of(machine) };

	if (rule.base == OP_UNWIND_ROOT || rule.base == OP_UNWIND_TOO_HARD)
		return rule;
	if (!add_saved(&rule, row, OP_UNWIND_PC) && !returns_through_link(machine))
		return (struct op_unwind_rule){ .base = OP_UNWIND_TOO_HARD };
	for (int number = OP_UNWIND_PC + 1; number < OP_UNWIND_NR_REGISTERS; number++) {
		if (row->saved[number].how != UNCHANGED && !add_saved(&rule, row, number))
			rule.lost |= 1U << number;
	}
	rule.other = rule.base == OP_UNWIND_FROM_OTHER ? (u8)row->column : 0;
	rule.changed = row->changed;
	rule.offset = (int32_t)row->offset;
	rule.addend = (int16_t)row->addend;
	rule.flags = (row->is_indirect ? OP_UNWIND_INDIRECT : 0) |
		(machine->common->is_signal ? OP_UNWIND_SIGNAL : 0);
	return rule;
}

/* The one expression for a whole PLT becomes two plain rules for each of its entries. */
static void give_plt_rules(const struct machine *machine, struct op_unwind_rule rule, u64 end)
{
	for (u64 left = MIN(end - machine->address, MAX_PLT_SIZE), address = machine->address; left;
	     left--, address++) {
		u64 place = address % PLT_ENTRY_SIZE;

		rule.addend = place >= machine->row.plt_push_end ? sizeof(u64) : 0;
		if (address == machine->address || !place || place == machine->row.plt_push_end)
			machine->take(machine->context, address, &rule);
	}
}

static void advance(struct machine *machine, u64 distance)
{
	struct op_unwind_rule rule = make_rule(machine);
	u64 end = machine->address + MIN(distance, machine->end - machine->address);

	if (machine->row.plt_push_end)
		give_plt_rules(machine, rule, end);
	else if (end > machine->address)
		machine->take(machine->context, machine->address, &rule);
	machine->address = end;
}

/* Returns the enum op_unwind_register for @column, or -1 if a walk does not follow it. */
static int number_of(const struct machine *machine, u64 column)
{
	if (column == machine->common->return_column)
		return OP_UNWIND_PC;
	if (column == machine->registers->fp)
		return OP_UNWIND_FP;
	if (column == machine->registers->spare)
		return OP_UNWIND_SPARE;
	return column == machine->registers->link ? OP_UNWIND_LINK : -1;
}

static void note_change(struct machine *machine, u64 column, bool is_changed)
{
	if (column < machine->registers->count)
		machine->row.changed =
			(machine->row.changed & ~(1U << column)) | (u32)is_changed << column;
}

static void save(struct machine *machine, u64 column, struct saved saved)
{
	int number = number_of(machine, column);

	note_change(machine, column, saved.how != UNCHANGED);
	if (number >= 0)
		machine->row.saved[number] = saved;
}

static void save_near_frame(struct machine *machine, u64 column, u64 factored)
{
	save(machine, column,
	     (struct saved){ .how = NEAR_FRAME,
			     .offset = factored * machine->common->data_factor });
}

static void restore(struct machine *machine, u64 column)
{
	int number = number_of(machine, column);

	note_change(machine, column, false);
	if (number >= 0)
		machine->row.saved[number] = machine->initial.saved[number];
}

static struct op_cursor take_expression(struct op_cursor *program)
{
	return op_cursor_take(program, op_cursor_unsigned(program));
}

/* Reads the start of an expression. Returns false unless that is a register plus an offset. */
static bool take_register_sum(struct op_cursor *expression, u64 *column, u64 *offset)
{
	*column = op_cursor_number(expression, 1) - DW_OP_breg0;
	*offset = op_cursor_signed(expression);
	return *column <= DW_OP_breg31 - DW_OP_breg0 && !expression->has_overrun;
}

static void save_by_expression(struct machine *machine, u64 column, struct op_cursor expression)
{
	struct saved saved = { .how = NEAR_REGISTER };

	if (!take_register_sum(&expression, &saved.column, &saved.offset) ||
	    op_cursor_left(&expression))
		saved.how = COMPUTED;
	save(machine, column, saved);
}

/* The rest of x86-64's expression for a PLT adds 8 if rip % 16 >= N. Returns N, or 0. */
static u8 match_plt(struct op_cursor expression)
{
	static const u8 head[] = { DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and };
	static const u8 tail[] = { DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus };
	u8 place;

	if (op_cursor_left(&expression) != sizeof(head) + 1 + sizeof(tail) ||
	    memcmp(expression.at, head, sizeof(head)) != 0 ||
	    memcmp(expression.end - sizeof(tail), tail, sizeof(tail)) != 0)
		return 0;
	place = expression.at[sizeof(head)] - DW_OP_lit0;
	return place < PLT_ENTRY_SIZE ? place : 0;
}

static bool take_operation(struct op_cursor *expression, u8 operation)
{
	return op_cursor_left(expression) && *expression->at == operation &&
		op_cursor_number(expression, 1);
}

static void define_frame(struct row *row, u64 column, u64 offset)
{
	row->column = column;
	row->offset = offset;
	row->addend = row->plt_push_end = 0;
	row->is_indirect = row->is_computed = false;
}

/* Beside PLTs, these come from signal frames, realigned stacks and hand-written code. */
static void define_frame_by_expression(struct row *row, struct op_cursor expression)
{
	u64 column, offset;
	bool is_known = take_register_sum(&expression, &column, &offset);

	define_frame(row, column, offset);
	row->plt_push_end = match_plt(expression);
	row->is_indirect = take_operation(&expression, DW_OP_deref);
	if (take_operation(&expression, DW_OP_plus_uconst))
		row->addend = op_cursor_unsigned(&expression);
	row->is_computed = !is_known || (op_cursor_left(&expression) && !row->plt_push_end);
}

/* Runs an instruction whose first operand is a register. Returns false for any other. */
static bool run_for_column(struct machine *machine, u8 instruction, struct op_cursor *program)
{
	u64 column = op_cursor_unsigned(program);

	switch (instruction) {
	case DW_CFA_def_cfa:
		define_frame(&machine->row, column, op_cursor_unsigned(program));
		return true;
	case DW_CFA_def_cfa_sf:
		define_frame(&machine->row, column,
			     op_cursor_signed(program) * machine->common->data_factor);
		return true;
	case DW_CFA_def_cfa_register:
		machine->row.column = column;
		return true;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		save_near_frame(
			machine, column,
			op_cursor_leb128(program, instruction == DW_CFA_offset_extended_sf));
		return true;
	case DW_CFA_restore_extended:
		restore(machine, column);
		return true;
	case DW_CFA_undefined:
		save(machine, column, (struct saved){ .how = UNDEFINED });
		return true;
	case DW_CFA_same_value:
		save(machine, column, (struct saved){ .how = UNCHANGED });
		return true;
	case DW_CFA_register:
		save(machine, column,
		     (struct saved){ IN_REGISTER, op_cursor_unsigned(program), 0 });
		return true;
	case DW_CFA_expression:
		save_by_expression(machine, column, take_expression(program));
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		op_cursor_unsigned(program);
		save(machine, column, (struct saved){ .how = COMPUTED });
		return true;
	case DW_CFA_val_expression:
		take_expression(program);
		save(machine, column, (struct saved){ .how = COMPUTED });
		return true;
	default:
		return false;
	}
}

/* Returns false if the rest of the program cannot be understood. */
static bool run_instruction(struct machine *machine, struct op_cursor *program)
{
	const struct op_eh_common *common = machine->common;
	u8 instruction = op_cursor_number(program, 1), operand = instruction & OPERAND_MASK;

	switch (instruction - operand ?: instruction) {
	case DW_CFA_advance_loc:
		advance(machine, operand * common->code_factor);
		return true;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		advance(machine,
			op_cursor_number(program, 1U << (instruction - DW_CFA_advance_loc1)) *
				common->code_factor);
		return true;
	case DW_CFA_offset:
		save_near_frame(machine, operand, op_cursor_unsigned(program));
		return true;
	case DW_CFA_restore:
		restore(machine, operand);
		return true;
	case DW_CFA_def_cfa_offset:
		machine->row.offset = op_cursor_unsigned(program);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		machine->row.offset = op_cursor_signed(program) * common->data_factor;
		return true;
	case DW_CFA_def_cfa_expression:
		define_frame_by_expression(&machine->row, take_expression(program));
		return true;
	case DW_CFA_remember_state:
		if (machine->depth == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->depth++] = machine->row;
		return true;
	case DW_CFA_restore_state:
		if (!machine->depth)
			return false;
		machine->row = machine->remembered[--machine->depth];
		return true;
	case DW_CFA_GNU_args_size:
		op_cursor_unsigned(program);
		return true;
	case DW_CFA_nop:
	case DW_CFA_NEGATE_RA_STATE:
	case DW_CFA_NEGATE_RA_STATE_WITH_PC:
		return true;
	default:
		return run_for_column(machine, instruction, program);
	}
}

static bool run(struct machine *machine, struct op_cursor program)
{
	while (op_cursor_left(&program)) {
		if (!run_instruction(machine, &program))
			return false;
	}
	return !program.has_overrun;
}

void op_eh_program_run(const struct op_eh_frame *frame, const struct op_eh_entry *entry,
		       const struct op_eh_registers *registers, op_rule_taker *take, void *context)
{
	struct machine machine;
	bool is_understood;

	/* An initializer would clear the remembered rows too, which is slow. */
	machine.common = &frame->commons.items[entry->common];
	machine.registers = registers;
	machine.take = take;
	machine.context = context;
	machine.address = entry->start;
	machine.end = entry->end;
	machine.row = machine.initial = (struct row){ .is_computed = true };
	machine.depth = 0;
	is_understood = run(&machine, machine.common->program);
	machine.initial = machine.row;
	if (!is_understood || !run(&machine, entry->program))
		machine.row = (struct row){ .is_computed = true };
	advance(&machine, UINT64_MAX);
}
