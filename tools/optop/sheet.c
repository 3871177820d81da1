// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "tools/optop/sheet.h"

void op_sheet_deinit(struct op_sheet *sheet)
{
	op_strings_deinit(&sheet->strings);
	op_array_clear(&sheet->lines);
}

/* Takes @text over, which may be NULL. */
static const char *keep(struct op_sheet *sheet, char *text)
{
	const char *kept = text ? op_strings_add(&sheet->strings, text) : NULL;

	free(text);
	sheet->no_memory |= !kept;
	return kept ?: "";
}

const char *op_sheet_format(struct op_sheet *sheet, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = op_vformat(format, arguments);
	va_end(arguments);
	return keep(sheet, text);
}

const char *op_sheet_escape(struct op_sheet *sheet, const char *text)
{
	return keep(sheet, op_escape(text));
}

u32 op_sheet_add(struct op_sheet *sheet, struct op_line line)
{
	u32 number = (u32)sheet->lines.count;

	line.figures = line.figures ?: "";
	line.end = number + 1;
	line.parent = line.depth ? line.parent : OP_NONE;
	sheet->no_memory |= !op_array_push(&sheet->lines, line);
	return number;
}

void op_sheet_add_text(struct op_sheet *sheet, char *text, size_t width)
{
	while (text && *text) {
		char *space = strcspn(text, "\n") > width ? memrchr(text, ' ', width) : NULL;

		if (space && space > text)
			*space = '\n';
		op_sheet_add(sheet,
			     (struct op_line){
				     .name = op_sheet_format(sheet, "%s", strsep(&text, "\n")) });
	}
}

/* Returns @line, or the outermost folded line that hides it. */
static u32 in_sight(const struct op_sheet *sheet, u32 line)
{
	for (u32 at = sheet->lines.items[line].parent; at != OP_NONE;
	     at = sheet->lines.items[at].parent)
		line = sheet->lines.items[at].is_open ? line : at;
	return line;
}

u32 op_sheet_step(const struct op_sheet *sheet, u32 line, int steps)
{
	for (; steps < 0 && line; steps++)
		line = in_sight(sheet, line - 1);
	for (; steps > 0 && line < sheet->lines.count; steps--) {
		u32 next =
			sheet->lines.items[line].is_open ? line + 1 : sheet->lines.items[line].end;

		if (next >= sheet->lines.count)
			break;
		line = next;
	}
	return line;
}

bool op_sheet_find(struct op_sheet *sheet, const char *text, bool backwards)
{
	size_t count = sheet->lines.count;

	for (size_t i = 1; i <= count; i++) {
		size_t number = (sheet->cursor + (backwards ? count - i : i)) % count;
		const struct op_line *line = &sheet->lines.items[number];

		if (!strcasestr(line->name, text))
			continue;
		sheet->cursor = (u32)number;
		for (u32 at = line->parent; at != OP_NONE; at = sheet->lines.items[at].parent)
			sheet->lines.items[at].is_open = true;
		return true;
	}
	return false;
}
