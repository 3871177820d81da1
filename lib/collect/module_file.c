// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/collect/module_file.h"

bool op_module_file_is_wanted(const struct op_module_file *file, enum op_module_effort effort)
{
	if (file->outcome == OP_MODULE_FOUND || file->walked_for)
		return false;
	if (effort == OP_MODULES_LOOK_UP)
		return !file->looked_up;
	return effort == OP_MODULES_WALK || file->outcome < OP_MODULE_INSTALLED;
}

/* Nobody expects the file of a module that came with the kernel, unless it was within reach. */
static const char *explain(const struct op_module_file *file, enum op_module_effort effort)
{
	if (file->outcome == OP_MODULE_TOO_LARGE)
		return "it is too large for the session; keep it, and give reports its folder as --image-path";
	if (file->outcome == OP_MODULE_CUT_SHORT)
		return "the search for it took too long; give its own folder as --image-path";
	if (file->outcome >= OP_MODULE_INSTALLED || !file->wanted.out_of_tree)
		return NULL;
	if (file->outcome == OP_MODULE_OTHER_BUILD)
		return "only another build was found; give the folder of the loaded one as --image-path";
	if (effort != OP_MODULES_WALK)
		return "subfolders are not searched while samples are taken; give its own folder as --image-path";
	return "it was not found; give its folder as --image-path";
}

bool op_module_file_update(struct op_module_file *file, enum op_module_effort effort,
			   const struct op_module_finding *finding, const void *bytes)
{
	/* A look-up that fails changes nothing, as a fuller search follows at the end. */
	if (effort == OP_MODULES_LOOK_UP && !finding->size)
		return true;
	if (finding->outcome > file->outcome && finding->size) {
		void *copy = malloc(finding->size);

		if (!copy)
			return false;
		free(file->bytes);
		file->bytes = memcpy(copy, bytes, finding->size);
		file->size = finding->size;
		file->mtime_ns = finding->mtime_ns;
		file->changed = true;
	}
	file->outcome = MAX(file->outcome, (enum op_module_outcome)finding->outcome);
	file->problem = explain(file, effort);
	file->changed |= file->problem != NULL;
	return true;
}

void op_module_file_lacks_code(struct op_module_file *file)
{
	file->changed |= !file->lacks_code && !file->bytes;
	file->lacks_code = true;
}

void op_module_file_log(struct op_module_file *file, struct op_bytes records[OP_NR_LOG_TYPES])
{
	_cleanup_free_ char *note = NULL;

	if (!file->changed || !file->is_sampled)
		return;
	file->changed = false;
	if (file->bytes) {
		op_bytes_add_text(&records[OP_LOG_FILES], file->wanted.build_id.hex);
		op_bytes_add_number(&records[OP_LOG_FILES], file->size);
		op_bytes_add(&records[OP_LOG_FILES], file->bytes, file->size);
		file->saved = true;
	} else if (file->problem && file->lacks_code && !file->saved) {
		note = op_format("the file of the module %s was not saved: %s", file->wanted.name,
				 file->problem);
	}
	if (note)
		op_bytes_add_text(&records[OP_LOG_NOTES], note);
}

static void forget_searches(struct op_module_file *file)
{
	file->outcome = OP_MODULE_NOT_FOUND;
	file->looked_up = file->walked_for = false;
	file->problem = NULL;
}

void op_module_file_forget_session(struct op_module_file *file)
{
	file->is_sampled = file->lacks_code = file->saved = false;
	file->changed = file->bytes != NULL;
	if (!file->bytes)
		forget_searches(file);
}

void op_module_file_release(struct op_module_file *file)
{
	free(file->bytes);
	file->bytes = NULL;
}

void op_module_file_loaded(struct op_module_file *file)
{
	if (!file->bytes && file->outcome >= OP_MODULE_STRIPPED)
		forget_searches(file);
}
