// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/base/text.h"
#include "lib/collect/definitions.h"
#include "lib/collect/recording.h"
#include "libdb/builder.h"
#include "libdb/fields.h"

static const char *const loss_causes[OP_NR_CAUSES] = {
	[OP_LOSS_CPU_BUFFER] = "cpu_buffer_overflow",
	[OP_LOSS_INVALID] = "invalid_address",
	[OP_LOSS_MALFORMED] = "malformed_record",
	[OP_LOSS_PERF_RING] = "ring_overflow",
	[OP_LOSS_PERF_RECORD] = "perf_record_overflow",
	[OP_LOSS_DROPPED] = "dropped_by_hardware",
	[OP_LOSS_WAIT_BUFFER] = OP_WAIT_LOSS_PREFIX "buffer_overflow",
	[OP_LOSS_WAIT_RING] = OP_WAIT_LOSS_PREFIX "ring_overflow",
	[OP_LOSS_THREAD_TABLE] = OP_WAIT_LOSS_PREFIX "thread_table_full",
	[OP_LOSS_WAKER_TABLE] = OP_WAIT_LOSS_PREFIX "waker_table_full",
	[OP_LOSS_LOCK_TABLE] = OP_WAIT_LOSS_PREFIX "lock_table_full",
	[OP_LOSS_MEMORY_TABLE] = OP_WAIT_LOSS_PREFIX "memory_table_full",
	[OP_LOSS_ALLOCATION] = OP_WAIT_LOSS_PREFIX "allocation_unseen",
	[OP_LOSS_FREE] = OP_WAIT_LOSS_PREFIX "free_unseen",
};

void op_recording_deinit(struct op_recording *recording)
{
	op_inspector_destroy(recording->inspector);
	op_collector_deinit(&recording->collector);
	op_images_deinit(&recording->images);
}

void op_recording_lose(struct op_recording *recording, unsigned int cause, s64 samples)
{
	if (!op_starts_with(loss_causes[cause], OP_WAIT_LOSS_PREFIX))
		recording->run.taken += samples;
	recording->unwritten_losses[cause] += samples;
}

void op_recording_note(struct op_recording *recording, const char *text)
{
	op_bytes_add_text(&recording->collector.records[OP_LOG_NOTES], text);
}

void op_recording_add_stall(struct op_recording *recording, const struct op_stall_row *stall)
{
	s64 kind = stall->irqs_off |
		(recording->collector.is_provisional ? OP_LOG_PROVISIONAL_STALL : 0);
	const s64 numbers[] = {
		stall->cpu, kind, stall->start_ns, stall->ns, stall->uncertainty_ns, stall->lost_ns
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		op_bytes_add_number(&recording->collector.records[OP_LOG_STALLS], numbers[i]);
}

void op_recording_encode_run(struct op_recording *recording, const struct op_event_row *events,
			     size_t nr_events)
{
	struct op_collector *collector = &recording->collector;
	struct op_bytes *record = &collector->records[OP_LOG_RUN];

	record->count = 0;
	op_fields_encode(op_run_fields, &recording->run, record);
	op_bytes_add_number(record, collector->keeps_times ? collector->tick_ns : 0);
	op_bytes_add_number(record, !!(collector->keep & OP_SEPARATE_CPU));
	op_bytes_add_number(record, recording->run.keep_ns ? collector->start_time : 0);
	for (size_t counter = 0; counter < nr_events; counter++) {
		if (!events[counter].name)
			continue;
		op_bytes_add_number(record, counter);
		op_fields_encode(op_event_fields, &events[counter], record);
	}
}

void op_recording_encode(struct op_recording *recording, const struct op_event_row *events,
			 size_t nr_events)
{
	struct op_bytes *losses = &recording->collector.records[OP_LOG_LOSSES];

	op_collector_define(&recording->collector);
	op_recording_encode_run(recording, events, nr_events);
	for (int cause = 0; cause < OP_NR_CAUSES; cause++) {
		if (!recording->unwritten_losses[cause])
			continue;
		op_bytes_add_text(losses, loss_causes[cause]);
		op_bytes_add_number(losses, recording->unwritten_losses[cause]);
		recording->unwritten_losses[cause] = 0;
	}
}

/* A run needs one event, even without samples. */
static void leave_out_unused(struct op_event_row *events, size_t nr_events)
{
	bool has_one = false;
	size_t last = 0;

	for (size_t i = 0; i < nr_events; i++)
		last = events[i].name && !op_event_is_of_waits(&events[i]) ? i : last;
	for (size_t i = 0; i < nr_events; i++) {
		has_one |= events[i].interrupts != 0;
		if (!events[i].interrupts && !op_event_is_of_waits(&events[i]) &&
		    (has_one || i != last))
			events[i].name = NULL;
	}
}

struct op_error *op_recording_build(struct op_recording *recording, struct op_event_row *events,
				    size_t nr_events, struct op_session *session)
{
	struct op_session_mark first = op_session_end(session);
	struct op_builder builder;
	struct op_log_write write;
	bool no_memory = false;

	leave_out_unused(events, nr_events);
	op_recording_encode(recording, events, nr_events);
	for (int type = 0; type < OP_NR_LOG_TYPES; type++) {
		write.records[type] = op_bytes_cursor(&recording->collector.records[type]);
		no_memory |= recording->collector.records[type].no_memory;
	}
	if (no_memory)
		return op_error_no_memory();
	op_table_clear(&recording->collector.locations);
	op_table_clear(&recording->collector.pieces);
	op_builder_init(&builder, session, &first, recording->run.path);
	op_builder_add_write(&builder, &write);
	op_builder_deinit(&builder);
	if (builder.no_memory)
		return op_error_no_memory();
	if (builder.damage)
		return op_error_hint(
			op_error_new("%s is damaged: %s", recording->run.path, builder.damage),
			"record again");
	session->runs.items[first.run].is_imported = true;
	return NULL;
}
