// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/recent.h"

/* So many digits cannot overflow a signed number of 64 bits. */
#define MAX_DIGITS 18

struct parser {
	struct op_recent *recent;
	sqlite3 *db;
	const char *shown;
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

	if (!piece.length || parser->number != recent->pieces.count + 1 ||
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

	if (!stack.length || parser->number != recent->stacks.count + 1)
		return false;
	pieces = op_array_extend(&recent->stack_pieces, stack.length);
	parser->no_memory = !pieces || !op_array_push(&recent->stacks, stack);
	for (u32 i = 0; pieces && i < stack.length; i++) {
		u64 index = parser->fields[stack.length - 1 - i] - 1;

		if (index >= recent->pieces.count)
			return false;
		pieces[i] = (u32)index;
		depth += recent->pieces.items[index].length;
	}
	return !parser->no_memory && depth <= OP_MAX_STACK_FRAMES;
}

static bool take_sample(struct parser *parser)
{
	struct op_recent *recent = parser->recent;
	struct op_recent_sample sample = { .id = (u32)parser->number };
	const u64 *field = parser->fields;

	sample.has_detail = parser->nr_fields == OP_RECENT_DETAILED_SAMPLE_FIELDS;
	if (parser->nr_fields && parser->nr_fields != OP_RECENT_SAMPLE_FIELDS && !sample.has_detail)
		return false;
	if (parser->nr_fields)
		sample.row = (struct op_sample_row){ .frame = field[0],
						     .task = field[1],
						     .event = field[2],
						     .cpu = (u32)field[3] - 1,
						     .flags = field[4] };
	if (sample.has_detail)
		sample.detail = (struct op_detail_row){ .state = field[5],
							.object = field[6],
							.cause_task = field[7],
							.cause_flags = field[8],
							.cause_frame = field[9] };
	if (!fields_fit_32_bits(parser) || parser->number >= OP_NONE ||
	    (parser->nr_fields && !sample.row.frame) || sample.row.frame > recent->stacks.count ||
	    sample.detail.cause_frame > recent->stacks.count)
		return false;
	parser->no_memory = !op_array_push(&recent->samples, sample);
	return !parser->no_memory;
}

static bool take_count(struct parser *parser)
{
	struct op_recent_sample *sample;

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

static struct op_error *read_pages(struct parser *parser, const char *kind, row_taker *take)
{
	static const char query[] = "SELECT first, page FROM recent WHERE kind = ? ORDER BY first";
	_cleanup_statement_ sqlite3_stmt *pages = NULL;
	int result;

	if (sqlite3_prepare_v2(parser->db, query, -1, &pages, NULL) != SQLITE_OK)
		return op_db_error(parser->db, parser->shown);
	sqlite3_bind_text(pages, 1, kind, -1, SQLITE_STATIC);
	while ((result = sqlite3_step(pages)) == SQLITE_ROW) {
		parser->number = sqlite3_column_int64(pages, 0);
		if (!parse_page(parser, (const char *)sqlite3_column_text(pages, 1), take))
			return parser->no_memory ? op_error_no_memory() : damaged(parser->shown);
	}
	return result == SQLITE_DONE ? NULL : op_db_error(parser->db, parser->shown);
}

struct op_error *op_recent_read(struct op_recent *recent, sqlite3 *db, const char *shown)
{
	struct parser parser = { .recent = recent, .db = db, .shown = shown };
	struct op_error *err = read_pages(&parser, "piece", take_piece);

	err = err ?: read_pages(&parser, "stack", take_stack);
	err = err ?: read_pages(&parser, "sample", take_sample);
	err = err ?: read_pages(&parser, "count", take_count);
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
