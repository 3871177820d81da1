// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/symbols/arm64_code.h"

#define FP 29
#define LR 30
#define SP 31
#define MAX_INSTRUCTIONS 65536

#define FITS(word, mask, pattern) (((word) & (mask)) == (pattern))

/* An instruction that is still to be looked at, and the rule that holds there. */
struct path {
	size_t index;
	struct op_unwind_rule rule;
};

struct tracer {
	OP_ARRAY(struct path) paths;
	bool no_memory;
};

static const struct op_unwind_rule at_entry = { .base = OP_UNWIND_FROM_SP };

static int signed_field(u32 word, int lowest, int width)
{
	int value = (int)(word >> lowest & ((1U << width) - 1));

	return value - (value >> (width - 1) << width);
}

/* Notes that a register is stored at, or loaded from, this @distance from the stack pointer. */
static void transfer(struct op_unwind_rule *rule, u32 number, int distance, bool is_load)
{
	int which = number == LR ? OP_UNWIND_PC : OP_UNWIND_FP;
	bool is_saved = rule->saved_near_frame & 1U << which;

	if ((number != FP && number != LR) || is_saved != is_load ||
	    (is_load && rule->distances[which] != distance - rule->offset))
		return;
	rule->saved_near_frame ^= 1U << which;
	rule->distances[which] = is_load ? 0 : distance - rule->offset;
}

/* The stack pointer moves by @distance before or after the access, or it stays. */
static void access_stack(struct op_unwind_rule *rule, u32 word, bool is_pair, int distance,
			 bool before, bool after)
{
	bool is_load = word & 1U << 22, is_vector = word & 1U << 26;
	int at = before || after ? 0 : distance;

	rule->offset -= before ? distance : 0;
	if (!is_vector)
		transfer(rule, word & 31, at, is_load);
	if (!is_vector && is_pair)
		transfer(rule, word >> 10 & 31, at + 8, is_load);
	rule->offset -= after ? distance : 0;
}

static void apply(struct op_unwind_rule *rule, u32 word)
{
	int twelve_bits = (int)(word >> 10 & 0xfff);

	if ((word >> 5 & 31) != SP)
		return;
	if (FITS(word, 0xbf80001f, 0x9100001f)) /* add or sub, to sp */
		rule->offset +=
			(word & 1U << 30 ? 1 : -1) * (twelve_bits << (word & 1U << 22 ? 12 : 0));
	else if (FITS(word, 0xfe000000, 0xa8000000) ||
		 FITS(word, 0xfe000000, 0x6c000000)) /* stp, ldp */
		access_stack(rule, word, true, 8 * signed_field(word, 15, 7), (word >> 23 & 3) == 3,
			     (word >> 23 & 3) == 1);
	else if (FITS(word, 0xfba00400, 0xf8000400)) /* str or ldr that moves sp */
		access_stack(rule, word, false, signed_field(word, 12, 9), word & 1U << 11,
			     !(word & 1U << 11));
	else if (FITS(word, 0xff800000, 0xf9000000)) /* any other str or ldr */
		access_stack(rule, word, false, 8 * twelve_bits, false, false);
}

static void follow(struct tracer *tracer, size_t index, struct op_unwind_rule rule)
{
	tracer->no_memory |= !op_array_push(&tracer->paths, ((struct path){ index, rule }));
}

static void follow_successors(struct tracer *tracer, struct path path, u32 word)
{
	if (FITS(word, 0xfc000000, 0x94000000)) /* bl */
		follow(tracer, path.index + signed_field(word, 0, 26), at_entry);
	else if (FITS(word, 0xff000000, 0x54000000) ||
		 FITS(word, 0x7e000000, 0x34000000)) /* b.cond, cbz */
		follow(tracer, path.index + signed_field(word, 5, 19), path.rule);
	else if (FITS(word, 0x7e000000, 0x36000000)) /* tbz */
		follow(tracer, path.index + signed_field(word, 5, 14), path.rule);

	if (FITS(word, 0xfc000000, 0x14000000)) /* b */
		follow(tracer, path.index + signed_field(word, 0, 26), path.rule);
	else if (!FITS(word, 0xffbf0000, 0xd61f0000) &&
		 !FITS(word, 0xffe00000, 0xd4200000)) /* not ret, br or brk */
		follow(tracer, path.index + 1, path.rule);
}

static void follow_exported(struct tracer *tracer, const struct op_elf *file, u64 start)
{
	Elf_Data *symbols = elf_getdata(op_elf_section_of_type(file, SHT_DYNSYM), NULL);
	GElf_Sym symbol;

	for (int i = 1; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			follow(tracer, (symbol.st_value - start) / OP_ARM64_INSTRUCTION_SIZE,
			       at_entry);
	}
}

bool op_arm64_code_find_rules(const struct op_elf *file, op_rule_taker *take, void *context)
{
	GElf_Shdr header;
	const Elf_Data *text = op_elf_section_data(file, ".text", &header);
	size_t count = text ? MIN(text->d_size / OP_ARM64_INSTRUCTION_SIZE, MAX_INSTRUCTIONS) : 0;
	_cleanup_free_ bool *seen = calloc(count + 1, sizeof(bool));
	struct tracer tracer = { .no_memory = !seen };

	if (count)
		follow_exported(&tracer, file, header.sh_addr);
	while (!tracer.no_memory && tracer.paths.count) {
		struct path path = tracer.paths.items[--tracer.paths.count];
		u32 word;

		if (path.index >= count || seen[path.index] || abs(path.rule.offset) > 1 << 24)
			continue;
		seen[path.index] = true;
		take(context, header.sh_addr + path.index * OP_ARM64_INSTRUCTION_SIZE, &path.rule);
		memcpy(&word, (const u8 *)text->d_buf + path.index * sizeof(word), sizeof(word));
		apply(&path.rule, word);
		follow_successors(&tracer, path, word);
	}
	free(tracer.paths.items);
	return !tracer.no_memory;
}
