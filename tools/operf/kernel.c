// SPDX-License-Identifier: GPL-2.0-or-later
#include <limits.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbols/kallsyms_file.h"
#include "tools/operf/kernel.h"

#define KALLSYMS "/proc/kallsyms"

static struct op_image *create_image(struct op_kernel *kernel, enum op_image_kind kind,
				     const char *name, const char *notes)
{
	struct op_images *images = &kernel->recording->images;
	struct op_image *image = op_image_create(images, kind, name);
	struct op_build_id build_id;
	char fallback[32];

	op_build_id_from_notes(&build_id, notes);
	snprintf(fallback, sizeof(fallback), "load-%" PRId64, op_now());
	return image && op_image_identify(images, image, build_id.hex, fallback) ? image : NULL;
}

static bool note_module(struct op_kernel *kernel, const char *name, u64 start, u64 size, u64 since)
{
	struct op_kernel_module module = { start, start + size, since, NULL, true };
	char notes[PATH_MAX];

	op_array_for_each(known, &kernel->modules) {
		if (known->start == start && !strcmp(known->image->row.path, name)) {
			known->present = true;
			return false;
		}
	}
	snprintf(notes, sizeof(notes), "/sys/module/%s/notes/.note.gnu.build-id", name);
	module.image = create_image(kernel, OP_IMAGE_MODULE, name, notes);
	return module.image && op_array_push(&kernel->modules, module);
}

/* Lines are "NAME SIZE USERS NEEDED-BY STATE ADDRESS". Returns whether there are new modules. */
static bool read_modules(struct op_kernel *kernel, u64 since)
{
	_cleanup_fclose_ FILE *list = fopen("/proc/modules", "re");
	bool any_new = false;
	char line[4096];
	size_t kept = 0;

	op_array_for_each(module, &kernel->modules)
		module->present = false;
	while (list && fgets(line, sizeof(line), list)) {
		const char *address = strstr(line, " Live 0x");
		char *rest = line, *name = strsep(&rest, " ");
		u64 start = address ? strtoull(address + strlen(" Live "), NULL, 16) : 0;

		if (start)
			any_new |=
				note_module(kernel, name, start, strtoull(rest, NULL, 10), since);
	}
	op_array_for_each(module, &kernel->modules) {
		if (module->present)
			kernel->modules.items[kept++] = *module;
	}
	kernel->modules.count = kept;
	return any_new;
}

/* The size in /proc/modules includes data, so another module may start within it. */
static struct op_kernel_module *module_at(struct op_kernel *kernel, u64 address)
{
	struct op_kernel_module *best = NULL;

	op_array_for_each(module, &kernel->modules) {
		if (address >= module->start && address < module->end &&
		    (!best || module->start > best->start))
			best = module;
	}
	return best;
}

/* The code of a module ends with the page of its last function, as far as we can tell. */
static void add_module_symbol(struct op_kernel *kernel, struct op_symtab *symtabs,
			      const struct op_kallsyms_file *file)
{
	const struct op_kernel_module *module = module_at(kernel, file->address);
	u64 page_size = sysconf(_SC_PAGESIZE);

	if (!strcmp(file->module, "bpf") || op_starts_with(file->module, "__builtin__"))
		return;
	if (module && !module->image->symtab && !strcmp(module->image->row.path, file->module) &&
	    file->name[0] != '$')
		op_symtab_add(
			&symtabs[module - kernel->modules.items], file->address - module->start,
			MIN(module->end - file->address, 16 * page_size), file->name, file->flags);
}

static void read_module_symbols(struct op_kernel *kernel)
{
	_cleanup_free_ struct op_symtab *symtabs =
		calloc(kernel->modules.count + 1, sizeof(*symtabs));
	struct op_kallsyms_file file = { .path = KALLSYMS };

	while (symtabs && op_kallsyms_file_next(&file)) {
		if (file.module[0])
			add_module_symbol(kernel, symtabs, &file);
	}
	for (size_t i = 0; symtabs && i < kernel->modules.count; i++) {
		op_symtab_sort(&symtabs[i]);
		op_image_set_symtab(&kernel->recording->images, kernel->modules.items[i].image,
				    &symtabs[i]);
		op_symtab_deinit(&symtabs[i]);
	}
}

struct op_error *op_kernel_init(struct op_kernel *kernel, struct op_recording *recording,
				const char *name, bool named)
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	struct op_kallsyms_file file = { .path = KALLSYMS };

	*kernel =
		(struct op_kernel){ .recording = recording, .dynamic.images = &recording->images };
	kernel->image = create_image(kernel, OP_IMAGE_KERNEL, name, "/sys/kernel/notes");
	if (!kernel->image || !named)
		return kernel->image ? NULL : op_error_no_memory();
	if (!op_kallsyms_file_read_kernel(&file, &symtab)) {
		op_recording_note(
			recording,
			"the kernel has no function names: kernel.kptr_restrict hides its addresses; be root with that setting below 2, or use opcontrol");
		return NULL;
	}
	kernel->start = file.text_start;
	kernel->end = file.text_end;
	if (read_modules(kernel, 0))
		read_module_symbols(kernel);
	return op_image_set_symtab(&recording->images, kernel->image, &symtab) ?
		NULL :
		op_error_no_memory();
}

void op_kernel_deinit(struct op_kernel *kernel)
{
	free(kernel->modules.items);
	op_dynamic_code_deinit(&kernel->dynamic);
}

/* A module is announced like a device when it is live and when it goes. The count is cheap. */
static bool modules_may_have_changed(struct op_kernel *kernel)
{
	char before[sizeof(kernel->device_events)];

	memcpy(before, kernel->device_events, sizeof(before));
	return op_read_line("/sys/kernel/uevent_seqnum", kernel->device_events, sizeof(before)) <=
		0 ||
		strcmp(before, kernel->device_events) != 0;
}

void op_kernel_update(struct op_kernel *kernel)
{
	if (kernel->start && modules_may_have_changed(kernel) && read_modules(kernel, op_now()))
		read_module_symbols(kernel);
}

struct op_frame op_kernel_search(struct op_kernel *kernel, u64 address, u64 time)
{
	const struct op_kernel_module *module;
	struct op_frame frame;

	if (!kernel->start)
		return (struct op_frame){ kernel->image, 0 };

	if (op_dynamic_code_find(&kernel->dynamic, address, time, &frame))
		return frame;
	module = module_at(kernel, address);
	if (module && time >= module->since)
		return (struct op_frame){ module->image, address - module->start };
	return (struct op_frame){
		op_image_special(&kernel->recording->images, OP_IMAGE_KERNEL_DYNAMIC), 0
	};
}
