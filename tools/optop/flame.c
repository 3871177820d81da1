// SPDX-License-Identifier: GPL-2.0-or-later
#include "tools/optop/flame.h"
#include "tools/optop/terminal.h"

#define MIN_NAMED_WIDTH 3

static int column_at(const struct op_sheet *sheet, u64 weight)
{
	const struct op_line *top = &sheet->lines.items[sheet->top];

	return (int)((double)(weight - top->weight_before) * COLS / (double)MAX(top->weight, 1) +
		     0.5);
}

static int width_of(const struct op_sheet *sheet, const struct op_line *line)
{
	return column_at(sheet, line->weight_before + line->weight) -
		column_at(sheet, line->weight_before);
}

/* A search may have found a box that is outside the zoom, or too narrow to see. */
static void bring_into_sight(struct op_sheet *sheet)
{
	const struct op_line *lines = sheet->lines.items;

	if (sheet->cursor < sheet->top || sheet->cursor >= lines[sheet->top].end)
		sheet->top = 0;
	if (!width_of(sheet, &lines[sheet->cursor]))
		sheet->top = sheet->cursor;
}

void op_flame_draw(struct op_sheet *sheet, int y, int height)
{
	const struct op_line *lines = sheet->lines.items;
	int first;

	if (!sheet->lines.count)
		return;
	bring_into_sight(sheet);
	first = MAX((int)lines[sheet->top].depth, (int)lines[sheet->cursor].depth - height * 3 / 4);
	/* Boxes come from left to right, so each cuts off what the one before had too much. */
	for (u32 i = sheet->top; i < lines[sheet->top].end; i++) {
		int row = (int)lines[i].depth - first, width = width_of(sheet, &lines[i]);
		int x = column_at(sheet, lines[i].weight_before);

		if (row < 0 || row >= height || !width)
			continue;
		attrset(i == sheet->cursor ? A_REVERSE : A_NORMAL);
		if (width < MIN_NAMED_WIDTH) {
			mvhline(y + row, x, '.', width);
			continue;
		}
		mvhline(y + row, x, '_', width);
		mvaddch(y + row, x, '|');
		addnstr(lines[i].name, width - 1);
	}
	attrset(A_NORMAL);
}

static u32 widest_child(const struct op_sheet *sheet, u32 parent)
{
	const struct op_line *lines = sheet->lines.items;
	u32 best = parent;

	for (u32 i = parent + 1; i < lines[parent].end; i = lines[i].end)
		best = best == parent || lines[i].weight > lines[best].weight ? i : best;
	return best;
}

void op_flame_move(struct op_sheet *sheet, int key)
{
	const struct op_line *lines = sheet->lines.items;
	int step = key == KEY_LEFT ? -1 : 1;

	if (!sheet->lines.count)
		return;
	if (key == KEY_UP && sheet->cursor) {
		sheet->top = sheet->top == sheet->cursor ? lines[sheet->cursor].parent : sheet->top;
		sheet->cursor = lines[sheet->cursor].parent;
	} else if (key == KEY_DOWN) {
		sheet->cursor = widest_child(sheet, sheet->cursor);
	}
	if (key != KEY_LEFT && key != KEY_RIGHT)
		return;
	for (u32 i = sheet->cursor + step; i > sheet->top && i < lines[sheet->top].end; i += step) {
		if (lines[i].depth == lines[sheet->cursor].depth && width_of(sheet, &lines[i])) {
			sheet->cursor = i;
			return;
		}
	}
}
