/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The CRC-32 that debug links use, of a part of a file. */
#ifndef OP_SYMBOLS_CHECKSUM_H
#define OP_SYMBOLS_CHECKSUM_H

#include "lib/base/util.h"

/*
 * Continues @sum, which starts as 0, with the bytes of @fd from @start up to @end or the end of the
 * file. Returns the new sum.
 */
u32 op_checksum(u32 sum, int fd, off_t start, off_t end);

#endif
