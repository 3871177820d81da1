// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate --assembly: each sampled function, the one with most samples first. */
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/warnings.h"
#include "lib/render/columns.h"
#include "tools/opannotate/annotate.h"

/* How many lines of source are shown before a line that does not follow the one shown last. */
#define CONTEXT_LINES 5

struct listing {
	struct op_annotation *annotation;
	FILE *out;
	struct op_tally addresses;
	u64 *sum;
	struct op_source_position shown; /* the last source line */
	u32 furthest; /* in that file */
	bool has_answer;
};

static void print_line(const struct listing *listing, const char *before, const char *text,
		       const char *after)
{
	op_margin_print(listing->annotation, NULL, listing->out);
	fputs(before, listing->out);
	op_print_text(listing->out, text);
	fprintf(listing->out, "%s\n", after);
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
		op_margin_print(annotation, NULL, listing->out);
		op_margin_print_source(file->lines.items[first - 1], listing->out);
		fputc('\n', listing->out);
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

bool op_function_code(struct op_annotation *annotation, u32 function, struct op_function_code *ret)
{
	struct op_profile *profile = annotation->profile;
	const struct op_symbol_row *symbol = &profile->functions.items[function].symbol;

	*ret = (struct op_function_code){ .kept = op_kernel_code_find(&annotation->kernel_code,
								      profile, function) };
	ret->binary = op_function_locate(profile, function, symbol->address, &ret->vma);
	if (!ret->kept)
		return ret->binary && symbol->name &&
			op_binary_code(ret->binary, ret->vma, symbol->size, &ret->text) &&
			ret->text.size;
	ret->text = (struct op_machine_code){ .bytes = ret->kept->bytes.at,
					      .size = op_cursor_left(&ret->kept->bytes),
					      .section_name = ".text",
					      .address = op_function_shown_address(
						      profile, function, symbol->address) };
	return true;
}

struct op_error *op_code_disassembler(struct op_annotation *annotation, u32 image,
				      const struct op_function_code *code,
				      struct op_disassembler **ret)
{
	struct op_disassembler **known;
	struct op_error *err;

	*ret = NULL;
	if (!annotation->disassemblers.count &&
	    !op_array_extend(&annotation->disassemblers, 2 * annotation->profile->images.count))
		return op_error_no_memory();
	known = &annotation->disassemblers.items[2 * image + !!code->kept];
	err = *known ? NULL : op_disassembler_create(code, annotation->disassembler_options, known);
	*ret = err ? NULL : *known;
	return err;
}

static void print_instructions(struct listing *listing, const struct op_row *row,
			       struct op_disassembler *disassembler,
			       const struct op_function_code *code)
{
	const struct op_function *function =
		&listing->annotation->profile->functions.items[row->key.function];
	struct op_group rows = op_tally_find_group(&listing->addresses, row->key.function, 0);
	const struct op_machine_code *text = &code->text;

	listing->shown = (struct op_source_position){};
	for (size_t offset = 0, length; offset < text->size; offset += length) {
		length = op_disassemble(disassembler, code, offset, NULL);
		if (listing->annotation->source && code->binary)
			print_source(listing, row->key.image, code->binary, code->vma + offset);
		op_margin_print(listing->annotation,
				op_instruction_samples(&rows, function, text, offset + length,
						       listing->sum,
						       listing->addresses.columns.count) ?
					listing->sum :
					NULL,
				listing->out);
		fprintf(listing->out, "%8" PRIx64 ":\t", text->address + offset);
		for (size_t i = 0; listing->annotation->show_bytes && i < length; i++)
			fprintf(listing->out, "%02x%c", text->bytes[offset + i],
				i + 1 < length ? ' ' : '\t');
		op_disassemble(disassembler, code, offset, listing->out);
		fputc('\n', listing->out);
	}
}

static void print_label(const struct listing *listing, const struct op_row *row, u64 address)
{
	fprintf(listing->out, "%016" PRIx64 " <", address);
	op_print_text(listing->out,
		      op_legacy_symbol_name(listing->annotation->profile, row->key.function));
	fputs(">:", listing->out);
	op_margin_print_total(listing->annotation, row, listing->out);
	fputc('\n', listing->out);
}

/* Its samples still get a line, so that the margins add up. */
static void print_without_code(const struct listing *listing, const struct op_row *row,
			       const char *text)
{
	print_line(listing, "", "", "");
	print_label(listing, row, 0);
	op_margin_print_row(listing->annotation, row, listing->out);
	fprintf(listing->out, "/* %s */\n", text);
}

/* Whether the session has kernel code, and lacks this function only for its few samples. */
static bool is_too_cold(const struct listing *listing, const struct op_row *row)
{
	const struct op_annotation *annotation = listing->annotation;
	u64 samples = 0;

	for (size_t i = 0; i < annotation->functions.columns.count; i++)
		samples += op_row_cell(row, i)->self;
	return samples < OP_MIN_SAMPLES_FOR_CODE && annotation->kernel_code.functions.count &&
		op_image_kind_is_kernel(annotation->profile->images.items[row->key.image].row.kind);
}

static void explain_missing_code(struct listing *listing, const struct op_row *row)
{
	struct op_profile *profile = listing->annotation->profile;
	bool is_named = profile->functions.items[row->key.function].symbol.name;

	if (is_named && is_too_cold(listing, row)) {
		print_without_code(listing, row, "no code was kept for so few samples");
		listing->has_answer = true;
		return;
	}
	if (is_named)
		op_image_warn_missing(profile, row->key.image, OP_MACHINE_CODE);
	print_without_code(listing, row, "no code");
}

static void print_heading(struct listing *listing, const struct op_row *row,
			  const struct op_disassembler *disassembler,
			  const struct op_function_code *code)
{
	const char *path = code->binary ? code->binary->files.code.path : NULL;

	print_line(listing, "", "", "");
	op_margin_print(listing->annotation, NULL, listing->out);
	op_print_text(listing->out,
		      path ?: listing->annotation->profile->images.items[row->key.image].long_name);
	fprintf(listing->out, ":     file format %s\n", op_disassembler_format(disassembler));
	print_line(listing, "", "", "");
	print_line(listing, "", "", "");
	print_line(listing, "Disassembly of section ", code->text.section_name,
		   code->kept ? ", as it ran:" : ":");
	print_line(listing, "", "", "");
	print_label(listing, row, code->text.address);
}

static struct op_error *print_function(struct listing *listing, const struct op_row *row)
{
	struct op_annotation *annotation = listing->annotation;
	struct op_profile *profile = annotation->profile;
	struct op_disassembler *disassembler;
	struct op_function_code code;
	struct op_error *err;

	if (!op_function_code(annotation, row->key.function, &code)) {
		explain_missing_code(listing, row);
		return NULL;
	}
	err = op_code_disassembler(annotation, row->key.image, &code, &disassembler);
	if (!disassembler) {
		op_profile_warn(profile,
				"%s is for an architecture that this libopcodes does not know",
				profile->images.items[row->key.image].long_name);
		print_without_code(listing, row, "no code");
		return err;
	}
	if (annotation->source && !(code.binary && op_source_available(code.binary)))
		op_image_warn_missing(profile, row->key.image, "source lines");
	listing->has_answer = true;
	print_heading(listing, row, disassembler, &code);
	print_instructions(listing, row, disassembler, &code);
	return NULL;
}

struct op_error *op_annotate_assembly(struct op_annotation *annotation)
{
	struct op_profile *profile = annotation->profile;
	struct listing listing = {
		.annotation = annotation,
		.out = annotation->out,
		.addresses = { .profile = profile,
			       .row_axes = OP_AXIS(SYMBOL) | OP_AXIS(ADDRESS),
			       .column_axes = annotation->functions.column_axes },
		.sum = calloc(annotation->functions.columns.count, sizeof(u64)),
	};
	struct op_error *err =
		listing.sum ? op_tally_fill(&listing.addresses) : op_error_no_memory();

	op_tally_group(&listing.addresses, OP_GROUP_FUNCTION);
	op_margin_print_header(annotation, listing.out);
	op_array_for_each(row, &annotation->functions.rows) {
		if (!err && !ferror(listing.out) && op_annotation_shows(annotation, *row))
			err = print_function(&listing, *row);
	}
	free(listing.sum);
	op_tally_deinit(&listing.addresses);
	if (!err && !listing.has_answer && !ferror(listing.out))
		return op_error_hint(op_error_new("the code of no sampled function was found"),
				     "supply the files as the warnings say");
	return err;
}
