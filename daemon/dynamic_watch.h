/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows BPF programs and trampolines, which raise no module event, through perf's records. */
#ifndef OP_DAEMON_DYNAMIC_WATCH_H
#define OP_DAEMON_DYNAMIC_WATCH_H

#include "lib/collect/dynamic_code.h"
#include "lib/perf/ring.h"

struct op_dynamic_watch {
	struct op_dynamic_code *code; /* what it fills in */
	op_perf_rings rings;
	int buffer;
	int epoll; /* readable when op_dynamic_watch_update() should be called */
	u64 updated;
	bool watching;
	bool read_kallsyms;
};

/*
 * @code must outlive the watch, and @buffer stays the caller's. With @lazy, no perf event is
 * opened, and so no other CPU is touched, until a sample falls in such code.
 */
void op_dynamic_watch_init(struct op_dynamic_watch *watch, int buffer, struct op_dynamic_code *code,
			   bool lazy);
void op_dynamic_watch_deinit(struct op_dynamic_watch *watch);
/* Applies the records that are waiting, and forgets code that went more than a minute ago. */
void op_dynamic_watch_update(struct op_dynamic_watch *watch);
/*
 * Asks the kernel about @address, and adds the code that is there, if any. Call it for an address
 * that is in no module, and that op_dynamic_code_find() does not know.
 */
void op_dynamic_watch_discover(struct op_dynamic_watch *watch, u64 address);
/* Learns of the trampolines that were there before the watch. This is slow. */
void op_dynamic_watch_adopt_trampolines(struct op_dynamic_watch *watch);

#endif
