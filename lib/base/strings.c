// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/strings.h"
#include "lib/base/text.h"

struct entry {
	u64 key; /* the text's hash, or the next free number after it */
	char *text;
};

void op_strings_deinit(struct op_strings *strings)
{
	for (u32 i = 0; i < strings->table.count; i++)
		free(((struct entry *)op_table_at(&strings->table, i))->text);
	op_table_clear(&strings->table);
}

const char *op_strings_add(struct op_strings *strings, const char *text)
{
	u64 key = 0xcbf29ce484222325ULL;

	if (!strings->table.entry_size)
		strings->table = OP_TABLE(struct entry);
	for (const char *at = text; *at; at++)
		key = (key ^ (u8)*at) * 0x100000001b3ULL;
	for (;; key++) {
		struct entry *entry = op_table_get(&strings->table, &key);

		if (!entry)
			return NULL;
		if (!entry->text)
			return entry->text = strdup(text);
		if (!strcmp(entry->text, text))
			return entry->text;
	}
}

const char *op_strings_format(struct op_strings *strings, const char *format, ...)
{
	_cleanup_free_ char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = op_vformat(format, arguments);
	va_end(arguments);
	return text ? op_strings_add(strings, text) : NULL;
}
