// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate --source: whole files, the one with most samples first. */
#include "lib/base/dir.h"
#include "lib/base/file.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/protect.h"
#include "lib/profile/warnings.h"
#include "tools/opannotate/annotate.h"

#define FILE_TITLE " * Total samples for file : \""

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

static bool is_wanted(const struct op_annotation *annotation, const struct file *file)
{
	if (op_percent(file->samples, annotation->functions.columns.items[0].samples) <
	    annotation->threshold)
		return false;
	return (!annotation->include_files ||
		op_source_path_matches(annotation->include_files, file->path ?: "")) &&
		!op_source_path_matches(annotation->exclude_files, file->path ?: "");
}

/* Adds up the rows from *@next on that are not past @line. Returns @sum, or NULL for none. */
static const u64 *add_up(const struct op_annotation *annotation, const struct file *file,
			 size_t *next, u32 line, u64 *sum)
{
	size_t columns = annotation->functions.columns.count, first = *next;

	memset(sum, 0, columns * sizeof(*sum));
	for (; *next < file->count && file->rows[*next]->key.line <= line; ++*next)
		op_row_add_to(file->rows[*next], sum);
	return *next > first ? sum : NULL;
}

static int compare_starts(struct op_source_position a, struct op_source_position b)
{
	return COMPARE((uintptr_t)a.file, (uintptr_t)b.file) ?: COMPARE(a.line, b.line);
}

static struct op_source_position start_of(const struct op_profile *profile,
					  const struct op_row *function)
{
	return profile->functions.items[function->key.function].source;
}

/* Of functions that start on one line, the one with most samples comes first. */
static int by_start(const void *left, const void *right, void *profile)
{
	struct op_row *const *a = *(struct op_row *const *const *)left,
			     *const *b = *(struct op_row *const *const *)right;

	return compare_starts(start_of(profile, *a), start_of(profile, *b)) ?: COMPARE(a, b);
}

static void print_function_totals(const struct op_annotation *annotation,
				  struct op_source_position line, FILE *out)
{
	struct op_row **const *starts = annotation->by_start.items;
	size_t low = 0, high = annotation->by_start.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_starts(start_of(annotation->profile, *starts[middle]), line) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (low < annotation->by_start.count &&
	       !compare_starts(start_of(annotation->profile, *starts[low]), line))
		op_margin_print_total(annotation, *starts[low++], out);
}

static const struct op_source_file *source_of(struct op_annotation *annotation,
					      const struct file *file)
{
	const struct op_source_file *source = NULL;

	for (size_t i = 0; file->path && i < file->count; i++)
		source = op_source_files_get_for(&annotation->sources, file->path,
						 file->rows[i]->key.image);
	return source;
}

/* Samples on lines that the text does not have are shown too, so that the margins add up. */
static void print_file(struct op_annotation *annotation, const struct file *file, u64 *sum,
		       FILE *out)
{
	const struct op_source_file *source = source_of(annotation, file);
	size_t next = 0, lines = source ? source->lines.count : 0;

	fputs("/* \n" FILE_TITLE, out);
	op_print_text(out, file->path ?: "(no location information)");
	fputs("\"\n * \n * ", out);
	op_margin_print_counts(annotation, add_up(annotation, file, &next, UINT32_MAX, sum), out);
	fputs("\n */\n\n\n", out);
	next = 0;
	for (u32 line = 0; line <= lines || next < file->count; line++) {
		const u64 *counts;

		if (line > lines)
			line = file->rows[next]->key.line;
		counts = add_up(annotation, file, &next, line, sum);
		if (!line && !counts)
			continue;
		op_margin_print(annotation, counts, out);
		if (line && line <= lines)
			op_margin_print_source(source->lines.items[line - 1], out);
		else
			fprintf(out, line ? "/* line %u */" : "/* no line */", line);
		if (line)
			print_function_totals(annotation,
					      (struct op_source_position){ file->path, line }, out);
		fputc('\n', out);
	}
	if (file->path && !source && !op_source_files_withheld(&annotation->sources, file->path))
		op_profile_warn(
			annotation->profile,
			"%s could not be found; say where the sources are with --search-dirs",
			file->path);
}

static bool is_annotation(const char *path)
{
	_cleanup_close_ int fd = op_open_regular(path);
	_cleanup_fclose_ FILE *in = fd < 0 ? NULL : fdopen(dup(fd), "r");
	_cleanup_free_ char *line = NULL;
	size_t size;

	while (in && getline(&line, &size, in) > 0) {
		if (op_starts_with(line, FILE_TITLE))
			return true;
	}
	return false;
}

/* Debug information chooses these names, so the user cannot foresee what they will hit. */
static struct op_error *check_destination(struct op_annotation *annotation, const char *path)
{
	if (access(path, F_OK) == 0 && !is_annotation(path))
		return op_error_hint(
			op_error_new("%s is no earlier annotation, so it is not overwritten", path),
			"choose another --output-dir");
	return op_protect_from_report(annotation->profile, path);
}

static struct op_error *write_file(struct op_annotation *annotation, const struct file *file,
				   u64 *sum)
{
	_cleanup_free_ char *path =
		op_path_below(annotation->output_dir, file->path ?: "no-location-information");
	const struct op_source_file *source = source_of(annotation, file);
	struct op_output output;
	struct op_error *err;

	if (!path)
		return op_error_no_memory();
	err = check_destination(annotation, path) ?: op_dir_make_parents(path);
	err = err ?: op_output_open(&output, path);
	if (err)
		return err;
	print_file(annotation, file, sum, output.file);
	op_margin_print_header(annotation, output.file);
	err = op_output_close(&output, NULL);
	if (!err && source) {
		fputs("Included ", stderr);
		op_print_text(stderr, source->found);
		fputc('\n', stderr);
	}
	return err;
}

static struct op_error *print_files(struct op_annotation *annotation, struct op_tally *lines)
{
	_cleanup_free_ u64 *sum = calloc(lines->columns.count, sizeof(*sum));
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
				       last->samples + op_row_cell(*row, 0)->self };
	}
	op_array_sort(&files, by_samples, NULL);
	if (!err && !(files.count && files.items[0].path))
		err = op_error_hint(
			op_error_new("no sample has a source line"),
			"supply debug information as the warnings say, or try --assembly");
	if (!err && !annotation->output_dir)
		op_margin_print_header(annotation, annotation->out);
	op_array_for_each(file, &files) {
		if (err || !sum || !is_wanted(annotation, file))
			continue;
		if (annotation->output_dir)
			err = write_file(annotation, file, sum);
		else
			print_file(annotation, file, sum, annotation->out);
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

	op_array_for_each(row, &annotation->functions.rows) {
		op_function_source(annotation->profile, (*row)->key.function);
		if (!op_array_push(&annotation->by_start, row))
			return op_error_no_memory();
	}
	op_array_sort(&annotation->by_start, by_start, annotation->profile);
	return op_tally_fill(&lines) ?: print_files(annotation, &lines);
}
