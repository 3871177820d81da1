// SPDX-License-Identifier: GPL-2.0-or-later
#define PACKAGE "oprofile-ng" /* bfd.h insists on it */
#include <dis-asm.h>

#include "lib/base/text.h"
#include "tools/opannotate/disassembler.h"

struct relocation {
	u64 offset;
	const char *name;
	s64 addend;
	u32 type;
};

struct op_disassembler {
	const struct op_binary *binary; /* NULL for kept code */
	const struct op_function_code *code; /* that is being printed */
	const char *format;
	disassemble_info info;
	disassembler_ftype decode;
	const void *relocated; /* the section or the kept function that these are of */
	OP_ARRAY(struct relocation) relocations;
	size_t next; /* the first of the instruction being printed that has not been named */
	u64 end; /* of that instruction */
	struct op_symtab data;
};

static _printf_(2, 3) int print_plain(void *out, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = out ? vfprintf(out, format, arguments) : 0;
	va_end(arguments);
	return length;
}

/* The Makefile sets this for binutils 2.39 and later. */
#ifdef OP_HAVE_STYLED_DISASSEMBLY
static _printf_(3, 4) int print_styled(void *out, enum disassembler_style style _unused_,
				       const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = out ? vfprintf(out, format, arguments) : 0;
	va_end(arguments);
	return length;
}

#define PRINTERS print_plain, print_styled
#else
#define PRINTERS print_plain
#endif

static void print_name(FILE *out, const char *name, s64 offset)
{
	fputc('<', out);
	op_print_text(out, name);
	if (offset)
		fprintf(out, "%c%#" PRIx64, offset < 0 ? '-' : '+',
			offset < 0 ? -(u64)offset : (u64)offset);
	fputc('>', out);
}

static bool has_relocation(const struct op_disassembler *self)
{
	return self->next < self->relocations.count &&
		self->relocations.items[self->next].offset < self->end;
}

/* A static function is reached through its section's symbol, and has to be looked up. */
static void print_relocation(struct op_disassembler *self, FILE *out)
{
	const struct relocation *relocation = &self->relocations.items[self->next++];
	bool from_end = self->info.arch == bfd_arch_i386 &&
		(relocation->type == R_X86_64_PC32 || relocation->type == R_X86_64_PLT32);
	s64 offset =
		(s64)((u64)relocation->addend + (from_end ? self->end - relocation->offset : 0));
	u64 start;
	const struct op_symbol *symbol =
		self->binary && op_binary_section_start(self->binary, relocation->name, &start) ?
		op_symtab_find(&self->binary->symbols, start + offset) :
		NULL;

	if (symbol)
		print_name(out, op_symbol_name(&self->binary->symbols, symbol),
			   (s64)(start + offset - symbol->address));
	else
		print_name(out, relocation->name, offset);
}

static void print_from_file(const struct op_disassembler *self, u64 address, FILE *out)
{
	const struct op_symtab *table = &self->binary->symbols;
	u64 vma = address - self->code->text.address + self->code->vma;
	const struct op_symbol *symbol = op_symtab_find(table, vma);

	if (!symbol) {
		table = &self->data;
		symbol = op_symtab_find(table, vma);
	}
	fprintf(out, "%" PRIx64 "%s", address, symbol ? " " : "");
	if (symbol)
		print_name(out, op_symbol_name(table, symbol), (s64)(vma - symbol->address));
}

/* In kept code, each address that is left lies in the function itself. */
static void print_address(bfd_vma address, disassemble_info *info)
{
	struct op_disassembler *self = info->application_data;

	if (!info->stream)
		return;
	if (has_relocation(self)) {
		print_relocation(self, info->stream);
	} else if (self->binary) {
		print_from_file(self, address, info->stream);
	} else {
		fprintf(info->stream, "%" PRIx64 " ", (u64)address);
		print_name(info->stream, self->code->kept->name,
			   (s64)(address - self->code->text.address));
	}
}

static bool read_data_symbols(struct op_disassembler *self)
{
	int count = dwfl_module_getsymtab(self->binary->module);

	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr vma;
		const char *name = dwfl_module_getsym_info(self->binary->module, i, &symbol, &vma,
							   NULL, NULL, NULL);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
		    !op_symtab_add(&self->data, vma, symbol.st_size, name, 0))
			return false;
	}
	op_symtab_sort(&self->data);
	return true;
}

struct op_error *op_disassembler_create(const struct op_function_code *code, const char *options,
					struct op_disassembler **ret)
{
	static const struct machine {
		GElf_Half number;
		enum bfd_architecture arch;
		unsigned long mach;
		const char *format;
	} machines[] = {
		{ EM_X86_64, bfd_arch_i386, bfd_mach_x86_64, "elf64-x86-64" },
		{ EM_386, bfd_arch_i386, bfd_mach_i386_i386, "elf32-i386" },
		{ EM_AARCH64, bfd_arch_aarch64, bfd_mach_aarch64, "elf64-littleaarch64" },
	};
	const struct machine *machine = machines;
	struct op_disassembler *self;
	struct op_binary *binary = code->kept ? NULL : code->binary;
	GElf_Ehdr header = { .e_machine = code->kept ? code->kept->machine : EM_NONE };

	if (binary && !op_binary_read_symbols(binary))
		return op_error_no_memory();
	if (binary)
		gelf_getehdr(binary->files.code.elf.elf, &header);
	while (machine->number != header.e_machine) {
		if (++machine == machines + ARRAY_SIZE(machines))
			return NULL;
	}
	if (!disassembler(machine->arch, false, machine->mach, NULL))
		return NULL;
	self = calloc(1, sizeof(*self));
	if (!self)
		return op_error_no_memory();
	*self = (struct op_disassembler){ .binary = binary,
					  .format = machine->format,
					  .decode = disassembler(machine->arch, false,
								 machine->mach, NULL) };
	init_disassemble_info(&self->info, NULL, PRINTERS);
	self->info.arch = machine->arch;
	self->info.mach = machine->mach;
	self->info.endian = BFD_ENDIAN_LITTLE;
	self->info.disassembler_options = options;
	self->info.print_address_func = print_address;
	self->info.application_data = self;
	disassemble_init_for_target(&self->info);
	*ret = self;
	return !binary || read_data_symbols(self) ? NULL : op_error_no_memory();
}

void op_disassembler_destroy(struct op_disassembler *self)
{
	if (!self)
		return;
	disassemble_free_target(&self->info);
	op_symtab_deinit(&self->data);
	free(self->relocations.items);
	free(self);
}

const char *op_disassembler_format(const struct op_disassembler *self)
{
	return self->format;
}

static void read_relocation_table(struct op_disassembler *self, Elf *elf, Elf_Scn *table,
				  const GElf_Shdr *header)
{
	Elf_Scn *symtab = elf_getscn(elf, header->sh_link);
	Elf_Data *entries = elf_getdata(table, NULL), *symbols = elf_getdata(symtab, NULL);
	GElf_Shdr symtab_header, target;
	GElf_Rela entry;
	GElf_Sym symbol;
	size_t names;

	if (!entries || !symbols || !gelf_getshdr(symtab, &symtab_header) ||
	    elf_getshdrstrndx(elf, &names) < 0)
		return;
	for (int i = 0; gelf_getrela(entries, i, &entry) &&
	     gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol);
	     i++) {
		struct relocation relocation = {
			entry.r_offset, elf_strptr(elf, symtab_header.sh_link, symbol.st_name),
			entry.r_addend, (u32)GELF_R_TYPE(entry.r_info)
		};

		if (GELF_ST_TYPE(symbol.st_info) == STT_SECTION &&
		    gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &target))
			relocation.name = elf_strptr(elf, names, target.sh_name);
		if (relocation.name)
			op_array_push(&self->relocations, relocation);
	}
}

static int by_offset(const void *left, const void *right, void *context _unused_)
{
	return COMPARE(((const struct relocation *)left)->offset,
		       ((const struct relocation *)right)->offset);
}

static void read_relocations(struct op_disassembler *self, Elf_Scn *section)
{
	Elf *elf = self->binary->files.code.elf.elf;
	Elf_Scn *table = NULL;
	GElf_Shdr header;

	while (self->binary->kind == OP_IMAGE_MODULE && (table = elf_nextscn(elf, table))) {
		if (gelf_getshdr(table, &header) && header.sh_type == SHT_RELA &&
		    header.sh_info == elf_ndxscn(section))
			read_relocation_table(self, elf, table, &header);
	}
	op_array_sort(&self->relocations, by_offset, NULL);
}

static void read_targets(struct op_disassembler *self, const struct op_function_code *code)
{
	struct op_cursor targets = code->kept->targets;

	while (op_cursor_left(&targets)) {
		struct relocation relocation = { .offset = code->text.address +
							 op_cursor_unsigned(&targets) };

		relocation.name = op_cursor_text(&targets);
		op_array_push(&self->relocations, relocation);
	}
}

static void turn_to(struct op_disassembler *self, const struct op_function_code *code)
{
	const void *relocated = code->kept ?: (const void *)code->text.section;

	self->code = code;
	self->info.buffer = (bfd_byte *)code->text.bytes;
	self->info.buffer_length = code->text.size;
	self->info.buffer_vma = code->text.address;
	if (self->relocated == relocated)
		return;
	self->relocated = relocated;
	self->relocations.count = 0;
	if (code->kept)
		read_targets(self, code);
	else
		read_relocations(self, code->text.section);
}

/* A first, silent pass gives the length, and so the relocations. */
size_t op_disassemble(struct op_disassembler *self, const struct op_function_code *code,
		      size_t offset, FILE *out)
{
	u64 start = code->text.address + offset;
	int length;

	turn_to(self, code);
	self->info.stream = NULL;
	length = self->decode(start, &self->info);
	if (length <= 0) {
		if (out)
			fprintf(out, ".byte 0x%02x", code->text.bytes[offset]);
		return 1;
	}
	if (!out)
		return length;
	self->end = start + length;
	self->next = start ? op_array_rank(&self->relocations, offset, start - 1) : 0;
	self->info.stream = out;
	self->decode(start, &self->info);
	while (has_relocation(self)) {
		fputs(self->info.arch == bfd_arch_i386 ? "        # " : "\t// ", out);
		print_relocation(self, out);
	}
	return length;
}
