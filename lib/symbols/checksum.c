// SPDX-License-Identifier: GPL-2.0-or-later
#include <zlib.h>

#include "lib/symbols/checksum.h"

u32 op_checksum(u32 sum, int fd, off_t start, off_t end)
{
	Bytef block[65536];

	while (start < end) {
		ssize_t got = pread(fd, block, MIN(sizeof(block), (size_t)(end - start)), start);

		if (got <= 0)
			break;
		sum = (u32)crc32_z(sum, block, got);
		start += got;
	}
	return sum;
}
