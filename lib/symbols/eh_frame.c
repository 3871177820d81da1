// SPDX-License-Identifier: GPL-2.0-or-later
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "lib/symbols/eh_frame.h"

#define FORMAT_MASK 0x0f
#define MAX_UNPACKED_BYTES (256 << 20)

struct section {
	const u8 *bytes;
	u64 address;
	size_t word_size;
	u64 first_offset;
	bool is_for_debuggers;
};

/* An unknown format counts as an overrun, as nothing after it can be found. */
static u64 take_encoded(struct op_cursor *cursor, u8 encoding, size_t word_size)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return op_cursor_number(cursor, word_size);
	case DW_EH_PE_udata4:
		return op_cursor_number(cursor, sizeof(u32));
	case DW_EH_PE_sdata4:
		return (int32_t)op_cursor_number(cursor, sizeof(u32));
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return op_cursor_number(cursor, sizeof(u64));
	default:
		cursor->has_overrun = true;
		return 0;
	}
}

/* Each letter after the "z" announces a field of the augmentation data, or a property. */
static bool read_augmentation(struct op_eh_common *common, const Dwarf_CIE *cie, size_t word_size)
{
	struct op_cursor data = { .at = cie->augmentation_data };

	if (cie->augmentation[0] != 'z' || !data.at)
		return !cie->augmentation[0];
	data.end = data.at + cie->augmentation_data_size;
	common->entries_have_extras = true;
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			common->address_encoding = op_cursor_number(&data, 1);
		else if (*letter == 'P')
			take_encoded(&data, op_cursor_number(&data, 1), word_size);
		else if (*letter == 'L')
			op_cursor_take(&data, 1);
		else if (*letter == 'S')
			common->is_signal = true;
		else if (!strchr("BG", *letter))
			return false;
	}
	return !data.has_overrun;
}

static bool add_common(struct op_eh_frame *frame, const struct section *section, u64 offset,
		       const Dwarf_CIE *cie)
{
	struct op_eh_common common = {
		.offset = section->first_offset + offset,
		.is_for_debuggers = section->is_for_debuggers,
		.program = { cie->initial_instructions, cie->initial_instructions_end, false },
		.code_factor = cie->code_alignment_factor,
		.data_factor = cie->data_alignment_factor,
		.return_column = cie->return_address_register,
	};

	return common.program.at > common.program.end ||
		!read_augmentation(&common, cie, section->word_size) ||
		op_array_push(&frame->commons, common);
}

static bool add_entry(struct op_eh_frame *frame, const struct section *section,
		      const Dwarf_FDE *fde)
{
	u64 wanted = section->first_offset + fde->CIE_pointer;
	size_t rank = op_array_rank(&frame->commons, offset, wanted);
	const struct op_eh_common *common = rank ? &frame->commons.items[rank - 1] : NULL;
	struct op_eh_entry entry = { .program = { fde->start, fde->end, false },
				     .common = rank - 1 };

	if (!common || common->offset != wanted || fde->start > fde->end)
		return true;
	if ((common->address_encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
		entry.start = section->address + (fde->start - section->bytes);
	else if (common->address_encoding & ~FORMAT_MASK)
		return true;
	entry.start += take_encoded(&entry.program, common->address_encoding, section->word_size);
	entry.end = entry.start +
		take_encoded(&entry.program, common->address_encoding, section->word_size);
	if (common->entries_have_extras)
		op_cursor_take(&entry.program, op_cursor_unsigned(&entry.program));
	/* A linker leaves the entries of dropped functions at address 0. */
	return entry.program.has_overrun || !entry.start || entry.end <= entry.start ||
		op_array_push(&frame->entries, entry);
}

static int by_start(const void *left, const void *right, void *context _unused_)
{
	const struct op_eh_entry *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->common, b->common);
}

static void sort_entries(struct op_eh_frame *frame)
{
	struct op_eh_entry *entries = frame->entries.items;
	size_t kept = 0;

	op_array_sort(&frame->entries, by_start, NULL);
	for (size_t i = 0; i < frame->entries.count; i++) {
		if (!kept || entries[i].start >= entries[kept - 1].end)
			entries[kept++] = entries[i];
	}
	frame->entries.count = kept;
}

static bool is_plain(Elf_Scn *section)
{
	GElf_Chdr packing;

	return !gelf_getchdr(section, &packing) ||
		(packing.ch_size <= MAX_UNPACKED_BYTES && elf_compress(section, 0, 0) > 0);
}

static bool read_section(struct op_eh_frame *frame, const struct op_elf *file,
			 bool is_for_debuggers)
{
	const unsigned char *identity = (const unsigned char *)elf_getident(file->elf, NULL);
	const char *name = is_for_debuggers ? ".debug_frame" : ".eh_frame";
	GElf_Shdr header;
	Elf_Data *data = is_plain(op_elf_section_named(file, name)) ?
		op_elf_section_data(file, name, &header) :
		NULL;
	struct section section;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!data || !identity || identity[EI_DATA] != ELFDATA2LSB)
		return true;
	section = (struct section){ data->d_buf, header.sh_addr,
				    identity[EI_CLASS] == ELFCLASS32 ? sizeof(u32) : sizeof(u64),
				    (u64)is_for_debuggers << 62, is_for_debuggers };
	for (Dwarf_Off offset = 0;
	     dwarf_next_cfi(identity, data, !is_for_debuggers, offset, &next, &entry) == 0;
	     offset = next) {
		if (!(dwarf_cfi_cie_p(&entry) ? add_common(frame, &section, offset, &entry.cie) :
						add_entry(frame, &section, &entry.fde)))
			return false;
	}
	return true;
}

bool op_eh_frame_read(struct op_eh_frame *frame, const struct op_elf *file)
{
	if (!read_section(frame, file, false) || !read_section(frame, file, true))
		return false;
	sort_entries(frame);
	return true;
}

void op_eh_frame_deinit(struct op_eh_frame *frame)
{
	free(frame->commons.items);
	free(frame->entries.items);
}
