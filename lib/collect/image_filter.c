// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/collect/image_filter.h"

static bool passes(const struct op_image_filter *filter, const struct op_collector *collector,
		   const struct op_logged_sample *sample)
{
	const struct op_collected_task *task = op_table_at(&collector->tasks, sample->head->task);
	const struct op_collected_location *location;
	u32 innermost = sample->pieces[0];

	if (innermost & OP_LOG_PIECE) {
		const struct op_log_piece *piece =
			op_table_at(&collector->pieces, innermost & ~OP_LOG_PIECE);

		innermost = piece->locations[0];
	}
	location = op_table_at(&collector->locations, innermost);
	if (op_list_has(filter->paths, location->key.image->row.path))
		return true;
	return filter->by_application && task->key.application != OP_NONE &&
		op_list_has(filter->paths,
			    collector->images->all.items[task->key.application]->row.path);
}

s64 op_image_filter_apply(const struct op_image_filter *filter, struct op_collector *collector,
			  const struct op_event_row *events)
{
	struct op_bytes *samples = &collector->records[OP_LOG_SAMPLES];
	struct op_cursor rest = op_bytes_cursor(samples);
	struct op_logged_sample sample;
	s64 filtered = 0;

	if (!filter->paths || samples->no_memory)
		return 0;
	samples->count = 0;
	while (op_log_take_sample(&rest, collector->keeps_times, &sample)) {
		size_t size = rest.at - (const u8 *)sample.head;

		if (!passes(filter, collector, &sample)) {
			filtered += !op_event_is_of_waits(&events[sample.head->counter]);
			continue;
		}
		memmove(samples->items + samples->count, sample.head, size);
		samples->count += size;
	}
	return filtered;
}
