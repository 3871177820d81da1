// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate --assembly: each sampled function, the one with most samples first. */
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/warnings.h"
#include "lib/render/columns.h"
#include "tools/opannotate/annotate.h"
#include "tools/opannotate/disassembler.h"

/* How many lines of source are shown before a line that does not follow the one shown last. */
#define CONTEXT_LINES 5

struct listing {
	struct op_annotation *annotation;
	struct op_tally addresses;
	struct op_disassembler **disassemblers; /* by image */
	u64 *sum;
	struct op_source_position shown; /* the last source line */
	u32 furthest; /* in that file */
};

static void print_line(const struct listing *listing, const char *before, const char *text,
		       const char *after)
{
	op_margin_print(listing->annotation, NULL, stdout);
	fputs(before, stdout);
	op_print_text(stdout, text);
	printf("%s\n", after);
}

static void print_source(struct listing *listing, u32 image, struct op_binary *binary, u64 vma)
{
	struct op_annotation *annotation = listing->annotation;
	struct op_source_position now =
		op_source_line(binary, vma, &annotation->profile->session.strings);
	const struct op_source_file *file =
		now.file ? op_source_files_get_for(&annotation->sources, now.file, image) : NULL;
	u32 first = now.line;

	if (!now.file || !now.line ||
	    (now.file == listing->shown.file && now.line == listing->shown.line))
		return;
	if (now.file != listing->shown.file)
		listing->furthest = listing->shown.file ? now.line : 0;
	if (now.line > listing->furthest)
		first = MAX(listing->furthest + 1, MAX(now.line, CONTEXT_LINES) - CONTEXT_LINES);
	listing->furthest = MAX(listing->furthest, now.line);
	listing->shown = now;
	if (!file || now.line > file->lines.count) {
		print_line(listing, "/* ",
			   op_key_text(annotation->profile,
				       &(struct op_key){ .file = now.file, .line = now.line },
				       OP_BY_LINE, true),
			   " */");
		return;
	}
	for (; first <= now.line; first++) {
		op_margin_print(annotation, NULL, stdout);
		op_margin_print_source(file->lines.items[first - 1], stdout);
		putchar('\n');
	}
}

/* The kernel patches its code, so a sample may lie within what the file has as one instruction. */
bool op_instruction_samples(struct op_group *rows, const struct op_function *function,
			    const struct op_machine_code *code, size_t end, u64 *sums,
			    size_t columns)
{
	u64 limit = end < code->size ? function->symbol.address + end : UINT64_MAX;
	struct op_row **first = rows->first;

	memset(sums, 0, columns * sizeof(*sums));
	for (; rows->first != rows->end && (*rows->first)->key.address < limit; rows->first++)
		op_row_add_to(*rows->first, sums);
	return rows->first != first;
}

struct op_binary *op_function_code(struct op_profile *profile, u32 function,
				   struct op_machine_code *ret)
{
	const struct op_symbol_row *symbol = &profile->functions.items[function].symbol;
	u64 vma;
	struct op_binary *binary = op_function_locate(profile, function, symbol->address, &vma);

	return binary && symbol->name && op_binary_code(binary, vma, symbol->size, ret) &&
			ret->size ?
		binary :
		NULL;
}

static void print_instructions(struct listing *listing, const struct op_row *row,
			       struct op_binary *binary, const struct op_machine_code *code)
{
	const struct op_function *function =
		&listing->annotation->profile->functions.items[row->key.function];
	struct op_disassembler *disassembler = listing->disassemblers[row->key.image];
	struct op_group rows = op_tally_find_group(&listing->addresses, row->key.function, 0);

	listing->shown = (struct op_source_position){};
	for (size_t offset = 0, length; offset < code->size; offset += length) {
		length = op_disassemble(disassembler, code, function->vma, offset, NULL);
		if (listing->annotation->source)
			print_source(listing, row->key.image, binary, function->vma + offset);
		op_margin_print(listing->annotation,
				op_instruction_samples(&rows, function, code, offset + length,
						       listing->sum,
						       listing->addresses.columns.count) ?
					listing->sum :
					NULL,
				stdout);
		printf("%8" PRIx64 ":\t", code->address + offset);
		for (size_t i = 0; listing->annotation->show_bytes && i < length; i++)
			printf("%02x%c", code->bytes[offset + i], i + 1 < length ? ' ' : '\t');
		op_disassemble(disassembler, code, function->vma, offset, stdout);
		putchar('\n');
	}
}

static void print_label(const struct listing *listing, const struct op_row *row, u64 address)
{
	printf("%016" PRIx64 " <", address);
	op_print_text(stdout,
		      op_legacy_symbol_name(listing->annotation->profile, row->key.function));
	fputs(">:", stdout);
	op_margin_print_total(listing->annotation, row, stdout);
	putchar('\n');
}

/* Its samples still get a line, so that the margins add up. */
static void print_without_code(const struct listing *listing, const struct op_row *row)
{
	print_line(listing, "", "", "");
	print_label(listing, row, 0);
	op_margin_print_row(listing->annotation, row, stdout);
	puts("/* no code */");
}

static struct op_error *print_function(struct listing *listing, const struct op_row *row,
				       bool *any_code)
{
	struct op_profile *profile = listing->annotation->profile;
	const struct op_symbol_row *symbol = &profile->functions.items[row->key.function].symbol;
	struct op_disassembler **disassembler = &listing->disassemblers[row->key.image];
	struct op_machine_code code;
	struct op_error *err = NULL;
	struct op_binary *binary = op_function_code(profile, row->key.function, &code);
	bool has_code = binary != NULL;

	if (has_code && !*disassembler)
		err = op_disassembler_create(binary, listing->annotation->disassembler_options,
					     disassembler);
	if (err || !has_code || !*disassembler) {
		if (has_code)
			op_profile_warn(
				profile,
				"%s is for an architecture that this libopcodes does not know",
				profile->images.items[row->key.image].long_name);
		else if (symbol->name)
			op_image_warn_missing(profile, row->key.image, "machine code");
		print_without_code(listing, row);
		return err;
	}
	if (listing->annotation->source && !op_source_available(binary))
		op_image_warn_missing(profile, row->key.image, "source lines");
	*any_code = true;
	print_line(listing, "", "", "");
	op_margin_print(listing->annotation, NULL, stdout);
	op_print_text(stdout,
		      binary->files.code.path ?: profile->images.items[row->key.image].long_name);
	printf(":     file format %s\n", op_disassembler_format(*disassembler));
	print_line(listing, "", "", "");
	print_line(listing, "", "", "");
	print_line(listing, "Disassembly of section ", code.section_name, ":");
	print_line(listing, "", "", "");
	print_label(listing, row, code.address);
	print_instructions(listing, row, binary, &code);
	return NULL;
}

struct op_error *op_annotate_assembly(struct op_annotation *annotation)
{
	struct op_profile *profile = annotation->profile;
	struct listing listing = {
		.annotation = annotation,
		.addresses = { .profile = profile,
			       .row_axes = OP_AXIS(SYMBOL) | OP_AXIS(ADDRESS),
			       .column_axes = annotation->functions.column_axes },
		.disassemblers = calloc(profile->images.count + 1, sizeof(void *)),
		.sum = calloc(annotation->functions.columns.count, sizeof(u64)),
	};
	struct op_error *err = listing.disassemblers && listing.sum ?
		op_tally_fill(&listing.addresses) :
		op_error_no_memory();
	bool any_code = false;

	op_tally_group(&listing.addresses, OP_GROUP_FUNCTION);
	op_margin_print_header(annotation, stdout);
	op_array_for_each(row, &annotation->functions.rows) {
		if (!err && !ferror(stdout) && op_annotation_shows(annotation, *row))
			err = print_function(&listing, *row, &any_code);
	}
	for (size_t i = 0; listing.disassemblers && i < profile->images.count; i++)
		op_disassembler_destroy(listing.disassemblers[i]);
	free(listing.disassemblers);
	free(listing.sum);
	op_tally_deinit(&listing.addresses);
	if (!err && !any_code && !ferror(stdout))
		return op_error_hint(op_error_new("the code of no sampled function was found"),
				     "supply the files as the warnings say");
	return err;
}
