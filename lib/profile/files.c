// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/resource.h>

#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/warnings.h"
#include "lib/symbols/debug_file.h"

/* Enough to search for one image's files, and to write the report afterwards. */
#define SPARE_DESCRIPTORS 16

static void close_binary(struct op_profile_image *image)
{
	if (image->binary)
		op_binary_deinit(image->binary);
	free(image->binary);
	image->binary = NULL;
}

void op_files_close(struct op_profile *profile)
{
	op_array_for_each(image, &profile->images)
		close_binary(image);
}

bool op_image_is_legacy(const struct op_profile_image *image)
{
	return op_starts_with(image->row.identity, OP_LEGACY_IDENTITY);
}

static void print_files(const struct op_profile_image *image)
{
	const struct op_found_file *code = &image->binary->files.code,
				   *debug = &image->binary->files.debug;
	_cleanup_free_ char *line =
		op_format("%s: code from %s, debug information from %s", image->long_name,
			  code->elf.elf ? code->path ?: "the session" : "nowhere",
			  debug->elf.elf ? debug->path ?: "the session" : "nowhere");

	op_progress_clear();
	op_print_text(stderr, line ?: "");
	fputc('\n', stderr);
}

/*
 * Without a build ID, little or nothing ties a file to the session. A link or a ".." in someone
 * else's archive could then get the code of any of our user's programs into a report.
 */
static void keep_to_archive(struct op_profile *profile, struct op_profile_image *image)
{
	const char *archive = op_spec_archive(&profile->query->spec),
		   *path = image->binary->files.code.path;
	_cleanup_free_ char *archived =
		archive ? op_format("%s%s", archive, image->row.path) : NULL;

	if (!archived || !path || image->row.build_id[0] || strcmp(path, archived) != 0 ||
	    op_path_is_inside(archive, path))
		return;
	op_profile_warn(profile, "%s is left out, as it leads out of the archive", path);
	image->withheld = true;
	close_binary(image);
}

/* Each binary keeps about three files open. */
static bool has_room_for_files(struct op_profile *profile)
{
	_cleanup_close_ int lowest_free = open("/", O_PATH | O_CLOEXEC);
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
	    (lowest_free >= 0 && (rlim_t)lowest_free + SPARE_DESCRIPTORS < limit.rlim_cur))
		return true;
	op_profile_warn(
		profile,
		"the files of some images were not read, as too many are open; raise 'ulimit -n', or choose fewer with image:");
	return false;
}

struct op_binary *op_image_binary(struct op_profile *profile, u32 number, bool thorough)
{
	struct op_profile_image *image = &profile->images.items[number];
	const struct op_run *run = &profile->session.runs.items[image->run];
	struct op_wanted wanted = { &image->row, run->kernel, run->is_imported ? NULL : run->path,
				    thorough };
	struct op_search search = profile->query->search;
	enum op_image_kind kind = image->row.kind;
	struct op_error *err;

	if (kind != OP_IMAGE_KERNEL && kind != OP_IMAGE_MODULE && kind != OP_IMAGE_FILE &&
	    kind != OP_IMAGE_VDSO)
		return NULL;
	/* Its samples are addresses of a boot that nothing describes. */
	if (op_image_is_legacy(image) && op_ends_with(image->row.path, "/no-vmlinux"))
		return NULL;
	if (image->withheld || (image->binary && (image->searched_thoroughly || !thorough)))
		return image->binary;
	close_binary(image);
	image->withheld = !has_room_for_files(profile);
	if (image->withheld)
		return NULL;
	search.root = op_query_root(profile->query);
	image->searched_thoroughly = thorough;
	image->binary = malloc(sizeof(*image->binary));
	err = image->binary ? op_binary_init(image->binary, &search, &wanted, &image->segments) :
			      op_error_no_memory();
	profile->no_memory |= err != NULL;
	op_error_destroy(err);
	if (image->binary)
		keep_to_archive(profile, image);
	if (!image->binary)
		return NULL;
	op_profile_add_input(profile, image->binary->files.code.path);
	op_profile_add_input(profile, image->binary->files.debug.path);
	op_profile_add_input(profile, image->binary->files.shared.path);
	if (profile->query->verbose)
		print_files(image);
	if (image->binary->files.time_differs)
		op_profile_warn(
			profile,
			"the last modified time of %s does not match that of the sample file; if it was built again, its names are wrong",
			image->binary->files.code.path);
	return image->binary;
}

static void warn_of_debug_trouble(struct op_profile *profile, const struct op_profile_image *image)
{
	if (image->binary && image->binary->debug_trouble)
		op_profile_warn(profile, "%s: %s", image->long_name, image->binary->debug_trouble);
}

void op_files_warn_of_debug_trouble(struct op_profile *profile)
{
	op_array_for_each(image, &profile->images)
		warn_of_debug_trouble(profile, image);
}

void op_image_warn_missing(struct op_profile *profile, u32 number, const char *what)
{
	struct op_profile_image *image = &profile->images.items[number];
	const char *release = profile->session.runs.items[image->run].kernel,
		   *id = image->row.build_id;
	_cleanup_free_ char *cure = NULL;

	if (image->warned || !image->binary)
		return;
	image->warned = true;
	if (image->binary->debug_trouble && !image->binary->dwarf) {
		warn_of_debug_trouble(profile, image);
		return;
	}
	if (image->row.kind == OP_IMAGE_KERNEL)
		cure = op_format(
			"install linux-image-%s-dbg (or kernel-debuginfo), or give --vmlinux=FILE%s",
			release[0] ? release : "RELEASE",
			strcmp(what, OP_MACHINE_CODE) ?
				"" :
				"; root's recorders keep it, except under lockdown or with a kprobe in it");
	else if (image->row.kind == OP_IMAGE_MODULE)
		cure = op_format("give --image-path=DIR for its .ko, or install linux-image-%s-dbg",
				 release[0] ? release : "RELEASE");
	else if (strlen(id) > 2)
		cure = op_format(
			"build it with -g, give --image-path=DIR, or install the -dbgsym package with " OP_DEBUG_ROOT
			"/.build-id/%.2s/%s.debug",
			id, id + 2);
	/* The cure depends on the kind of image, so many programs must not hide the kernel. */
	op_profile_warn_about(profile, op_image_kind_names[image->row.kind], "no %s for %s: %s%s%s",
			      what, image->long_name, image->binary->files.mismatch ?: "",
			      image->binary->files.mismatch ? "; " : "",
			      cure ?: "build it with -g, or give --image-path=DIR");
}

struct op_error *op_files_check_vmlinux(struct op_profile *profile)
{
	const char *path = profile->query->search.vmlinux, *wanted = NULL;
	_cleanup_elf_ struct op_elf file = {};

	if (!path)
		return NULL;
	if (!op_elf_open(&file, path))
		return op_error_hint(op_error_new("%s cannot be read, or is no ELF file", path),
				     "give the uncompressed vmlinux");
	op_array_for_each(image, &profile->images) {
		if (image->row.kind != OP_IMAGE_KERNEL || !image->row.build_id[0])
			continue;
		wanted = image->row.build_id;
		if (!strcmp(wanted, file.build_id.hex))
			return NULL;
	}
	if (!wanted)
		return NULL;
	return op_error_hint(
		op_error_new("%s is not the profiled kernel (build ID %s, samples have %s)", path,
			     file.build_id.hex[0] ? file.build_id.hex : "none", wanted),
		"drop --vmlinux to use the names saved with the session");
}

struct op_binary *op_function_locate(struct op_profile *profile, u32 number, u64 address, u64 *vma)
{
	struct op_function *function = &profile->functions.items[number];
	const struct op_symbol_row *symbol = &function->symbol;
	struct op_binary *binary = op_image_binary(profile, symbol->image, true);

	if (!binary || function->inlined)
		return NULL;
	if (!symbol->name)
		return op_binary_locate(binary, NULL, address, vma) ? binary : NULL;
	function->located = function->located ||
		op_binary_locate(binary, symbol, symbol->address, &function->vma);
	*vma = function->vma + address - symbol->address;
	return function->located ? binary : NULL;
}

u64 op_function_shown_address(struct op_profile *profile, u32 function, u64 address)
{
	struct op_profile_image *image =
		op_function_image(profile, &profile->functions.items[function]);
	struct op_binary *binary;
	u64 vma;

	if (op_segments_to_address(&image->segments, address, &vma))
		return vma;
	binary = op_function_locate(profile, function, address, &vma);
	return binary ? op_binary_shown_address(binary, vma) : address;
}

/* Warns if not. */
static bool has_lines(struct op_profile *profile, u32 image)
{
	struct op_binary *binary = op_image_binary(profile, image, true);

	if (binary && !op_source_available(binary))
		op_image_warn_missing(profile, image, "source lines");
	return binary && op_source_available(binary);
}

static struct op_source_position source_at(struct op_profile *profile, u32 function, u64 address)
{
	u32 image = profile->functions.items[function].symbol.image;
	u64 vma;
	struct op_binary *binary = op_function_locate(profile, function, address, &vma);

	op_progress_show("reading source lines: %s", profile->functions.items[function].name);
	if (has_lines(profile, image) && binary)
		return op_source_line(binary, vma, &profile->session.strings);
	return (struct op_source_position){};
}

struct op_source_position op_site_source(struct op_profile *profile, struct op_site *site)
{
	if (!site->has_source)
		site->source = source_at(profile, site->host, site->address);
	site->has_source = true;
	return site->source;
}

struct op_source_position op_function_source(struct op_profile *profile, u32 number)
{
	struct op_function *function = &profile->functions.items[number];

	if (!function->has_source && function->symbol.name && !function->inlined)
		function->source = source_at(profile, number, function->symbol.address);
	else if (!function->has_source && !function->inlined)
		has_lines(profile, function->symbol.image);
	function->has_source = true;
	return function->source;
}
