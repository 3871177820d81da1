// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/memory.h"
#include "lib/collect/waits.h"

#define FACTS (OP_HAS_SURVIVED + 1)

void op_recording_keep_memory(struct op_recording *recording, u64 step)
{
	static const struct op_event_row events[] = {
		[OP_WAS_ALLOCATED] = { .name = "allocated-memory", .sees = OP_SEES_ALLOCATED },
		[OP_WAS_FREED] = { .name = "freed-memory", .sees = OP_SEES_FREED },
		[OP_HAS_SURVIVED] = { .name = "live-memory", .sees = OP_SEES_LIVE },
		[FACTS] = { .name = "memory-facts", .sees = OP_SEES_MEMORY_FACTS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		struct op_event_row *event = &recording->events[OP_FIRST_MEMORY_EVENT + i];

		*event = events[i];
		event->sees |= OP_SEES_WAITS | OP_SEES_STACKS;
		event->unit = OP_UNIT_BYTES;
		event->period = (s64)step;
		event->is_weighted = true;
	}
}

bool op_recording_keeps_memory(const struct op_recording *recording)
{
	return recording->events[OP_FIRST_MEMORY_EVENT].name;
}

static bool add(struct op_recording *recording, struct op_sample *sample)
{
	u32 piece;

	return op_actor_ensure_stack(recording, &sample->actor, &piece) &&
		op_collector_add(&recording->collector, sample);
}

bool op_recording_add_allocation(struct op_recording *recording, enum op_memory_step step,
				 const struct op_allocation_site *site,
				 const struct op_allocation *allocation)
{
	struct op_sample_detail detail = { .weight = allocation->weight,
					   .length = MIN(allocation->size, allocation->weight),
					   .object_kind = site->kind,
					   .object_name = site->cache };
	struct op_sample sample = { .counter = OP_FIRST_MEMORY_EVENT + step,
				    .cpu = site->cpu,
				    .time = (s64)allocation->time,
				    .actor = op_actor_of_context(&site->actor),
				    .detail = &detail };

	if (allocation->weight != allocation->size)
		sample.actor.flags |= OP_MEMORY_SAMPLED;
	return add(recording, &sample);
}

bool op_recording_add_memory_fact(struct op_recording *recording, const char *kind,
				  const char *name, u64 bytes)
{
	static const char nobody[OP_COMM_SIZE];
	struct op_strings *strings = &recording->images.strings;
	struct op_sample_detail detail = { .weight = bytes,
					   .object_kind = op_strings_add(strings, kind),
					   .object_name = op_strings_add(strings, name) };

	return detail.object_kind && detail.object_name &&
		add(recording,
		    &(struct op_sample){
			    .counter = OP_FIRST_MEMORY_EVENT + FACTS,
			    .cpu = OP_LOG_NO_CPU,
			    .actor = { .tid = OP_NONE, .tgid = OP_NONE, .comm = nobody },
			    .detail = &detail });
}
