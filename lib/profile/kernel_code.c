// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/profile/kernel_code.h"
#include "lib/profile/warnings.h"
#include "libdb/reader.h"

/* The texts are those of the session's pool. */
struct indexed_function {
	struct {
		const char *identity;
		const char *name;
		u64 address;
	} key;
	struct op_kept_function function;
	bool has_variants;
};

void op_kernel_code_deinit(struct op_kernel_code *code)
{
	op_array_for_each(list, &code->lists)
		free(list->items);
	free(code->lists.items);
	op_table_clear(&code->functions);
}

bool op_kernel_code_copy(const struct op_profile *profile, struct op_session *to)
{
	const char *last = "";

	op_array_for_each(run, &profile->session.runs) {
		if (!run->is_imported && strcmp(run->path, last) != 0 &&
		    !op_db_read_files(run->path, OP_BUNDLE_PREFIX, to))
			return false;
		last = run->path;
	}
	return true;
}

static struct indexed_function with_key(struct op_profile *profile, const char *identity,
					const char *name, u64 address)
{
	struct op_strings *strings = &profile->session.strings;
	struct indexed_function entry = { .key = { op_strings_add(strings, identity),
						   op_strings_add(strings, name), address } };

	profile->no_memory |= !entry.key.identity || !entry.key.name;
	return entry;
}

static bool are_equal(struct op_cursor a, struct op_cursor b)
{
	return op_cursor_left(&a) == op_cursor_left(&b) && !memcmp(a.at, b.at, op_cursor_left(&a));
}

/* One BPF program can be loaded twice with other constants. Its name is then the same. */
static bool is_only_program(const struct op_profile *profile, const struct indexed_function *entry)
{
	op_array_for_each(symbol, &profile->session.symbols) {
		if (symbol->name == entry->key.name &&
		    symbol->size != op_cursor_left(&entry->function.bytes))
			return false;
	}
	return !entry->has_variants;
}

static void add_bundle(struct op_kernel_code *code, struct op_profile *profile,
		       const struct op_file_row *file)
{
	struct op_bytes *list = op_array_add(&code->lists);
	const u8 *bytes = file->bytes;
	struct op_kept_function function;
	struct op_cursor left;

	if (!list ||
	    !op_bundle_unpack((struct op_cursor){ bytes, bytes + file->size, false }, list)) {
		op_profile_warn(profile, "some of the kernel's code in the session is damaged");
		return;
	}
	for (left = op_bytes_cursor(list); op_kept_function_take(&left, &function);) {
		struct indexed_function *entry,
			wanted = with_key(profile, function.identity, function.name,
					  function.address);

		entry = op_table_get(&code->functions, &wanted.key);
		profile->no_memory |= !entry;
		if (!entry)
			break;
		entry->has_variants |=
			entry->function.name && !are_equal(entry->function.bytes, function.bytes);
		entry->function = function;
	}
}

static void read_all(struct op_kernel_code *code, struct op_profile *profile)
{
	_cleanup_(op_session_deinit) struct op_session bundles = {};

	code->is_read = true;
	code->functions = OP_TABLE(struct indexed_function);
	profile->no_memory |= !op_kernel_code_copy(profile, &bundles);
	op_array_for_each(file, &bundles.files)
		add_bundle(code, profile, file);
}

const struct op_kept_function *op_kernel_code_find(struct op_kernel_code *code,
						   struct op_profile *profile, u32 function)
{
	const struct op_symbol_row *symbol = &profile->functions.items[function].symbol;
	const struct op_image_row *image = &profile->images.items[symbol->image].row;
	struct indexed_function *entry, wanted;

	if (!op_image_kind_is_kernel(image->kind) || !symbol->name)
		return NULL;
	if (!code->is_read)
		read_all(code, profile);
	wanted = with_key(profile, image->identity, symbol->name, symbol->address);
	entry = op_table_find(&code->functions, &wanted.key);
	if (!entry || !op_cursor_left(&entry->function.bytes) ||
	    (image->kind == OP_IMAGE_KERNEL_DYNAMIC && !is_only_program(profile, entry)))
		return NULL;
	return &entry->function;
}
