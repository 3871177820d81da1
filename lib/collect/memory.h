/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's memory, as a source hands it to a recording. Like waits, these are samples of events
 * of their own, and do not count as taken or lost.
 */
#ifndef OP_COLLECT_MEMORY_H
#define OP_COLLECT_MEMORY_H

#include <oprofile/memory.h>

#include "lib/collect/recording.h"

/* Each sample is recorded when it is allocated, and once more when its fate is known. */
enum op_memory_step {
	OP_WAS_ALLOCATED,
	OP_WAS_FREED,
	OP_HAS_SURVIVED,
};

/* What allocations of one site have in common. */
struct op_allocation_site {
	struct op_actor actor; /* its stack starts outside the allocators, and may be empty */
	u32 cpu;
	const char *kind; /* these two are from the images' strings */
	const char *cache;
};

/* Gives the run these events. Call it before the recording is prepared. */
void op_recording_keep_memory(struct op_recording *recording, u64 step);
bool op_recording_keeps_memory(const struct op_recording *recording);

/* Both return false without memory. */
bool op_recording_add_allocation(struct op_recording *recording, enum op_memory_step step,
				 const struct op_allocation_site *site,
				 const struct op_allocation *allocation);
/* Adds a fact about the whole machine; see OP_SEES_MEMORY_FACTS. The texts are copied. */
bool op_recording_add_memory_fact(struct op_recording *recording, const char *kind,
				  const char *name, u64 bytes);

#endif
