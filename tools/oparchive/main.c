// SPDX-License-Identifier: GPL-2.0-or-later
/* Packs sessions with the files that annotation needs, for use as archive:DIR. */
#include "lib/base/dir.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "lib/profile/files.h"
#include "lib/profile/load.h"
#include "lib/profile/query.h"
#include "lib/profile/source_files.h"
#include "lib/profile/used.h"
#include "lib/render/header.h"
#include "tools/oparchive/archive.h"

struct request {
	struct op_query query;
	const char *dir;
	bool list;
};

static const struct op_option options[] = {
	{ 'o', "output", "DIR", "or --output-directory: where the archive goes" },
	{ 'o', "output-directory", "DIR", NULL },
	{ 'l', "list-files", NULL, "only list what would be copied" },
	OP_QUERY_FILTER_OPTIONS,
	OP_QUERY_CLASSIC_OPTIONS,
	OP_QUERY_PLACE_OPTIONS,
	{}
};

static const struct op_program program = {
	.name = "oparchive",
	.usage =
		"-o DIR [OPTION]... [FILE | PROFILE-SPEC]...\nCopy whole sessions, and the binaries, debug files and sources of the chosen samples.",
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

static struct op_error *add_image(struct op_archive *archive, u32 number)
{
	struct op_profile *profile = archive->profile;
	const struct op_profile_image *image = &profile->images.items[number];
	const struct op_binary *binary = op_image_binary(profile, number, true);
	const char *id = image->row.build_id, *code = binary ? binary->files.code.path : NULL,
		   *debug = binary ? binary->files.debug.path : NULL;
	bool has_own_path = image->row.path[0] == '/' && image->long_name == image->row.path;
	struct op_error *err = NULL;

	if (binary && !binary->files.code.elf.elf && image->row.kind != OP_IMAGE_VDSO)
		op_image_warn_missing(profile, number, "file");
	if (code && (has_own_path || strlen(id) <= 2))
		err = op_archive_add_file(archive, code, strdup(image->row.path));
	else if (code)
		err = op_archive_add_file(archive, code, op_archive_place_by_id(id, ""));
	if (!err && binary && binary->files.shared.path)
		err = op_archive_add_file(
			archive, binary->files.shared.path,
			op_archive_place_by_id(binary->files.shared.elf.build_id.hex, ".debug"));
	if (err || !debug || (code && op_is_same_file(code, debug)))
		return err;
	if (strlen(id) > 2)
		return op_archive_add_file(archive, debug, op_archive_place_by_id(id, ".debug"));
	return op_archive_add_file(archive, debug,
				   op_format("%.*s%s",
					     (int)(op_base_name(image->row.path) - image->row.path),
					     image->row.path, op_base_name(debug)));
}

static struct op_error *add_sources(struct op_archive *archive)
{
	struct op_profile *profile = archive->profile;
	_cleanup_(op_source_files_deinit) struct op_source_files files = { .profile = profile };
	struct op_error *err = NULL;

	op_array_for_each(sample, &profile->selection.samples) {
		struct op_site *site = op_frame_site(profile, sample->frame);
		struct op_binary *binary =
			op_function_image(profile, op_frame_function(profile, sample->frame))
				->binary;
		const char *path = binary && op_source_available(binary) ?
			op_site_source(profile, site).file :
			NULL;
		u32 known = files.files.count;
		const struct op_source_file *file = path ? op_source_files_get(&files, path) : NULL;

		if (!err && file && files.files.count > known)
			err = op_archive_add_file(archive, file->found, strdup(path));
	}
	return err;
}

static struct op_error *add_images(struct op_archive *archive)
{
	struct op_profile *profile = archive->profile;
	_cleanup_free_ bool *sites = op_used_sites(profile),
			    *images = calloc(profile->images.count + 1, sizeof(bool));
	struct op_error *err = NULL;

	if (!sites || !images)
		return op_error_no_memory();
	for (size_t i = 0; i < profile->sites.count; i++)
		images[profile->functions.items[profile->sites.items[i].function].symbol.image] |=
			sites[i];
	for (u32 i = 0; !err && i < profile->images.count; i++)
		err = images[i] ? add_image(archive, i) : NULL;
	return err;
}

static struct op_error *pack(const struct request *request)
{
	_cleanup_(op_profile_deinit) struct op_profile profile;
	struct op_error *err = op_profile_init(&profile, &request->query);
	struct op_archive archive = { .dir = request->list ? NULL : request->dir,
				      .profile = &profile };
	const char *last = NULL;

	err = err ?: add_images(&archive);
	err = err ?: add_sources(&archive);
	op_array_for_each(run, &profile.session.runs) {
		if (!err && run->path != last)
			err = op_archive_add_session(&archive, run->path);
		last = run->path;
	}
	err = err ?: op_archive_finish(&archive);
	op_files_warn_of_debug_trouble(&profile);
	op_warnings_print(&profile, "", stderr);
	return err ?: profile.no_memory ? op_error_no_memory() : NULL;
}

int main(int argc, char **argv)
{
	struct request request = { .query = { .notices = stderr,
					      .traits = OP_REPORT_STORED_WAITS } };
	struct op_parsed parsed;
	struct op_error *err = op_options_parse(&program, argc, argv, handle, &request, &parsed);

	op_output_handle_signals();
	if (!err && !parsed.done && !request.list && !(request.dir && request.dir[0]))
		err = op_error_hint(op_error_new("the archive needs a place"),
				    "add --output-directory=DIR");
	if (!err && !parsed.done)
		err = pack(&request);
	op_query_deinit(&request.query);
	return op_error_exit_status(op_output_finish_stdout(err), program.name);
}
