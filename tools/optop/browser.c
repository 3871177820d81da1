// SPDX-License-Identifier: GPL-2.0-or-later
/* The keys of the browser. Each question puts a sheet on a pile, so going back costs nothing. */
#include <fcntl.h>

#include "lib/base/heap.h"
#include "lib/base/text.h"
#include "lib/profile/tally.h"
#include "lib/render/header.h"
#include "tools/optop/answer.h"
#include "tools/optop/browser.h"
#include "tools/optop/display.h"
#include "tools/optop/flame.h"
#include "tools/optop/terminal.h"

#define MAX_SHEETS 64
#define SHIFT_STEP 8
#define DELETE 127
#define HINT "? keys  Enter open  Esc back  / search  1-6 tables  f flame  a code  q quit"

static const char keys[] =
	"Moving\n"
	"  Up Down j k PgUp PgDn Home End    < > scroll sideways\n"
	"  Enter       open the row; in a tree, fold or unfold; in a flame graph, zoom\n"
	"  Right Left  unfold and fold       *   unfold all below\n"
	"  Esc         back                  / n N  search, next, previous\n"
	"The function or row at the cursor\n"
	"  c  callers     e  callees     a  annotated code     f  flame graph\n"
	"Tables\n"
	"  1  functions   2  waits   3  locks   4  stalls   5  calls   6  memory\n"
	"  b  rows by function, image, command, thread, CPU or context\n"
	"  i  with the callees' samples, or without\n"
	"Filters\n"
	"  F  add some as opreport takes them: --comm=sh --context=irqs-off cpu:1\n"
	"  x  drop all\n"
	"Other\n"
	"  p  print this view's command, also after the end\n"
	"  w  the session's header and warnings\n"
	"  q  quit\n";

struct browser {
	struct op_inquiry inquiry;
	struct op_strings strings; /* owns the words of all questions */
	struct op_sheet sheets[MAX_SHEETS];
	unsigned int count;
	char *status;
	char sought[128];
	op_words printed;
};

static struct op_sheet *current(struct browser *browser)
{
	return &browser->sheets[browser->count - 1];
}

static struct op_line *chosen(struct browser *browser)
{
	struct op_sheet *sheet = current(browser);

	return sheet->lines.count ? &sheet->lines.items[sheet->cursor] : NULL;
}

static void say(struct browser *browser, const char *text)
{
	free(browser->status);
	browser->status = text ? op_escape(text) : NULL;
}

static void put_on_pile(struct browser *browser, const struct op_sheet *sheet)
{
	if (browser->count == MAX_SHEETS) {
		op_sheet_deinit(&browser->sheets[1]);
		memmove(&browser->sheets[1], &browser->sheets[2],
			(--browser->count - 1) * sizeof(*sheet));
	}
	browser->sheets[browser->count++] = *sheet;
}

static struct op_error *add_answer(struct browser *browser, const struct op_question *question)
{
	struct op_sheet sheet = { .question = *question };
	struct op_error *err = op_sheet_answer(&sheet, &browser->inquiry);

	if (err)
		op_sheet_deinit(&sheet);
	else
		put_on_pile(browser, &sheet);
	return err;
}

/* A sheet has the warnings that its own selection has brought, and those of the first. */
static void note_header(struct browser *browser)
{
	struct op_profile *profile = browser->inquiry.profile;
	bool has_news = profile->warnings_shown < profile->warnings.count;
	_cleanup_free_ char *header = op_header_text(profile);
	const char *first = browser->count > 1 ? browser->sheets[0].header : NULL;

	current(browser)->header =
		op_sheet_format(current(browser), "%s%s", header ?: "",
				(first ? strstr(first, "warning: ") : NULL) ?: "");
	if (has_news)
		say(browser, "This view has warnings; w shows them, and ? the keys.");
}

/* If there is no answer, the last sheet stays. */
static void ask(struct browser *browser, struct op_question question)
{
	struct op_error *err;

	op_display_status("Working...");
	err = add_answer(browser, &question);
	say(browser, err ? err->message : NULL);
	if (!err)
		note_header(browser);
	op_error_destroy(err);
}

static void show_text(struct browser *browser, const char *title, const char *text)
{
	struct op_sheet sheet = { .question = current(browser)->question,
				  .title = title,
				  .columns = "" };
	_cleanup_free_ char *copy = strdup(text);

	sheet.question.kind = OP_SHOW_TEXT;
	if (current(browser)->header)
		sheet.header = op_sheet_format(&sheet, "%s", current(browser)->header);
	op_sheet_add_text(&sheet, copy, COLS);
	put_on_pile(browser, &sheet);
}

/* Most filters add up, but a row stands for just its own command or state. */
static void drop_filters_like(struct op_word_list *filters, const char *word)
{
	size_t length = strcspn(word, "=:") + 1;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < filters->count; i++) {
		if (strncmp(filters->items[i], word, length) != 0)
			filters->items[kept++] = filters->items[i];
	}
	filters->count = kept;
}

static bool add_word(struct browser *browser, struct op_word_list *list, const char *word)
{
	if (op_word_list_add(list, op_strings_add(&browser->strings, word)))
		return true;
	say(browser, "There are too many filters; x drops them.");
	return false;
}

/* The words of a table's row say what its stacks are of. Those of other rows are filters. */
static void follow(struct browser *browser, enum op_question_kind kind)
{
	struct op_question question = current(browser)->question;
	bool is_table = question.kind > OP_SHOW_ROWS && question.kind <= OP_SHOW_MEMORY;
	const struct op_line *line = chosen(browser);
	bool is_whole = true;

	if (kind != OP_SHOW_FLAME && kind != OP_SHOW_ROWS && (!line || !line->function)) {
		say(browser, "The cursor is on no function.");
		return;
	}
	for (int i = 0; line && (is_table || kind == OP_SHOW_ROWS) && i < OP_LEADING_WORDS; i++) {
		if (!line->leads_to[i])
			break;
		drop_filters_like(&question.filters, line->leads_to[i]);
		is_whole &= add_word(browser, is_table ? &question.subject : &question.filters,
				     line->leads_to[i]);
	}
	/* Code is shown with its CPU samples, whatever has led to it. */
	if (kind == OP_SHOW_CODE)
		question.subject.count = 0;
	question.kind = kind;
	question.axis = OP_BY_SYMBOL;
	question.function = line && line->function ?
		op_strings_add(&browser->strings, line->function) ?: "" :
		NULL;
	if (is_whole)
		ask(browser, question);
}

static void open_line(struct browser *browser)
{
	struct op_sheet *sheet = current(browser);
	struct op_line *line = chosen(browser);

	if (!line)
		return;
	if (sheet->question.kind == OP_SHOW_FLAME)
		sheet->top = sheet->cursor;
	else if (line->end > sheet->cursor + 1)
		line->is_open = !line->is_open;
	else if (line->function && sheet->question.kind <= OP_SHOW_MEMORY)
		follow(browser, OP_SHOW_CALLERS);
	else if (line->leads_to[0])
		follow(browser, OP_SHOW_ROWS);
}

static void go_back(struct browser *browser)
{
	struct op_sheet *sheet = current(browser);

	if (sheet->question.kind == OP_SHOW_FLAME && sheet->top)
		sheet->top = sheet->cursor = 0;
	else if (browser->count > 1)
		op_sheet_deinit(&browser->sheets[--browser->count]);
}

static void fold(struct op_sheet *sheet, struct op_line *line, int key)
{
	if (key == '*') {
		for (u32 i = sheet->cursor; i < line->end; i++)
			sheet->lines.items[i].is_open = true;
	} else if (key == KEY_RIGHT) {
		line->is_open = true;
	} else if (line->is_open && line->end > sheet->cursor + 1) {
		line->is_open = false;
	} else if (line->parent != OP_NONE) {
		sheet->cursor = line->parent;
	}
}

/* Returns whether @key is one that moves. */
static bool move_cursor(struct browser *browser, int key)
{
	static const int keys_by_steps[] = { KEY_HOME, KEY_PPAGE, KEY_UP,
					     KEY_DOWN, KEY_NPAGE, KEY_END };
	const int steps[] = { -INT32_MAX, -op_display_room(), -1, 1, op_display_room(), INT32_MAX };
	struct op_sheet *sheet = current(browser);

	key = key == 'k' ? KEY_UP : key == 'j' ? KEY_DOWN : key;
	if (sheet->question.kind == OP_SHOW_FLAME && key >= KEY_DOWN && key <= KEY_RIGHT) {
		op_flame_move(sheet, key);
		return true;
	}
	for (size_t i = 0; sheet->question.kind != OP_SHOW_FLAME && i < ARRAY_SIZE(steps); i++) {
		if (key == keys_by_steps[i]) {
			sheet->cursor = op_sheet_step(sheet, sheet->cursor, steps[i]);
			return true;
		}
	}
	if (chosen(browser) && (key == KEY_LEFT || key == KEY_RIGHT || key == '*'))
		fold(sheet, chosen(browser), key);
	else if (key == '<' || key == '>')
		sheet->shift = key == '>' ? sheet->shift + SHIFT_STEP :
					    sheet->shift - MIN(sheet->shift, SHIFT_STEP);
	else
		return false;
	return true;
}

static void search(struct browser *browser, int key)
{
	if (key == '/' && !op_display_prompt("/", browser->sought, sizeof(browser->sought)))
		return;
	if (browser->sought[0] && !op_sheet_find(current(browser), browser->sought, key == 'N'))
		say(browser, "Not found.");
}

/* A page of text has no question of its own to ask again. */
static struct op_question last_question(struct browser *browser)
{
	unsigned int number = browser->count - 1;

	while (number && browser->sheets[number].question.kind == OP_SHOW_TEXT)
		number--;
	return browser->sheets[number].question;
}

static void add_filters(struct browser *browser)
{
	struct op_question question = last_question(browser);
	char text[256], *rest = text;
	const char *word;

	if (!op_display_prompt("Filter: ", text, sizeof(text)))
		return;
	while ((word = strsep(&rest, " "))) {
		if (word[0] && !add_word(browser, &question.filters, word))
			return;
	}
	ask(browser, question);
}

static int next_axis(int axis)
{
	static const int axes[] = { OP_BY_SYMBOL, OP_BY_IMAGE, OP_BY_COMMAND,
				    OP_BY_TID,	  OP_BY_CPU,   OP_BY_CONTEXT };

	for (size_t i = 0; i + 1 < ARRAY_SIZE(axes); i++) {
		if (axes[i] == axis)
			return axes[i + 1];
	}
	return axes[0];
}

static void change_question(struct browser *browser, int key)
{
	struct op_question question = last_question(browser);
	bool has_rows = question.kind == OP_SHOW_ROWS;

	if (key >= '1' && key <= '6') {
		question = (struct op_question){ .kind = key - '1',
						 .axis = OP_BY_SYMBOL,
						 .filters = question.filters };
	} else if (key == 'x') {
		question.filters.count = 0;
	} else if (!has_rows && question.kind <= OP_SHOW_MEMORY) {
		follow(browser, OP_SHOW_ROWS);
		return;
	} else {
		question.kind = OP_SHOW_ROWS;
		question.children = key == 'i' && !question.children;
		question.axis = key == 'b' && has_rows ? next_axis(question.axis) : OP_BY_SYMBOL;
	}
	ask(browser, question);
}

static void print_command(struct browser *browser)
{
	const char *command = op_strings_add(&browser->strings, current(browser)->title);

	if (current(browser)->question.kind != OP_SHOW_TEXT && command &&
	    op_array_push(&browser->printed, command)) {
		free(browser->status);
		browser->status = strdup(command);
	}
}

static void on_key(struct browser *browser, int key)
{
	static const char followers[] = "cefa";

	say(browser, NULL);
	if (move_cursor(browser, key))
		return;
	if (key == '\n' || key == KEY_ENTER)
		open_line(browser);
	else if (key == OP_KEY_ESCAPE || key == KEY_BACKSPACE || key == DELETE)
		go_back(browser);
	else if (key <= 0 || key > INT8_MAX)
		return;
	else if (strchr(followers, key))
		follow(browser, OP_SHOW_CALLERS + (strchr(followers, key) - followers));
	else if (strchr("/nN", key))
		search(browser, key);
	else if (strchr("123456bix", key))
		change_question(browser, key);
	else if (key == 'F')
		add_filters(browser);
	else if (key == 'p')
		print_command(browser);
	else if (key == '?')
		show_text(browser, "Keys", keys);
	else if (key == 'w' && current(browser)->header)
		show_text(browser, "The session", current(browser)->header);
}

/* A line of progress would spoil the screen. */
static struct op_error *converse(struct browser *browser)
{
	_cleanup_close_ int errors = dup(STDERR_FILENO),
			    nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	SCREEN *terminal;
	struct op_error *err = op_terminal_begin(&terminal);

	if (err)
		return err;
	dup2(nowhere, STDERR_FILENO);
	note_header(browser);
	for (int key = 0; key != 'q' && key != ERR; key = getch()) {
		if (key)
			on_key(browser, key);
		op_display_sheet(current(browser), browser->status ?: HINT);
	}
	op_terminal_end(terminal);
	dup2(errors, STDERR_FILENO);
	return NULL;
}

struct op_error *op_browse(const struct op_word_list *source, const struct op_word_list *filters)
{
	_cleanup_free_ struct browser *browser = calloc(1, sizeof(*browser));
	struct op_error *err;

	if (!browser)
		return op_error_no_memory();
	op_heap_expect_growth();
	browser->inquiry.source = *source;
	err = add_answer(browser, &(struct op_question){ .axis = OP_BY_SYMBOL, .filters = *filters }) ?:
		converse(browser);
	op_array_for_each(command, &browser->printed)
		puts(*command);
	while (browser->count)
		op_sheet_deinit(&browser->sheets[--browser->count]);
	op_inquiry_deinit(&browser->inquiry);
	op_strings_deinit(&browser->strings);
	free(browser->printed.items);
	free(browser->status);
	return err;
}
