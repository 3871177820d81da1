// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each line is a stack, outermost first with semicolons between its names, and then a count. A name
 * that ends with "_[k]" is the kernel's.
 */
#include <ctype.h>
#include <math.h>

#include "lib/base/text.h"
#include "lib/collect/recording.h"
#include "lib/import/formats.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define KERNEL_SUFFIX "_[k]"
#define MAX_LINE_BYTES (1 << 20)

struct lines {
	struct op_cursor rest;
	size_t number;
};

struct known_name {
	const char *key;
	struct op_frame frame;
};

struct folder {
	struct op_recording recording;
	struct op_event_row event;
	struct op_table names;
	struct op_image *images[2]; /* for user code and for the kernel's */
	struct op_symtab symtabs[2];
};

static struct lines lines_of(const struct op_input *input)
{
	struct lines lines = { .rest = op_input_cursor(input) };

	if (op_input_starts_with(input, BYTE_ORDER_MARK))
		op_cursor_take(&lines.rest, strlen(BYTE_ORDER_MARK));
	return lines;
}

static struct op_cursor trimmed(struct op_cursor text)
{
	while (text.at < text.end && isspace(text.at[0]))
		text.at++;
	while (text.at < text.end && isspace(text.end[-1]))
		text.end--;
	return text;
}

/* Gives the next line that is neither blank nor a comment. Lines end with LF, CR or both. */
static bool next_line(struct lines *lines, struct op_cursor *ret)
{
	struct op_cursor *rest = &lines->rest;

	while (op_cursor_left(rest)) {
		size_t length = 0, longest = MIN(op_cursor_left(rest), MAX_LINE_BYTES + 1);

		while (length < longest && rest->at[length] != '\n' && rest->at[length] != '\r')
			length++;
		*ret = op_cursor_take(rest, length);
		lines->number++;
		if (length > MAX_LINE_BYTES)
			return true;
		*ret = trimmed(*ret);
		if (op_cursor_number(rest, 1) == '\r' && op_cursor_left(rest) &&
		    rest->at[0] == '\n')
			rest->at++;
		if (op_cursor_left(ret) && ret->at[0] != '#')
			return true;
	}
	return false;
}

/* Takes the count off the end of @line. Returns false if that is no stack and a count. */
static bool take_count(struct op_cursor *line, double *ret)
{
	const u8 *start = line->end;
	char number[32];

	if (op_cursor_left(line) > MAX_LINE_BYTES || memchr(line->at, 0, op_cursor_left(line)))
		return false;
	while (start > line->at && !isspace(start[-1]))
		start--;
	if (start == line->at || line->end - start >= (ptrdiff_t)sizeof(number))
		return false;
	snprintf(number, sizeof(number), "%.*s", (int)(line->end - start), start);
	line->end = start;
	*line = trimmed(*line);
	return !number[strspn(number, "0123456789.")] && op_parse_decimal(number, ret);
}

bool op_folded_fits(const struct op_input *input)
{
	struct lines lines = lines_of(input);
	struct op_cursor line;
	double count;

	return next_line(&lines, &line) && take_count(&line, &count);
}

/* Each name becomes a function of one byte. The frame's image is NULL without memory. */
static struct op_frame frame_of(struct folder *folder, char *name)
{
	const char *key = op_strings_add(&folder->recording.images.strings, name);
	struct known_name *known = key ? op_table_get(&folder->names, &key) : NULL;
	bool in_kernel = op_ends_with(name, KERNEL_SUFFIX);
	struct op_symtab *symtab = &folder->symtabs[in_kernel];

	if (!known || known->frame.image)
		return known ? known->frame : (struct op_frame){};
	name[strlen(name) - (in_kernel ? strlen(KERNEL_SUFFIX) : 0)] = '\0';
	known->frame = (struct op_frame){ folder->images[in_kernel], symtab->symbols.count };
	return op_symtab_add(symtab, known->frame.address, 1, name, 0) ? known->frame :
									 (struct op_frame){};
}

/* The first name is a command in most such files, so --comm and --by=command go by it. */
static bool add_stack(struct folder *folder, char *stack, u64 count)
{
	struct op_recording *recording = &folder->recording;
	char comm[OP_COMM_SIZE] = {}, *end = stack + strlen(stack);
	u32 pieces[OP_MAX_DEPTH + 1], depth = 0;
	struct op_frame frames[OP_MAX_DEPTH + 1];
	struct op_sample sample = { .actor = { .pieces = pieces, .comm = comm },
				    .copies = count - 1 };

	memcpy(comm, stack, MIN(strcspn(stack, ";"), OP_COMM_SIZE - 1));
	while (end && depth < ARRAY_SIZE(frames)) {
		*end = '\0';
		end = memrchr(stack, ';', end - stack);
		frames[depth] = frame_of(folder, end ? end + 1 : stack);
		if (!frames[depth++].image)
			return false;
	}
	sample.actor.flags = OP_CONTEXT_TASK | (end ? OP_SAMPLE_CUT : 0);
	sample.actor.nr_pieces = op_collector_pieces(&recording->collector, frames, depth, pieces);
	return sample.actor.nr_pieces && op_recording_add(recording, &sample);
}

static struct op_error *add_lines(struct folder *folder, struct lines lines, const char *path)
{
	struct op_cursor line;
	double count;

	while (next_line(&lines, &line)) {
		_cleanup_free_ char *stack = NULL;

		if (!take_count(&line, &count))
			return op_error_hint(
				op_error_new("line %zu of %s is no stack with a count",
					     lines.number, path),
				"write each like 'main;work;read 12', in at most 1 MiB");
		if (count + (double)folder->recording.run.taken >= OP_MAX_TOTAL)
			return op_error_hint(op_error_new("the counts of %s are too large", path),
					     "divide them, so that they add up to less than 2^53");
		stack = strndup((const char *)line.at, op_cursor_left(&line));
		if (!stack || (llround(count) && !add_stack(folder, stack, llround(count))))
			return op_error_no_memory();
	}
	return NULL;
}

static void folder_deinit(struct folder *folder)
{
	op_recording_deinit(&folder->recording);
	op_table_clear(&folder->names);
	op_symtab_deinit(&folder->symtabs[0]);
	op_symtab_deinit(&folder->symtabs[1]);
}

struct op_error *op_folded_read(const struct op_import *import, const struct op_input *input)
{
	s64 modified = MAX(input->modified_ns, 0) / NSEC_PER_SEC;
	_cleanup_(folder_deinit) struct folder folder = {
		.recording.run = { .path = import->path,
				   .cpu_model = "not recorded",
				   .sampler = "folded stacks",
				   .started = modified,
				   .updated = modified,
				   .depth = OP_MAX_DEPTH,
				   .finished = true },
		.event = { .name = "samples",
			   .period = 1,
			   .sees = OP_SEES_STACKS | OP_SEES_ONLY_NAMES },
		.names = OP_TABLE(struct known_name),
	};
	struct op_images *images = &folder.recording.images;
	struct op_error *err;

	folder.images[0] = op_image_create(images, OP_IMAGE_ANONYMOUS, "[folded]");
	folder.images[1] = op_image_create(images, OP_IMAGE_KERNEL_DYNAMIC, "[kernel]");
	if (!folder.images[0] || !folder.images[1] ||
	    !op_collector_init(&folder.recording.collector, images, 0))
		return op_error_no_memory();
	err = add_lines(&folder, lines_of(input), import->path);
	for (size_t i = 0; !err && i < ARRAY_SIZE(folder.images); i++) {
		folder.images[i]->row.identity = folder.images[i]->row.path;
		if (!op_image_set_symtab(images, folder.images[i], &folder.symtabs[i]))
			err = op_error_no_memory();
	}
	folder.event.interrupts = folder.recording.run.taken;
	return err ?: op_recording_build(&folder.recording, &folder.event, 1, import->session);
}
