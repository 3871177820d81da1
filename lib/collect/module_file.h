/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file of one build of a module, which the session is to keep. All its loads share this. */
#ifndef OP_COLLECT_MODULE_FILE_H
#define OP_COLLECT_MODULE_FILE_H

#include "lib/base/bytes.h"
#include "lib/sandbox/protocol.h"
#include "libdb/log_format.h"

struct op_module_file {
	struct op_wanted_module wanted;
	enum op_module_outcome outcome; /* the best so far */
	bool is_sampled; /* in this session */
	bool lacks_code; /* a function with many samples could not be copied from the kernel */
	bool looked_up;
	bool walked_for;
	void *bytes;
	size_t size;
	s64 mtime_ns; /* of the file that was copied, or 0 */
	const char *problem; /* why there is no copy */
	bool changed; /* the session has yet to get the copy, or the note that there is none */
	bool saved; /* the session has a copy */
};

/* Whether a search with this effort could still get a copy, or a better one. */
bool op_module_file_is_wanted(const struct op_module_file *file, enum op_module_effort effort);
/* Takes the result of a search. @bytes has the size that @finding says. False without memory. */
bool op_module_file_update(struct op_module_file *file, enum op_module_effort effort,
			   const struct op_module_finding *finding, const void *bytes);
/* Notes that the module's code can be shown only with its file. */
void op_module_file_lacks_code(struct op_module_file *file);
/* Adds the copy, or the note that a needed one is missing, if that is new to the session. */
void op_module_file_log(struct op_module_file *file, struct op_bytes records[OP_NR_LOG_TYPES]);
/* Prepares for another session, which has neither the copy nor the note. */
void op_module_file_forget_session(struct op_module_file *file);
/* Frees the copy of a module that has been unloaded. */
void op_module_file_release(struct op_module_file *file);
/* Call this at each load of the module. If the copy was released, the file is looked for again. */
void op_module_file_loaded(struct op_module_file *file);

#endif
