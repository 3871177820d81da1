// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/stat.h>
#include <sys/utsname.h>

#include "lib/base/dir.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/profile/source_files.h"
#include "lib/profile/warnings.h"
#include "lib/symbols/debuginfod.h"

#define MAX_SIZE (256 << 20)

void op_source_files_deinit(struct op_source_files *files)
{
	for (u32 i = 0; i < files->files.count; i++) {
		struct op_source_file *file = op_table_at(&files->files, i);

		free(file->found);
		free(file->text);
		free(file->lines.items);
	}
	op_table_clear(&files->files);
}

bool op_source_path_matches(const char *patterns, const char *path)
{
	return op_list_fits(patterns, path) || op_list_fits(patterns, op_base_name(path));
}

/* Only languages that compile to machine code: scripts and settings often hold secrets. */
static bool is_source_code(const struct op_query *query, const char *path)
{
	static const char suffixes[] =
		"c,h,i,cc,cp,cpp,cxx,c++,C,H,hh,hpp,hxx,h++,ii,inc,inl,ipp,tcc,tpp,txx,def,cppm,ixx,"
		"s,S,sx,asm,rs,go,zig,d,m,mm,swift,cu,cuh,y,yy,l,ll,rl,adb,ads,pas,ml,hs,nim,vala,pyx,"
		"f,F,for,f90,F90,f95,F95,f03,F03,f08,F08";
	const char *dot = strrchr(op_base_name(path), '.');

	/* The headers of the C++ library, such as <vector>, have no suffix. */
	if (dot ? op_list_has(suffixes, dot + 1) : strstr(path, "/include/c++/") != NULL)
		return true;
	return op_source_path_matches(query->treat_as_source, path);
}

/* A copy of someone else's session belongs to this user too, but has another host's name. */
static bool is_own_session(const struct op_profile *profile)
{
	const char *sudo = getenv("SUDO_UID");
	struct utsname names;
	struct stat status;

	uname(&names);
	op_array_for_each(run, &profile->session.runs) {
		if (strcmp(run->host, names.nodename) != 0)
			return false;
		if (stat(run->path, &status) == 0 && status.st_uid && status.st_uid != geteuid() &&
		    !(sudo && status.st_uid == strtoul(sudo, NULL, 10)))
			return false;
	}
	return true;
}

static bool is_in_open_folder(const char *dir, const char *real_path)
{
	const char *const folders[] = { dir,
					".",
					"/usr/src",
					"/usr/include",
					"/usr/lib",
					"/usr/share",
					"/usr/local/src",
					"/usr/local/include",
					"/usr/local/go" };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		if (folders[i][0] && op_path_is_inside(folders[i], real_path))
			return true;
	}
	return false;
}

/* @dir is the folder that was searched: the archive, or one that the user has named. */
static bool may_read(struct op_profile *profile, const char *dir, const char *real_path)
{
	const char *archive = op_spec_archive(&profile->query->spec);

	if (archive && !op_path_is_inside(dir, real_path) &&
	    !op_path_is_inside(archive, real_path)) {
		op_profile_warn(
			profile,
			"%s is left out, as it lies outside the archive; to use your own sources, give opannotate --search-dirs",
			real_path);
		return false;
	}
	if (!archive && !is_own_session(profile) && !is_in_open_folder(dir, real_path)) {
		op_profile_warn(
			profile,
			"%s is left out, as the session is another user's or machine's; work in a folder above that file, or give opannotate --search-dirs",
			real_path);
		return false;
	}
	if (is_source_code(profile->query, real_path))
		return true;
	op_profile_warn(
		profile,
		"%s is left out: debug information names it, but its name is not that of source code; if it is, add --treat-as-source=GLOB",
		real_path);
	return false;
}

static bool read_lines(struct op_source_file *file, const char *path, size_t size)
{
	free(file->text);
	file->lines.count = 0;
	file->text = malloc(size + 1);
	if (!file->text || op_read_file(path, file->text, size + 1) < 0)
		return false;
	for (char *rest = file->text; rest && *rest;) {
		if (!op_array_push(&file->lines, strsep(&rest, "\n")))
			return false;
	}
	return true;
}

/* A file is judged by where it really is, as a link that is called x.c can lead anywhere. A
 * download has no @dir. */
static bool load_from(struct op_profile *profile, struct op_source_file *file, const char *dir,
		      const char *path)
{
	_cleanup_free_ char *real_path = path ? realpath(path, NULL) : NULL;
	struct stat status;

	if (!real_path || stat(real_path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > MAX_SIZE)
		return false;
	op_profile_add_input(profile, real_path);
	file->withheld = dir && !may_read(profile, dir, real_path);
	if (file->withheld || !read_lines(file, real_path, status.st_size))
		return false;
	file->modified_ns = op_nanoseconds(status.st_mtim);
	file->found = real_path;
	real_path = NULL;
	return true;
}

static bool load(struct op_profile *profile, struct op_source_file *file, const char *dirs,
		 size_t dir_length, const char *path)
{
	_cleanup_free_ char *dir = strndup(dirs, dir_length);
	_cleanup_free_ char *full =
		op_format("%s%s%s", dir ?: "", dir_length && path[0] != '/' ? "/" : "", path);

	return dir && load_from(profile, file, dir, full);
}

/* Finds the file at the path that it was compiled from, below the archive or --root if given. */
static bool load_in_place(struct op_profile *profile, struct op_source_file *file)
{
	const char *path = file->key.path, *root = op_query_root(profile->query);
	/* oparchive stores a path that has ".." in it under this name. */
	_cleanup_free_ char *archived = root ? op_path_below(root, path) : NULL;

	if (root &&
	    (load_from(profile, file, root, archived) ||
	     load(profile, file, root, strlen(root), path)))
		return true;
	return !op_spec_archive(&profile->query->spec) && load(profile, file, "", 0, path);
}

static const char *next_item(const char *list)
{
	list = strchr(list, ',');
	return list ? list + 1 : NULL;
}

static const char *without_base(const char *bases, const char *path)
{
	for (const char *base = bases; base; base = next_item(base)) {
		if (!strncmp(path, base, strcspn(base, ",")))
			return path + strcspn(base, ",");
	}
	return path;
}

/* Without base directories to cut off, ever shorter tails of the path are tried. */
static void search(const struct op_source_files *files, struct op_source_file *file)
{
	const char *path = file->key.path;

	if (!files->base_dirs && load_in_place(files->profile, file))
		return;
	for (const char *tail = without_base(files->base_dirs, path); tail && tail[0];
	     tail = files->base_dirs ? NULL : strchr(tail + 1, '/')) {
		for (const char *dir = files->search_dirs; dir; dir = next_item(dir)) {
			if (load(files->profile, file, dir, strcspn(dir, ","), tail))
				return;
		}
	}
	if (files->base_dirs)
		load_in_place(files->profile, file);
}

const struct op_source_file *op_source_files_get(struct op_source_files *files, const char *path)
{
	u32 known = files->files.count;
	struct op_source_file *file;

	if (!files->files.entry_size)
		files->files = OP_TABLE(struct op_source_file);
	file = op_table_get(&files->files, &path);
	if (file && files->files.count > known)
		search(files, file);
	return file && file->found ? file : NULL;
}

static struct op_source_file *download(struct op_source_files *files, const char *path, u32 image)
{
	struct op_source_file *file = op_table_find(&files->files, &path);
	_cleanup_free_ char *copy = NULL;

	if (!file || file->is_downloaded || path[0] != '/' ||
	    !is_source_code(files->profile->query, path))
		return NULL;
	file->is_downloaded = true;
	copy = op_debuginfod_fetch(OP_DOWNLOAD_SOURCE,
				   files->profile->images.items[image].row.build_id, path);
	return load_from(files->profile, file, NULL, copy) ? file : NULL;
}

/* Stripping or installing a program makes it newer, so the earliest time that we know counts. */
static s64 time_of_build(const struct op_profile *profile, const struct op_profile_image *image)
{
	const struct op_found_file *debug = image->binary ? &image->binary->files.debug : NULL;
	s64 started = profile->session.runs.items[image->run].started;
	s64 time = started ? (started + 1) * NSEC_PER_SEC : OP_FOR_EVER;
	struct stat status;

	if (image->row.mtime_ns)
		time = MIN(time, image->row.mtime_ns);
	if (debug && debug->path && stat(debug->path, &status) == 0)
		time = MIN(time, op_nanoseconds(status.st_mtim));
	return time;
}

const struct op_source_file *op_source_files_get_for(struct op_source_files *files,
						     const char *path, u32 image)
{
	struct op_profile *profile = files->profile;
	struct op_source_file *file = (struct op_source_file *)op_source_files_get(files, path) ?:
		download(files, path, image);

	/* The files of an archive or a server are copies, whose times say nothing. */
	if (!file || file->is_downloaded || file->last_judged_for == image + 1 ||
	    op_query_root(profile->query))
		return file;
	file->last_judged_for = image + 1;
	if (file->modified_ns > time_of_build(profile, &profile->images.items[image]))
		op_profile_warn(
			profile,
			"%s is newer than the build of %s; if it was edited, samples stand beside the wrong lines",
			file->found, profile->images.items[image].name);
	return file;
}

bool op_source_files_withheld(const struct op_source_files *files, const char *path)
{
	const struct op_source_file *file = op_table_find(&files->files, &path);

	return file && file->withheld;
}
