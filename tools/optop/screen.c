// SPDX-License-Identifier: GPL-2.0-or-later
#include <poll.h>
#include <sys/sysinfo.h>

#include "lib/base/text.h"
#include "tools/optop/page.h"
#include "tools/optop/screen.h"
#include "tools/optop/terminal.h"

#define KEYS "Enter callers   c context   p CPU   a all time   s save   q quit"

struct screen {
	struct op_live *live;
	char *opened;
	char *notice;
	size_t cursor;
	bool quitting;
};

static size_t room(void)
{
	return MAX(LINES - OP_PAGE_HEADER_LINES - 1, 1);
}

static void draw(struct screen *screen)
{
	_cleanup_free_ char *text = NULL;
	size_t rows = MIN(screen->live->functions.rows.count, room());
	struct op_text page;
	char *rest, *line;

	if (op_text_open(&page))
		op_page_print(screen->live, &(struct op_page){ room(), screen->opened }, page.out);
	text = op_text_close(&page);
	screen->cursor = MIN(screen->cursor, MAX(rows, 1) - 1);
	erase();
	rest = text;
	for (int y = 0; y < LINES - 1 && (line = strsep(&rest, "\n")); y++)
		mvaddnstr(y, 0, line, COLS);
	mvchgat(OP_PAGE_HEADER_LINES - 1, 0, -1, A_BOLD, 0, NULL);
	if (rows && !screen->opened)
		mvchgat(OP_PAGE_HEADER_LINES + (int)screen->cursor, 0, -1, A_REVERSE, 0, NULL);
	mvaddnstr(LINES - 1, 0, screen->notice ?: KEYS, COLS - 1);
	refresh();
}

static void toggle_callers(struct screen *screen, bool may_open)
{
	bool opens =
		may_open && !screen->opened && screen->cursor < screen->live->functions.rows.count;

	free(screen->opened);
	screen->opened = opens ? strdup(op_page_function(screen->live, screen->cursor)) : NULL;
}

static void save(struct screen *screen)
{
	_cleanup_free_ char *path = NULL, *text = NULL;
	struct op_error *err = op_live_save(screen->live, &path);

	text = err ? op_format("Not saved: %s", err->message) : op_format("Saved as %s", path);
	screen->notice = text ? op_escape(text) : NULL;
	op_error_destroy(err);
}

static struct op_error *on_key(struct screen *screen, int key)
{
	struct op_live *live = screen->live;

	free(screen->notice);
	screen->notice = NULL;
	switch (key) {
	case 'q':
		screen->quitting = true;
		break;
	case KEY_UP:
	case 'k':
		screen->cursor -= screen->cursor > 0;
		break;
	case KEY_DOWN:
	case 'j':
		screen->cursor++;
		break;
	case '\n':
	case KEY_ENTER:
	case OP_KEY_ESCAPE:
		toggle_callers(screen, key != OP_KEY_ESCAPE);
		break;
	case 'c':
		live->contexts =
			live->contexts ? live->contexts << 1 & (2 * OP_ONLY_IRQS_OFF - 1) : 1;
		break;
	case 'p':
		live->cpu = live->cpu + 1 < (u32)get_nprocs_conf() ? live->cpu + 1 : OP_NONE;
		break;
	case 'a':
		live->cumulative = !live->cumulative;
		break;
	case 's':
		save(screen);
		break;
	}
	return op_live_select(live);
}

static struct op_error *follow(struct screen *screen, s64 period, int signals)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN, 0 }, { signals, POLLIN, 0 } };
	s64 next = op_now() + period;
	struct op_error *err = NULL;

	while (!err && !screen->quitting) {
		draw(screen);
		poll(fds, ARRAY_SIZE(fds), (int)(MAX(next - op_now(), 0) / NSEC_PER_MSEC) + 1);
		if (fds[1].revents || (fds[0].revents & ~POLLIN))
			break;
		for (int key; !err && (key = getch()) != ERR;)
			err = on_key(screen, key);
		if (!err && !screen->quitting && op_now() >= next) {
			err = op_live_refresh(screen->live);
			/* On a large session, the view must not become the load. */
			next = op_now() + MAX(period - (op_now() - next), op_now() - next);
		}
	}
	return err;
}

struct op_error *op_screen_run(struct op_live *live, s64 period, int signals)
{
	struct screen screen = { .live = live };
	SCREEN *terminal;
	struct op_error *err = op_terminal_begin(&terminal);

	if (err)
		return err;
	nodelay(stdscr, true);
	err = follow(&screen, period, signals);
	op_terminal_end(terminal);
	free(screen.opened);
	free(screen.notice);
	return err;
}
