// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>

#include "lib/import/folded_lines.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_LINE_BYTES (16 << 20)

struct op_folded_lines op_folded_lines_of(const struct op_input *input)
{
	struct op_folded_lines lines = { .rest = op_input_cursor(input) };

	if (op_input_starts_with(input, BYTE_ORDER_MARK))
		op_cursor_take(&lines.rest, strlen(BYTE_ORDER_MARK));
	return lines;
}

struct op_cursor op_folded_trimmed(struct op_cursor text)
{
	while (text.at < text.end && isspace(text.at[0]))
		text.at++;
	while (text.at < text.end && isspace(text.end[-1]))
		text.end--;
	return text;
}

bool op_folded_take_count(struct op_cursor *line, double *ret)
{
	const u8 *start = line->end;
	char number[48], *end;

	if (op_cursor_left(line) > MAX_LINE_BYTES || memchr(line->at, 0, op_cursor_left(line)))
		return false;
	while (start > line->at && !isspace(start[-1]))
		start--;
	if (start == line->at || line->end - start >= (ptrdiff_t)sizeof(number))
		return false;
	*(char *)mempcpy(number, start, line->end - start) = '\0';
	*ret = strtod(number, &end);
	if (*end || strchr("+-", number[0]) || number[strspn(number, "0123456789.eE+-")])
		return false;
	line->end = start;
	*line = op_folded_trimmed(*line);
	return true;
}

/* A command may start with that sign too. */
static bool is_comment(struct op_cursor line)
{
	double count;

	return line.at[0] == '#' &&
		(!op_folded_take_count(&line, &count) ||
		 (op_cursor_left(&line) > 1 && isspace(line.at[1])));
}

/* Lines end with LF, CR or both. */
bool op_folded_next_line(struct op_folded_lines *lines, struct op_cursor *ret)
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
		*ret = op_folded_trimmed(*ret);
		if (op_cursor_number(rest, 1) == '\r' && op_cursor_left(rest) &&
		    rest->at[0] == '\n')
			rest->at++;
		if (op_cursor_left(ret) && !is_comment(*ret))
			return true;
	}
	return false;
}
