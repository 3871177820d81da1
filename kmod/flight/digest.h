/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prints what each busy CPU has done of late, if a stall does not end or the kernel panics. */
#ifndef OP_DIGEST_H
#define OP_DIGEST_H

#include "kmod/flight/black_box.h"

/* Context of these three: process, while there are black boxes. */
void op_digest_init(void);
/* The sampler must have stopped. */
void op_digest_deinit(void);
void op_digest_print_if_asked(void);

/* Call it when op_black_box_is_due(). It also fills this CPU's box. Context: NMI. */
void op_digest_tick(const struct op_tick *tick, u64 now);

#endif
