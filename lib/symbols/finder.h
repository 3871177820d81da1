/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Find the files that hold an image's code and its debug information. */
#ifndef OP_SYMBOLS_FINDER_H
#define OP_SYMBOLS_FINDER_H

#include "lib/symbols/elf_file.h"
#include "libdb/session.h"

/* Any of these may be NULL. */
struct op_search {
	const char *root; /* before every path of the recording machine */
	const char *image_path; /* folders to search, with commas between them */
	const char *vmlinux;
};

struct op_wanted {
	const struct op_image_row *image;
	const char *release; /* of the kernel that it ran on */
	const char *session; /* the file that may hold a copy */
	bool thorough; /* debug information is worth a long search, or a download */
};

struct op_found_file {
	struct op_elf elf;
	char *path; /* NULL for a copy in the session */
};

/* Either file may be missing. They may be the same one, opened twice. */
struct op_found {
	struct op_found_file code;
	struct op_found_file debug;
	char *mismatch; /* describes a file that has the name, and is another build */
	bool time_differs; /* an old session cannot tell more than that */
};

void op_find_files(struct op_found *found, const struct op_search *search,
		   const struct op_wanted *wanted);
void op_found_deinit(struct op_found *found);
/* Whether @path is the file of the kernel that runs now. */
struct op_error *op_check_running_vmlinux(const char *path);
/* Whether @file_name is that of the module @name, compressed or not. */
bool op_is_module_file(const char *file_name, const char *name);

#endif
