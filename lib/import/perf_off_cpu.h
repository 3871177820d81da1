/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The samples of 'perf record --off-cpu' are made up, and unlike the kernel's in two ways. */
#ifndef OP_IMPORT_PERF_OFF_CPU_H
#define OP_IMPORT_PERF_OFF_CPU_H

#include "lib/perf/record.h"

/* The sums that perf adds at the end have times from here on. */
#define OP_OFF_CPU_SUMS_TIME (0 - (1ULL << 32))

/* Describes the samples of the next function. */
struct perf_event_attr op_off_cpu_plain_attr(struct perf_event_attr attr);
/*
 * Writes @record to @ret, which has room for any, as an ordinary sample from no later than @end.
 * Returns false if it is not as @attr describes it.
 */
bool op_off_cpu_make_plain(const struct perf_event_header *record,
			   const struct perf_event_attr *attr, u64 end, u64 *ret);

#endif
