// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A JIT's map has no times. So an address that was used again gets the names of all the functions
 * that have been there, and of no other.
 */
#include "lib/base/text.h"
#include "lib/symbols/jit_map.h"

#define MAX_NAMES_SHOWN 4

typedef OP_ARRAY(const struct op_symbol *) entry_list;

static u64 end_of(const struct op_symbol *entry)
{
	return entry->address + entry->size;
}

/* A later line has its name further on in the table. */
static int by_address(const void *left, const void *right, void *context _unused_)
{
	const struct op_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

static int by_line(const void *left, const void *right, void *context _unused_)
{
	const struct op_symbol *const *a = left, *const *b = right;

	return COMPARE((*a)->name, (*b)->name);
}

/* Returns the allocated name for code that all of @live cover. The latest are shown. */
static char *name_of(const struct op_symtab *entries, entry_list *live)
{
	const char *names[MAX_NAMES_SHOWN + 1];
	struct op_text text;
	size_t count = 0;
	FILE *out;

	op_array_sort(live, by_line, NULL);
	for (size_t i = live->count; i-- && count < ARRAY_SIZE(names);) {
		const char *name = op_symbol_name(entries, live->items[i]);

		if (op_name_index(names, count, name) < 0)
			names[count++] = name;
	}
	if (count == 1)
		return strdup(names[0]);
	if (count > MAX_NAMES_SHOWN)
		names[MAX_NAMES_SHOWN] = "an earlier one";
	out = op_text_open(&text);
	for (const char *before = "[ambiguous: "; out && count--; before = " or ")
		fprintf(out, "%s%s%s", before, names[count], count ? "" : "]");
	return op_text_close(&text);
}

/* Drops the entries that end by @address. Returns the earliest end of the others, or @limit. */
static u64 drop_ended(entry_list *live, u64 address, u64 limit)
{
	size_t kept = 0;

	op_array_for_each(entry, live) {
		if (end_of(*entry) <= address)
			continue;
		limit = MIN(limit, end_of(*entry));
		live->items[kept++] = *entry;
	}
	live->count = kept;
	return limit;
}

/* Adds a symbol for each stretch between two addresses at which an entry starts or ends. */
static bool add_stretches(struct op_symtab *symtab, const struct op_symtab *entries)
{
	const struct op_symbol *next = entries->symbols.items,
			       *last = next + entries->symbols.count;
	entry_list live = {};
	bool whole = true;

	for (u64 start = 0, end; whole && start != UINT64_MAX; start = end) {
		_cleanup_free_ char *name = NULL;

		while (whole && next < last && next->address == start)
			whole = op_array_push(&live, next++);
		end = drop_ended(&live, start, next < last ? next->address : UINT64_MAX);
		if (!live.count)
			continue;
		name = name_of(entries, &live);
		whole = whole && name && op_symtab_add(symtab, start, end - start, name, 0);
	}
	free(live.items);
	return whole;
}

bool op_jit_names_merge(struct op_symtab *symtab, struct op_symtab *entries)
{
	op_array_sort(&entries->symbols, by_address, NULL);
	return !entries->symbols.count || add_stretches(symtab, entries);
}

bool op_jit_map_parse(struct op_symtab *symtab, char *text)
{
	_cleanup_(op_symtab_deinit) struct op_symtab entries = {};

	while (text) {
		char *line = strsep(&text, "\n"), *name;
		u64 start = strtoull(line, &name, 16), size = strtoull(name, &name, 16);

		name += strspn(name, " \t");
		name[strcspn(name, "\r")] = '\0';
		if (size && name[0] && !op_symtab_add(&entries, start, size, name, 0))
			return false;
	}
	return op_jit_names_merge(symtab, &entries);
}
