// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/symbols/kallsyms_file.h"
#include "lib/symbols/kernel_alias.h"

static void note_scheduler(struct op_kallsyms_file *file)
{
	const char *stem = file->name + strspn(file->name, "_");

	if (!strcmp(stem, "sched_text_start") && file->part == OP_BEFORE_SCHEDULER)
		file->part = op_text_open(&file->scheduler_so_far) ? OP_IN_SCHEDULER :
								     OP_AFTER_SCHEDULER;
	else if (!strcmp(stem, "sched_text_end"))
		file->part = OP_AFTER_SCHEDULER;
	else if (file->part == OP_IN_SCHEDULER && !op_function_fits(stem, "pfx_* cfi_*"))
		fprintf(file->scheduler_so_far.out, "%.*s ", (int)strcspn(stem, "."), stem);
}

static void close_file(struct op_kallsyms_file *file)
{
	_cleanup_free_ char *list = op_text_close(&file->scheduler_so_far);

	if (list && file->part == OP_AFTER_SCHEDULER)
		file->scheduler = op_strings_add(file->strings, list);
	file->scheduler_so_far = (struct op_text){};
	op_fclose_at(&file->file);
	file->file = NULL;
}

bool op_kallsyms_file_next_name(struct op_kallsyms_file *file)
{
	if (!file->file)
		file->file = fopen(file->path, "re");
	while (file->file && fgets(file->line, sizeof(file->line), file->file)) {
		char *at, *module;

		file->address = strtoull(file->line, &at, 16);
		if (strlen(at) < 4 || !strchr("tTwW", at[1]))
			continue;
		file->flags = OP_SYMBOL_OPEN_ENDED | (at[1] == 't' ? 0 : OP_SYMBOL_GLOBAL) |
			(strchr("wW", at[1]) ? OP_SYMBOL_WEAK : 0);
		file->name = at + 3;
		module = strchr(at, '[');
		file->module = module ? strsep(&module, "]") + 1 : "";
		at[3 + strcspn(file->name, "\t\r\n ")] = '\0';
		if (file->strings)
			note_scheduler(file);
		return true;
	}
	close_file(file);
	return false;
}

bool op_kallsyms_file_next(struct op_kallsyms_file *file)
{
	while (op_kallsyms_file_next_name(file)) {
		if (file->address)
			return true;
	}
	return false;
}

void op_kallsyms_file_read_scheduler(struct op_kallsyms_file *file)
{
	while (file->part != OP_AFTER_SCHEDULER && op_kallsyms_file_next_name(file))
		;
	close_file(file);
}

/* Of several names for one address, the kernel prints the first in this file. So do we. */
bool op_kallsyms_file_read_kernel(struct op_kallsyms_file *file, struct op_symtab *symtab)
{
	u64 start = 0, end = 0, last = 0;
	bool whole = true;
	size_t kept = 0;

	while (op_kallsyms_file_next(file)) {
		if (!strcmp(file->name, "_text"))
			file->image_start = file->address;
		if (!strcmp(file->name, "_stext"))
			start = file->address;
		else if (!strcmp(file->name, "_etext"))
			end = file->address;
		else if (file->bpf && !strcmp(file->module, "bpf"))
			whole &= op_symtab_add(file->bpf, file->address, 0, file->name, 0);
		else if (file->trampolines && op_starts_with(file->module, "__builtin__"))
			whole &= op_symtab_add(file->trampolines, file->address, 0, file->name, 0);
		else if (!file->module[0] && file->address != last)
			whole &= op_symtab_add(symtab, last = file->address, 0,
					       op_kernel_usual_name(file->name), file->flags);
	}
	op_array_for_each(symbol, &symtab->symbols) {
		if (symbol->address < start || symbol->address >= end)
			continue;
		symbol->size = (u32)(end - symbol->address);
		symbol->address -= start;
		symtab->symbols.items[kept++] = *symbol;
	}
	symtab->symbols.count = kept;
	file->text_start = start;
	file->text_end = end;
	op_symtab_sort(symtab);
	return whole && kept;
}
