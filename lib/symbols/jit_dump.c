// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "lib/symbols/jit_dump.h"

#define MAGIC 0x4a695444
#define TIMES_ARE_CYCLES 1
#define MAX_FUNCTIONS (1 << 22)
#define MAX_NAME_BYTES 4096

struct file_header {
	u32 magic, version, size, machine, padding, pid;
	u64 time, flags;
};

enum record_type {
	LOAD,
	MOVE
};

struct record {
	u32 type, size;
	u64 time;
	u32 pid, tid;
	u64 unused, address;
	union {
		struct {
			u64 size, index;
			char name[MAX_NAME_BYTES];
		} load;
		struct {
			u64 address, size, index;
		} move;
	};
};

struct known_index {
	u64 key;
	size_t function;
};

bool op_is_jit_dump(const char *path)
{
	return op_ends_with(path, ".dump") &&
		fnmatch("jit-[0-9]*.dump", op_base_name(path), 0) == 0;
}

bool op_is_injected_code(const char *path)
{
	return fnmatch("jitted-[0-9]*-[0-9]*.so", op_base_name(path), 0) == 0;
}

static bool add_function(struct op_jit_dump *dump, struct record *record)
{
	bool moves = record->type == MOVE;
	u64 index = moves ? record->move.index : record->load.index,
	    size = moves ? record->move.size : record->load.size;
	u64 address = moves ? record->move.address : record->address;
	u64 last = dump->times.count ? dump->times.items[dump->times.count - 1].ns : 0;
	struct known_index *known = op_table_get(&dump->by_index, &index);
	char *name = record->load.name;

	if (!known || !op_array_reserve(&dump->times, 1))
		return false;
	if (moves)
		snprintf(name, MAX_NAME_BYTES, "%s",
			 known->function ?
				 op_symbol_name(
					 &dump->functions,
					 &dump->functions.symbols.items[known->function - 1]) :
				 "");
	if (!size || size >> OP_JIT_CODE_SIZE_BITS || address + size < address || !name[0])
		return true;
	if (!op_symtab_add(&dump->functions, address, size, name, 0))
		return false;
	known->function = dump->functions.symbols.count;
	dump->times.count = known->function;
	dump->times.items[known->function - 1].ns = MAX(record->time, last);
	return true;
}

static bool read_header(struct op_jit_dump *dump, FILE *file)
{
	struct file_header header;

	if (fread(&header, sizeof(header), 1, file) != 1 || header.magic != MAGIC ||
	    header.size < sizeof(header))
		return false;
	dump->by_index = OP_TABLE(struct known_index);
	dump->offset = header.size;
	dump->has_monotonic_times = !(header.flags & TIMES_ARE_CYCLES);
	return true;
}

bool op_jit_dump_read(struct op_jit_dump *dump, FILE *file)
{
	const size_t head = offsetof(struct record, pid);
	struct record record;
	struct stat status;

	if (fstat(fileno(file), &status) < 0 || (!dump->offset && !read_header(dump, file)))
		return true;
	while (dump->times.count < MAX_FUNCTIONS &&
	       fseeko(file, (off_t)dump->offset, SEEK_SET) == 0 &&
	       fread(&record, head, 1, file) == 1 && record.size >= head &&
	       dump->offset + record.size <= (u64)status.st_size) {
		size_t size = MIN(record.size, sizeof(record) - 1);

		dump->offset += record.size;
		if (record.type > MOVE || size <= offsetof(struct record, load.name) ||
		    (record.type == MOVE &&
		     size < offsetof(struct record, move.index) + sizeof(u64)) ||
		    fread((char *)&record + head, size - head, 1, file) != 1)
			continue;
		((char *)&record)[size] = '\0';
		if (!add_function(dump, &record))
			return false;
	}
	return true;
}

void op_jit_dump_deinit(struct op_jit_dump *dump)
{
	op_symtab_deinit(&dump->functions);
	op_table_clear(&dump->by_index);
	free(dump->times.items);
}
