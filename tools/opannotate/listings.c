// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate --json: the code of the hottest functions, which is also what the HTML report shows.
 */
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/render/json.h"
#include "tools/opannotate/annotate.h"
#include "tools/opannotate/disassembler.h"

#define MAX_FUNCTIONS 30
#define CONTEXT_LINES 3

struct line {
	struct {
		const char *file;
		u64 number;
	} key;
	u64 samples;
};

struct listing {
	struct op_annotation *annotation;
	struct op_binary *binary;
	struct op_table lines;
	json_t *source;
	json_t *assembly;
};

static void add_line(struct listing *listing, json_t *list, const char *place, const char *text,
		     u64 samples)
{
	_cleanup_free_ char *spaced = strdup(text ?: "");

	for (char *at = spaced; at && (at = strchr(at, '\t'));)
		*at = ' ';
	listing->annotation->profile->no_memory |= !spaced ||
		json_array_append_new(list,
				      json_pack("{so so sI}", "place", op_json_text(place), "text",
						op_json_text(spaced), "samples",
						(json_int_t)samples));
}

static void count_source(struct listing *listing, u64 vma, u64 samples)
{
	struct op_profile *profile = listing->annotation->profile;
	struct op_source source = op_source_line(listing->binary, vma, &profile->session.strings);
	const struct op_source_file *file = source.file ?
		op_source_files_get(&listing->annotation->sources, source.file) :
		NULL;
	u64 around = file ? CONTEXT_LINES : 0;

	for (u64 number = MAX(source.line, around + 1) - around;
	     source.file && number <= source.line + around; number++) {
		struct line *line, wanted = { .key = { source.file, number } };

		if (number != source.line && file && number > file->lines.count)
			continue;
		line = op_table_get(&listing->lines, &wanted.key);
		profile->no_memory |= !line;
		if (line && number == source.line)
			line->samples += samples;
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return strcmp(a->key.file, b->key.file) ?: COMPARE(a->key.number, b->key.number);
}

/* Sorting ends the table's use as one. */
static void list_source(struct listing *listing)
{
	if (listing->lines.count)
		qsort(listing->lines.entries, listing->lines.count, sizeof(struct line),
		      compare_lines);
	for (u32 i = 0; i < listing->lines.count; i++) {
		const struct line *line = op_table_at(&listing->lines, i);
		const struct op_source_file *file =
			op_source_files_get(&listing->annotation->sources, line->key.file);
		_cleanup_free_ char *place =
			op_format("%s:%" PRIu64, op_base_name(line->key.file), line->key.number);

		add_line(listing, listing->source, place ?: "",
			 file && line->key.number <= file->lines.count ?
				 file->lines.items[line->key.number - 1] :
				 "",
			 line->samples);
	}
}

static void list_instructions(struct listing *listing, struct op_disassembler *disassembler,
			      const struct op_function *function,
			      const struct op_machine_code *code, struct op_group rows)
{
	for (size_t offset = 0, length; offset < code->size; offset += length) {
		_cleanup_free_ char *text = NULL;
		struct op_text out;
		struct op_cell sum;
		char place[24];

		length = op_disassemble(disassembler, code, function->vma, offset,
					op_text_open(&out));
		text = op_text_close(&out);
		listing->annotation->profile->no_memory |= !text;
		op_instruction_samples(&rows, function, code, offset + length, &sum, 1);
		snprintf(place, sizeof(place), "%" PRIx64, code->address + offset);
		add_line(listing, listing->assembly, place, text, sum.self);
		if (sum.self)
			count_source(listing, function->vma + offset, sum.self);
	}
}

static struct op_error *list_function(struct op_annotation *annotation,
				      const struct op_tally *addresses, u32 number, json_t *all)
{
	struct op_profile *profile = annotation->profile;
	const struct op_function *function = &profile->functions.items[number];
	struct listing listing = { .annotation = annotation, .lines = OP_TABLE(struct line) };
	struct op_disassembler *disassembler = NULL;
	struct op_machine_code code;
	struct op_error *err;

	listing.binary = op_function_code(profile, number, &code);
	err = listing.binary ?
		op_disassembler_create(listing.binary, annotation->disassembler_options,
				       &disassembler) :
		NULL;
	if (!disassembler)
		return err;
	listing.source = json_array();
	listing.assembly = json_array();
	list_instructions(&listing, disassembler, function, &code,
			  op_tally_find_group(addresses, number, 0));
	list_source(&listing);
	op_disassembler_destroy(disassembler);
	op_table_clear(&listing.lines);
	if (json_array_append_new(
		    all,
		    json_pack("{so so so so}", "symbol", op_json_text(function->name), "image",
			      op_json_text(op_function_image(profile, function)->name), "source",
			      listing.source, "assembly", listing.assembly)))
		return op_error_no_memory();
	return NULL;
}

struct op_error *op_annotate_json(struct op_annotation *annotation)
{
	_cleanup_tally_ struct op_tally addresses = { .profile = annotation->profile,
						      .row_axes =
							      OP_AXIS(SYMBOL) | OP_AXIS(ADDRESS),
						      .column_axes = OP_AXIS(EVENT) };
	struct op_error *err = op_tally_fill(&addresses);
	json_t *all = json_array();

	op_tally_group(&addresses, OP_GROUP_FUNCTION);
	op_array_for_each(row, &annotation->functions.rows) {
		if (!err && json_array_size(all) < MAX_FUNCTIONS &&
		    op_annotation_shows(annotation, *row))
			err = list_function(annotation, &addresses, (*row)->key.function, all);
	}
	if (!err)
		return op_json_print(all, stdout);
	json_decref(all);
	return err;
}
