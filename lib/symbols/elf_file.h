/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An open ELF file, and its build ID. */
#ifndef OP_SYMBOLS_ELF_FILE_H
#define OP_SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <oprofile/ioctl.h>

#include "lib/base/error.h"

/* Hexadecimal, or empty where there is none. */
struct op_build_id {
	char hex[2 * OP_BUILD_ID_SIZE + 1];
};

struct op_elf {
	Elf *elf; /* NULL while closed */
	int fd;
	struct op_build_id build_id;
};

#define _cleanup_elf_ _cleanup_(op_elf_close)

/*
 * These six return false for anything but an ELF file, and @file is then closed. Those that take
 * @fd take it over in any case.
 */
bool op_elf_open_fd(struct op_elf *file, int fd);
/* Also accepts a compressed file. */
bool op_elf_open_packed(struct op_elf *file, int fd);
bool op_elf_open(struct op_elf *file, const char *path);
/* @bytes are not copied, and must last until the file is closed. */
bool op_elf_open_memory(struct op_elf *file, void *bytes, size_t size);
/*
 * Opens the vDSO, which is the same in every 64-bit process. The caller frees *@copy in any case,
 * after it has closed the file.
 */
bool op_elf_open_vdso(struct op_elf *file, void **copy);
/* Opens the file that the section @name of @outer holds, which may be compressed. */
bool op_elf_open_embedded(struct op_elf *file, const struct op_elf *outer, const char *name);
/* Does nothing for a file that is closed or zeroed. */
void op_elf_close(struct op_elf *file);
/* These two return the first such section, or NULL. */
Elf_Scn *op_elf_section_of_type(const struct op_elf *file, GElf_Word type);
Elf_Scn *op_elf_section_named(const struct op_elf *file, const char *name);
/* Whether the file has the section with its contents. A debug file may have only the header. */
bool op_elf_has_section(const struct op_elf *file, const char *name);
/* Returns the bytes of the section @name and gives its header, or returns NULL if it has none. */
Elf_Data *op_elf_section_data(const struct op_elf *file, const char *name, GElf_Shdr *header);
/* Whether the two files have their text in one place, as a program and its debug file do. */
bool op_elf_have_same_text(const struct op_elf *a, const struct op_elf *b);

/* The vDSO is the one file that has no descriptor. */
static inline bool op_elf_is_vdso(const struct op_elf *file)
{
	return file->fd < 0;
}

/* Sets @id from raw bytes, of which at most OP_BUILD_ID_SIZE are used. */
void op_build_id_set(struct op_build_id *id, const void *bytes, size_t size);
/* Reads @id from a file of raw notes, such as /sys/kernel/notes. It is empty if that fails. */
void op_build_id_from_notes(struct op_build_id *id, const char *path);

#endif
