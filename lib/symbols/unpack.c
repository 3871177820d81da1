// SPDX-License-Identifier: GPL-2.0-or-later
#include <elf.h>
#include <sys/mman.h>

#include "lib/base/file.h"
#include "lib/base/packed_file.h"
#include "lib/symbols/unpack.h"

#define MAX_SIZE (1L << 30)

static struct op_error *take_block(void *context, const void *bytes, size_t size)
{
	int plain = *(int *)context;
	off_t done = lseek(plain, 0, SEEK_CUR);

	if (done >= MAX_SIZE || (!done && (size < SELFMAG || memcmp(bytes, ELFMAG, SELFMAG) != 0)))
		return op_error_new("it is no module");
	return op_write_all(plain, bytes, size) < 0 ? op_error_no_memory() : NULL;
}

int op_unpack(int fd)
{
	_cleanup_close_ int packed = fd, plain = -1;
	char magic[SELFMAG];
	struct op_error *err;

	if (pread(packed, magic, sizeof(magic), 0) != sizeof(magic))
		return -1;
	if (!memcmp(magic, ELFMAG, SELFMAG))
		return op_take_fd(&packed);
	plain = memfd_create("unpacked", MFD_CLOEXEC);
	err = op_file_unpack(packed, "", take_block, &plain);
	if (!err)
		return op_take_fd(&plain);
	op_error_destroy(err);
	return -1;
}
