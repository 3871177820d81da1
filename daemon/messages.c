// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>

#include "daemon/messages.h"

static FILE *log_file;

struct op_error *op_messages_open(struct op_session_dir *session_dir)
{
	int fd;
	struct op_error *err = op_session_dir_open_log(session_dir, &fd);

	if (err)
		return err;
	op_fclose_at(&log_file);
	log_file = fdopen(fd, "a");
	if (!log_file) {
		close(fd);
		return op_error_no_memory();
	}
	setlinebuf(log_file);
	return NULL;
}

void op_message(const char *format, ...)
{
	va_list arguments;

	if (!log_file)
		return;
	va_start(arguments, format);
	vfprintf(log_file, format, arguments);
	va_end(arguments);
	fputc('\n', log_file);
}

void op_message_event(const char *what)
{
	time_t now = time(NULL);
	struct tm fields;
	char date[64];

	strftime(date, sizeof(date), "%a %b %e %T %Y", localtime_r(&now, &fields));
	op_message("%s %s", what, date);
}

void op_message_error(const struct op_error *error)
{
	if (log_file)
		op_error_print(error, "oprofiled", log_file);
}
