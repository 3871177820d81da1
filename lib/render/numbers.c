// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/render/numbers.h"

#define MAX_TEXT 32

static void add_with_suffix(struct op_numbers *list, s64 number, const char *suffix, size_t length)
{
	u64 rest = number < 0 ? -(u64)number : (u64)number;
	char text[MAX_TEXT], *at = text + sizeof(text) - length;

	memcpy(at, suffix, length);
	do {
		*--at = (char)('0' + rest % 10);
		rest /= 10;
	} while (rest);
	if (number < 0)
		*--at = '-';
	op_bytes_add(&list->text, at, text + sizeof(text) - at);
}

void op_numbers_add(struct op_numbers *list, s64 number)
{
	add_with_suffix(list, number, ",", 1);
}

void op_numbers_add_millionths(struct op_numbers *list, s64 number)
{
	add_with_suffix(list, number, "e-6,", strlen("e-6,"));
}

void op_numbers_add_real(struct op_numbers *list, double number)
{
	char text[MAX_TEXT];

	op_bytes_add(
		&list->text, text,
		snprintf(text, sizeof(text), "%.8g,", __builtin_isfinite(number) ? number : 0));
}

void op_numbers_add_null(struct op_numbers *list)
{
	op_bytes_add(&list->text, "null,", strlen("null,"));
}

bool op_numbers_write(struct op_numbers *list, const char *name, FILE *out)
{
	bool whole = !list->text.no_memory;

	fprintf(out, "\"%s\":[", name);
	if (list->text.count)
		fwrite(list->text.items, 1, list->text.count - 1, out);
	fputs("],", out);
	op_array_clear(&list->text);
	return whole;
}
