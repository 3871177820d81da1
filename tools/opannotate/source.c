// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate --source: whole files, the one with most samples first. */
#include <fnmatch.h>

#include "lib/base/dir.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "tools/opannotate/annotate.h"

struct file {
	const char *path; /* NULL for the samples without a line */
	struct op_row **rows; /* by line; a line has a row for each function that it is in */
	size_t count;
	u64 samples;
};

static int by_line(const void *left, const void *right, void *context _unused_)
{
	const struct op_key *a = &(*(struct op_row *const *)left)->key,
			    *b = &(*(struct op_row *const *)right)->key;

	return COMPARE((uintptr_t)a->file, (uintptr_t)b->file) ?: COMPARE(a->line, b->line);
}

static int by_samples(const void *left, const void *right, void *context _unused_)
{
	const struct file *a = left, *b = right;
	int order = COMPARE(!a->path, !b->path) ?: COMPARE(b->samples, a->samples);

	return order ?: strcmp(a->path ?: "", b->path ?: "");
}

static bool matches(const char *patterns, const char *path)
{
	_cleanup_free_ char *copy = strdup(patterns);
	char *rest = copy, *pattern;

	while ((pattern = strsep(&rest, ","))) {
		if (fnmatch(pattern, path, 0) == 0 || fnmatch(pattern, op_base_name(path), 0) == 0)
			return true;
	}
	return false;
}

static bool is_wanted(const struct op_annotation *annotation, const struct file *file)
{
	if (op_percent(file->samples, annotation->functions.columns.items[0].samples) <
	    annotation->threshold)
		return false;
	return (!annotation->include_files ||
		matches(annotation->include_files, file->path ?: "")) &&
		!(annotation->exclude_files &&
		  matches(annotation->exclude_files, file->path ?: ""));
}

/* Adds up the rows from *@next on that are not past @line. Returns @sum, or NULL for none. */
static const struct op_cell *add_up(const struct op_annotation *annotation, const struct file *file,
				    size_t *next, u32 line, struct op_cell *sum)
{
	size_t columns = annotation->functions.columns.count, first = *next;

	memset(sum, 0, columns * sizeof(*sum));
	for (; *next < file->count && file->rows[*next]->key.line <= line; ++*next) {
		for (size_t i = 0; i < columns; i++)
			sum[i].self += file->rows[*next]->cells[i].self;
	}
	return *next > first ? sum : NULL;
}

static void print_function_totals(const struct op_annotation *annotation, const char *path,
				  u32 line, FILE *out)
{
	op_array_for_each(row, &annotation->functions.rows) {
		const struct op_source *start =
			&annotation->profile->functions.items[(*row)->key.function].source;

		if (start->line == line && start->file == path)
			op_margin_print_total(annotation, *row, out);
	}
}

/* Samples on lines that the text does not have are shown too, so that the margins add up. */
static void print_file(struct op_annotation *annotation, const struct file *file,
		       struct op_cell *sum, FILE *out)
{
	const struct op_source_file *source =
		file->path ? op_source_files_get(&annotation->sources, file->path) : NULL;
	size_t next = 0, lines = source ? source->lines.count : 0;

	fputs("/* \n * Total samples for file : \"", out);
	op_print_text(out, file->path ?: "(no location information)");
	fputs("\"\n * \n * ", out);
	op_margin_print_counts(annotation, add_up(annotation, file, &next, UINT32_MAX, sum), out);
	fputs("\n */\n\n\n", out);
	next = 0;
	for (u32 line = 0; line <= lines || next < file->count; line++) {
		const struct op_cell *cells;

		if (line > lines)
			line = file->rows[next]->key.line;
		cells = add_up(annotation, file, &next, line, sum);
		if (!line && !cells)
			continue;
		op_margin_print(annotation, cells, out);
		if (line && line <= lines)
			op_margin_print_source(source->lines.items[line - 1], out);
		else
			fprintf(out, line ? "/* line %u */" : "/* no line */", line);
		if (line)
			print_function_totals(annotation, file->path, line, out);
		fputc('\n', out);
	}
	if (file->path && !source)
		op_profile_warn(
			annotation->profile,
			"%s could not be found; say where the sources are with --search-dirs",
			file->path);
}

static struct op_error *write_file(struct op_annotation *annotation, const struct file *file,
				   struct op_cell *sum)
{
	_cleanup_free_ char *path =
		op_path_below(annotation->output_dir, file->path ?: "no-location-information");
	const struct op_source_file *source =
		file->path ? op_source_files_get(&annotation->sources, file->path) : NULL;
	struct op_error *err = path ? op_dir_make_parents(path) : op_error_no_memory();
	struct op_output output;

	if (!err && source && op_is_same_file(path, source->found))
		return op_error_hint(op_error_new("%s is the source file itself", path),
				     "choose another --output-dir");
	err = err ?: op_output_open(&output, path);
	if (err)
		return err;
	print_file(annotation, file, sum, output.file);
	op_margin_print_header(annotation, output.file);
	return op_output_close(&output, NULL);
}

static struct op_error *print_files(struct op_annotation *annotation, struct op_tally *lines)
{
	_cleanup_free_ struct op_cell *sum = calloc(lines->columns.count, sizeof(*sum));
	struct op_error *err = sum ? NULL : op_error_no_memory();
	OP_ARRAY(struct file) files = {};
	struct file *last = NULL;

	op_array_sort(&lines->rows, by_line, NULL);
	op_array_for_each(row, &lines->rows) {
		if (!last || last->path != (*row)->key.file)
			last = op_array_add(&files);
		if (!last) {
			err = op_error_first(err, op_error_no_memory());
			break;
		}
		*last = (struct file){ (*row)->key.file, last->rows ?: row, last->count + 1,
				       last->samples + (*row)->cells[0].self };
	}
	op_array_sort(&files, by_samples, NULL);
	if (!err && !(files.count && files.items[0].path))
		err = op_error_hint(
			op_error_new("no sample has a source line"),
			"supply debug information as the warnings say, or try --assembly");
	if (!err && !annotation->output_dir)
		op_margin_print_header(annotation, stdout);
	op_array_for_each(file, &files) {
		if (err || !sum || !is_wanted(annotation, file))
			continue;
		if (annotation->output_dir)
			err = write_file(annotation, file, sum);
		else
			print_file(annotation, file, sum, stdout);
	}
	free(files.items);
	return err;
}

struct op_error *op_annotate_source(struct op_annotation *annotation)
{
	_cleanup_tally_ struct op_tally lines = { .profile = annotation->profile,
						  .row_axes = OP_AXIS(LINE),
						  .column_axes =
							  annotation->functions.column_axes };

	op_array_for_each(row, &annotation->functions.rows)
		op_function_source(annotation->profile, (*row)->key.function);
	return op_tally_fill(&lines) ?: print_files(annotation, &lines);
}
