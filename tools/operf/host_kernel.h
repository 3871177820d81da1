/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fills in a kernel map without the module: from /proc/kallsyms and /proc/modules. */
#ifndef OP_OPERF_HOST_KERNEL_H
#define OP_OPERF_HOST_KERNEL_H

#include "lib/collect/kernel_map.h"
#include "lib/collect/recording.h"

struct op_host_kernel {
	struct op_kernel_map *map; /* its epochs are times */
	char device_events[32]; /* the kernel's count of uevents when the modules were read */
};

/*
 * Fills in @map with the kernel, under the image name @name, and with its modules. If @named is
 * false or the kernel hides its addresses, all kernel samples are at the address 0 of that image.
 */
struct op_error *op_host_kernel_init(struct op_host_kernel *kernel, struct op_kernel_map *map,
				     struct op_recording *recording, const char *name, bool named);
/*
 * Reads the modules again if they may have changed. Call it before resolving new samples. A
 * module's samples are unknown until this has seen the module. Returns whether it has read them.
 */
bool op_host_kernel_update(struct op_host_kernel *kernel);
/* Gives the addresses of the kernel's own @function, if that is known. */
void op_host_kernel_find(const struct op_host_kernel *kernel, const char *function, u64 *start,
			 u64 *end);

#endif
