// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>

#include "tools/oprecover/dump.h"

#define MAX_COPY (1ULL << 30)

struct op_error *op_dump_open(struct op_dump *dump, const char *path)
{
	*dump = (struct op_dump){ path, open(path, O_RDONLY | O_CLOEXEC), NULL };
	if (dump->fd < 0)
		return op_error_os(errno, "cannot read %s", path);
	dump->context = kdump_new();
	if (!dump->context)
		return op_error_no_memory();
	if (kdump_set_number_attr(dump->context, KDUMP_ATTR_FILE_FD, dump->fd) == KDUMP_OK &&
	    kdump_set_string_attr(dump->context, KDUMP_ATTR_OSTYPE, "linux") == KDUMP_OK)
		return NULL;
	return op_error_hint(
		op_error_new("%s is no crash dump that can be read: %s", path,
			     kdump_get_err(dump->context)),
		"give /proc/vmcore or a file of makedumpfile; turn a flattened one back with makedumpfile -R");
}

void op_dump_close(struct op_dump *dump)
{
	if (dump->context)
		kdump_free(dump->context);
	op_close_at(&dump->fd);
}

bool op_dump_read(const struct op_dump *dump, u64 address, void *ret, size_t size)
{
	size_t done = size;

	if (kdump_read(dump->context, KDUMP_KVADDR, address, ret, &done) == KDUMP_OK)
		return true;
	memset(ret, 0, size);
	return false;
}

void *op_dump_copy(const struct op_dump *dump, u64 address, u64 size)
{
	void *copy = address && size <= MAX_COPY ? calloc(1, size + sizeof(u64)) : NULL;

	if (copy && op_dump_read(dump, address, copy, size))
		return copy;
	free(copy);
	return NULL;
}

u64 op_dump_word(const struct op_dump *dump, u64 address)
{
	u64 word;

	op_dump_read(dump, address, &word, sizeof(word));
	return word;
}

u32 op_dump_u32(const struct op_dump *dump, u64 address)
{
	u32 number;

	op_dump_read(dump, address, &number, sizeof(number));
	return number;
}

u64 op_dump_symbol(const struct op_dump *dump, const char *name)
{
	kdump_addr_t address;

	return kdump_vmcoreinfo_symbol(dump->context, name, &address) == KDUMP_OK ? address : 0;
}
