// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/collect/code_copy.h"
#include "lib/symbols/scrub.h"

#ifdef __x86_64__
#define MACHINE EM_X86_64
#define scrub_function op_scrub_x86
#else
#define MACHINE EM_AARCH64
#define scrub_function op_scrub_arm64
#endif

#define MAX_FUNCTION_SIZE (256 << 10)
/* Before Linux 6.15, x86 has its per-CPU variables at fixed addresses below this. */
#define PER_CPU_END (16 << 20)
#define MAX_TARGET_TEXT 600

/* Hardening splits a program's constants in two, and addresses could not be found among those. */
static bool is_bpf_hardened(void)
{
	char setting[16];

	return op_read_line("/proc/sys/net/core/bpf_jit_harden", setting, sizeof(setting)) > 0 &&
		strcmp(setting, "0") != 0;
}

/* Where only /proc/modules gives a module's end, its last function seems to have its data too. */
static bool is_in_last_function(const struct op_module_range *range, u64 address)
{
	const struct op_symtab *symtab = range->image->symtab;

	return range->end_is_rough && symtab && symtab->symbols.count &&
		address >= symtab->symbols.items[symtab->symbols.count - 1].address;
}

/* Returns where @address of @image is now, or 0. */
static u64 locate(const struct op_running_code *code, const struct op_image *image, u64 address)
{
	const struct op_kernel_map *map = code->map;

	if (image == map->kernel)
		return map->start ? map->start + address : 0;
	op_array_for_each(range, &map->modules) {
		if (range->image == image && range->until == OP_FOR_EVER &&
		    address - range->image_address < range->end - range->start &&
		    !is_in_last_function(range, address))
			return range->start + address - range->image_address;
	}
	op_array_for_each(range, &map->dynamic.ranges) {
		if (range->image == image && range->until == OP_FOR_EVER && range->is_bpf &&
		    code->follows_bpf && !is_bpf_hardened())
			return range->start + address;
	}
	return 0;
}

static bool read_kernel(struct op_running_code *code, u64 address, void *bytes, size_t size)
{
	GElf_Phdr part;

	if (!code->kcore.elf && !code->is_refused)
		code->is_refused = !op_elf_open(&code->kcore, "/proc/kcore");
	for (int i = 0; !code->is_refused && gelf_getphdr(code->kcore.elf, i, &part); i++) {
		if (part.p_type == PT_LOAD && address - part.p_vaddr < part.p_filesz)
			return pread(code->kcore.fd, bytes, size,
				     (off_t)(part.p_offset + address - part.p_vaddr)) ==
				(ssize_t)size;
	}
	return false;
}

static bool name_in_image(struct op_frame place, u64 address, struct op_symbol_row *ret)
{
	/* Only a program has stand-ins, so the name will not be in here. */
	char spare[OP_STAND_IN_SIZE];

	if (!op_image_find_symbol(place.image, place.address, spare, ret))
		return false;
	ret->address += address - place.address;
	return true;
}

static bool find_target(struct op_running_code *code, u64 address, struct op_symbol_row *ret)
{
	struct op_frame place;

	if (op_kernel_map_find_core(code->map, address, &place))
		return name_in_image(place, address, ret);
	op_array_for_each(range, &code->map->dynamic.ranges) {
		*ret = (struct op_symbol_row){ .address = range->start, .name = range->name };
		if (range->until == OP_FOR_EVER && address - range->start < range->size)
			return true;
	}
	op_array_for_each(range, &code->map->modules) {
		place = (struct op_frame){ range->image,
					   address - range->start + range->image_address };
		if (range->until == OP_FOR_EVER && address >= range->start && address < range->end)
			return name_in_image(place, address, ret) &&
				(ret->address == address ||
				 !is_in_last_function(range, place.address));
	}
	return code->name && code->name(code->context, address, ret);
}

/* The stubs of a module have no names, so a call through one is named by where it ends. */
static u64 real_target(struct op_running_code *code, const struct op_scrubbed *removed)
{
	struct op_frame place;
	u32 words[3];

	if (!removed->may_be_stub || op_kernel_map_find_core(code->map, removed->address, &place) ||
	    !read_kernel(code, removed->address, words, sizeof(words)))
		return removed->address;
	return op_arm64_stub_target(removed->address, words);
}

/* An optimised kprobe is a jump to no function, and has left half an instruction behind it. */
static bool name_targets(struct op_running_code *code, const struct op_scrub *scrub,
			 struct op_bytes *targets)
{
	op_array_for_each(removed, &scrub->removed) {
		char text[MAX_TARGET_TEXT] = "hidden";
		u64 address = real_target(code, removed);
		struct op_symbol_row target;
		/*
		 * A known constant that lies within some symbol would give the layout away by its
		 * name. It hardly ever lies at a symbol's very start.
		 */
		bool is_named = address >= PER_CPU_END && find_target(code, address, &target) &&
			(!removed->may_be_constant || address == target.address);

		if (removed->is_jump &&
		    (!is_named || op_starts_with(target.name, "kprobe_optinsn")))
			return false;
		if (is_named)
			snprintf(text, sizeof(text),
				 address == target.address ? "%s" : "%s+%#" PRIx64, target.name,
				 address - target.address);
		else if (address && address < PER_CPU_END)
			snprintf(text, sizeof(text), "per-CPU %#" PRIx64, address);
		op_bytes_add_number(targets, removed->offset);
		op_bytes_add_text(targets, text);
	}
	return !targets->no_memory;
}

bool op_code_copy(struct op_running_code *code, struct op_image *image,
		  const struct op_symbol_row *function, struct op_bytes *list)
{
	_cleanup_free_ u8 *bytes =
		function->size <= MAX_FUNCTION_SIZE ? malloc(function->size) : NULL;
	/* A namer may use its memory again. */
	_cleanup_free_ char *name = strdup(function->name);
	struct op_scrub scrub = {
		bytes, function->size, locate(code, image, function->address), {}
	};
	struct op_bytes targets = {};
	bool is_good = bytes && name && scrub.start &&
		read_kernel(code, scrub.start, bytes, scrub.size) && scrub_function(&scrub) &&
		name_targets(code, &scrub, &targets);

	/* Other code may have taken its place just before the read. */
	if (is_good && image != code->map->kernel) {
		code->refresh(code->context);
		is_good = locate(code, image, function->address) == scrub.start;
	}
	if (is_good)
		op_kept_function_add(
			list,
			&(struct op_kept_function){ image->row.identity,
						    name,
						    function->address,
						    MACHINE,
						    { bytes, bytes + scrub.size, false },
						    op_bytes_cursor(&targets) });
	free(targets.items);
	free(scrub.removed.items);
	return is_good && !list->no_memory;
}
