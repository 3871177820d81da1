// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/sysinfo.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/late_names.h"
#include "lib/profile/names.h"
#include "lib/profile/used.h"
#include "lib/profile/warnings.h"
#include "lib/symbols/debug_file.h"
#include "lib/symbols/functions.h"
#include "lib/symbols/kallsyms_file.h"
#include "lib/symbols/stand_in.h"

#define KALLSYMS "/proc/kallsyms"

/* operf 1.x left kernel names to /proc/kallsyms, which is right only until the next boot. */
static void read_kallsyms(struct op_profile *profile, const struct op_profile_image *image,
			  struct op_symtab *symtab)
{
	const char *given = profile->query->search.kallsyms;
	_cleanup_free_ char *path = given ?
		strdup(given) :
		op_format("%s" KALLSYMS, op_query_root(profile->query) ?: "");
	struct op_kallsyms_file file = { .path = path };
	struct sysinfo system;

	sysinfo(&system);
	op_profile_add_input(profile, path);
	if (path &&
	    (given || op_query_root(profile->query) ||
	     profile->session.runs.items[image->run].updated > time(NULL) - system.uptime) &&
	    op_kallsyms_file_read_kernel(&file, symtab))
		return;
	op_profile_warn(
		profile,
		"this old session has no kernel names, and %s cannot supply them; give --vmlinux or --kallsyms",
		path ?: KALLSYMS);
}

static bool name_site(struct op_profile *profile, struct op_site *site,
		      const struct op_symtab *symtab, u64 place)
{
	const struct op_symbol *found = op_symtab_find(symtab, place);
	struct op_symbol_row symbol = profile->functions.items[site->function].symbol;
	const struct op_profile_image *image = &profile->images.items[symbol.image];
	const char *name = found ? op_symbol_name(symtab, found) : NULL;
	char stand_in[OP_STAND_IN_SIZE];
	u64 start;

	if (!name)
		return true;
	if (!name[0]) {
		if (op_query_has(profile->query, OP_REPORT_NO_STAND_INS) || !image->binary ||
		    !op_segments_to_address(&image->binary->segments, found->address, &start))
			return true;
		name = op_stand_in_name(stand_in, image->row.path, start);
	}
	symbol.address = site->address - (place - found->address);
	symbol.size = found->size;
	symbol.name = op_strings_add(&profile->session.strings, name);
	site->function = symbol.name ? op_names_function(profile, &symbol, false) : OP_NONE;
	site->host = site->function;
	return site->function != OP_NONE;
}

/* The sites of one image that samples need and the session has no name for. */
struct unnamed {
	bool any;
	OP_ARRAY(u32) sites; /* those of them that have an address to look up */
};

/*
 * Opening a binary again would add nothing to what the recorder took from it. But the recorder puts
 * off installed files, and may have been killed before it read their segments and names.
 */
static bool may_learn_names(const struct op_profile *profile, const struct op_profile_image *image)
{
	_cleanup_elf_ struct op_elf debug = {};

	if (op_image_is_legacy(image) || profile->query->search.image_path ||
	    op_query_root(profile->query) || op_query_has(profile->query, OP_REPORT_THOROUGH))
		return true;
	if (image->row.kind != OP_IMAGE_FILE)
		return image->row.kind == OP_IMAGE_KERNEL && profile->query->search.vmlinux;
	return image->binary || (!image->segments.count && op_path_is_installed(image->row.path)) ||
		op_debug_file_by_id(&debug, image->row.build_id, NULL);
}

/* Finds the same functions as a recorder does. What a damaged file has is not used. */
static bool name_program(struct op_profile *profile, const struct op_binary *binary,
			 const struct unnamed *unnamed)
{
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	struct op_error *err = op_found_read_symbols(&symtab, &binary->files, &binary->segments);

	if (err) {
		op_profile_warn(profile, "%s has no function names: %s", binary->files.code.path,
				err->message);
		op_error_destroy(err);
		return true;
	}
	op_array_for_each(index, &unnamed->sites) {
		struct op_site *site = &profile->sites.items[*index];

		if (!name_site(profile, site, &symtab, site->address))
			return false;
	}
	return true;
}

static bool name_image(struct op_profile *profile, u32 number, const struct unnamed *unnamed)
{
	struct op_profile_image *image = &profile->images.items[number];
	_cleanup_(op_symtab_deinit) struct op_symtab kallsyms = {};
	bool from_kallsyms = op_image_is_legacy(image) && !strcmp(image->row.path, KALLSYMS) &&
		!profile->query->search.vmlinux;
	struct op_binary *binary = from_kallsyms ?
		NULL :
		op_image_binary(profile, number, op_query_has(profile->query, OP_REPORT_THOROUGH));

	if (binary && binary->kind == OP_IMAGE_FILE && binary->files.code.path &&
	    !op_image_is_legacy(image))
		return name_program(profile, binary, unnamed);
	if (binary && !op_binary_read_symbols(binary))
		return false;
	if (from_kallsyms)
		read_kallsyms(profile, image, &kallsyms);
	else if (op_image_is_legacy(image) && image->row.kind != OP_IMAGE_ANONYMOUS &&
		 !(binary && binary->dwfl))
		op_profile_warn(profile, "%s%s could not be found.",
				op_query_root(profile->query) ?: "", image->row.path);
	op_array_for_each(index, &unnamed->sites) {
		struct op_site *site = &profile->sites.items[*index];
		u64 place = site->address;

		if ((from_kallsyms ||
		     (binary && op_binary_locate(binary, NULL, site->address, &place))) &&
		    !name_site(profile, site, binary ? &binary->symbols : &kallsyms, place))
			return false;
	}
	return true;
}

static bool find_unnamed(const struct op_profile *profile, struct unnamed *by_image)
{
	_cleanup_free_ bool *used = op_used_sites(profile);

	for (u32 i = 0; used && i < profile->sites.count; i++) {
		const struct op_site *site = &profile->sites.items[i];
		const struct op_symbol_row *symbol =
			&profile->functions.items[site->function].symbol;

		if (!used[i] ||
		    (symbol->name && !profile->functions.items[site->function].is_stand_in))
			continue;
		by_image[symbol->image].any = true;
		/* A recorder that could not see the kernel's addresses puts all at 0. */
		if (!site->address &&
		    profile->images.items[symbol->image].row.kind == OP_IMAGE_KERNEL)
			continue;
		if (!op_array_push(&by_image[symbol->image].sites, i))
			return false;
	}
	return used;
}

struct op_error *op_late_names_find(struct op_profile *profile)
{
	_cleanup_free_ struct unnamed *by_image =
		calloc(profile->images.count + 1, sizeof(*by_image));
	bool whole = by_image && find_unnamed(profile, by_image);

	for (u32 i = 0; by_image && i < profile->images.count; i++) {
		if (whole && by_image[i].any && may_learn_names(profile, &profile->images.items[i]))
			whole = name_image(profile, i, &by_image[i]);
		free(by_image[i].sites.items);
	}
	return whole ? NULL : op_error_no_memory();
}
