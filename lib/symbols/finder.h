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
	const char *kallsyms; /* a copy from the recording machine */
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
	struct op_found_file debug; /* without DWARF anywhere, it may have only symbols */
	/* dwz moves what several debug files have in common to a file of its own. */
	struct op_found_file shared;
	char *shared_name; /* as the debug file gives it, or NULL if that needs none */
	char *mismatch; /* describes a file that has the name, and is another build */
	/* the file's time is not the recorded one; old sessions can check no more */
	bool time_differs;
};

/*
 * Searches for both files, and fills in @found with what there is. op_found_deinit() must follow.
 */
void op_find_files(struct op_found *found, const struct op_search *search,
		   const struct op_wanted *wanted);
void op_found_deinit(struct op_found *found);
/* Fails unless @path is an ELF file with the build ID of the running kernel, if that has one. */
struct op_error *op_check_running_vmlinux(const char *path);
/* Whether @file_name is that of the module @name, compressed or not. */
bool op_is_module_file(const char *file_name, const char *name);

#endif
