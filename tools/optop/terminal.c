// SPDX-License-Identifier: GPL-2.0-or-later
#include <locale.h>

#include "tools/optop/terminal.h"

struct op_error *op_terminal_begin(SCREEN **ret)
{
	setlocale(LC_CTYPE, "");
	*ret = newterm(NULL, stdout, stdin);
	if (!*ret)
		return op_error_hint(op_error_new("the terminal's type is not known"),
				     "set TERM, or use --batch or opreport");
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(50);
	return NULL;
}

void op_terminal_end(SCREEN *terminal)
{
	endwin();
	delscreen(terminal);
}
