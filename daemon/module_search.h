/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides when the files of modules are looked for, and where. */
#ifndef OP_DAEMON_MODULE_SEARCH_H
#define OP_DAEMON_MODULE_SEARCH_H

#include "lib/collect/recording.h"

struct op_module_search {
	struct op_recording *recording;
	char *folders; /* as for op_inspector_find_modules() */
	bool knows_a_build; /* the user has named a folder, or works in one where kbuild has run */
};

/*
 * The folders to search are those of @image_path, which may be NULL, and the present working
 * directory. Returns false without memory.
 */
bool op_module_search_init(struct op_module_search *search, struct op_recording *recording,
			   const char *image_path);
void op_module_search_deinit(struct op_module_search *search);
/*
 * Call this for each new image of a module. It decides whether the session is to keep the module's
 * file, and may start a look-up. @is_new says that the module has only just been loaded.
 */
struct op_error *op_module_search_add(struct op_module_search *search, struct op_image *image,
				      bool is_new);
/* Starts one search for all the sampled modules that lack their file. */
struct op_error *op_module_search_start(struct op_module_search *search,
					enum op_module_effort effort);

#endif
