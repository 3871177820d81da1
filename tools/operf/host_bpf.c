// SPDX-License-Identifier: GPL-2.0-or-later
/* kallsyms has no sizes. A program's come from bpf(), and all other code has at most a page. */
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "lib/base/table.h"
#include "tools/operf/host_bpf.h"

#define MAX_FUNCTIONS 256 /* the verifier's limit for one program */

struct size {
	u64 key; /* the function's address */
	u32 bytes;
};

static int call_bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

/* The kernel refuses a request unless all its unused bytes are zero. */
static union bpf_attr *cleared(union bpf_attr *attr)
{
	return memset(attr, 0, sizeof(*attr));
}

static void add_sizes_of(struct op_table *sizes, u32 id)
{
	u64 addresses[MAX_FUNCTIONS] = {};
	u32 lengths[MAX_FUNCTIONS] = {};
	struct bpf_prog_info info = { .nr_jited_ksyms = MAX_FUNCTIONS,
				      .nr_jited_func_lens = MAX_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)addresses,
				      .jited_func_lens = (uintptr_t)lengths };
	_cleanup_close_ int program = -1;
	union bpf_attr attr;

	cleared(&attr)->prog_id = id;
	program = call_bpf(BPF_PROG_GET_FD_BY_ID, &attr);
	cleared(&attr)->info.bpf_fd = program;
	attr.info.info_len = sizeof(info);
	attr.info.info = (uintptr_t)&info;
	if (call_bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) < 0)
		return;
	for (u32 i = 0; i < MIN(info.nr_jited_ksyms, MAX_FUNCTIONS); i++) {
		struct size *size = op_table_get(sizes, &addresses[i]);

		if (size)
			size->bytes = lengths[i];
	}
}

static void adopt(struct op_dynamic_code *code, struct op_symtab *symtab,
		  const struct op_table *sizes, bool is_bpf)
{
	op_array_for_each(symbol, &symtab->symbols) {
		const struct size *size = op_table_find(sizes, &symbol->address);

		symbol->size = size ? size->bytes : (u32)sysconf(_SC_PAGESIZE);
	}
	/* This also ends each function where the next one starts. */
	op_symtab_sort(symtab);
	op_array_for_each(symbol, &symtab->symbols)
		op_dynamic_code_adopt(code, symbol->address, symbol->size,
				      op_symbol_name(symtab, symbol), is_bpf);
}

void op_host_adopt_generated_code(struct op_dynamic_code *code, struct op_symtab *bpf,
				  struct op_symtab *trampolines)
{
	_cleanup_table_ struct op_table sizes = OP_TABLE(struct size);
	union bpf_attr next;

	cleared(&next);
	while (bpf->symbols.count && call_bpf(BPF_PROG_GET_NEXT_ID, &next) == 0) {
		u32 id = next.next_id;

		add_sizes_of(&sizes, id);
		cleared(&next)->start_id = id;
	}
	adopt(code, bpf, &sizes, true);
	adopt(code, trampolines, &sizes, false);
}
