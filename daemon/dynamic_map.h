/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows BPF programs and trampolines, which raise no module event, through perf's records. */
#ifndef OP_DAEMON_DYNAMIC_MAP_H
#define OP_DAEMON_DYNAMIC_MAP_H

#include "lib/collect/dynamic_code.h"

struct op_dynamic_map {
	struct op_dynamic_code code;
	op_perf_rings rings;
	int buffer;
	int epoll; /* readable when op_dynamic_map_update() should be called */
	u64 updated;
	bool watching;
	bool read_kallsyms;
};

/* With @lazy, no other CPU is touched until a sample falls in such code. */
void op_dynamic_map_init(struct op_dynamic_map *map, int buffer, struct op_images *images,
			 bool lazy);
void op_dynamic_map_deinit(struct op_dynamic_map *map);
void op_dynamic_map_update(struct op_dynamic_map *map);
/* For an address that is in no module, and that op_dynamic_code_find() does not know. */
void op_dynamic_map_discover(struct op_dynamic_map *map, u64 address);

#endif
