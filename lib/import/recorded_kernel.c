// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "lib/base/text.h"
#include "lib/import/recorded_kernel.h"
#include "lib/perf/record.h"
#include "lib/symbols/debug_file.h"
#include "lib/symbols/kallsyms_file.h"

#define KERNEL_PREFIX "[kernel.kallsyms]"
#define RUNNING_KALLSYMS "/proc/kallsyms"
#define MODULE_NAME_SIZE 64
/* A module's first function is no further than this from the start of its text. */
#define MAX_FIRST_OFFSET 4096

/* The path is "[name]", or that of a file such as "snd-pcm.ko.xz". */
static bool name_module(const char *path, char name[MODULE_NAME_SIZE])
{
	const char *start = path[0] == '[' ? path + 1 : op_base_name(path);

	snprintf(name, MODULE_NAME_SIZE, "%.*s", (int)strcspn(start, ".]"), start);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return path[0] == '[' || path[0] == '/';
}

/* This is an op_image_namer. */
static bool name_by_file(struct op_image *module, u64 address, struct op_symbol_row *ret)
{
	const struct op_binary *binary = module->namer_context;
	const struct op_symbol *symbol;
	u64 vma;

	if (!op_binary_locate(binary, NULL, address, &vma))
		return false;
	symbol = op_symtab_find(&binary->symbols, vma);
	if (!symbol)
		return false;
	ret->address = address - (vma - symbol->address);
	ret->size = symbol->size;
	ret->name = op_symbol_name(&binary->symbols, symbol);
	return true;
}

/* Looks for the files of @image. Returns false if there are none, or without memory. */
static bool open_binary(const struct op_provenance *provenance, const struct op_image *image,
			struct op_binary *binary)
{
	struct op_wanted wanted = { &image->row, provenance->header->release, NULL, true };
	struct op_error *err =
		op_binary_init(binary, provenance->search, &wanted, &(struct op_segments){});

	op_error_destroy(err);
	return !err && binary->dwfl && op_binary_read_symbols(binary);
}

/* This is the op_image_namer of a module's first address, so only sampled ones are looked for. */
static bool find_module(struct op_image *module, u64 address, struct op_symbol_row *ret)
{
	struct op_recorded_kernel *kernel = module->namer_context;
	struct op_binary *binary = calloc(1, sizeof(*binary));

	module->namer = NULL;
	if (!binary || !op_array_push(&kernel->binaries, binary)) {
		free(binary);
		return false;
	}
	if (!module->row.build_id[0] || !open_binary(kernel->provenance, module, binary)) {
		module->problem =
			"no module with its build ID was found; give --image-path, or --kallsyms from the recorded boot";
		return false;
	}
	module->namer = name_by_file;
	module->namer_context = binary;
	return name_by_file(module, address, ret);
}

bool op_recorded_kernel_add(struct op_recorded_kernel *kernel,
			    const struct perf_event_header *record)
{
	const struct op_perf_header *header = kernel->provenance->header;
	struct op_module_range range = { .end_is_rough = true };
	char name[MODULE_NAME_SIZE];
	struct op_build_id build_id;
	struct op_mapping mapping;

	op_perf_parse_mapping(record, &build_id, &mapping);
	if (op_starts_with(mapping.path, KERNEL_PREFIX)) {
		kernel->is_mapped = true;
		kernel->anchor = mapping.offset;
		kernel->anchor_is_stext = op_ends_with(mapping.path, "_stext");
		kernel->end = mapping.end;
		kernel->build_id =
			build_id.hex[0] ? op_strings_add(header->strings, build_id.hex) : NULL;
		return true;
	}
	if (!name_module(mapping.path, name) || !mapping.start)
		return true;
	range.start = mapping.start;
	range.end = mapping.end;
	range.image = op_kernel_map_create_image(
		kernel->map, OP_IMAGE_MODULE, name,
		build_id.hex[0] ? build_id.hex : op_perf_header_build_id(header, mapping.path));
	if (!range.image)
		return false;
	range.image->namer = find_module;
	range.image->namer_context = kernel;
	return op_kernel_map_add(kernel->map, range);
}

static int by_start(const void *left, const void *right, void *context _unused_)
{
	const struct op_module_range *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

/* A module's size includes its data, and an old perf gives the kernel all that is left. */
static void remove_overlaps(struct op_recorded_kernel *kernel)
{
	struct op_kernel_map *map = kernel->map;

	op_array_sort(&map->modules, by_start, NULL);
	op_array_for_each(range, &map->modules) {
		if (range + 1 < map->modules.items + map->modules.count)
			range->end = MIN(range->end, range[1].start);
		if (range->start > kernel->anchor)
			kernel->end = MIN(kernel->end, range->start);
	}
}

/* The module may have been replaced since, unless it still has the recorded build ID. */
static bool is_still_loaded(const struct op_image *module)
{
	struct op_build_id loaded;
	char notes[PATH_MAX];

	snprintf(notes, sizeof(notes), "/sys/module/%s/notes/.note.gnu.build-id", module->row.path);
	op_build_id_from_notes(&loaded, notes);
	return module->row.build_id[0] && !strcmp(loaded.hex, module->row.build_id);
}

/* A list names a module only if it has that module where the recording has it. */
static void name_modules_by_list(const struct op_recorded_kernel *kernel, const char *path)
{
	const struct op_kernel_map *map = kernel->map;
	_cleanup_free_ struct op_symtab *symtabs = calloc(map->modules.count + 1, sizeof(*symtabs));
	struct op_kallsyms_file file = { .path = path };

	while (symtabs && map->modules.count && op_kallsyms_file_next(&file))
		op_kernel_map_add_symbol(map, symtabs, &file);
	for (size_t i = 0; symtabs && i < map->modules.count; i++) {
		struct op_image *module = map->modules.items[i].image;

		op_symtab_sort(&symtabs[i]);
		if (symtabs[i].symbols.count &&
		    symtabs[i].symbols.items[0].address < MAX_FIRST_OFFSET &&
		    (strcmp(path, RUNNING_KALLSYMS) != 0 || !module->row.build_id[0] ||
		     is_still_loaded(module)))
			op_image_set_symtab(map->images, module, &symtabs[i]);
		op_symtab_deinit(&symtabs[i]);
	}
}

/* With @same_boot, the list counts only if it has the kernel just where the recording has it. */
static bool name_by_list(struct op_recorded_kernel *kernel, const char *path, bool same_boot,
			 bool with_modules)
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	struct op_kernel_map *map = kernel->map;
	struct op_kallsyms_file file = { .path = path, .strings = &map->images->strings };
	u64 anchor;

	if (!path || !op_kallsyms_file_read_kernel(&file, &symtab))
		return false;
	anchor = kernel->anchor_is_stext ? file.text_start : file.image_start ?: file.text_start;
	if (same_boot &&
	    (anchor != kernel->anchor ||
	     (!kernel->provenance->is_this_boot && file.text_end != kernel->end)))
		return false;
	map->start = kernel->anchor + (file.text_start - anchor);
	if (with_modules && anchor == kernel->anchor)
		name_modules_by_list(kernel, path);
	map->kernel->row.scheduler = file.scheduler;
	return op_image_set_symtab(map->images, map->kernel, &symtab);
}

static bool name_by_vmlinux(struct op_recorded_kernel *kernel)
{
	_cleanup_(op_binary_deinit) struct op_binary binary = {};
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	struct op_kernel_map *map = kernel->map;
	u64 anchor;

	if (!map->kernel->row.build_id[0] ||
	    !open_binary(kernel->provenance, map->kernel, &binary) || !binary.kernel_start)
		return false;
	anchor = kernel->anchor_is_stext ? 0 : op_binary_symbol_address(&binary, "_text");
	map->start = kernel->anchor + (anchor ? binary.kernel_start - anchor : 0);
	op_array_for_each(symbol, &binary.symbols.symbols) {
		if (symbol->address >= binary.kernel_start &&
		    !op_symtab_add(&symtab, symbol->address - binary.kernel_start, symbol->size,
				   op_symbol_name(&binary.symbols, symbol), symbol->flags))
			return false;
	}
	return op_image_set_symtab(map->images, map->kernel, &symtab);
}

static bool name_by_running_kernel(struct op_recorded_kernel *kernel)
{
	const char *recorded = kernel->map->kernel->row.build_id;
	const struct op_provenance *provenance = kernel->provenance;
	struct op_build_id running;

	op_build_id_from_notes(&running, "/sys/kernel/notes");
	if (recorded[0])
		return !strcmp(recorded, running.hex) &&
			name_by_list(kernel, RUNNING_KALLSYMS, false,
				     !provenance->is_other_machine);
	return !provenance->is_other_machine &&
		name_by_list(kernel, RUNNING_KALLSYMS, true, true) &&
		op_image_identify(kernel->map->images, kernel->map->kernel, running.hex, "vmlinux");
}

/*
 * "perf record --kcore" saves a list beside the file. The one in perf's cache is from the first
 * boot of that kernel, whose modules may have been other builds.
 */
static bool name_by_saved_list(struct op_recorded_kernel *kernel)
{
	const char *file = kernel->provenance->file, *build_id = kernel->map->kernel->row.build_id;
	_cleanup_free_ char *beside = op_ends_with(file, "/data") ?
		op_format("%.*skcore_dir/kallsyms", (int)(op_base_name(file) - file), file) :
		NULL;
	_cleanup_free_ char *cached = op_perf_cache_path(build_id, "/kallsyms");
	_cleanup_free_ char *cached_before_4_8 = op_perf_cache_path(build_id, "");

	return name_by_list(kernel, beside, false, true) || name_by_running_kernel(kernel) ||
		name_by_list(kernel, cached, false, false) ||
		name_by_list(kernel, cached_before_4_8, false, false);
}

static struct op_error *find_names(struct op_recorded_kernel *kernel)
{
	const struct op_search *search = kernel->provenance->search;
	struct op_image *image = kernel->map->kernel;

	if (search->kallsyms) {
		if (name_by_list(kernel, search->kallsyms, false, true))
			return NULL;
		return op_error_hint(op_error_new("%s does not give the addresses of a kernel",
						  search->kallsyms),
				     "copy /proc/kallsyms as root, on the recorded machine");
	}
	if ((search->vmlinux && name_by_vmlinux(kernel)) || name_by_saved_list(kernel) ||
	    name_by_vmlinux(kernel))
		return NULL;
	image->problem = "the recorded kernel was not found; give --vmlinux or --kallsyms";
	/* Its addresses now count from _text, so a file that turns up later would misname them. */
	if (!kernel->anchor_is_stext && !search->vmlinux)
		image->row.build_id = "";
	return NULL;
}

struct op_error *op_recorded_kernel_finish(struct op_recorded_kernel *kernel)
{
	const struct op_provenance *provenance = kernel->provenance;
	const char *build_id = kernel->build_id ?: provenance->header->kernel_build_id;
	struct op_kernel_map *map = kernel->map;
	_cleanup_elf_ struct op_elf given = {};

	/* Nothing can check the user's word then. */
	if (!build_id[0] && provenance->search->vmlinux &&
	    op_elf_open(&given, provenance->search->vmlinux))
		build_id = given.build_id.hex;
	map->kernel = op_kernel_map_create_image(map, OP_IMAGE_KERNEL, "vmlinux", build_id);
	if (!map->kernel)
		return op_error_no_memory();
	remove_overlaps(kernel);
	/* Without that record, an address may as well be a module's, so the core gets none. */
	if (!kernel->is_mapped) {
		map->start = map->end = UINT64_MAX;
		return NULL;
	}
	if (kernel->end <= kernel->anchor || !kernel->anchor) {
		map->kernel->problem =
			"perf could not see its addresses; record as root, with kernel.kptr_restrict below 2";
		return NULL;
	}
	map->start = kernel->anchor;
	map->end = kernel->end;
	return provenance->wants_names ? find_names(kernel) : NULL;
}

void op_recorded_kernel_deinit(struct op_recorded_kernel *kernel)
{
	op_array_for_each(binary, &kernel->binaries) {
		op_binary_deinit(*binary);
		free(*binary);
	}
	free(kernel->binaries.items);
}
