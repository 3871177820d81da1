// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/symbols/scrub.h"

#ifdef __x86_64__
#include <Zydis/Decoder.h>

#define INT3 0xcc
#define PAGE_BYTES 4096
/* The kernel is moved by multiples of this. */
#define LEAST_SHIFT (2 << 20)

struct sweep {
	struct op_scrub *scrub;
	ZydisDecodedInstruction instruction;
	size_t offset; /* of that instruction */
	bool is_reached; /* from the one before it */
	bool has_met_breakpoint;
};

/* Masks, factors and the 32-bit sums of hashes are known constants, however much like addresses. */
static bool has_use_for_address(const ZydisDecodedInstruction *instruction, bool is_displacement)
{
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
		return instruction->operand_width == 64;
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_IMUL:
		return is_displacement;
	default:
		return true;
	}
}

static bool remove_field(struct sweep *sweep, size_t field, size_t bits, u64 address,
			 bool is_relative)
{
	const ZydisDecodedInstruction *instruction = &sweep->instruction;
	bool is_displacement = field == instruction->raw.disp.offset;
	struct op_scrubbed removed = {
		.offset = (u32)(sweep->offset + field),
		.is_jump = instruction->mnemonic == ZYDIS_MNEMONIC_JMP &&
			instruction->raw.imm[0].is_relative,
		.may_be_constant = !is_relative,
		.address = is_relative || has_use_for_address(instruction, is_displacement) ?
			address :
			0,
	};

	memset(sweep->scrub->bytes + removed.offset, 0, bits / 8);
	return op_array_push(&sweep->scrub->removed, removed);
}

static u64 relative_to_end(const struct sweep *sweep, s64 distance)
{
	return sweep->scrub->start + sweep->offset + sweep->instruction.length + distance;
}

static bool scrub_displacement(struct sweep *sweep)
{
	const ZydisDecodedInstructionRaw *raw = &sweep->instruction.raw;
	bool is_relative = (sweep->instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM) &&
		raw->modrm.mod == 0 && raw->modrm.rm == 5;
	u64 address = is_relative ? relative_to_end(sweep, raw->disp.value) : (u64)raw->disp.value;

	if (raw->disp.size < 32 ||
	    (is_relative ? op_scrub_is_inside(sweep->scrub, address) :
			   !op_may_be_kernel_address(address)))
		return true;
	return remove_field(sweep, raw->disp.offset, raw->disp.size, address, is_relative);
}

/*
 * Whether the immediate may be a symbol less the kernel's fixed base. A compiler has shorter ways
 * to move a small constant into a register. This must not depend on the boot, or it would give that
 * away by the constants that it hides.
 */
static bool may_be_physical_address(const ZydisDecodedInstruction *instruction)
{
	u64 value = instruction->raw.imm[0].value.u;

	if (instruction->operand_width != 64 || value < LEAST_SHIFT || value > UINT32_MAX)
		return false;
	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return instruction->raw.imm[0].size == 64 || instruction->raw.modrm.mod == 3;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_XOR:
		return value % PAGE_BYTES == 0;
	default:
		return false;
	}
}

static bool scrub_immediate(struct sweep *sweep)
{
	const struct ZydisDecodedInstructionRawImm_ *immediate = sweep->instruction.raw.imm;
	u64 value = immediate->value.u;
	bool is_address;

	if (!immediate->is_relative && may_be_physical_address(&sweep->instruction))
		return remove_field(sweep, immediate->offset, immediate->size, 0, false);
	if (immediate->is_relative) {
		value = relative_to_end(sweep, immediate->value.s);
		is_address = !op_scrub_is_inside(sweep->scrub, value);
		if (!is_address && sweep->scrub->bytes[value - sweep->scrub->start] == INT3)
			return false;
	} else {
		is_address =
			sweep->instruction.operand_width == 64 && op_may_be_kernel_address(value);
	}
	return !is_address ||
		remove_field(sweep, immediate->offset, immediate->size, value,
			     immediate->is_relative);
}

/* Speculation is caught by an int3 after each of these. */
static bool goes_on(const struct sweep *sweep)
{
	const ZydisDecodedInstruction *instruction = &sweep->instruction;

	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_INT3:
		return false;
	case ZYDIS_MNEMONIC_CALL:
		return !instruction->raw.imm[0].is_relative ||
			!op_scrub_is_inside(
				sweep->scrub,
				relative_to_end(sweep, instruction->raw.imm[0].value.s));
	default:
		return true;
	}
}

/*
 * A kprobe replaces the first byte of an instruction, and the rest would then be misread. So only
 * padding may follow an int3 that can be reached.
 */
static bool is_trustworthy(struct sweep *sweep)
{
	ZydisMnemonic mnemonic = sweep->instruction.mnemonic;

	sweep->has_met_breakpoint |= mnemonic == ZYDIS_MNEMONIC_INT3 && sweep->is_reached;
	if (mnemonic != ZYDIS_MNEMONIC_NOP)
		sweep->is_reached = goes_on(sweep);
	return !sweep->has_met_breakpoint || mnemonic == ZYDIS_MNEMONIC_INT3 ||
		mnemonic == ZYDIS_MNEMONIC_NOP;
}

/* In a module, zeros fill the gap to the next section. */
static bool is_at_end(const struct sweep *sweep)
{
	size_t at = sweep->offset;

	while (at < sweep->scrub->size && !sweep->scrub->bytes[at])
		at++;
	return at == sweep->scrub->size;
}

bool op_scrub_x86(struct op_scrub *scrub)
{
	struct sweep sweep = { .scrub = scrub, .is_reached = true };
	ZydisDecoder decoder;

	/* The memory of BPF programs that have gone is filled with this. */
	if (!scrub->size || scrub->bytes[0] == INT3)
		return false;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, true);
	for (; !is_at_end(&sweep); sweep.offset += sweep.instruction.length) {
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(
			    &decoder, NULL, scrub->bytes + sweep.offset, scrub->size - sweep.offset,
			    &sweep.instruction)) ||
		    !is_trustworthy(&sweep) || !scrub_displacement(&sweep) ||
		    !scrub_immediate(&sweep))
			return false;
	}
	return true;
}
#endif
