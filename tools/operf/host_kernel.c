// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbols/kallsyms_file.h"
#include "tools/operf/host_bpf.h"
#include "lib/collect/waits.h"
#include "tools/operf/host_kernel.h"

#define KALLSYMS "/proc/kallsyms"

static struct op_image *create_image(struct op_kernel_map *map, enum op_image_kind kind,
				     const char *name, const char *notes)
{
	struct op_build_id build_id;

	op_build_id_from_notes(&build_id, notes);
	return op_kernel_map_create_image(map, kind, name, build_id.hex);
}

/* Keeps the module's range in the map, or adds it. Returns whether it is new. */
static bool note_module(struct op_kernel_map *map, const char *name, u64 start, u64 size, u64 now)
{
	struct op_module_range range = {
		.start = start, .end = start + size, .since = now, .end_is_rough = true
	};
	char notes[PATH_MAX];

	op_array_for_each(known, &map->modules) {
		if (known->start == start && !strcmp(known->image->row.path, name)) {
			known->until = OP_FOR_EVER;
			return false;
		}
	}
	snprintf(notes, sizeof(notes), "/sys/module/%s/notes/.note.gnu.build-id", name);
	range.image = create_image(map, OP_IMAGE_MODULE, name, notes);
	return range.image && op_kernel_map_add(map, range);
}

static int by_start(const void *left, const void *right, void *context _unused_)
{
	const struct op_module_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

/*
 * Nothing says when a module went, so its range goes at once. The size in /proc/modules includes
 * data, so another module may start within it.
 */
static void tidy_modules(struct op_kernel_map *map)
{
	size_t kept = 0;

	op_array_sort(&map->modules, by_start, NULL);
	op_array_for_each(range, &map->modules) {
		if (range->until != OP_FOR_EVER)
			continue;
		if (kept)
			map->modules.items[kept - 1].end =
				MIN(map->modules.items[kept - 1].end, range->start);
		map->modules.items[kept++] = *range;
	}
	map->modules.count = kept;
}

/* Lines are "NAME SIZE USERS NEEDED-BY STATE ADDRESS". Returns whether there are new modules. */
static bool read_modules(struct op_kernel_map *map, u64 now)
{
	_cleanup_fclose_ FILE *list = fopen("/proc/modules", "re");
	bool any_new = false;
	char line[4096];

	op_array_for_each(range, &map->modules)
		range->until = 0;
	while (list && fgets(line, sizeof(line), list)) {
		const char *address = strstr(line, " Live 0x");
		char *rest = line, *name = strsep(&rest, " ");
		u64 start = address ? strtoull(address + strlen(" Live "), NULL, 16) : 0;

		if (start)
			any_new |= note_module(map, name, start, strtoull(rest, NULL, 10), now);
	}
	tidy_modules(map);
	return any_new;
}

static void read_module_symbols(struct op_kernel_map *map)
{
	_cleanup_free_ struct op_symtab *symtabs = calloc(map->modules.count + 1, sizeof(*symtabs));
	struct op_kallsyms_file file = { .path = KALLSYMS };

	while (symtabs && op_kallsyms_file_next(&file))
		op_kernel_map_add_symbol(map, symtabs, &file);
	for (size_t i = 0; symtabs && i < map->modules.count; i++) {
		op_symtab_sort(&symtabs[i]);
		op_image_set_symtab(map->images, map->modules.items[i].image, &symtabs[i]);
		op_symtab_deinit(&symtabs[i]);
	}
}

struct op_error *op_host_kernel_init(struct op_host_kernel *kernel, struct op_kernel_map *map,
				     struct op_recording *recording, const char *name, bool named)
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {}, bpf = {}, trampolines = {};
	struct op_kallsyms_file file = { .path = KALLSYMS,
					 .bpf = &bpf,
					 .trampolines = &trampolines,
					 .strings = op_recording_keeps_waits(recording) ?
						 &map->images->strings :
						 NULL };

	*kernel = (struct op_host_kernel){ .map = map };
	map->kernel = create_image(map, OP_IMAGE_KERNEL, name, "/sys/kernel/notes");
	if (!map->kernel || !named)
		return map->kernel ? NULL : op_error_no_memory();
	if (!op_kallsyms_file_read_kernel(&file, &symtab)) {
		op_recording_note(
			recording,
			"the kernel has no function names: kernel.kptr_restrict hides its addresses; be root with that setting below 2, or use opcontrol");
		return NULL;
	}
	map->kernel->row.scheduler = file.scheduler;
	map->start = file.text_start;
	map->end = file.text_end;
	op_host_adopt_generated_code(&map->dynamic, &bpf, &trampolines);
	if (read_modules(map, 0))
		read_module_symbols(map);
	return op_image_set_symtab(map->images, map->kernel, &symtab) ? NULL : op_error_no_memory();
}

/*
 * The kernel sends a uevent when a module is live and when it goes. Their count is cheap to read.
 */
static bool modules_may_have_changed(struct op_host_kernel *kernel)
{
	char before[sizeof(kernel->device_events)];

	memcpy(before, kernel->device_events, sizeof(before));
	return op_read_line("/sys/kernel/uevent_seqnum", kernel->device_events, sizeof(before)) <=
		0 ||
		strcmp(before, kernel->device_events) != 0;
}

bool op_host_kernel_update(struct op_host_kernel *kernel)
{
	if (!kernel->map->start || !modules_may_have_changed(kernel))
		return false;
	if (read_modules(kernel->map, op_now()))
		read_module_symbols(kernel->map);
	return true;
}

void op_host_kernel_find(const struct op_host_kernel *kernel, const char *function, u64 *start,
			 u64 *end)
{
	const struct op_symtab *symtab = kernel->map->kernel->symtab;

	for (size_t i = 0; symtab && i < symtab->symbols.count; i++) {
		const struct op_symbol *symbol = &symtab->symbols.items[i];

		if (strcmp(op_symbol_name(symtab, symbol), function) != 0)
			continue;
		*start = kernel->map->start + symbol->address;
		*end = *start + symbol->size;
	}
}
