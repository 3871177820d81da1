/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows perf's records about tasks, their mappings and the kernel's code. */
#ifndef OP_PERF_NEWS_H
#define OP_PERF_NEWS_H

#include "lib/perf/translator.h"

/* @record must be whole. One of another kind is ignored. */
void op_perf_news_apply(struct op_perf_translator *translator,
			const struct perf_event_header *record, u64 time);

static inline struct op_sighting op_perf_sighting_of(const struct op_perf_sample *raw)
{
	return (struct op_sighting){ .pid = raw->pid,
				     .tid = raw->tid,
				     .cpu = MIN(raw->cpu, OP_MAX_SAMPLE_CPU),
				     .time = raw->time };
}

#endif
