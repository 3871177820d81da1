// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A walk through folders would disturb the profile, so it waits until sampling has stopped. By then
 * a module that is being worked on may have been rebuilt. So its file is also looked up at once, in
 * the few places that need no walk.
 */
#include "daemon/module_search.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

bool op_module_search_init(struct op_module_search *search, struct op_recording *recording,
			   const char *image_path)
{
	_cleanup_free_ char *here = getcwd(NULL, 0);
	/* A service runs in "/", which is no place to search. */
	char *folders = op_format("%s\n%s", image_path ?: "", here && here[1] ? here : "");

	for (size_t i = 0; folders && image_path && image_path[i]; i++) {
		if (folders[i] == ',')
			folders[i] = '\n';
	}
	*search = (struct op_module_search){
		.recording = recording,
		.folders = folders,
		.knows_a_build = image_path || access("modules.order", F_OK) == 0,
	};
	return folders;
}

void op_module_search_deinit(struct op_module_search *search)
{
	free(search->folders);
}

/* A module that has gone already is most likely one that is being tried out. */
static bool is_out_of_tree(const char *module)
{
	char path[PATH_MAX], taint[16];

	snprintf(path, sizeof(path), "/sys/module/%s/taint", module);
	return op_read_line(path, taint, sizeof(taint)) < 0 || strchr(taint, 'O');
}

static struct op_module_file *file_of(struct op_images *images, const struct op_image *image,
				      bool out_of_tree)
{
	struct op_module_file *file;

	op_array_for_each(known, &images->module_files) {
		if (!strcmp((*known)->wanted.build_id.hex, image->row.build_id))
			return *known;
	}
	file = calloc(1, sizeof(*file));
	if (!file || !op_array_push(&images->module_files, file)) {
		free(file);
		return NULL;
	}
	snprintf(file->wanted.name, sizeof(file->wanted.name), "%s", image->row.path);
	snprintf(file->wanted.build_id.hex, sizeof(file->wanted.build_id.hex), "%s",
		 image->row.build_id);
	file->wanted.out_of_tree = out_of_tree;
	return file;
}

struct op_error *op_module_search_add(struct op_module_search *search, struct op_image *image,
				      bool is_new)
{
	bool out_of_tree = is_out_of_tree(image->row.path);

	if (!image->row.build_id[0] || !strcmp(image->row.path, "oprofile") ||
	    (!out_of_tree && !search->knows_a_build))
		return NULL;
	image->module_file = file_of(&search->recording->images, image, out_of_tree);
	if (!image->module_file)
		return op_error_no_memory();
	op_module_file_loaded(image->module_file);
	if (!(is_new || out_of_tree) || !strcmp(search->folders, "\n") ||
	    !op_module_file_is_wanted(image->module_file, OP_MODULES_LOOK_UP))
		return NULL;
	return op_inspector_find_modules(search->recording->inspector, &image->module_file, 1,
					 search->folders, OP_MODULES_LOOK_UP);
}

struct op_error *op_module_search_start(struct op_module_search *search,
					enum op_module_effort effort)
{
	struct op_images *images = &search->recording->images;
	OP_ARRAY(struct op_module_file *) wanted = {};
	struct op_error *err = NULL;

	op_array_for_each(file, &images->module_files) {
		if (!err && (*file)->is_sampled && op_module_file_is_wanted(*file, effort) &&
		    !op_array_push(&wanted, *file))
			err = op_error_no_memory();
	}
	if (!err)
		err = op_inspector_find_modules(search->recording->inspector, wanted.items,
						wanted.count, search->folders, effort);
	free(wanted.items);
	return err;
}
