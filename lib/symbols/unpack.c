// SPDX-License-Identifier: GPL-2.0-or-later
#include <elfutils/libdwelf.h>
#include <sys/mman.h>
#include <zstd.h>

#include "lib/base/file.h"
#include "lib/symbols/unpack.h"

#define MAX_SIZE (1L << 30)
#define BLOCK_SIZE 32768

/* Not all builds of libdw know this format. */
static bool unpack_zstd(int from, int to)
{
	ZSTD_DCtx *context = ZSTD_createDCtx();
	char packed[BLOCK_SIZE], plain[BLOCK_SIZE];
	ZSTD_inBuffer in = { .src = packed };
	bool ok = context != NULL;
	size_t left = 1;

	while (ok && left) {
		ZSTD_outBuffer out = { plain, sizeof(plain), 0 };

		if (in.pos == in.size) {
			ssize_t got = read(from, packed, sizeof(packed));

			in = (ZSTD_inBuffer){ packed, MAX(got, 0), 0 };
		}
		left = ZSTD_decompressStream(context, &out, &in);
		ok = !ZSTD_isError(left) && (in.size || out.pos) &&
			op_write_all(to, plain, out.pos) == 0 && lseek(to, 0, SEEK_CUR) < MAX_SIZE;
	}
	ZSTD_freeDCtx(context);
	return ok;
}

static bool unpack_with_libdw(int from, int to)
{
	Elf *elf = dwelf_elf_begin(from);
	size_t size = 0;
	const char *bytes = elf && elf_kind(elf) == ELF_K_ELF ? elf_rawfile(elf, &size) : NULL;
	bool ok = bytes && op_write_all(to, bytes, size) == 0;

	elf_end(elf);
	return ok;
}

int op_unpack(int fd)
{
	_cleanup_close_ int packed = fd, plain = -1;
	char magic[SELFMAG];
	bool is_zstd;

	if (pread(packed, magic, sizeof(magic), 0) != sizeof(magic))
		return -1;
	if (!memcmp(magic, ELFMAG, SELFMAG))
		return op_take_fd(&packed);
	is_zstd = !memcmp(magic, "\x28\xb5\x2f\xfd", sizeof(magic));
	plain = memfd_create("unpacked", MFD_CLOEXEC);
	if (plain < 0 || lseek(packed, 0, SEEK_SET) < 0 ||
	    !(is_zstd ? unpack_zstd(packed, plain) : unpack_with_libdw(packed, plain)))
		return -1;
	return op_take_fd(&plain);
}
