/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The classic option --image: only the samples of some images are kept. */
#ifndef OP_COLLECT_IMAGE_FILTER_H
#define OP_COLLECT_IMAGE_FILTER_H

#include "lib/collect/collector.h"

struct op_image_filter {
	const char *paths; /* with commas between them, or NULL for all */
	bool by_application; /* a sample also passes if its task's program does */
};

/*
 * Takes the other samples out of the next write. An image may get its path only after its first
 * samples, so this waits until then. Returns how many of them had counted as taken.
 */
s64 op_image_filter_apply(const struct op_image_filter *filter, struct op_collector *collector,
			  const struct op_event_row *events);

#endif
