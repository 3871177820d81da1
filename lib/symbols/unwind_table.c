// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/table.h"
#include "lib/symbols/arm64_code.h"
#include "lib/symbols/elf_symbols.h"
#include "lib/symbols/plt.h"
#include "lib/symbols/unwind_table.h"

#define MAX_START_CODE_SIZE 256
/* The C library's start code is no longer than this. */
#define USUAL_START_CODE_SIZE 64
#define MAX_ROWS (1U << 26)
#define NO_COLUMN UINT64_MAX
/* Where a signal frame of arm64 has the register x0, from the stack pointer. */
#define ARM64_SIGNAL_REGISTERS 312
#define ARM64_SIGNAL_SLOT(number) (ARM64_SIGNAL_REGISTERS + 8 * (number))

struct architecture {
	struct op_eh_registers registers;
	struct op_unwind_rule at_entry; /* holds at the first instruction of a function */
};

/* A rule for code that has no entry, but whose kind is known. */
struct patch {
	u64 start;
	u64 end;
	struct op_unwind_rule rule;
};

struct known_rule {
	struct op_unwind_rule key;
};

struct builder {
	const struct architecture *architecture;
	struct op_segments segments;
	struct op_table rules;
	OP_ARRAY(u32) offsets;
	OP_ARRAY(u16) numbers;
	OP_ARRAY(struct patch) patches;
	bool no_memory;
};

static const struct architecture x86_64 = {
	.registers = { .sp = 7, .fp = 6, .spare = 3, .link = 5, .count = 16 },
	.at_entry = { .base = OP_UNWIND_FROM_SP,
		      .offset = 8,
		      .saved_near_frame = 1U << OP_UNWIND_PC,
		      .distances = { [OP_UNWIND_PC] = -8 } },
};

static const struct architecture arm64 = {
	.registers = { .sp = 31, .fp = 29, .spare = NO_COLUMN, .link = 30, .count = 31 },
	.at_entry = { .base = OP_UNWIND_FROM_SP },
};

static const struct op_unwind_rule no_entry = { .base = OP_UNWIND_NO_ENTRY };
static const struct op_unwind_rule too_hard = { .base = OP_UNWIND_TOO_HARD };

static u32 number_of(struct builder *builder, const struct op_unwind_rule *rule)
{
	struct known_rule wanted = { *rule };

	/* The last number is kept for the rule that stands in for all further ones. */
	if (builder->rules.count >= OP_MAX_UNWIND_RULES - 1 &&
	    !op_table_find(&builder->rules, rule))
		wanted.key = too_hard;
	return op_table_intern(&builder->rules, &wanted);
}

static void add_row(struct builder *builder, u64 offset, const struct op_unwind_rule *rule)
{
	size_t count = builder->offsets.count;
	u32 number;

	if (offset > UINT32_MAX || (count && offset < builder->offsets.items[count - 1]))
		return;
	number = number_of(builder, rule);
	count -= count && offset == builder->offsets.items[count - 1];
	builder->offsets.count = builder->numbers.count = count;
	if (count && number == builder->numbers.items[count - 1])
		return;
	if (number == UINT32_MAX || count == MAX_ROWS || !op_array_reserve(&builder->offsets, 1) ||
	    !op_array_reserve(&builder->numbers, 1)) {
		builder->no_memory = true;
		return;
	}
	builder->offsets.items[builder->offsets.count++] = (u32)offset;
	builder->numbers.items[builder->numbers.count++] = (u16)number;
}

static void begin_rule(void *context, u64 address, const struct op_unwind_rule *rule)
{
	struct builder *builder = context;
	u64 offset;

	if (op_segments_to_offset(&builder->segments, address, &offset))
		add_row(builder, offset, rule);
}

/*
 * Go's rules do not tell where it changes stacks, but its frame pointers lead across. So the rules
 * serve only where a function has no frame, and its caller would be skipped.
 */
static void begin_rule_of_go(void *context, u64 address, const struct op_unwind_rule *rule)
{
	const struct builder *builder = context;
	struct op_unwind_rule frameless = builder->architecture->at_entry;

	frameless.flags |= OP_UNWIND_NOT_AT_CALLS;
	begin_rule(context, address,
		   rule->base == frameless.base && rule->offset == frameless.offset ? &frameless :
										      &no_entry);
}

/* @end may be the end of a segment too, and then has no offset of its own. */
static void end_rule(struct builder *builder, u64 end)
{
	u64 last;

	if (op_segments_to_offset(&builder->segments, end - 1, &last))
		add_row(builder, last + 1, &no_entry);
}

static void fill_gap(struct builder *builder, u64 start, u64 end)
{
	op_array_for_each(patch, &builder->patches) {
		if (patch->start < start || patch->start >= end)
			continue;
		/* If no entry shows where the start code ends, other functions may follow it. */
		if (patch->rule.base == OP_UNWIND_ROOT && patch->end < end)
			patch->end = patch->start + USUAL_START_CODE_SIZE;
		begin_rule(builder, patch->start, &patch->rule);
		end_rule(builder, MIN(patch->end, end));
	}
}

static void add_patch(struct builder *builder, u64 start, u64 size, struct op_unwind_rule rule)
{
	struct patch patch = { start, start + size, rule };

	builder->no_memory |= size && !op_array_push(&builder->patches, patch);
}

/*
 * The loader's first instructions have no entry. Old linkers give a library the start of its text
 * as its entry point, though it has none. A file that names a loader is a program.
 */
static void patch_entry_point(struct builder *builder, const struct op_elf *file, u64 entry_point)
{
	GElf_Shdr text;

	if (entry_point && gelf_getshdr(op_elf_section_named(file, ".text"), &text) &&
	    (entry_point != text.sh_addr || op_elf_section_named(file, ".interp")))
		add_patch(builder, entry_point, MAX_START_CODE_SIZE,
			  (struct op_unwind_rule){ .base = OP_UNWIND_ROOT });
}

/* The vDSO of arm64 has no entries. Its signal trampoline is known by its instructions. */
static void patch_arm64_trampoline(struct builder *builder, const struct op_elf *file)
{
	/* nop; mov x8, #__NR_rt_sigreturn; svc #0 */
	static const u32 code[] = { 0xd503201f, 0xd2801168, 0xd4000001 };
	static const struct op_unwind_rule rule = {
		.base = OP_UNWIND_FROM_SP,
		.flags = OP_UNWIND_INDIRECT | OP_UNWIND_SIGNAL,
		.offset = ARM64_SIGNAL_SLOT(31),
		.changed = UINT32_MAX,
		.saved_near_base = 1U << OP_UNWIND_PC | 1U << OP_UNWIND_FP | 1U << OP_UNWIND_LINK,
		.distances = { [OP_UNWIND_PC] = ARM64_SIGNAL_SLOT(32),
			       [OP_UNWIND_FP] = ARM64_SIGNAL_SLOT(29),
			       [OP_UNWIND_LINK] = ARM64_SIGNAL_SLOT(30) },
	};
	GElf_Shdr header;
	Elf_Data *text = op_elf_section_data(file, ".text", &header);
	const char *found = text ? memmem(text->d_buf, text->d_size, code, sizeof(code)) : NULL;

	/* During the system call, the PC is past its instruction. */
	if (found)
		add_patch(builder, header.sh_addr + (found - (const char *)text->d_buf),
			  sizeof(code) + 1, rule);
}

static void patch_instruction(void *builder, u64 address, const struct op_unwind_rule *rule)
{
	add_patch(builder, address, OP_ARM64_INSTRUCTION_SIZE, *rule);
}

static int by_start(const void *left, const void *right, void *context _unused_)
{
	const struct patch *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static void find_patches(struct builder *builder, const struct op_elf *file,
			 const struct architecture *architecture, u64 entry_point)
{
	GElf_Shdr header;

	/* Only GNU ld for x86 writes entries for these. */
	for (const char *const *name = op_plt_sections; *name; name++) {
		if (gelf_getshdr(op_elf_section_named(file, *name), &header))
			add_patch(builder, header.sh_addr, header.sh_size, architecture->at_entry);
	}
	patch_entry_point(builder, file, entry_point);
	if (architecture == &arm64 && op_elf_is_vdso(file)) {
		patch_arm64_trampoline(builder, file);
		builder->no_memory |= !op_arm64_code_find_rules(file, patch_instruction, builder);
	}
	op_array_sort(&builder->patches, by_start, NULL);
}

static void add_rows(struct builder *builder, const struct op_elf *file,
		     const struct architecture *architecture)
{
	_cleanup_(op_eh_frame_deinit) struct op_eh_frame frame = {};
	bool is_go = op_elf_section_named(file, ".note.go.buildid") ||
		op_elf_section_named(file, ".go.buildinfo");
	u64 done = 0;

	builder->no_memory |= !op_eh_frame_read(&frame, file);
	op_array_for_each(entry, &frame.entries) {
		if (builder->no_memory)
			return;
		fill_gap(builder, done, entry->start);
		op_eh_program_run(&frame, entry, &architecture->registers,
				  is_go && frame.commons.items[entry->common].is_for_debuggers ?
					  begin_rule_of_go :
					  begin_rule,
				  builder);
		end_rule(builder, entry->end);
		done = entry->end;
	}
	fill_gap(builder, done, UINT64_MAX);
}

static struct op_unwind_table *pack(const struct builder *builder)
{
	struct op_unwind_table counts = { builder->rules.count, (u32)builder->offsets.count };
	struct op_unwind_table *table = malloc(op_unwind_table_size(&counts));
	void *next;

	if (!table)
		return NULL;
	next = mempcpy(table, &counts, sizeof(counts));
	next = mempcpy(next, builder->rules.entries, counts.nr_rules * sizeof(struct known_rule));
	next = mempcpy(next, builder->offsets.items, counts.nr_rows * sizeof(u32));
	memcpy(next, builder->numbers.items, counts.nr_rows * sizeof(u16));
	return table;
}

static void builder_deinit(struct builder *builder)
{
	op_table_clear(&builder->rules);
	free(builder->offsets.items);
	free(builder->numbers.items);
	free(builder->patches.items);
}

struct op_error *op_unwind_table_build(const struct op_elf *file, struct op_unwind_table **ret)
{
	_cleanup_(builder_deinit) struct builder builder = { .rules = OP_TABLE(struct known_rule) };
	const struct architecture *architecture;
	GElf_Ehdr header;

	*ret = NULL;
	if (!gelf_getehdr(file->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
		return NULL;
	architecture = header.e_machine == EM_X86_64 ? &x86_64 : &arm64;
	builder.architecture = architecture;
	op_segments_read(&builder.segments, file);
	find_patches(&builder, file, architecture, header.e_entry);
	add_rows(&builder, file, architecture);
	if (builder.no_memory)
		return op_error_no_memory();
	if (!builder.offsets.count)
		return NULL;
	*ret = pack(&builder);
	return *ret ? NULL : op_error_no_memory();
}
