// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdarg.h>

#include "lib/base/error.h"
#include "lib/base/text.h"

static struct op_error no_memory = { .errnum = ENOMEM, .message = "out of memory" };

struct op_error *op_error_no_memory(void)
{
	return &no_memory;
}

static _printf_(3, 0) struct op_error *create(int errnum, bool verbatim, const char *format,
					      va_list arguments)
{
	struct op_error *error = calloc(1, sizeof(*error));
	_cleanup_free_ char *text = op_vformat(format, arguments);

	if (error && text)
		error->message =
			errnum ? op_format("%s: %s", text, strerror(errnum)) : strdup(text);
	if (!error || !error->message) {
		free(error);
		return &no_memory;
	}
	error->errnum = errnum;
	error->verbatim = verbatim;
	return error;
}

struct op_error *op_error_new(const char *format, ...)
{
	struct op_error *error;
	va_list arguments;

	va_start(arguments, format);
	error = create(0, false, format, arguments);
	va_end(arguments);
	return error;
}

struct op_error *op_error_verbatim(const char *format, ...)
{
	struct op_error *error;
	va_list arguments;

	va_start(arguments, format);
	error = create(0, true, format, arguments);
	va_end(arguments);
	return error;
}

struct op_error *op_error_os(int errnum, const char *format, ...)
{
	struct op_error *error;
	va_list arguments;

	va_start(arguments, format);
	error = create(errnum, false, format, arguments);
	va_end(arguments);
	return error;
}

struct op_error *op_error_hint(struct op_error *error, const char *format, ...)
{
	_cleanup_free_ char *line = NULL;
	va_list arguments;
	char *hint;

	va_start(arguments, format);
	line = op_vformat(format, arguments);
	va_end(arguments);
	if (error == &no_memory || !line)
		return error;
	hint = error->hint ? op_format("%s\n%s", error->hint, line) : strdup(line);
	if (hint) {
		free(error->hint);
		error->hint = hint;
	}
	return error;
}

void op_error_destroy(struct op_error *error)
{
	if (!error || error == &no_memory)
		return;
	free(error->message);
	free(error->hint);
	free(error);
}

struct op_error *op_error_first(struct op_error *first, struct op_error *second)
{
	if (!first)
		return second;
	op_error_destroy(second);
	return first;
}

void op_error_print(const struct op_error *error, const char *program, FILE *out)
{
	const char *line = error->hint;

	if (!error->verbatim)
		fprintf(out, "%s: ", program);
	op_print_text(out, error->message);
	fputc('\n', out);
	while (line) {
		const char *end = strchr(line, '\n');

		fprintf(out, "%s: hint: ", program);
		op_print_bytes(out, line, end ? (size_t)(end - line) : strlen(line), "");
		fputc('\n', out);
		line = end ? end + 1 : NULL;
	}
}

int op_error_exit_status(struct op_error *error, const char *program)
{
	if (!error)
		return EXIT_SUCCESS;
	fflush(stdout);
	op_error_print(error, program, stderr);
	op_error_destroy(error);
	return EXIT_FAILURE;
}
