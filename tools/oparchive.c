// SPDX-License-Identifier: GPL-2.0-or-later
/* Packs sessions with the files that annotation needs, for use as archive:DIR. */
#include <fts.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/query.h"
#include "lib/profile/source_files.h"
#include "lib/profile/stacks.h"
#include "lib/render/header.h"
#include "lib/symbols/debug_file.h"
#include "libdb/layout.h"
#include "libdb/reader.h"

struct request {
	struct op_query query;
	const char *dir;
	bool list;
};

static const struct op_option options[] = {
	{ 'o', "output-directory", "DIR", "where the archive goes" },
	{ 'l', "list-files", NULL, "only list what would be copied" },
	OP_QUERY_FILTER_OPTIONS,
	OP_QUERY_PLACE_OPTIONS,
	{}
};

static const struct op_program program = {
	.name = "oparchive",
	.usage =
		"-o DIR [OPTION]... [SESSION-FILE | PROFILE-SPEC]...\nCopy whole sessions, and the binaries, debug files and sources of the chosen samples.",
	.examples = "  oparchive -o case && opannotate --source archive:case",
	.options = options,
};

static struct op_error *handle(void *context, const struct op_argument *argument)
{
	struct request *request = context;

	if (argument->key == 'o')
		request->dir = argument->value;
	else if (argument->key == 'l')
		request->list = true;
	else
		return op_query_option(&request->query, argument);
	return NULL;
}

static struct op_error *copy_contents(const char *from, const char *to)
{
	_cleanup_close_ int source = op_open_regular(from);
	struct op_output output;
	struct op_error *err;
	struct stat status;

	if (source < 0 || fstat(source, &status) < 0)
		return op_error_os(errno, "cannot read %s", from);
	err = op_output_open(&output, to);
	if (err)
		return err;
	if (op_copy_file(source, fileno(output.file)) < 0)
		err = op_error_os(errno, "cannot copy %s to %s", from, to);
	/* A file without a build ID is known by its time. */
	fchmod(fileno(output.file), status.st_mode & 0777);
	futimens(fileno(output.file), (struct timespec[]){ status.st_atim, status.st_mtim });
	return op_output_close(&output, err);
}

/* @place, which this frees, is where the file belongs on the recording machine. */
static struct op_error *add(const struct request *request, const char *from, char *place,
			    struct op_error *(*copy)(const char *from, const char *to))
{
	_cleanup_free_ char *to = place ? op_path_below(request->dir ?: "", place) : NULL;

	free(place);
	if (!to)
		return op_error_no_memory();
	if (!request->list)
		return op_is_same_file(from, to) ? NULL : op_dir_make_parents(to) ?: copy(from, to);
	op_print_text(stdout, from);
	putchar('\n');
	return NULL;
}

static struct op_error *add_old_session(const struct request *request, char *dir)
{
	char *tops[] = { dir, NULL };
	FTS *walk = fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	struct op_error *err = walk ? NULL : op_error_os(errno, "cannot read %s", dir);
	const FTSENT *entry;

	while (!err && (entry = fts_read(walk))) {
		if (entry->fts_info == FTS_F)
			err = add(request, entry->fts_path,
				  op_format(OP_SYSTEM_SESSION_DIR "/samples/%s%s",
					    op_base_name(dir), entry->fts_path + strlen(dir)),
				  copy_contents);
	}
	if (walk)
		fts_close(walk);
	return err;
}

/* The path whose last part names the session. It is allocated, or NULL. */
static char *session_path(const char *path)
{
	char *dir = realpath(path, NULL);

	if (dir && op_ends_with(dir, "/" OP_DB_FILE))
		*strrchr(dir, '/') = '\0';
	return dir;
}

static struct op_error *add_session(const struct request *request, const char *path)
{
	_cleanup_free_ char *dir = session_path(path);
	struct stat status;

	if (!dir || stat(path, &status) < 0)
		return op_error_os(errno, "cannot read %s", path);
	if (S_ISDIR(status.st_mode))
		return add_old_session(request, dir);
	return add(request, path,
		   op_format(OP_SYSTEM_SESSION_DIR "/samples/%s/" OP_DB_FILE, op_base_name(dir)),
		   op_db_copy);
}

/* A session that is alone in the archive is its current one, whatever it was called. */
static struct op_error *make_current(const struct request *request, const char *path)
{
	_cleanup_free_ char *dir = session_path(path);
	_cleanup_free_ char *link =
		op_format("%s" OP_SYSTEM_SESSION_DIR "/samples/" OP_CURRENT, request->dir);

	if (!dir || !link)
		return op_error_no_memory();
	return symlink(op_base_name(dir), link) < 0 && errno != EEXIST ?
		op_error_os(errno, "cannot make %s", link) :
		NULL;
}

static struct op_error *add_image(const struct request *request, struct op_profile *profile,
				  u32 number)
{
	const struct op_profile_image *image = &profile->images.items[number];
	const struct op_binary *binary = op_image_binary(profile, number, true);
	const char *id = image->row.build_id, *code = binary ? binary->files.code.path : NULL,
		   *debug = binary ? binary->files.debug.path : NULL;
	bool has_own_path = image->row.path[0] == '/' && image->long_name == image->row.path;
	struct op_error *err = NULL;

	if (binary && !binary->files.code.elf.elf && image->row.kind != OP_IMAGE_VDSO)
		op_image_warn_missing(profile, number, "file");
	if (code && (has_own_path || strlen(id) <= 2))
		err = add(request, code, strdup(image->row.path), copy_contents);
	else if (code)
		err = add(request, code, op_format(OP_DEBUG_ROOT "/.build-id/%.2s/%s", id, id + 2),
			  copy_contents);
	if (err || !debug || (code && op_is_same_file(code, debug)))
		return err;
	if (strlen(id) > 2)
		return add(request, debug,
			   op_format(OP_DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2),
			   copy_contents);
	return add(request, debug,
		   op_format("%.*s%s", (int)(op_base_name(image->row.path) - image->row.path),
			     image->row.path, op_base_name(debug)),
		   copy_contents);
}

static struct op_error *add_sources(const struct request *request, struct op_profile *profile)
{
	_cleanup_(op_source_files_deinit) struct op_source_files files = {
		.root = op_query_root(&request->query)
	};
	struct op_error *err = NULL;

	op_array_for_each(sample, &profile->session.samples) {
		struct op_site *site = op_frame_site(profile, sample->frame);
		const struct op_binary *binary =
			op_function_image(profile, op_frame_function(profile, sample->frame))
				->binary;
		const char *path = binary && op_source_available(binary) ?
			op_site_source(profile, site).file :
			NULL;
		u32 known = files.files.count;
		const struct op_source_file *file = path ? op_source_files_get(&files, path) : NULL;

		if (!err && file && files.files.count > known)
			err = add(request, file->found, strdup(path), copy_contents);
	}
	return err;
}

static struct op_error *add_images(const struct request *request, struct op_profile *profile)
{
	_cleanup_free_ bool *sites = op_stacks_used_sites(profile),
			    *images = calloc(profile->images.count + 1, sizeof(bool));
	struct op_error *err = NULL;

	if (!sites || !images)
		return op_error_no_memory();
	for (size_t i = 0; i < profile->sites.count; i++)
		images[profile->functions.items[profile->sites.items[i].function].symbol.image] |=
			sites[i];
	for (u32 i = 0; !err && i < profile->images.count; i++)
		err = images[i] ? add_image(request, profile, i) : NULL;
	return err;
}

static struct op_error *archive(const struct request *request)
{
	_cleanup_(op_profile_deinit) struct op_profile profile;
	struct op_error *err = op_profile_init(&profile, &request->query);
	const char *last = NULL;

	err = err ?: add_images(request, &profile);
	err = err ?: add_sources(request, &profile);
	op_array_for_each(run, &profile.session.runs) {
		if (!err && run->path != last)
			err = add_session(request, run->path);
		last = run->path;
	}
	if (!err && !request->list && last && last == profile.session.runs.items[0].path)
		err = make_current(request, last);
	op_warnings_print(&profile, "", stderr);
	return err;
}

int main(int argc, char **argv)
{
	struct request request = { .query.notices = stderr };
	struct op_parsed parsed;
	struct op_error *err = op_options_parse(&program, argc, argv, handle, &request, &parsed);

	op_output_handle_signals();
	if (!err && !parsed.done && !request.list && !(request.dir && request.dir[0]))
		err = op_error_hint(op_error_new("the archive needs a place"),
				    "add --output-directory=DIR");
	if (!err && !parsed.done)
		err = archive(&request);
	op_query_deinit(&request.query);
	return op_error_exit_status(op_output_finish_stdout(err), program.name);
}
