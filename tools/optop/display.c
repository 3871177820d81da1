// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "tools/optop/display.h"
#include "tools/optop/flame.h"
#include "tools/optop/terminal.h"

#define HEADER_ROWS 2
#define DELETE 127

int op_display_room(void)
{
	return MAX(LINES - HEADER_ROWS - 1, 1);
}

/* Unlike addstr(), this does not wrap. */
static void put_row(int y, const char *text, u32 shift, attr_t look)
{
	mvinsstr(y, 0, text + strnlen(text, shift));
	mvchgat(y, 0, -1, look, 0, NULL);
}

static void draw_line(const struct op_sheet *sheet, u32 number, int y, bool is_tree)
{
	const struct op_line *line = &sheet->lines.items[number];
	const char *mark = line->end == number + 1 ? "  " : line->is_open ? "- " : "+ ";
	_cleanup_free_ char *text = op_format("%s%*s%s%s", line->figures, 2 * (int)line->indent, "",
					      is_tree ? mark : "", line->name);

	put_row(y, text ?: "", sheet->shift, number == sheet->cursor ? A_REVERSE : A_NORMAL);
}

static void draw_list(struct op_sheet *sheet)
{
	enum op_question_kind kind = sheet->question.kind;
	int room = op_display_room();
	u32 line;

	if (!sheet->lines.count) {
		put_row(HEADER_ROWS, "Nothing is selected.", 0, A_NORMAL);
		return;
	}
	/* The top may have been folded away. */
	sheet->top = op_sheet_step(sheet, sheet->top + 1, -1);
	/* After a jump, there is something to see on both sides of the cursor. */
	if (sheet->cursor + 1 < sheet->top ||
	    sheet->cursor > op_sheet_step(sheet, sheet->top, room))
		sheet->top = op_sheet_step(sheet, sheet->cursor, -room / 2);
	sheet->top =
		MAX(MIN(sheet->top, sheet->cursor), op_sheet_step(sheet, sheet->cursor, 1 - room));
	line = sheet->top;
	for (int row = 0; row < room; row++) {
		u32 next = op_sheet_step(sheet, line, 1);

		draw_line(sheet, line, HEADER_ROWS + row,
			  kind == OP_SHOW_CALLERS || kind == OP_SHOW_CALLEES ||
				  kind == OP_SHOW_LOCKS);
		if (next == line)
			break;
		line = next;
	}
}

void op_display_status(const char *status)
{
	int rows = MIN((int)strlen(status) / MAX(COLS, 1) + 1, LINES);

	move(LINES - rows, 0);
	clrtobot();
	addstr(status);
	refresh();
}

void op_display_sheet(struct op_sheet *sheet, const char *status)
{
	const struct op_line *chosen =
		sheet->lines.count ? &sheet->lines.items[sheet->cursor] : NULL;
	_cleanup_free_ char *box = NULL;

	erase();
	put_row(0, sheet->title, 0, A_BOLD);
	if (sheet->question.kind == OP_SHOW_FLAME) {
		op_flame_draw(sheet, HEADER_ROWS, op_display_room());
		box = chosen ? op_format("%.*s%%  %s", (int)strlen(chosen->figures) - 2,
					 chosen->figures, chosen->name) :
			       NULL;
		put_row(1, box ?: "", 0, A_UNDERLINE);
	} else {
		put_row(1, sheet->columns, sheet->shift, A_UNDERLINE);
		draw_list(sheet);
	}
	op_display_status(status);
}

bool op_display_prompt(const char *prompt, char *text, size_t size)
{
	size_t length = 0;

	for (text[0] = '\0';; text[length] = '\0') {
		_cleanup_free_ char *line = op_format("%s%s", prompt, text);
		int key;

		op_display_status(line ?: "");
		key = getch();
		if (key == '\n' || key == KEY_ENTER || key == OP_KEY_ESCAPE || key == ERR)
			return length && key != OP_KEY_ESCAPE && key != ERR;
		if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
			length -= length > 0;
		else if (key >= ' ' && key <= UINT8_MAX && length + 1 < size)
			text[length++] = (char)key;
	}
}
