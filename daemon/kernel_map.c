// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A module that changes during the run is described by the driver, symbols and all. One that was
 * there before is found when a sample first lands in it, and named through kallsyms.
 */
#include <limits.h>
#include <sys/ioctl.h>

#include "daemon/kernel_map.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

static struct op_error *add_range(struct op_kernel_map *map, struct op_module_range range)
{
	range.until = OP_FOR_EVER;
	return op_array_push(&map->ranges, range) ? NULL : op_error_no_memory();
}

static struct op_module_range *live_range_at(struct op_kernel_map *map, u64 start)
{
	op_array_for_each(range, &map->ranges) {
		if (range->start == start && range->until == OP_FOR_EVER && !range->image_address)
			return range;
	}
	return NULL;
}

static bool name_by_kallsyms(struct op_image *image, u64 address, struct op_symbol_row *ret)
{
	struct op_kernel_map *map = image->namer_context;
	struct op_kallsym *symbol = &map->answer;
	bool found = op_kallsyms_find(map->buffer, image->namer_base + address, symbol);

	if (image != map->kernel) {
		struct op_module_range *range;

		/* If the module has gone meanwhile, this brings its symbols. */
		if (symbol->epoch > map->epoch)
			op_error_destroy(op_kernel_map_update(map));
		range = live_range_at(map, image->namer_base);
		found = found && range && range->image == image;
	}
	if (!found)
		return false;
	ret->address = symbol->start - image->namer_base;
	ret->size = (u32)symbol->size;
	ret->name = symbol->name;
	return true;
}

static struct op_image *create_image(struct op_kernel_map *map, enum op_image_kind kind,
				     const char *name, const struct op_build_id *build_id)
{
	struct op_images *images = &map->recording->images;
	struct op_image *image = op_image_create(images, kind, name);
	char boot[64], fallback[160];

	/* Without a build ID, nothing says that two loads are the same code. */
	op_read_line("/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
	snprintf(fallback, sizeof(fallback), "%s-%d-%zu", boot, getpid(), images->all.count);
	return image && op_image_identify(images, image, build_id->hex, fallback) ? image : NULL;
}

static void use_kallsyms(struct op_kernel_map *map, struct op_image *image, u64 base)
{
	image->namer = name_by_kallsyms;
	image->namer_context = map;
	image->namer_base = base;
}

/* A service runs in "/", which is no place to search. */
static char *list_module_dirs(const char *image_path)
{
	_cleanup_free_ char *here = getcwd(NULL, 0);
	bool use_here = here && here[1];
	char *dirs = op_format("%s%s%s", image_path ?: "", image_path && use_here ? "\n" : "",
			       use_here ? here : "");

	for (size_t i = 0; dirs && image_path && image_path[i]; i++) {
		if (dirs[i] == ',')
			dirs[i] = '\n';
	}
	return dirs;
}

struct op_error *op_kernel_map_init(struct op_kernel_map *map, int buffer,
				    struct op_recording *recording, u64 kernel_address,
				    const struct op_daemon_options *options)
{
	struct op_build_id build_id;

	*map = (struct op_kernel_map){ .buffer = buffer, .recording = recording };
	op_kallsyms_kernel_range(buffer, kernel_address, &map->kernel_start, &map->kernel_end);
	op_build_id_from_notes(&build_id, "/sys/kernel/notes");
	map->kernel = create_image(map, OP_IMAGE_KERNEL, options->vmlinux ?: "vmlinux", &build_id);
	map->module_dirs = list_module_dirs(options->image_path);
	map->in_build_dir = options->image_path || access("modules.order", F_OK) == 0;
	op_dynamic_map_init(&map->dynamic, buffer, &recording->images, recording->run.cpus[0]);
	if (!map->kernel || !map->module_dirs)
		return op_error_no_memory();
	use_kallsyms(map, map->kernel, map->kernel_start);
	return NULL;
}

void op_kernel_map_deinit(struct op_kernel_map *map)
{
	op_dynamic_map_deinit(&map->dynamic);
	free(map->module_dirs);
	free(map->ranges.items);
}

static bool copy_symbols(struct op_images *images, struct op_image *image,
			 const struct op_module_change *change)
{
	const struct op_module_symbol *symbol = (const void *)(change + 1),
				      *end = symbol + change->nr_symbols;
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};

	for (; symbol < end; symbol++) {
		bool is_init = symbol->address - change->text >= change->text_size;
		u64 offset = symbol->address - (is_init ? change->init_text : change->text);
		u64 room = (is_init ? change->init_text_size : change->text_size) - offset;
		const char *name = (const char *)end + symbol->name;
		unsigned int flags = symbol->size ? 0 : OP_SYMBOL_OPEN_ENDED;

		/* These two are aliases of the functions that the author named. */
		if (!strcmp(name, "init_module") || !strcmp(name, "cleanup_module"))
			flags |= OP_SYMBOL_WEAK;
		else if (symbol->global)
			flags |= OP_SYMBOL_GLOBAL;
		if (!op_symtab_add(&symtab, offset + (is_init ? OP_MODULE_INIT_ADDRESS : 0),
				   symbol->size ?: room, name, flags))
			return false;
	}
	op_symtab_sort(&symtab);
	return op_image_set_symtab(images, image, &symtab);
}

static struct op_error *add_module(struct op_kernel_map *map, const struct op_module_change *change,
				   struct op_image **ret)
{
	struct op_module_range range = { .start = change->text,
					 .end = change->text + change->text_size,
					 .since = change->type == OP_MODULE_COMING ? map->epoch :
										     0 };
	struct op_build_id build_id;
	struct op_error *err;

	op_build_id_set(&build_id, change->build_id, change->build_id_size);
	*ret = create_image(map, OP_IMAGE_MODULE, change->name, &build_id);
	if (!*ret)
		return op_error_no_memory();
	err = op_inspector_find_module(map->recording->inspector, *ret, map->module_dirs);
	range.image = *ret;
	err = err ?: add_range(map, range);
	range.start = change->init_text;
	range.end = change->init_text + change->init_text_size;
	range.image_address = OP_MODULE_INIT_ADDRESS;
	return err ?: add_range(map, range);
}

static struct op_error *apply_change(struct op_kernel_map *map,
				     const struct op_module_change *change)
{
	struct op_module_range *known = live_range_at(map, change->text);
	struct op_image *image = known ? known->image : NULL;
	struct op_error *err = known ? NULL : add_module(map, change, &image);

	if (err)
		return err;
	if (known)
		known->end = change->text + change->text_size;
	if (change->nr_symbols && !copy_symbols(&map->recording->images, image, change))
		return op_error_no_memory();
	op_array_for_each(range, &map->ranges) {
		bool ends = change->type == OP_MODULE_GOING ||
			(change->type == OP_MODULE_LIVE && range->image_address);

		if (range->image == image && ends)
			range->until = MIN(range->until, map->epoch);
	}
	return NULL;
}

static void distrust_modules(struct op_kernel_map *map)
{
	map->missed_a_change = true;
	op_array_for_each(range, &map->ranges)
		range->until = MIN(range->until, map->epoch);
	op_recording_note(
		map->recording,
		"the kernel had no memory to describe a module that came or went, so later samples in modules may be unknown");
}

struct op_error *op_kernel_map_update(struct op_kernel_map *map)
{
	_cleanup_free_ struct op_module_change *change = NULL;
	struct op_error *err = NULL;
	u64 room = 0;

	while (!err) {
		struct op_module_query query = { map->epoch + 1, (uintptr_t)change, room };

		if (ioctl(map->buffer, OP_IOC_MODULE, &query) == 0 && change) {
			map->epoch++;
			err = apply_change(map, change);
		} else if (errno == ERANGE) {
			free(change);
			room = query.size;
			change = calloc(1, room);
			err = change ? NULL : op_error_no_memory();
		} else if (errno == ENOENT) {
			map->epoch++;
			distrust_modules(map);
		} else {
			return errno == EAGAIN ? NULL : op_error_os(errno, "cannot follow modules");
		}
	}
	return err;
}

static bool covers(const struct op_module_range *range, u64 address, u64 epoch)
{
	return address >= range->start && address < range->end && epoch >= range->since &&
		epoch < range->until;
}

static bool find_in_modules(struct op_kernel_map *map, u64 address, u64 epoch, struct op_frame *ret)
{
	const struct op_module_range *ranges = map->ranges.items;
	size_t i = map->last_hit;

	if (i >= map->ranges.count || !covers(&ranges[i], address, epoch)) {
		for (i = map->ranges.count; i && !covers(&ranges[i - 1], address, epoch);)
			i--;
		if (!i--)
			return false;
	}
	map->last_hit = i;
	*ret = (struct op_frame){ ranges[i].image,
				  address - ranges[i].start + ranges[i].image_address };
	return true;
}

static bool is_live(const char *module)
{
	char path[PATH_MAX], state[16];

	snprintf(path, sizeof(path), "/sys/module/%s/initstate", module);
	/* "going" is still in its exit function. In "coming" we could not tell init text apart. */
	return op_read_line(path, state, sizeof(state)) > 0 && strcmp(state, "coming") != 0;
}

/* Searching for each of the distribution's modules would disturb the profile, and find nothing. */
static bool may_be_under_development(const struct op_kernel_map *map, const char *module)
{
	char path[PATH_MAX], taint[16];

	snprintf(path, sizeof(path), "/sys/module/%s/taint", module);
	return strcmp(module, "oprofile") != 0 &&
		(map->in_build_dir || op_read_line(path, taint, sizeof(taint)) > 0);
}

static struct op_error *adopt_module(struct op_kernel_map *map, const struct op_kallsym *symbol)
{
	struct op_module_range range = { .end = symbol->start + symbol->size };
	struct op_build_id build_id;
	struct op_kallsym check;
	char path[PATH_MAX];

	op_array_for_each(known, &map->ranges) {
		if (known->until != OP_FOR_EVER ||
		    strcmp(known->image->row.path, symbol->module) != 0)
			continue;
		/* We learn where such a module ends as samples come. */
		if (!known->image->symtab && symbol->start >= known->start)
			known->end = MAX(known->end, range.end);
		return NULL;
	}
	if (!is_live(symbol->module))
		return NULL;
	range.start = op_kallsyms_module_start(map->buffer, symbol->start, symbol->module);
	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", symbol->module);
	op_build_id_from_notes(&build_id, path);
	op_kallsyms_find(map->buffer, symbol->start, &check);
	if (check.epoch != map->epoch)
		return op_kernel_map_update(map);
	range.image = create_image(map, OP_IMAGE_MODULE, symbol->module, &build_id);
	if (!range.image)
		return op_error_no_memory();
	use_kallsyms(map, range.image, range.start);
	if (!may_be_under_development(map, symbol->module))
		return add_range(map, range);
	return add_range(map, range) ?:
		op_inspector_find_module(map->recording->inspector, range.image, map->module_dirs);
}

/* Learns what there is to learn about @address. An answer counts only if no module changed. */
static struct op_error *discover(struct op_kernel_map *map, u64 address)
{
	struct op_error *err = NULL;
	struct op_kallsym symbol;
	u64 epoch;

	do {
		bool found = op_kallsyms_find(map->buffer, address, &symbol);

		epoch = map->epoch;
		if (symbol.epoch > epoch)
			err = op_kernel_map_update(map);
		else if (found && symbol.module[0] && !map->missed_a_change)
			err = adopt_module(map, &symbol);
	} while (!err && epoch != map->epoch);
	return err;
}

struct op_error *op_kernel_map_search(struct op_kernel_map *map, u64 address,
				      const struct op_raw_task *when, struct op_frame *ret)
{
	u64 epoch = when->epoch;
	struct op_error *err = epoch > map->epoch ? op_kernel_map_update(map) : NULL;

	if (err || find_in_modules(map, address, epoch, ret))
		return err;
	if (op_dynamic_code_find(&map->dynamic.code, address, when->time, ret))
		return NULL;
	err = discover(map, address);
	if (err || find_in_modules(map, address, epoch, ret))
		return err;
	op_dynamic_map_discover(&map->dynamic, address);
	if (op_dynamic_code_find(&map->dynamic.code, address, when->time, ret))
		return NULL;
	/* The address itself would give the boot's layout away. */
	*ret = (struct op_frame){
		op_image_special(&map->recording->images, OP_IMAGE_KERNEL_DYNAMIC), 0
	};
	return ret->image ? NULL : op_error_no_memory();
}
