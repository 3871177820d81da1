// SPDX-License-Identifier: GPL-2.0-or-later
#include <elfutils/libdwelf.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/symbols/elf_file.h"
#include "lib/symbols/unpack.h"

void op_build_id_set(struct op_build_id *id, const void *bytes, size_t size)
{
	op_hex(id->hex, bytes, MIN(size, OP_BUILD_ID_SIZE));
}

void op_build_id_from_notes(struct op_build_id *id, const char *path)
{
	char notes[4096];
	ssize_t size = op_read_file(path, notes, sizeof(notes));
	Elf64_Nhdr note;

	id->hex[0] = '\0';
	for (ssize_t at = 0; at + (ssize_t)sizeof(note) <= size;) {
		ssize_t name = at + (ssize_t)sizeof(note), description;

		memcpy(&note, notes + at, sizeof(note));
		description = name + (((ssize_t)note.n_namesz + 3) & ~3);
		at = description + (((ssize_t)note.n_descsz + 3) & ~3);
		if (at <= size && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof("GNU") && !memcmp(notes + name, "GNU", sizeof("GNU")))
			op_build_id_set(id, notes + description, note.n_descsz);
	}
}

static bool accept_elf(struct op_elf *file)
{
	const void *bytes = NULL;
	GElf_Ehdr header;
	ssize_t size;

	if (!file->elf || !gelf_getehdr(file->elf, &header)) {
		elf_end(file->elf);
		op_close_at(&file->fd);
		file->elf = NULL;
		return false;
	}
	size = dwelf_elf_gnu_build_id(file->elf, &bytes);
	op_build_id_set(&file->build_id, bytes, MAX(size, 0));
	return true;
}

bool op_elf_open_fd(struct op_elf *file, int fd)
{
	struct stat status;

	*file = (struct op_elf){ .fd = fd };
	elf_version(EV_CURRENT);
	/* This reads instead of mapping, so truncation is no signal. */
	if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		file->elf = elf_begin(fd, ELF_C_READ, NULL);
	return accept_elf(file);
}

bool op_elf_open_packed(struct op_elf *file, int fd)
{
	elf_version(EV_CURRENT);
	fd = op_unpack(fd);
	*file = (struct op_elf){ .elf = fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL) :
						  NULL,
				 .fd = fd };
	return accept_elf(file);
}

bool op_elf_open(struct op_elf *file, const char *path)
{
	return op_elf_open_fd(file, op_open_regular(path));
}

bool op_elf_open_memory(struct op_elf *file, void *bytes, size_t size)
{
	elf_version(EV_CURRENT);
	*file = (struct op_elf){ .elf = elf_memory(bytes, size), .fd = -1 };
	return accept_elf(file);
}

bool op_elf_open_vdso(struct op_elf *file, void **copy)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;

	*file = (struct op_elf){};
	*copy = header ? malloc(size) : NULL;
	return *copy && op_elf_open_memory(file, memcpy(*copy, header, size), size);
}

bool op_elf_open_embedded(struct op_elf *file, const struct op_elf *outer, const char *name)
{
	GElf_Shdr header;
	const Elf_Data *data = op_elf_section_data(outer, name, &header);
	_cleanup_close_ int fd = data ? memfd_create(name, MFD_CLOEXEC) : -1;

	*file = (struct op_elf){};
	return fd >= 0 && op_write_all(fd, data->d_buf, data->d_size) == 0 &&
		op_elf_open_packed(file, op_take_fd(&fd));
}

void op_elf_close(struct op_elf *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	op_close_at(&file->fd);
	file->elf = NULL;
}

Elf_Scn *op_elf_section_of_type(const struct op_elf *file, GElf_Word type)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_type == type)
			return section;
	}
	return NULL;
}

Elf_Scn *op_elf_section_named(const struct op_elf *file, const char *name)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) < 0)
		return NULL;
	while ((section = elf_nextscn(file->elf, section))) {
		if (gelf_getshdr(section, &header) &&
		    !strcmp(elf_strptr(file->elf, names, header.sh_name) ?: "", name))
			return section;
	}
	return NULL;
}

bool op_elf_has_section(const struct op_elf *file, const char *name)
{
	GElf_Shdr header;

	return gelf_getshdr(op_elf_section_named(file, name), &header) &&
		header.sh_type != SHT_NOBITS;
}

Elf_Data *op_elf_section_data(const struct op_elf *file, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = op_elf_section_named(file, name);
	Elf_Data *data = gelf_getshdr(section, header) ? elf_rawdata(section, NULL) : NULL;

	return data && data->d_buf ? data : NULL;
}

bool op_elf_have_same_text(const struct op_elf *a, const struct op_elf *b)
{
	GElf_Shdr of_a, of_b;

	return !gelf_getshdr(op_elf_section_named(a, ".text"), &of_a) ||
		!gelf_getshdr(op_elf_section_named(b, ".text"), &of_b) ||
		(of_a.sh_addr == of_b.sh_addr && of_a.sh_size == of_b.sh_size);
}
