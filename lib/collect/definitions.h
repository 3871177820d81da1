/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the log what a collector's numbers stand for, and names their code. */
#ifndef OP_COLLECT_DEFINITIONS_H
#define OP_COLLECT_DEFINITIONS_H

#include "lib/collect/collector.h"

/* Adds all that is new or has changed to the records of the next write. */
void op_collector_define(struct op_collector *collector);
/*
 * Forgets the numbers, right after a write. The locations whose names may yet come are kept, under
 * new numbers, so that those names will find their way to the earlier samples.
 */
void op_collector_next_segment(struct op_collector *collector);
/* Forgets all, so that the next write can go to another session. */
void op_collector_forget_session(struct op_collector *collector);

#endif
