/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_DAEMON_MEMINFO_H
#define OP_DAEMON_MEMINFO_H

#include "libdb/session.h"

/* Stores the bytes that the kernel says it has of each kind. Returns false if it does not say. */
bool op_meminfo_read(u64 bytes[OP_NR_MEMORY_KINDS]);

#endif
