// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/ioctl.h>

#include "daemon/kallsyms.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/driver/control.h"
#include "lib/symbols/kallsyms_file.h"
#include "lib/symbols/kernel_alias.h"

#define MAX_KERNEL_SIZE (1LL << 30)
#define BPF_TAG_LENGTH 16
/* The kernel takes long to list its symbols, so this part is kept until the next boot. */
#define SCHEDULER_LIST OP_RUN_DIR "/scheduler"
#define MAX_SCHEDULER_LIST 16384

bool op_kallsyms_find(int buffer, u64 address, struct op_kallsym *ret)
{
	char *text = ret->query.text, *plus, *at;

	ret->query = (struct op_symbol_query){ .address = address };
	ioctl(buffer, OP_IOC_SYMBOL, &ret->query);
	ret->epoch = ret->query.epoch;
	plus = strrchr(text, '+');
	if (!plus)
		return false;
	*plus = '\0';
	ret->name = op_kernel_usual_name(text);
	ret->start = address - strtoull(plus + 1, &at, 16);
	ret->size = strtoull(at + (*at == '/'), &at, 16);
	at += strspn(at, " [");
	at[strcspn(at, " ]")] = '\0';
	ret->module = at;
	return true;
}

/* The kernel's own functions may have these prefixes too, but not with such an ending. */
bool op_kallsym_is_bpf(const struct op_kallsym *symbol)
{
	const char *name = symbol->name;

	if (op_starts_with(name, "bpf_prog_"))
		return strspn(name + strlen("bpf_prog_"), "0123456789abcdef") == BPF_TAG_LENGTH;
	if (op_starts_with(name, "bpf_trampoline_"))
		return strspn(name + strlen("bpf_trampoline_"), "0123456789") > 0;
	return !strcmp(name, "bpf_dispatcher_xdp") || op_starts_with(name, "bpf__");
}

static bool is_kernel(int buffer, u64 address)
{
	struct op_kallsym symbol;

	return op_kallsyms_find(buffer, address, &symbol) && !symbol.module[0] &&
		!op_kallsym_is_bpf(&symbol);
}

/* The last address of the kernel in the @direction (1 or -1) from @inside. */
static u64 find_edge(int buffer, u64 inside, s64 direction)
{
	s64 step = 65536;

	while (step < MAX_KERNEL_SIZE && is_kernel(buffer, inside + direction * step)) {
		inside += direction * step;
		step *= 2;
	}
	while (step /= 2) {
		if (is_kernel(buffer, inside + direction * step))
			inside += direction * step;
	}
	return inside;
}

void op_kallsyms_kernel_range(int buffer, u64 inside, u64 *start, u64 *end)
{
	*start = find_edge(buffer, inside, -1);
	*end = find_edge(buffer, inside, 1) + 1;
}

/* Page by page: a longer step could land in another part of the same module. */
u64 op_kallsyms_module_start(int buffer, u64 inside, const char *module)
{
	u64 page_size = sysconf(_SC_PAGESIZE), start = inside & ~(page_size - 1);
	struct op_kallsym symbol;

	while (op_kallsyms_find(buffer, start - 1, &symbol) && !strcmp(symbol.module, module))
		start = MIN(symbol.start, start - 1) & ~(page_size - 1);
	return start;
}

const char *op_kallsyms_scheduler(struct op_strings *strings)
{
	struct op_kallsyms_file file = { .path = "/proc/kallsyms", .strings = strings };
	char known[MAX_SCHEDULER_LIST];
	ssize_t length = op_read_file(SCHEDULER_LIST, known, sizeof(known));
	_cleanup_fclose_ FILE *copy = NULL;

	if (length > 0 && known[length - 1] == '\n')
		return op_strings_format(strings, "%.*s", (int)length - 1, known);
	op_kallsyms_file_read_scheduler(&file);
	copy = file.scheduler ? fopen(SCHEDULER_LIST, "we") : NULL;
	if (copy)
		fprintf(copy, "%s\n", file.scheduler);
	return file.scheduler;
}
