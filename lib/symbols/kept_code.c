// SPDX-License-Identifier: GPL-2.0-or-later
#include <zlib.h>
#include <zstd.h>

#include "lib/symbols/kept_code.h"

#define LEVEL 3

static void add_part(struct op_bytes *list, struct op_cursor part)
{
	op_bytes_add_number(list, op_cursor_left(&part));
	op_bytes_add(list, part.at, op_cursor_left(&part));
}

void op_kept_function_add(struct op_bytes *list, const struct op_kept_function *function)
{
	op_bytes_add_text(list, function->identity);
	op_bytes_add_text(list, function->name);
	op_bytes_add_number(list, function->address);
	op_bytes_add_number(list, function->machine);
	add_part(list, function->bytes);
	add_part(list, function->targets);
}

bool op_kept_function_take(struct op_cursor *list, struct op_kept_function *ret)
{
	if (list->at == list->end)
		return false;
	ret->identity = op_cursor_text(list);
	ret->name = op_cursor_text(list);
	ret->address = op_cursor_unsigned(list);
	ret->machine = (u16)op_cursor_unsigned(list);
	ret->bytes = op_cursor_take(list, op_cursor_unsigned(list));
	ret->targets = op_cursor_take(list, op_cursor_unsigned(list));
	return !list->has_overrun;
}

/* A bundle is named after its contents, so a session has each once. */
void op_bundle_log(struct op_cursor list, struct op_bytes *record)
{
	size_t plain = op_cursor_left(&list), size = ZSTD_compressBound(plain);
	_cleanup_free_ u8 *bundle = malloc(size);
	char name[64];

	size = bundle ? ZSTD_compress(bundle, size, list.at, plain, LEVEL) : 0;
	if (!size || ZSTD_isError(size)) {
		record->no_memory = true;
		return;
	}
	snprintf(name, sizeof(name), OP_BUNDLE_PREFIX "%zu-%08lx", plain, crc32_z(0, bundle, size));
	op_bytes_add_text(record, name);
	add_part(record, (struct op_cursor){ bundle, bundle + size, false });
}

bool op_bundle_unpack(struct op_cursor bundle, struct op_bytes *list)
{
	u64 size = ZSTD_getFrameContentSize(bundle.at, op_cursor_left(&bundle));

	if (!size || size > OP_MAX_BUNDLE_BYTES || !op_bytes_reserve(list, size) ||
	    ZSTD_decompress(list->items, size, bundle.at, op_cursor_left(&bundle)) != size)
		return false;
	list->count = size;
	return true;
}
