/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Watches the kernel and its modules through our module's ioctls, and fills in a kernel map. */
#ifndef OP_DAEMON_KERNEL_WATCH_H
#define OP_DAEMON_KERNEL_WATCH_H

#include "daemon/dynamic_watch.h"
#include "daemon/kallsyms.h"
#include "daemon/module_search.h"
#include "daemon/options.h"
#include "lib/collect/kernel_map.h"
#include "lib/collect/recording.h"

struct op_kernel_watch {
	int buffer;
	struct op_recording *recording;
	struct op_kernel_map map;
	u64 epoch; /* the number of the last module change that has been applied */
	bool missed_a_change;
	struct op_dynamic_watch dynamic;
	struct op_module_search search;
};

/*
 * @kernel_address is any address in the kernel's own text. @buffer stays the caller's. The images
 * point back at @watch, so it must not move. Deinit must follow in any case.
 */
struct op_error *op_kernel_watch_init(struct op_kernel_watch *watch, int buffer,
				      struct op_recording *recording, u64 kernel_address,
				      const struct op_daemon_options *options);
void op_kernel_watch_deinit(struct op_kernel_watch *watch);
/* Fetches the module changes that are waiting, and applies them to the map. */
struct op_error *op_kernel_watch_update(struct op_kernel_watch *watch);
/*
 * Resolves an address outside the kernel's own text, and asks the module about it if need be. An
 * address that stays unknown gives op_kernel_map_unknown(), and no error.
 */
struct op_error *op_kernel_watch_resolve(struct op_kernel_watch *watch, u64 address,
					 struct op_moment when, struct op_frame *ret);

#endif
