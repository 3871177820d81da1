// SPDX-License-Identifier: GPL-2.0-or-later
#include <fts.h>
#include <limits.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/symbols/debug_file.h"
#include "lib/symbols/debuginfod.h"
#include "lib/symbols/finder.h"
#include "libdb/reader.h"

struct finder {
	struct op_found *found;
	const struct op_wanted *wanted;
	const struct op_image_row *image;
	const char *root;
	bool is_unlisted_module;
	bool wants_shared; /* the image stands for a file of dwz, which goes to ->debug */
	struct op_found_file unstripped; /* a copy that has symbols, and no DWARF */
};

bool op_is_module_file(const char *file_name, const char *name)
{
	for (; *name; name++, file_name++) {
		if (*name != *file_name && !(*name == '_' && *file_name == '-'))
			return false;
	}
	return op_list_has(".ko,.ko.gz,.ko.xz,.ko.zst,.ko.debug", file_name);
}

static bool is_done(const struct finder *finder)
{
	return finder->found->debug.elf.elf &&
		(finder->found->code.elf.elf || finder->wants_shared);
}

static bool is_wanted_build(struct finder *finder, const struct op_elf *file, const char *path)
{
	const struct op_image_row *image = finder->image;
	struct op_found *found = finder->found;
	struct stat status;

	if (image->build_id[0]) {
		if (!strcmp(image->build_id, file->build_id.hex))
			return true;
		/* The vmlinux that comes with a kernel's headers has only its types. */
		if (!found->mismatch && path &&
		    (file->build_id.hex[0] || op_elf_has_section(file, ".text")))
			found->mismatch =
				op_format("%s is another build (build ID %s, samples have %s)",
					  path, file->build_id.hex[0] ? file->build_id.hex : "none",
					  image->build_id);
		return false;
	}
	if (found->code.elf.elf || fstat(file->fd, &status) < 0)
		return false;
	if (op_starts_with(image->identity, OP_LEGACY_IDENTITY)) {
		found->time_differs =
			image->mtime_ns && status.st_mtime != image->mtime_ns / NSEC_PER_SEC;
		return true;
	}
	if (status.st_size == image->size && op_nanoseconds(status.st_mtim) == image->mtime_ns)
		return true;
	if (!found->mismatch && path)
		found->mismatch =
			op_format("%s has no build ID, and is not the file that ran", path);
	return false;
}

static void keep(struct op_found_file *kept, const struct op_elf *file, const char *path)
{
	if (!kept->elf.elf && op_elf_open_packed(&kept->elf, dup(file->fd)))
		kept->path = path ? strdup(path) : NULL;
}

static void consider(struct finder *finder, const struct op_elf *file, const char *path)
{
	struct op_found *found = finder->found;

	/* Two programs may have been given one build ID. */
	if (found->code.elf.elf && !op_elf_have_same_text(&found->code.elf, file))
		return;
	if (op_elf_has_section(file, ".text"))
		keep(&found->code, file, path);
	if (finder->wants_shared || op_elf_has_section(file, ".debug_info") ||
	    op_elf_has_section(file, ".zdebug_info"))
		keep(&found->debug, file, path);
	else if (found->code.elf.elf && op_elf_section_of_type(file, SHT_SYMTAB) &&
		 !op_elf_section_of_type(&found->code.elf, SHT_SYMTAB))
		keep(&finder->unstripped, file, path);
}

static void try_fd(struct finder *finder, int fd, const char *path)
{
	_cleanup_elf_ struct op_elf file = {};

	if (op_elf_open_packed(&file, fd) && is_wanted_build(finder, &file, path))
		consider(finder, &file, path);
}

static _printf_(2, 3) void try_path(struct finder *finder, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (!is_done(finder))
		try_fd(finder, op_open_regular(path), path);
}

static bool has_wanted_name(const struct op_image_row *image, const char *name)
{
	const char *wanted = op_base_name(image->path);

	if (image->kind == OP_IMAGE_MODULE && op_is_module_file(name, wanted))
		return true;
	if (image->kind == OP_IMAGE_KERNEL && image->build_id[0])
		return !strcmp(name, "vmlinux") || op_starts_with(name, "vmlinux-") ||
			!strcmp(name, "vmlinux.debug");
	return op_starts_with(name, wanted) && op_list_has(",.debug,.dbg", name + strlen(wanted));
}

static void try_tree(struct finder *finder, const char *prefix, const char *dir, const char *suffix)
{
	_cleanup_free_ char *top = op_format("%s%s%s", prefix, dir, suffix);
	char *tops[] = { top, NULL };
	FTS *walk = top && !is_done(finder) ?
		fts_open(tops, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL) :
		NULL;
	const FTSENT *entry;

	while (walk && !is_done(finder) && (entry = fts_read(walk))) {
		if (entry->fts_info == FTS_D)
			op_progress_show("looking in %s", entry->fts_path);
		else if (has_wanted_name(finder->image, entry->fts_name))
			try_path(finder, "%s", entry->fts_path);
	}
	if (walk)
		fts_close(walk);
}

/* Returns whether depmod's list has led to the right build, which spares a walk through trees. */
static bool try_listed_module(struct finder *finder, const char *modules)
{
	_cleanup_free_ char *list = op_format("%s%s/modules.dep", finder->root, modules),
			    *line = NULL;
	_cleanup_fclose_ FILE *file = list ? fopen(list, "re") : NULL;
	size_t size;

	while (file && getline(&line, &size, file) > 0) {
		const char *name,
			*in_tree = line + (op_starts_with(line, "kernel/") ? strlen("kernel/") : 0);

		line[strcspn(line, ":")] = '\0';
		name = op_base_name(line);
		if (!op_is_module_file(name, op_base_name(finder->image->path)))
			continue;
		try_path(finder, "%s%s/%s", finder->root, modules, line);
		line[name - line + strcspn(name, ".")] = '\0';
		try_path(finder, "%s" OP_DEBUG_ROOT "%s/%s.ko", finder->root, modules, line);
		try_path(finder, "%s" OP_DEBUG_ROOT "%s/%s.ko.debug", finder->root, modules, line);
		try_path(finder, "%s%s/build/%s.ko", finder->root, modules, in_tree);
	}
	return finder->found->code.elf.elf;
}

/* The walks take long in a kernel tree, so they come after the folders that the user has named. */
static void try_module_trees(struct finder *finder)
{
	char modules[PATH_MAX];

	snprintf(modules, sizeof(modules), "/lib/modules/%s", finder->wanted->release);
	try_tree(finder, finder->root, OP_DEBUG_ROOT, modules);
	try_tree(finder, finder->root, modules, "");
	try_tree(finder, finder->root, modules, "/build");
}

/* Before Linux 4.8, an entry was the file itself. */
static void try_perf_cache(struct finder *finder)
{
	static const char *const names[] = { "/elf", "/debug", "/vdso", "" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		_cleanup_free_ char *path = op_perf_cache_path(finder->image->build_id, names[i]);

		if (path)
			try_path(finder, "%s", path);
	}
}

static void try_usual_places(struct finder *finder)
{
	const char *root = finder->root, *release = finder->wanted->release,
		   *id = finder->image->build_id;
	char modules[PATH_MAX];

	if (finder->image->kind == OP_IMAGE_MODULE && id[0] && finder->wanted->session)
		try_fd(finder, op_db_extract_file(finder->wanted->session, id), NULL);
	if (finder->image->path[0] == '/')
		try_path(finder, "%s%s", root, finder->image->path);
	if (strlen(id) > 2) {
		try_path(finder, "%s" OP_DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, id, id + 2);
		try_path(finder, "%s" OP_DEBUG_ROOT "/.build-id/%.2s/%s", root, id, id + 2);
		try_path(finder, OP_DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
	}
	try_perf_cache(finder);
	if (!release[0] || !finder->wanted->thorough)
		return;
	snprintf(modules, sizeof(modules), "/lib/modules/%s", release);
	if (finder->image->kind == OP_IMAGE_KERNEL) {
		try_path(finder, "%s" OP_DEBUG_ROOT "/boot/vmlinux-%s", root, release);
		try_path(finder, "%s" OP_DEBUG_ROOT "%s/vmlinux", root, modules);
		try_path(finder, "%s%s/build/vmlinux", root, modules);
		try_path(finder, "%s/boot/vmlinux-%s", root, release);
		try_path(finder, "vmlinux");
	} else if (finder->image->kind == OP_IMAGE_MODULE) {
		finder->is_unlisted_module = !try_listed_module(finder, modules);
	}
}

static void try_debuglink(struct finder *finder)
{
	struct op_found *found = finder->found;
	_cleanup_elf_ struct op_elf file = {};
	char path[PATH_MAX];

	if (!found->debug.elf.elf && found->code.path &&
	    op_debug_file_find(&file, &found->code.elf, finder->root, found->code.path, path)) {
		consider(finder, &file, path);
	}
}

static void try_download(struct finder *finder, enum op_download what)
{
	_cleanup_free_ char *path = op_debuginfod_fetch(what, finder->image->build_id, NULL);

	if (path)
		try_path(finder, "%s", path);
}

static void try_debuginfod(struct finder *finder)
{
	if (!finder->found->debug.elf.elf)
		try_download(finder, OP_DOWNLOAD_DEBUG);
	if (!is_done(finder) && !finder->found->code.elf.elf)
		try_download(finder, OP_DOWNLOAD_CODE);
}

static void try_image_path(struct finder *finder, const char *list)
{
	_cleanup_free_ char *dirs = list ? strdup(list) : NULL;
	char *rest = dirs, *dir;

	while ((dir = strsep(&rest, ",")))
		try_tree(finder, "", dir, "");
}

static void close_found_file(struct op_found_file *file)
{
	op_elf_close(&file->elf);
	free(file->path);
}

/* The link is a path, which may be relative to the debug file, and then a build ID. */
static void find_shared(struct op_found *found, const struct op_search *search, bool thorough)
{
	GElf_Shdr header;
	const Elf_Data *link = op_elf_section_data(&found->debug.elf, ".gnu_debugaltlink", &header);
	size_t length = link ? strnlen(link->d_buf, link->d_size) : 0;
	_cleanup_free_ char *beside = found->debug.path ? realpath(found->debug.path, NULL) : NULL;
	_cleanup_(op_found_deinit) struct op_found shared = {};
	struct op_build_id id;
	struct op_image_row image = { .kind = OP_IMAGE_FILE, .identity = "", .build_id = id.hex };
	struct op_wanted wanted = { .image = &image, .release = "" };
	struct finder finder = { &shared, &wanted, &image, search->root ?: "",
				 .wants_shared = true };

	if (!link || length + 1 >= link->d_size)
		return;
	image.path = link->d_buf;
	op_build_id_set(&id, image.path + length + 1, link->d_size - length - 1);
	if (beside && image.path[0] != '/')
		try_path(&finder, "%.*s%s", (int)(op_base_name(beside) - beside), beside,
			 image.path);
	try_usual_places(&finder);
	try_image_path(&finder, search->image_path);
	if (thorough)
		try_debuginfod(&finder);
	found->shared_name = strdup(image.path);
	found->shared = shared.debug;
	shared.debug = (struct op_found_file){};
}

void op_find_files(struct op_found *found, const struct op_search *search,
		   const struct op_wanted *wanted)
{
	struct finder finder = { found, wanted, wanted->image, .root = search->root ?: "" };

	*found = (struct op_found){};
	if (search->vmlinux && wanted->image->kind == OP_IMAGE_KERNEL)
		try_path(&finder, "%s", search->vmlinux);
	try_usual_places(&finder);
	try_debuglink(&finder);
	try_image_path(&finder, search->image_path);
	try_debuglink(&finder);
	if (finder.is_unlisted_module) {
		try_module_trees(&finder);
		try_debuglink(&finder);
	}
	if (wanted->thorough)
		try_debuginfod(&finder);
	if (!found->debug.elf.elf) {
		found->debug = finder.unstripped;
		return;
	}
	close_found_file(&finder.unstripped);
	find_shared(found, search, wanted->thorough);
}

void op_found_deinit(struct op_found *found)
{
	close_found_file(&found->code);
	close_found_file(&found->debug);
	close_found_file(&found->shared);
	free(found->shared_name);
	free(found->mismatch);
	*found = (struct op_found){};
}

struct op_error *op_check_running_vmlinux(const char *path)
{
	_cleanup_elf_ struct op_elf file = {};
	struct op_build_id running;

	if (access(path, F_OK) < 0)
		return op_error_hint(
			op_error_verbatim("The specified vmlinux file \"%s\" doesn't exist.", path),
			"function names need none: leave it out, or say --no-vmlinux");
	if (!op_elf_open(&file, path))
		return op_error_hint(
			op_error_verbatim("The specified file \"%s\" does not seem to be valid",
					  path),
			"give the uncompressed vmlinux, or leave it out, or say --no-vmlinux");
	op_build_id_from_notes(&running, "/sys/kernel/notes");
	if (running.hex[0] && strcmp(running.hex, file.build_id.hex) != 0)
		return op_error_hint(
			op_error_new(
				"%s is not the running kernel (build ID %s; the kernel has %s)",
				path, file.build_id.hex[0] ? file.build_id.hex : "none",
				running.hex),
			"function names need no vmlinux: leave it out, or say --no-vmlinux");
	return NULL;
}
