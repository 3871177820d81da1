// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

#include "lib/base/text.h"

char *op_vformat(const char *format, va_list arguments)
{
	char *text;

	return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

char *op_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = op_vformat(format, arguments);
	va_end(arguments);
	return text;
}

/* The length of the printable UTF-8 character at @bytes, or 0. */
static size_t printable_length(const u8 *bytes, size_t size)
{
	static const u32 lowest[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	u32 code = bytes[0] & (0x7f >> length);

	if (bytes[0] < 0x80)
		return bytes[0] >= ' ' && bytes[0] != 0x7f;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < lowest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) ||
	    code == 0xfffe || code == 0xffff)
		return 0;
	return length;
}

size_t op_print_bytes(FILE *out, const char *bytes, size_t size, const char *also)
{
	size_t printed = 0, start = 0, at = 0;

	while (at < size) {
		size_t length = printable_length((const u8 *)bytes + at, size - at);

		if (length && !(also[0] && strchr(also, bytes[at]))) {
			at += length;
			printed++;
			continue;
		}
		fwrite(bytes + start, 1, at - start, out);
		fprintf(out, "\\x%02x", (u8)bytes[at]);
		printed += strlen("\\x00");
		start = ++at;
	}
	fwrite(bytes + start, 1, at - start, out);
	return printed;
}

size_t op_print_text(FILE *out, const char *text)
{
	return op_print_bytes(out, text, strlen(text), "");
}

void op_print_padded(FILE *out, const char *text, size_t width)
{
	size_t printed = op_print_text(out, text);

	fprintf(out, "%*s", printed < width ? (int)(width - printed) : 1, "");
}

FILE *op_text_open(struct op_text *text)
{
	text->bytes = NULL;
	text->out = open_memstream(&text->bytes, &text->size);
	return text->out;
}

char *op_text_close(struct op_text *text)
{
	bool failed = !text->out || ferror(text->out);

	if (text->out && fclose(text->out) == 0 && !failed)
		return text->bytes;
	free(text->bytes);
	return NULL;
}

char *op_escape(const char *text)
{
	struct op_text escaped;

	if (op_text_open(&escaped))
		op_print_text(escaped.out, text);
	return op_text_close(&escaped);
}

static void quote_word(FILE *out, const char *word)
{
	const char *at = word;

	while (isalnum((u8)*at) || (*at && strchr("%+,-./:=@_", *at)))
		at++;
	if (at > word && !*at) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (at = word; *at; at++) {
		if (*at == '\'')
			fputs("'\\''", out);
		else
			fputc(*at, out);
	}
	fputc('\'', out);
}

char *op_shell_quote(char *const *words)
{
	struct op_text line;
	FILE *out = op_text_open(&line);

	for (size_t i = 0; out && words[i]; i++) {
		if (i)
			fputc(' ', out);
		quote_word(out, words[i]);
	}
	return op_text_close(&line);
}

bool op_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool op_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

const char *op_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

bool op_list_fits(const char *list, const char *word)
{
	_cleanup_free_ char *copy = list ? strdup(list) : NULL;
	char *rest = copy, *item;

	while ((item = strsep(&rest, ","))) {
		item += strspn(item, " ");
		if (!strcmp(item, word) || fnmatch(item, word, 0) == 0)
			return true;
	}
	return false;
}

bool op_list_has(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (;;) {
		const char *end = strchrnul(list, ',');

		if ((size_t)(end - list) == length && !memcmp(list, word, length))
			return true;
		if (!*end)
			return false;
		list = end + 1;
	}
}

int op_name_index(const char *const *names, size_t count, const char *word)
{
	for (size_t i = 0; i < count; i++) {
		if (names[i] && !strcmp(names[i], word))
			return (int)i;
	}
	return -1;
}

void op_hex(char *hex, const u8 *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < size; i++) {
		*hex++ = digits[bytes[i] >> 4];
		*hex++ = digits[bytes[i] & 15];
	}
	*hex = '\0';
}

bool op_parse_number(const char *text, u64 *ret)
{
	char *end;

	if (!isdigit((u8)text[0]))
		return false;
	errno = 0;
	*ret = strtoull(text, &end, 0);
	return !errno && !*end;
}

bool op_parse_decimal(const char *text, double *ret)
{
	char *end;

	if (!isdigit((u8)text[0]) && text[0] != '.')
		return false;
	*ret = strtod(text, &end);
	return end > text && !*end && isfinite(*ret);
}

bool op_function_fits(const char *name, const char *patterns)
{
	char stem[128], pattern[48];

	name += strspn(name, "_");
	*(char *)mempcpy(stem, name, MIN(strcspn(name, "."), sizeof(stem) - 1)) = '\0';
	for (size_t length; *patterns; patterns += length + !!patterns[length]) {
		length = strcspn(patterns, " ");
		if ((*patterns != *stem && !strchr("*?[", *patterns)) || length >= sizeof(pattern))
			continue;
		*(char *)mempcpy(pattern, patterns, length) = '\0';
		if (fnmatch(pattern, stem, 0) == 0)
			return true;
	}
	return false;
}

bool op_parse_seconds(const char *text, s64 *ret)
{
	static const char *const units[] = { "", "s", "ms", "us", "ns" };
	static const double factors[] = { 1e9, 1e9, 1e6, 1e3, 1 };
	char *end;
	double value = strtod(text, &end);
	int unit = op_name_index(units, ARRAY_SIZE(units), end + strspn(end, " "));

	if (end == text || unit < 0 || !(value >= 0 && value * factors[unit] < 1e18))
		return false;
	*ret = llround(value * factors[unit]);
	return true;
}
