// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For a module that comes or goes during the run, our module sends a description with all its
 * symbols. One that was there before is found when a sample first lands in it, and is named through
 * kallsyms.
 */
#include <limits.h>
#include <sys/ioctl.h>

#include "daemon/kernel_watch.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/collect/waits.h"

#define MAX_TARGET_OFFSET 4096

static struct op_error *add_range(struct op_kernel_watch *watch, struct op_module_range range)
{
	return op_kernel_map_add(&watch->map, range) ? NULL : op_error_no_memory();
}

static bool ask_kallsyms(struct op_image *image, u64 address, struct op_symbol_row *ret)
{
	struct op_kernel_watch *watch = image->namer_context;
	struct op_kallsym symbol;
	bool found = op_kallsyms_find(watch->buffer, image->namer_base + address, &symbol);

	if (image != watch->map.kernel) {
		struct op_module_range *range;

		/* If the module has gone meanwhile, this brings its symbols. */
		if (symbol.epoch > watch->epoch)
			op_error_destroy(op_kernel_watch_update(watch));
		range = op_kernel_map_live_module(&watch->map, image->namer_base);
		found = found && range && range->image == image;
	}
	if (!found)
		return false;
	ret->address = symbol.start - image->namer_base;
	ret->size = (u32)symbol.size;
	ret->name = op_strings_add(&watch->recording->images.strings, symbol.name);
	return ret->name;
}

/* The kernel searches its symbols slowly, so it is asked once for each function. */
static bool name_by_kallsyms(struct op_image *image, u64 address, struct op_symbol_row *ret)
{
	size_t rank = op_array_rank(&image->known_names, address, address);
	struct op_symbol_row *known = image->known_names.items;

	if (rank && address - known[rank - 1].address < known[rank - 1].size) {
		*ret = known[rank - 1];
		return true;
	}
	if (!ask_kallsyms(image, address, ret))
		return false;
	rank = op_array_rank(&image->known_names, address, ret->address);
	if (op_array_add(&image->known_names)) {
		known = &image->known_names.items[rank];
		memmove(known + 1, known, (image->known_names.count - 1 - rank) * sizeof(*known));
		*known = *ret;
	}
	return true;
}

static void use_kallsyms(struct op_kernel_watch *watch, struct op_image *image, u64 base)
{
	image->namer = name_by_kallsyms;
	image->namer_context = watch;
	image->namer_base = base;
}

/* An error here comes again at the next update. */
static void refresh(void *context)
{
	struct op_kernel_watch *watch = context;

	op_error_destroy(op_kernel_watch_update(watch));
	op_dynamic_watch_update(&watch->dynamic);
}

/* In a module, the kernel gives the nearest name however far it is. */
static bool name_target(void *context, u64 address, struct op_symbol_row *ret)
{
	struct op_kernel_watch *watch = context;
	struct op_kallsym symbol;

	if (!op_kallsyms_find(watch->buffer, address, &symbol) ||
	    address - symbol.start >= MIN(symbol.size, MAX_TARGET_OFFSET))
		return false;
	ret->address = symbol.start;
	ret->name = op_strings_add(&watch->recording->images.strings, symbol.name);
	return ret->name;
}

struct op_error *op_kernel_watch_init(struct op_kernel_watch *watch, int buffer,
				      struct op_recording *recording, u64 kernel_address,
				      const struct op_daemon_options *options)
{
	struct op_build_id build_id;

	*watch = (struct op_kernel_watch){ .buffer = buffer, .recording = recording };
	op_kernel_map_init(&watch->map, &recording->images);
	op_kallsyms_kernel_range(buffer, kernel_address, &watch->map.start, &watch->map.end);
	op_build_id_from_notes(&build_id, "/sys/kernel/notes");
	watch->map.kernel = op_kernel_map_create_image(&watch->map, OP_IMAGE_KERNEL,
						       options->vmlinux ?: "vmlinux", build_id.hex);
	op_dynamic_watch_init(&watch->dynamic, buffer, &watch->map.dynamic, recording->run.cpus[0]);
	if (!watch->map.kernel ||
	    !op_module_search_init(&watch->search, recording, options->image_path))
		return op_error_no_memory();
	use_kallsyms(watch, watch->map.kernel, watch->map.start);
	recording->code_keeper.code = (struct op_running_code){ .map = &watch->map,
								.refresh = refresh,
								.name = name_target,
								.context = watch,
								.follows_bpf = true };
	if (op_recording_keeps_waits(recording))
		watch->map.kernel->row.scheduler =
			op_kallsyms_scheduler(&recording->images.strings);
	return NULL;
}

void op_kernel_watch_deinit(struct op_kernel_watch *watch)
{
	op_dynamic_watch_deinit(&watch->dynamic);
	op_module_search_deinit(&watch->search);
	op_kernel_map_deinit(&watch->map);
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

		if (symbol->global)
			flags |= OP_SYMBOL_GLOBAL;
		if (!op_symtab_add(&symtab, offset + (is_init ? OP_MODULE_INIT_ADDRESS : 0),
				   symbol->size ?: room, name, flags))
			return false;
	}
	op_symtab_sort(&symtab);
	return op_image_set_symtab(images, image, &symtab);
}

static struct op_error *add_module(struct op_kernel_watch *watch,
				   const struct op_module_change *change, struct op_image **ret)
{
	struct op_module_range range = { .start = change->text,
					 .end = change->text + change->text_size,
					 .since = change->type == OP_MODULE_COMING ? watch->epoch :
										     0 };
	struct op_build_id build_id;
	struct op_error *err;

	op_build_id_set(&build_id, change->build_id, change->build_id_size);
	*ret = op_kernel_map_create_image(&watch->map, OP_IMAGE_MODULE, change->name, build_id.hex);
	if (!*ret)
		return op_error_no_memory();
	err = op_module_search_add(&watch->search, *ret, true);
	range.image = *ret;
	err = err ?: add_range(watch, range);
	range.start = change->init_text;
	range.end = change->init_text + change->init_text_size;
	range.image_address = OP_MODULE_INIT_ADDRESS;
	return err ?: add_range(watch, range);
}

static struct op_error *apply_change(struct op_kernel_watch *watch,
				     const struct op_module_change *change)
{
	struct op_module_range *known = op_kernel_map_live_module(&watch->map, change->text);
	struct op_image *image = known ? known->image : NULL;
	struct op_error *err = known ? NULL : add_module(watch, change, &image);

	if (err)
		return err;
	if (known)
		known->end = change->text + change->text_size;
	if (change->nr_symbols && !copy_symbols(&watch->recording->images, image, change))
		return op_error_no_memory();
	op_array_for_each(range, &watch->map.modules) {
		bool ends = change->type == OP_MODULE_GOING ||
			(change->type == OP_MODULE_LIVE && range->image_address);

		if (range->image == image && ends)
			range->until = MIN(range->until, watch->epoch);
	}
	return NULL;
}

static void distrust_modules(struct op_kernel_watch *watch)
{
	watch->missed_a_change = true;
	op_array_for_each(range, &watch->map.modules)
		range->until = MIN(range->until, watch->epoch);
	op_recording_note(
		watch->recording,
		"the kernel had no memory to describe a module that came or went, so later samples in modules may be unknown");
}

struct op_error *op_kernel_watch_update(struct op_kernel_watch *watch)
{
	_cleanup_free_ struct op_module_change *change = NULL;
	struct op_error *err = NULL;
	u64 room = 0;

	while (!err) {
		struct op_module_query query = { watch->epoch + 1, (uintptr_t)change, room };

		if (ioctl(watch->buffer, OP_IOC_MODULE, &query) == 0 && change) {
			watch->epoch++;
			err = apply_change(watch, change);
		} else if (errno == ERANGE) {
			free(change);
			room = query.size;
			change = calloc(1, room);
			err = change ? NULL : op_error_no_memory();
		} else if (errno == ENOENT) {
			watch->epoch++;
			distrust_modules(watch);
		} else {
			return errno == EAGAIN ? NULL : op_error_os(errno, "cannot follow modules");
		}
	}
	return err;
}

static bool is_live(const char *module)
{
	char path[PATH_MAX], state[16];

	snprintf(path, sizeof(path), "/sys/module/%s/initstate", module);
	/* "going" is still in its exit function. In "coming" we could not tell init text apart. */
	return op_read_line(path, state, sizeof(state)) > 0 && strcmp(state, "coming") != 0;
}

static struct op_error *adopt_module(struct op_kernel_watch *watch, const struct op_kallsym *symbol)
{
	struct op_module_range range = { .end = symbol->start + symbol->size };
	struct op_build_id build_id;
	struct op_kallsym check;
	char path[PATH_MAX];

	op_array_for_each(known, &watch->map.modules) {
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
	range.start = op_kallsyms_module_start(watch->buffer, symbol->start, symbol->module);
	snprintf(path, sizeof(path), "/sys/module/%s/notes/.note.gnu.build-id", symbol->module);
	op_build_id_from_notes(&build_id, path);
	op_kallsyms_find(watch->buffer, symbol->start, &check);
	if (check.epoch != watch->epoch)
		return op_kernel_watch_update(watch);
	range.image = op_kernel_map_create_image(&watch->map, OP_IMAGE_MODULE, symbol->module,
						 build_id.hex);
	if (!range.image)
		return op_error_no_memory();
	use_kallsyms(watch, range.image, range.start);
	return add_range(watch, range) ?: op_module_search_add(&watch->search, range.image, false);
}

/* Learns what there is to learn about @address. An answer counts only if no module changed. */
static struct op_error *discover(struct op_kernel_watch *watch, u64 address)
{
	struct op_error *err = NULL;
	struct op_kallsym symbol;
	u64 epoch;

	do {
		bool found = op_kallsyms_find(watch->buffer, address, &symbol);

		epoch = watch->epoch;
		if (symbol.epoch > epoch)
			err = op_kernel_watch_update(watch);
		else if (found && symbol.module[0] && !watch->missed_a_change)
			err = adopt_module(watch, &symbol);
	} while (!err && epoch != watch->epoch);
	return err;
}

struct op_error *op_kernel_watch_resolve(struct op_kernel_watch *watch, u64 address,
					 struct op_moment when, struct op_frame *ret)
{
	struct op_error *err = when.epoch > watch->epoch ? op_kernel_watch_update(watch) : NULL;

	if (err || op_kernel_map_find_other(&watch->map, address, when, ret))
		return err;
	err = discover(watch, address);
	if (err || op_kernel_map_find_other(&watch->map, address, when, ret))
		return err;
	op_dynamic_watch_discover(&watch->dynamic, address);
	if (!op_kernel_map_find_other(&watch->map, address, when, ret))
		*ret = op_kernel_map_unknown(&watch->map);
	return ret->image ? NULL : op_error_no_memory();
}
