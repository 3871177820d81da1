// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/recent.h"

/* So many digits cannot overflow a signed number of 64 bits. */
#define MAX_DIGITS 18

struct parser {
	struct op_recent *recent;
	sqlite3 *db;
	const char *shown;
	struct op_recent_mark from;
	u64 number; /* the number of the row that is being parsed */
	u64 fields[OP_MAX_STACK_FRAMES];
	u32 nr_fields;
	size_t counted; /* how many samples have got their count */
	bool no_memory;
};

/* Returns false if the row makes no sense, or without memory. */
typedef bool row_taker(struct parser *parser);

static bool fields_fit_32_bits(const struct parser *parser)
{
	u64 all = 0;

	for (u32 i = 0; i < parser->nr_fields; i++)
		all |= parser->fields[i];
	return all <= UINT32_MAX;
}

static bool take_piece(struct parser *parser)
{
	struct op_recent *recent = parser->recent;
	struct op_recent_list piece = { .start = recent->piece_locations.count,
					.length = parser->nr_fields };
	u32 *locations;

	if (!piece.length || parser->number != parser->from.piece + recent->pieces.count + 1 ||
	    !fields_fit_32_bits(parser))
		return false;
	locations = op_array_extend(&recent->piece_locations, piece.length);
	parser->no_memory = !locations || !op_array_push(&recent->pieces, piece);
	for (u32 i = 0; locations && i < piece.length; i++)
		locations[i] = (u32)parser->fields[piece.length - 1 - i];
	return !parser->no_memory;
}

static bool take_stack(struct parser *parser)
{
	struct op_recent *recent = parser->recent;
	struct op_recent_list stack = { .start = recent->stack_pieces.count,
					.length = parser->nr_fields };
	u32 *pieces, depth = 0;

	if (!stack.length || parser->number != parser->from.stack + recent->stacks.count + 1)
		return false;
	pieces = op_array_extend(&recent->stack_pieces, stack.length);
	parser->no_memory = !pieces || !op_array_push(&recent->stacks, stack);
	for (u32 i = 0; pieces && i < stack.length; i++) {
		u64 index = parser->fields[stack.length - 1 - i] - parser->from.piece - 1;

		if (index >= recent->pieces.count)
			return false;
		pieces[i] = (u32)index;
		depth += recent->pieces.items[index].length;
	}
	return !parser->no_memory && depth <= OP_MAX_STACK_FRAMES;
}

/* Returns the number of a stack among those that are being read. 0 stands for none. */
static u32 own_number(const struct parser *parser, u64 stack)
{
	return stack ? stack - parser->from.stack : 0;
}

static bool take_sample(struct parser *parser)
{
	struct op_recent *recent = parser->recent;
	struct op_whole_sample sample = { .id = (u32)parser->number };
	const u64 *field = parser->fields;

	sample.has_detail = parser->nr_fields == OP_RECENT_DETAILED_SAMPLE_FIELDS;
	if (parser->nr_fields && parser->nr_fields != OP_RECENT_SAMPLE_FIELDS && !sample.has_detail)
		return false;
	if (parser->nr_fields)
		sample.row = (struct op_sample_row){ .frame = own_number(parser, field[0]),
						     .task = field[1],
						     .event = field[2],
						     .cpu = (u32)field[3] - 1,
						     .flags = field[4] };
	if (sample.has_detail)
		sample.detail =
			(struct op_detail_row){ .state = field[5],
						.object = field[6],
						.cause_task = field[7],
						.cause_flags = field[8],
						.cause_frame = own_number(parser, field[9]) };
	if (!fields_fit_32_bits(parser) || parser->number >= OP_NONE ||
	    (parser->nr_fields && !sample.row.frame) || sample.row.frame > recent->stacks.count ||
	    sample.detail.cause_frame > recent->stacks.count)
		return false;
	parser->no_memory = !op_array_push(&recent->samples, sample);
	return !parser->no_memory;
}

static bool take_count(struct parser *parser)
{
	struct op_whole_sample *sample;

	if (parser->counted == parser->recent->samples.count)
		return false;
	sample = &parser->recent->samples.items[parser->counted++];
	if (sample->id != parser->number ||
	    parser->nr_fields != (sample->has_detail ? OP_RECENT_DETAILED_COUNT_FIELDS : 1))
		return false;
	sample->row.count = parser->fields[0];
	sample->row.weight = parser->fields[sample->has_detail];
	sample->detail.longest = sample->has_detail ? parser->fields[2] : 0;
	return true;
}

/* Reads one array of numbers into the fields. Returns what follows it, or NULL. */
static const char *parse_row(struct parser *parser, const char *at)
{
	parser->nr_fields = 0;
	if (*at != '[')
		return NULL;
	if (at[1] == ']')
		return at + 2;
	do {
		const char *start = ++at;
		u64 value = 0;

		while (*at >= '0' && *at <= '9' && at - start < MAX_DIGITS)
			value = 10 * value + (*at++ - '0');
		if (at == start || parser->nr_fields == ARRAY_SIZE(parser->fields))
			return NULL;
		parser->fields[parser->nr_fields++] = value;
	} while (*at == ',');
	return *at == ']' ? at + 1 : NULL;
}

/* A JSON library is not used, as it would allocate for each of some millions of numbers. */
static bool parse_page(struct parser *parser, const char *at, row_taker *take)
{
	if (!at || *at != '[')
		return false;
	do {
		at = parse_row(parser, at + 1);
		if (!at || !take(parser))
			return false;
		parser->number++;
	} while (*at == ',');
	return !strcmp(at, "]");
}

static struct op_error *damaged(const char *shown)
{
	return op_db_damaged(shown, "its recent rows make no sense");
}

static struct op_error *read_pages(struct parser *parser, const char *kind, u32 after, u32 last,
				   row_taker *take)
{
	static const char query[] = "SELECT first, page FROM recent WHERE kind = ?"
				    " AND first > ? AND first <= ? ORDER BY first";
	_cleanup_statement_ sqlite3_stmt *pages = NULL;
	int result;

	if (sqlite3_prepare_v2(parser->db, query, -1, &pages, NULL) != SQLITE_OK)
		return op_db_error(parser->db, parser->shown);
	sqlite3_bind_text(pages, 1, kind, -1, SQLITE_STATIC);
	/* The outermost marks take in pages with senseless numbers too, to get them refused. */
	sqlite3_bind_int64(pages, 2, after ?: INT64_MIN);
	sqlite3_bind_int64(pages, 3, last == UINT32_MAX ? INT64_MAX : last);
	while ((result = sqlite3_step(pages)) == SQLITE_ROW) {
		parser->number = sqlite3_column_int64(pages, 0);
		if (!parse_page(parser, (const char *)sqlite3_column_text(pages, 1), take))
			return parser->no_memory ? op_error_no_memory() : damaged(parser->shown);
	}
	return result == SQLITE_DONE ? NULL : op_db_error(parser->db, parser->shown);
}

struct op_error *op_recent_read(struct op_recent *recent, sqlite3 *db, const char *shown,
				struct op_recent_mark from, struct op_recent_mark to)
{
	struct parser parser = { .recent = recent, .db = db, .shown = shown, .from = from };
	struct op_error *err = read_pages(&parser, "piece", from.piece, to.piece, take_piece);

	err = err ?: read_pages(&parser, "stack", from.stack, to.stack, take_stack);
	err = err ?: read_pages(&parser, "sample", from.sample, to.sample, take_sample);
	err = err ?: read_pages(&parser, "count", from.sample, to.sample, take_count);
	return err ?: parser.counted == recent->samples.count ? NULL : damaged(shown);
}

void op_recent_deinit(struct op_recent *recent)
{
	free(recent->piece_locations.items);
	free(recent->pieces.items);
	free(recent->stack_pieces.items);
	free(recent->stacks.items);
	free(recent->samples.items);
}

/* Goes through a stack's locations, outermost first. */
struct walk {
	const struct op_recent *recent;
	const u32 *piece, *end_of_pieces;
	const u32 *location, *end_of_piece;
};

static struct walk begin_walk(const struct op_recent *recent, const struct op_recent_list *stack)
{
	const u32 *first = &recent->stack_pieces.items[stack->start];

	return (struct walk){ recent, first, first + stack->length, NULL, NULL };
}

/* Returns -1 at the end. */
static inline s64 next_location(struct walk *walk)
{
	if (walk->location == walk->end_of_piece) {
		const struct op_recent_list *piece;

		if (walk->piece == walk->end_of_pieces)
			return -1;
		piece = &walk->recent->pieces.items[*walk->piece++];
		walk->location = &walk->recent->piece_locations.items[piece->start];
		walk->end_of_piece = walk->location + piece->length;
	}
	return *walk->location++;
}

/* By their locations, as equal ones may be cut into pieces in different ways. */
static int compare_stacks(const void *left, const void *right, void *recent)
{
	struct walk a = begin_walk(recent, *(struct op_recent_list *const *)left),
		    b = begin_walk(recent, *(struct op_recent_list *const *)right);
	s64 of_a, of_b;

	while (a.piece < a.end_of_pieces && b.piece < b.end_of_pieces && *a.piece == *b.piece) {
		a.piece++;
		b.piece++;
	}
	do {
		of_a = next_location(&a);
		of_b = next_location(&b);
	} while (of_a == of_b && of_a >= 0);
	return COMPARE(of_a, of_b);
}

/* In sorted stacks, a frame that has been made before is one of the stack just before. */
static bool make_frames(struct op_recent *recent, struct op_recent_list *const *sorted,
			op_frame_maker *make, void *context)
{
	struct {
		u32 location;
		u32 frame;
		bool is_new;
	} path[OP_MAX_STACK_FRAMES + 1] = {};
	u32 known = 0; /* the depth to which the path is that of this stack */

	for (size_t i = 0; i < recent->stacks.count; i++) {
		struct walk walk = begin_walk(recent, sorted[i]);
		u32 depth = 0;

		for (s64 location; (location = next_location(&walk)) >= 0;) {
			struct op_frame_row frame = { path[depth++].frame, (u32)location };

			if (depth <= known && path[depth].location == frame.location)
				continue;
			known = depth;
			path[depth].location = frame.location;
			path[depth].is_new = path[depth - 1].is_new;
			path[depth].frame = make(context, &frame, &path[depth].is_new);
			if (!path[depth].frame)
				return false;
		}
		sorted[i]->frame = path[depth].frame;
	}
	return true;
}

static u32 frame_of_stack(const struct op_recent *recent, u32 number)
{
	return number ? recent->stacks.items[number - 1].frame : 0;
}

bool op_recent_make_frames(struct op_recent *recent, op_frame_maker *make, void *context)
{
	OP_ARRAY(struct op_recent_list *) sorted = {};
	bool whole = true;

	op_array_for_each(stack, &recent->stacks)
		whole = whole && op_array_push(&sorted, stack);
	op_array_sort(&sorted, compare_stacks, recent);
	whole = whole && (!sorted.items || make_frames(recent, sorted.items, make, context));
	free(sorted.items);
	op_array_for_each(sample, &recent->samples) {
		sample->row.frame = frame_of_stack(recent, sample->row.frame);
		sample->detail.cause_frame = frame_of_stack(recent, sample->detail.cause_frame);
	}
	return whole;
}
