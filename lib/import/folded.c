// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns folded stacks into a session. docs/perf-data.md says how each tool's marks are read. */
#include <ctype.h>
#include <math.h>

#include "lib/base/text.h"
#include "lib/collect/recording.h"
#include "lib/import/folded_lines.h"
#include "lib/import/formats.h"

#define MAX_DECIMALS 9
#define LEFT_OUT_NAME "[cut]"

/* What only the whole file tells. */
struct shape {
	u32 columns; /* of counts */
	double scale; /* makes all of them whole numbers */
};

struct known_name {
	struct {
		const char *name;
		u64 in_kernel;
	} key;
	struct op_frame frame;
};

struct known_command {
	const char *key;
};

struct folder {
	struct op_recording recording;
	struct op_event_row events[2];
	struct shape shape;
	u32 first_column;
	struct op_table names;
	struct op_table commands;
	struct op_image *images[2]; /* for user code and for the kernel's */
	struct op_symtab symtabs[2];
	OP_ARRAY(struct op_frame) frames; /* of one line, outermost first */
	OP_ARRAY(u32) pieces;
};

bool op_folded_fits(const struct op_input *input)
{
	struct op_folded_lines lines = op_folded_lines_of(input);
	struct op_cursor line;
	double count;

	return op_folded_next_line(&lines, &line) && op_folded_take_count(&line, &count);
}

static double scale_for(double count, double scale)
{
	while (scale < pow(10, MAX_DECIMALS) &&
	       fabs(count * scale - round(count * scale)) > count * scale * 1e-14)
		scale *= 10;
	return scale;
}

/* A name may end with a number, so there are two counts only if every line has them. */
static struct op_error *find_shape(struct op_folded_lines lines, const char *path,
				   struct shape *ret)
{
	double count, sums[2] = {}, scales[2] = { 1, 1 };
	struct op_cursor line;

	ret->columns = 2;
	while (op_folded_next_line(&lines, &line)) {
		u32 column = 0;

		for (; column < ret->columns && op_folded_take_count(&line, &count); column++) {
			sums[column] += count;
			scales[column] = scale_for(count, scales[column]);
		}
		if (!column)
			return op_error_hint(
				op_error_new("line %zu of %s is no stack with a count",
					     lines.number, path),
				"write each like 'main;work;read 12', in at most 16 MiB");
		ret->columns = column;
	}
	count = sums[0] + (ret->columns == 2 ? sums[1] : 0);
	ret->scale = MAX(scales[0], scales[ret->columns - 1]);
	while (ret->scale > 1 && count * ret->scale >= OP_MAX_TOTAL)
		ret->scale /= 10;
	if (count < OP_MAX_TOTAL)
		return NULL;
	return op_error_hint(op_error_new("the counts of %s are too large", path),
			     "divide them, so that they add up to less than 2^53");
}

/* Our export writes a byte that would be misread as \xNN. */
static void unescape(char *name)
{
	char *to = strstr(name, "\\x");

	for (const char *from = to; from; from++, to++) {
		int byte = from[0] == '\\' && from[1] == 'x' && isxdigit(from[2]) &&
				isxdigit(from[3]) ?
			(int)strtol((char[]){ from[2], from[3], 0 }, NULL, 16) :
			0;

		*to = (char)(byte ?: *from);
		if (!*to)
			return;
		from += byte ? 3 : 0;
	}
}

/* Returns the letter of a mark such as _[k] at the end of @name, and removes it; or returns 0. */
static char take_mark(char *name)
{
	size_t length = strlen(name);
	char *mark = name + length - strlen("_[k]");

	if (length <= strlen("_[k]") || !op_starts_with(mark, "_[") || mark[3] != ']' ||
	    !strchr("kjiw01", mark[2]))
		return 0;
	mark[0] = '\0';
	return mark[2];
}

/* Each name becomes a function of one byte. Returns NULL without memory. */
static const struct known_name *name_of(struct folder *folder, const char *name, bool in_kernel)
{
	struct known_name *known,
		wanted = { .key = { op_strings_add(&folder->recording.images.strings,
						   name[0] ? name : "[unknown]"),
				    in_kernel } };
	struct op_symtab *symtab = &folder->symtabs[in_kernel];

	known = wanted.key.name ? op_table_get(&folder->names, &wanted.key) : NULL;
	if (!known || known->frame.image)
		return known;
	known->frame = (struct op_frame){ folder->images[in_kernel], symtab->symbols.count };
	return op_symtab_add(symtab, known->frame.address, 1, wanted.key.name, 0) ? known : NULL;
}

/* Fills in the frames, and returns the first name. Returns NULL without memory. */
static const char *split(struct folder *folder, char *stack)
{
	bool in_kernel = false;
	const char *first = NULL;

	folder->frames.count = 0;
	while (stack) {
		char *name = strsep(&stack, ";");
		struct op_cursor text = op_folded_trimmed(
			(struct op_cursor){ .at = (u8 *)name, .end = (u8 *)name + strlen(name) });
		const struct known_name *known;
		char mark;

		name += text.at - (u8 *)name;
		name[op_cursor_left(&text)] = '\0';
		/* bcc puts this between user and kernel frames. offwaketime goes back at its
		 * second. */
		if (first && !strcmp(name, "-")) {
			in_kernel = !in_kernel;
			continue;
		}
		mark = take_mark(name);
		unescape(name);
		known = name_of(folder, name, in_kernel || mark == 'k');
		if (!known || !op_array_push(&folder->frames, known->frame))
			return NULL;
		first = first ?: known->key.name;
	}
	return first;
}

/* Keeps both ends of a stack that is too deep. */
static bool shorten(struct folder *folder)
{
	const u32 half = OP_MAX_STORED_FRAMES / 2;
	struct op_frame *frames = folder->frames.items;
	const struct known_name *gap = name_of(folder, LEFT_OUT_NAME, false);

	if (!gap)
		return false;
	memmove(frames + half, frames + folder->frames.count - half, half * sizeof(*frames));
	frames[half] = gap->frame;
	folder->frames.count = 2UL * half;
	op_recording_note(&folder->recording,
			  "stacks of more than 16,384 frames have " LEFT_OUT_NAME
			  " in place of their middle");
	return true;
}

/*
 * The first name is a command in most such files, so --comm and --by=command go by it. It may be
 * longer than a task's, so the task has its number for now.
 */
static bool describe(struct folder *folder, char *stack, char comm[OP_COMM_SIZE],
		     struct op_actor *ret)
{
	struct known_command command = { split(folder, stack) };
	u32 number = command.key ? op_table_intern(&folder->commands, &command) : OP_NONE;
	struct op_frame *frames;

	if (number == OP_NONE ||
	    (folder->frames.count > OP_MAX_STORED_FRAMES && !shorten(folder)) ||
	    !op_array_reserve(&folder->pieces, folder->frames.count))
		return false;
	frames = folder->frames.items;
	for (size_t low = 0, high = folder->frames.count - 1; low < high; low++, high--) {
		struct op_frame outer = frames[low];

		frames[low] = frames[high];
		frames[high] = outer;
	}
	snprintf(comm, OP_COMM_SIZE, "%u", number);
	*ret = (struct op_actor){ .pieces = folder->pieces.items, .comm = comm };
	ret->nr_pieces = op_collector_pieces(&folder->recording.collector, frames,
					     (u32)folder->frames.count, folder->pieces.items);
	return ret->nr_pieces;
}

static bool add_line(struct folder *folder, struct op_cursor line)
{
	_cleanup_free_ char *stack = NULL;
	char comm[OP_COMM_SIZE] = {};
	struct op_actor actor;
	double counts[2];

	for (u32 column = folder->shape.columns; column--;)
		op_folded_take_count(&line, &counts[column]);
	stack = strndup((const char *)line.at, op_cursor_left(&line));
	if (!stack || !describe(folder, stack, comm, &actor))
		return false;
	for (u32 column = folder->first_column; column < folder->shape.columns; column++) {
		struct op_sample_detail detail = { .weight = llround(counts[column] *
								     folder->shape.scale) };
		struct op_sample sample = { .counter = column, .actor = actor };

		if (!detail.weight)
			continue;
		/* Fractions are amounts, and no numbers of samples. */
		if (folder->events[column].is_weighted)
			sample.detail = &detail;
		else
			sample.copies = detail.weight - 1;
		folder->events[column].interrupts += 1 + (s64)sample.copies;
		if (!op_recording_add(&folder->recording, &sample))
			return false;
	}
	return true;
}

static void describe_events(struct folder *folder)
{
	const struct shape *shape = &folder->shape;
	char note[80];

	folder->events[0] = folder->events[1] =
		(struct op_event_row){ .name = "samples",
				       .period = 1,
				       .sees = OP_SEES_STACKS | OP_SEES_ONLY_NAMES,
				       .is_weighted = shape->scale > 1 };
	snprintf(note, sizeof(note), "the counts have fractions, and so are multiplied by %.0f",
		 shape->scale);
	if (shape->scale > 1)
		op_recording_note(&folder->recording, note);
	if (shape->columns == 1)
		return;
	folder->events[0].name = "before";
	folder->events[1].name = "after";
	if (folder->first_column)
		op_recording_note(
			&folder->recording,
			"every line ends with two counts, as in a differential file, and these are the second ones; event:before has the first");
}

static bool name_commands(const struct folder *folder, struct op_session *session, size_t first)
{
	for (size_t i = first; i < session->tasks.count; i++) {
		struct op_task_row *task = &session->tasks.items[i];
		const struct known_command *command =
			op_table_at(&folder->commands, (u32)strtoul(task->command, NULL, 10));

		task->command = op_strings_add(&session->strings, command->key);
		if (!task->command)
			return false;
	}
	return true;
}

static void folder_deinit(struct folder *folder)
{
	op_recording_deinit(&folder->recording);
	op_table_clear(&folder->names);
	op_table_clear(&folder->commands);
	op_symtab_deinit(&folder->symtabs[0]);
	op_symtab_deinit(&folder->symtabs[1]);
	free(folder->frames.items);
	free(folder->pieces.items);
}

static bool add_lines(struct folder *folder, struct op_folded_lines lines)
{
	struct op_images *images = &folder->recording.images;
	struct op_cursor line;
	bool whole;

	folder->images[0] = op_image_create(images, OP_IMAGE_ANONYMOUS, "[folded]");
	folder->images[1] = op_image_create(images, OP_IMAGE_KERNEL_DYNAMIC, "[kernel]");
	whole = folder->images[0] && folder->images[1] &&
		op_collector_init(&folder->recording.collector, images, 0);
	describe_events(folder);
	while (whole && op_folded_next_line(&lines, &line))
		whole = add_line(folder, line);
	for (size_t i = 0; whole && i < ARRAY_SIZE(folder->images); i++) {
		folder->images[i]->row.identity = folder->images[i]->row.path;
		whole = op_image_set_symtab(images, folder->images[i], &folder->symtabs[i]);
	}
	return whole;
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
		.names = OP_TABLE(struct known_name),
		.commands = OP_TABLE(struct known_command),
	};
	struct op_error *err = find_shape(op_folded_lines_of(input), import->path, &folder.shape);
	size_t first_task = import->session->tasks.count;

	folder.first_column = import->chooses_events ? 0 : folder.shape.columns - 1;
	if (!err && !add_lines(&folder, op_folded_lines_of(input)))
		return op_error_no_memory();
	err = err ?:
		    op_recording_build(&folder.recording, folder.events, folder.shape.columns,
				       import->session);
	return err						    ?:
		name_commands(&folder, import->session, first_task) ? NULL :
								      op_error_no_memory();
}
