// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * opannotate --json: the code of the hottest functions, which is also what the HTML report shows.
 */
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/render/json.h"
#include "tools/opannotate/annotate.h"

#define MAX_FUNCTIONS 30
#define CONTEXT_LINES 3
#define TAB_WIDTH 8

struct line {
	struct {
		const char *file;
		u64 number;
	} key;
	u64 samples[OP_MAX_COUNTERS]; /* for each event */
};

struct listing {
	struct op_annotation *annotation;
	u32 image;
	struct op_binary *binary;
	struct op_table lines;
	u64 *sums; /* for each event */
	size_t nr_events; /* that are listed */
	json_t *source;
	json_t *assembly;
	json_t *files; /* those that the source lines were read from */
	json_t *withheld;
};

static char *expand_tabs(const char *text)
{
	struct op_text expanded;
	FILE *out = op_text_open(&expanded);

	for (int column = 0; out && *text; text++) {
		if (*text == '\t')
			column += fprintf(out, "%*s", TAB_WIDTH - column % TAB_WIDTH, "");
		else
			column += fputc(*text, out) != EOF;
	}
	return op_text_close(&expanded);
}

/* Returns the new line, which @list owns, or NULL. */
static json_t *add_line(struct listing *listing, json_t *list, const char *place, const char *text,
			const u64 *samples)
{
	_cleanup_free_ char *spaced = expand_tabs(text ?: "");
	json_t *counts = json_array(), *line;

	for (size_t i = 0; i < listing->nr_events; i++)
		json_array_append_new(counts, json_integer((json_int_t)samples[i]));
	line = json_pack("{so so sI so}", "place", op_json_text(place), "text",
			 op_json_text(spaced ?: ""), "samples", (json_int_t)samples[0], "counts",
			 counts);
	if (!json_array_append_new(list, line) && spaced)
		return line;
	listing->annotation->profile->no_memory = true;
	return NULL;
}

static const char *place_of(struct listing *listing, const char *file, u64 number)
{
	return op_strings_format(&listing->annotation->profile->session.strings, "%s:%" PRIu64, op_base_name(file), number) ?:
		"";
}

static void count_source(struct listing *listing, struct op_source_position source)
{
	const struct op_source_file *file =
		op_source_files_get_for(&listing->annotation->sources, source.file, listing->image);
	u64 around = file ? CONTEXT_LINES : 0;

	for (u64 number = MAX(source.line, around + 1) - around; number <= source.line + around;
	     number++) {
		struct line *line, wanted = { .key = { source.file, number } };

		if (number != source.line && file && number > file->lines.count)
			continue;
		line = op_table_get(&listing->lines, &wanted.key);
		listing->annotation->profile->no_memory |= !line;
		for (size_t i = 0; line && number == source.line && i < listing->nr_events; i++)
			line->samples[i] += listing->sums[i];
	}
}

/* Says which line an instruction is of and, if it has samples, which inlined functions. */
static void add_source_line(struct listing *listing, json_t *instruction, u64 vma)
{
	struct op_strings *strings = &listing->annotation->profile->session.strings;
	struct op_source_position source = listing->binary ?
		op_source_line(listing->binary, vma, strings) :
		(struct op_source_position){};
	struct op_inline inlines[OP_MAX_INLINES];
	json_t *names;
	u64 samples = 0;
	size_t count;

	for (size_t i = 0; i < listing->nr_events; i++)
		samples += listing->sums[i];
	if (source.file)
		json_object_set_new(instruction, "line",
				    op_json_text(place_of(listing, source.file, source.line)));
	if (!source.file || !samples)
		return;
	count_source(listing, source);
	count = op_source_inlines(listing->binary, vma, strings, inlines);
	names = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(names, op_json_text(inlines[i].name ?: ""));
	json_object_set_new(instruction, "inlined", names);
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return strcmp(a->key.file, b->key.file) ?: COMPARE(a->key.number, b->key.number);
}

static void list_file(struct listing *listing, const char *path)
{
	struct op_source_files *sources = &listing->annotation->sources;
	const struct op_source_file *file = op_source_files_get(sources, path);

	if (file || op_source_files_withheld(sources, path))
		sources->profile->no_memory |=
			json_array_append_new(file ? listing->files : listing->withheld,
					      op_json_text(file ? file->found : path)) != 0;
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

		add_line(listing, listing->source,
			 place_of(listing, line->key.file, line->key.number),
			 file && line->key.number <= file->lines.count ?
				 file->lines.items[line->key.number - 1] :
				 "",
			 line->samples);
		if (!i || line[-1].key.file != line->key.file)
			list_file(listing, line->key.file);
	}
}

static void list_instructions(struct listing *listing, struct op_disassembler *disassembler,
			      const struct op_function *function,
			      const struct op_function_code *code, struct op_group rows)
{
	for (size_t offset = 0, length; offset < code->text.size; offset += length) {
		_cleanup_free_ char *text = NULL;
		struct op_text out;
		char place[24];

		length = op_disassemble(disassembler, code, offset, op_text_open(&out));
		text = op_text_close(&out);
		listing->annotation->profile->no_memory |= !text;
		op_instruction_samples(&rows, function, &code->text, offset + length, listing->sums,
				       listing->annotation->functions.columns.count);
		snprintf(place, sizeof(place), "%" PRIx64, code->text.address + offset);
		add_source_line(listing,
				add_line(listing, listing->assembly, place, text, listing->sums),
				code->vma + offset);
	}
}

static json_t *list_events(const struct listing *listing, const struct op_tally *addresses)
{
	json_t *names = json_array();

	for (size_t i = 0; i < listing->nr_events; i++)
		json_array_append_new(names,
				      op_json_text(op_key_text(addresses->profile,
							       &addresses->columns.items[i].key,
							       OP_BY_EVENT, false)));
	return names;
}

static struct op_error *list_function(struct op_annotation *annotation,
				      const struct op_tally *addresses, u32 number, json_t *all)
{
	struct op_profile *profile = annotation->profile;
	const struct op_function *function = &profile->functions.items[number];
	_cleanup_free_ u64 *sums = calloc(addresses->columns.count, sizeof(*sums));
	struct listing listing = { .annotation = annotation,
				   .image = function->symbol.image,
				   .sums = sums,
				   .nr_events = MIN(addresses->columns.count, OP_MAX_COUNTERS),
				   .lines = OP_TABLE(struct line) };
	struct op_disassembler *disassembler = NULL;
	struct op_function_code code;
	struct op_error *err;

	if (!sums)
		return op_error_no_memory();
	err = op_function_code(annotation, number, &code) ?
		op_code_disassembler(annotation, listing.image, &code, &disassembler) :
		NULL;
	if (!disassembler)
		return err;
	listing.binary = code.binary;
	listing.source = json_array();
	listing.assembly = json_array();
	listing.files = json_array();
	listing.withheld = json_array();
	list_instructions(&listing, disassembler, function, &code,
			  op_tally_find_group(addresses, number, 0));
	list_source(&listing);
	op_table_clear(&listing.lines);
	if (json_array_append_new(
		    all,
		    json_pack("{so so so so so so so so}", "events",
			      list_events(&listing, addresses), "start",
			      json_sprintf("%" PRIx64, function->symbol.address), "symbol",
			      op_json_text(function->name), "image",
			      op_json_text(op_function_image(profile, function)->name), "source",
			      listing.source, "assembly", listing.assembly, "files", listing.files,
			      "withheld", listing.withheld)))
		return op_error_no_memory();
	return NULL;
}

/* The rows are in the order of the first event, and the hottest of the others may come late. */
static bool is_hot_in_later_event(const struct op_tally *functions, const struct op_row *row)
{
	for (size_t i = 1; i < functions->columns.count; i++) {
		if (op_row_cell(row, i)->self * MAX_FUNCTIONS > functions->columns.items[i].samples)
			return true;
	}
	return false;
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
		if (!err &&
		    (json_array_size(all) < MAX_FUNCTIONS ||
		     is_hot_in_later_event(&annotation->functions, *row)) &&
		    op_annotation_shows(annotation, *row))
			err = list_function(annotation, &addresses, (*row)->key.function, all);
	}
	if (!err)
		return op_json_print(all, annotation->out);
	json_decref(all);
	return err;
}
