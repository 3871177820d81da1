/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kernel addresses without the module: from /proc/kallsyms and /proc/modules. */
#ifndef OP_OPERF_KERNEL_H
#define OP_OPERF_KERNEL_H

#include "lib/collect/dynamic_code.h"
#include "lib/collect/recording.h"

struct op_kernel_module {
	u64 start;
	u64 end;
	u64 since; /* when we first saw it there */
	struct op_image *image;
	bool present;
};

struct op_kernel {
	struct op_recording *recording;
	struct op_image *image;
	u64 start;
	u64 end;
	OP_ARRAY(struct op_kernel_module) modules;
	char device_events[32]; /* their number when the modules were read */
	struct op_dynamic_code dynamic;
};

/* Deinit must follow in any case. With @named false, nothing is read. */
struct op_error *op_kernel_init(struct op_kernel *kernel, struct op_recording *recording,
				const char *name, bool named);
void op_kernel_deinit(struct op_kernel *kernel);
/* Call before resolving new samples. A module's samples are unknown until it has been seen. */
void op_kernel_update(struct op_kernel *kernel);
/* For an address outside the kernel's own text. */
struct op_frame op_kernel_search(struct op_kernel *kernel, u64 address, u64 time);

static inline struct op_frame op_kernel_resolve(struct op_kernel *kernel, u64 address, u64 time)
{
	if (address >= kernel->start && address < kernel->end)
		return (struct op_frame){ kernel->image, address - kernel->start };
	return op_kernel_search(kernel, address, time);
}

#endif
