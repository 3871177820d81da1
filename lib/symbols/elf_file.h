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

/* Each returns false for anything but an ELF file. They take over @fd in any case. */
bool op_elf_open_fd(struct op_elf *file, int fd);
/* Also takes a compressed file. */
bool op_elf_open_packed(struct op_elf *file, int fd);
bool op_elf_open(struct op_elf *file, const char *path);
bool op_elf_open_memory(struct op_elf *file, void *bytes, size_t size);
void op_elf_close(struct op_elf *file);
Elf_Scn *op_elf_section_of_type(const struct op_elf *file, GElf_Word type);
Elf_Scn *op_elf_section_named(const struct op_elf *file, const char *name);
/* Whether the file has the section's contents too. */
bool op_elf_has_section(const struct op_elf *file, const char *name);

void op_build_id_set(struct op_build_id *id, const void *bytes, size_t size);
/* From a file of raw notes, such as /sys/kernel/notes. */
void op_build_id_from_notes(struct op_build_id *id, const char *path);

#endif
