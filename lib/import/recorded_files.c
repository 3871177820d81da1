// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/import/recorded_files.h"
#include "lib/sandbox/unwind_job.h"
#include "lib/symbols/functions.h"
#include "lib/symbols/jit_dump.h"
#include "lib/symbols/jit_map.h"
#include "lib/symbols/unwind_table.h"

#define VDSO "[vdso]"
#define MAX_JIT_MAP_BYTES (256 << 20)

struct known_file {
	struct {
		const char *path;
		const char *build_id;
		u64 inode; /* these three are 0 where the build ID is known */
		u32 generation;
		u32 is_outdated;
	} key;
	struct op_image *image;
};

/* perf reads its list of build IDs at the end, from whatever files have the paths by then. */
struct last_version {
	const char *key; /* the path */
	/* Of the last mapping. */
	u64 time;
	u64 inode;
	u32 generation;
	/* Of the file that has the path on the recording machine, if that is this one. */
	bool is_looked_at;
	bool is_listed_build;
	struct stat status;
};

/* A debuginfod server is asked only for a file that is nowhere on this machine. */
static void find(const struct op_provenance *provenance, const struct op_image *image,
		 struct op_found *ret)
{
	struct op_wanted wanted = { .image = &image->row, .release = provenance->header->release };

	op_find_files(ret, provenance->search, &wanted);
	if (ret->code.elf.elf)
		return;
	op_found_deinit(ret);
	wanted.thorough = true;
	op_find_files(ret, provenance->search, &wanted);
}

static void set_problem(struct op_images *images, struct op_image *image, struct op_error *err)
{
	image->problem = op_strings_add(&images->strings, err->message);
	op_error_destroy(err);
}

/* This is an op_image_namer. It gives the image a table, so only sampled files are read. */
static bool read_names(struct op_image *image, u64 address _unused_,
		       struct op_symbol_row *ret _unused_)
{
	const struct op_provenance *provenance = image->namer_context;
	struct op_images *images = &provenance->recording->images;
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	_cleanup_(op_found_deinit) struct op_found found;
	struct op_segments segments;
	struct op_error *err;

	image->namer = NULL;
	op_progress_show("reading %s", image->row.path);
	find(provenance, image, &found);
	if (!found.code.elf.elf) {
		image->problem =
			"no file with its build ID was found; unpack the result of 'perf archive' in ~/.debug, or give --image-path, --root or DEBUGINFOD_URLS";
		return false;
	}
	op_segments_read(&segments, &found.code.elf);
	err = op_found_read_symbols(&symtab, &found, &segments);
	if (!err &&
	    !(op_image_set_segments(image, &segments) &&
	      op_image_set_symtab(images, image, &symtab)))
		err = op_error_no_memory();
	if (err)
		set_problem(images, image, err);
	return false;
}

static void make_unwind_table(const struct op_provenance *provenance, struct op_image *image)
{
	_cleanup_(op_found_deinit) struct op_found found;

	find(provenance, image, &found);
	if (found.code.elf.elf)
		op_error_destroy(op_unwind_table_build(&found.code.elf, &image->unwind_table));
}

static void prepare_to_read(const struct op_recorded_files *files, struct op_image *image)
{
	image->namer = read_names;
	image->namer_context = (void *)files->provenance;
	if (files->unwinds)
		make_unwind_table(files->provenance, image);
}

/* Returns a time since 1970 by which the mapping had been made. */
static s64 mapped_by(const struct op_provenance *provenance, const struct op_mapping *mapping)
{
	u64 time = MIN(MAX(mapping->time, provenance->first_time), provenance->last_time);

	return provenance->ended_ns - (s64)(provenance->last_time - time);
}

/* A filesystem may give a new file the number of an old one, but then has another generation. */
static bool is_mapped_file(const struct op_provenance *provenance, const struct op_mapping *mapping,
			   int fd, const struct stat *status)
{
	long generation = 0;

	if (provenance->is_other_machine || op_nanoseconds(status->st_mtim) > provenance->ended_ns)
		return false;
	if (!mapping->inode)
		return provenance->is_this_machine;
	if (mapping->generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
	    (u32)generation != mapping->generation)
		return false;
	return status->st_ino == mapping->inode &&
		(provenance->is_this_machine || status->st_dev == mapping->device);
}

/* With --root, the user vouches for the files. Returns false if there is no such proof. */
static bool identify_by_file(const struct op_provenance *provenance,
			     const struct op_mapping *mapping, struct op_image *image)
{
	_cleanup_free_ char *path =
		op_format("%s%s", provenance->search->root ?: "", mapping->path);
	struct op_images *images = &provenance->recording->images;
	_cleanup_elf_ struct op_elf file = {};
	struct stat status;

	if (!path || !op_elf_open(&file, path) || fstat(file.fd, &status) < 0 ||
	    (!provenance->search->root && !is_mapped_file(provenance, mapping, file.fd, &status)))
		return false;
	image->row.size = status.st_size;
	image->row.mtime_ns = op_nanoseconds(status.st_mtim);
	return op_image_identify(images, image, file.build_id.hex, image->row.path);
}

static struct op_image *create_image(const struct op_recorded_files *files,
				     const struct op_mapping *mapping, const char *build_id,
				     bool is_outdated)
{
	struct op_images *images = &files->provenance->recording->images;
	struct op_image *image = op_image_create(images, OP_IMAGE_FILE, mapping->path);

	if (!image || !op_image_identify(images, image, build_id, mapping->path))
		return NULL;
	if (is_outdated)
		image->problem =
			"the file that ran had been deleted or replaced before the recording ended; record with --buildid-mmap, and give that build's folder as --image-path";
	else if (build_id[0] || identify_by_file(files->provenance, mapping, image))
		prepare_to_read(files, image);
	else
		image->problem =
			"the recording has no build ID for it, and nothing shows that this machine has the file that ran; record with --buildid-mmap, or give the recorded machine's files as --root";
	return image;
}

bool op_recorded_files_look_ahead(struct op_recorded_files *files,
				  const struct perf_event_header *record, u64 time)
{
	struct op_build_id build_id;
	struct op_mapping mapping;
	struct last_version *last;
	const char *path;

	op_perf_parse_mapping(record, &build_id, &mapping);
	if (!mapping.inode)
		return true;
	path = op_strings_add(&files->provenance->recording->images.strings, mapping.path);
	last = path ? op_table_get(&files->last_versions, &path) : NULL;
	if (last && time >= last->time)
		*last = (struct last_version){ .key = path,
					       .time = time,
					       .inode = mapping.inode,
					       .generation = mapping.generation };
	return last;
}

static void look_at(const struct op_provenance *provenance, struct last_version *last,
		    const char *listed)
{
	_cleanup_elf_ struct op_elf file = {};

	last->is_looked_at = true;
	last->is_listed_build = !provenance->is_other_machine && op_elf_open(&file, last->key) &&
		fstat(file.fd, &last->status) == 0 &&
		(!listed[0] || !strcmp(file.build_id.hex, listed));
}

/* Whether the recording, or the file that has the path now, shows that another file ran. */
static bool is_outdated(struct op_recorded_files *files, const struct op_mapping *mapping,
			const char *listed)
{
	const struct op_provenance *provenance = files->provenance;
	struct last_version *last = op_table_get(&files->last_versions, &mapping->path);

	if (mapping->is_deleted || !last)
		return true;
	if (op_is_injected_code(mapping->path))
		return false;
	if (mapping->inode &&
	    (mapping->inode != last->inode ||
	     (mapping->generation && last->generation && mapping->generation != last->generation)))
		return true;
	if (!last->is_looked_at)
		look_at(provenance, last, listed);
	if (!last->is_listed_build || op_nanoseconds(last->status.st_ctim) > provenance->ended_ns)
		return false;
	if (mapping->inode && last->status.st_dev == mapping->device &&
	    last->status.st_ino != mapping->inode)
		return true;
	return op_nanoseconds(last->status.st_mtim) > mapped_by(provenance, mapping) &&
		op_nanoseconds(last->status.st_mtim) <= provenance->ended_ns;
}

static struct op_image *file_image(struct op_machine *machine, const struct op_mapping *mapping,
				   u32 pid _unused_)
{
	struct op_recorded_files *files = (struct op_recorded_files *)machine;
	const char *build_id = mapping->build_id[0] ?
		mapping->build_id :
		op_perf_header_build_id(files->provenance->header, mapping->path);
	bool outdated = !mapping->build_id[0] && is_outdated(files, mapping, build_id);
	struct known_file *known,
		wanted = { .key = { .path = mapping->path, .build_id = build_id } };

	if (outdated || !build_id[0])
		wanted = (struct known_file){ .key = { mapping->path, NULL, mapping->inode,
						       mapping->generation, outdated } };
	known = op_table_get(&files->images, &wanted.key);
	if (known && !known->image)
		known->image = create_image(files, mapping, outdated ? "" : build_id, outdated);
	return known ? known->image : NULL;
}

static bool is_own_vdso(const struct op_provenance *provenance, const char *build_id)
{
	_cleanup_free_ void *copy = NULL;
	_cleanup_elf_ struct op_elf own = {};

	if (!build_id[0])
		return provenance->is_this_boot;
	return op_elf_open_vdso(&own, &copy) && !strcmp(own.build_id.hex, build_id);
}

/* perf saves only the vDSO of its own kind of process. */
static struct op_image *create_vdso(const struct op_recorded_files *files, bool is_32bit)
{
	const struct op_provenance *provenance = files->provenance;
	struct op_images *images = &provenance->recording->images;
	bool is_perfs_kind = is_32bit != !!strstr(provenance->header->machine, "64");
	const char *build_id =
		is_perfs_kind ? op_perf_header_build_id(provenance->header, VDSO) : "";
	struct op_image *image;

	if (!is_32bit && is_own_vdso(provenance, build_id)) {
		image = op_image_vdso(images);
		if (image && files->unwinds)
			image->unwind_table = op_unwind_table_of_vdso();
		return image;
	}
	image = op_image_create(images, OP_IMAGE_VDSO, VDSO);
	if (!image || !op_image_identify(images, image, build_id, VDSO))
		return NULL;
	if (build_id[0])
		prepare_to_read(files, image);
	return image;
}

static struct op_image *vdso_image(struct op_machine *machine, const struct op_mapping *mapping,
				   u32 pid _unused_)
{
	struct op_recorded_files *files = (struct op_recorded_files *)machine;
	bool is_32bit = mapping->start <= UINT32_MAX;

	files->vdsos[is_32bit] = files->vdsos[is_32bit] ?: create_vdso(files, is_32bit);
	return files->vdsos[is_32bit];
}

/* A dump grows until its process ends, so only its inode shows that it is the recorded one. */
static const char *jit_dump_path(struct op_machine *machine, const struct op_mapping *mapping)
{
	const struct op_provenance *provenance = ((struct op_recorded_files *)machine)->provenance;
	struct stat status;

	if (provenance->search->root)
		return op_strings_format(&provenance->recording->images.strings, "%s%s",
					 provenance->search->root, mapping->path);
	if (provenance->is_other_machine || stat(mapping->path, &status) < 0)
		return NULL;
	return (mapping->inode ? status.st_ino == mapping->inode : provenance->is_this_boot) ?
		mapping->path :
		NULL;
}

void op_recorded_files_init(struct op_recorded_files *files, const struct op_provenance *provenance,
			    bool unwinds)
{
	const struct perf_event_attr *attr = &provenance->header->events.items->attr;

	*files = (struct op_recorded_files){
		.machine = { .file_image = file_image,
			     .vdso_image = vdso_image,
			     .jit_dump_path = jit_dump_path,
			     .has_monotonic_times =
				     attr->use_clockid && attr->clockid == CLOCK_MONOTONIC },
		.provenance = provenance,
		.unwinds = unwinds,
		.images = OP_TABLE(struct known_file),
		.last_versions = OP_TABLE(struct last_version),
	};
}

void op_recorded_files_deinit(struct op_recorded_files *files)
{
	op_table_clear(&files->images);
	op_table_clear(&files->last_versions);
}

/* This is an op_image_namer, like read_names(). */
static bool read_jit_map(struct op_image *image, u64 address _unused_,
			 struct op_symbol_row *ret _unused_)
{
	const struct op_provenance *provenance = image->namer_context;
	_cleanup_free_ char *path =
		op_format("%s/tmp/perf-%d.map", provenance->search->root ?: "", image->process);
	_cleanup_close_ int fd = path ? op_open_regular(path) : -1;
	_cleanup_(op_symtab_deinit) struct op_symtab symtab = {};
	_cleanup_free_ char *text = NULL;
	struct stat status;

	image->namer = NULL;
	if (fd < 0 || fstat(fd, &status) < 0 || status.st_size > MAX_JIT_MAP_BYTES)
		return false;
	text = calloc(status.st_size + 1, 1);
	if (text && read(fd, text, status.st_size) > 0 && op_jit_map_parse(&symtab, text))
		op_image_set_symtab(&provenance->recording->images, image, &symtab);
	return false;
}

/* After another boot, the number in a map's name is that of another process. */
void op_recorded_files_name_jits(const struct op_recorded_files *files)
{
	const struct op_provenance *provenance = files->provenance;

	op_array_for_each(image, &provenance->recording->images.all) {
		if ((*image)->row.kind != OP_IMAGE_ANONYMOUS || (*image)->namer ||
		    !(provenance->is_this_boot || provenance->search->root))
			continue;
		(*image)->namer = read_jit_map;
		(*image)->namer_context = (void *)provenance;
	}
}
