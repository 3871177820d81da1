// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/progress.h"
#include "lib/base/text.h"

#define FIRST_DELAY (NSEC_PER_SEC / 2)
#define INTERVAL (NSEC_PER_SEC / 10)
#define MAX_WIDTH 72

static s64 due;
static bool shown;

void op_progress_show(const char *format, ...)
{
	s64 now = op_now();
	char line[MAX_WIDTH];
	va_list arguments;

	if (!due)
		due = isatty(STDERR_FILENO) ? now + FIRST_DELAY : INT64_MAX;
	if (now < due)
		return;
	due = now + INTERVAL;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	fputs("\r\033[K", stderr);
	op_print_text(stderr, line);
	shown = true;
}

void op_progress_clear(void)
{
	if (shown)
		fputs("\r\033[K", stderr);
	shown = false;
	due = 0;
}
