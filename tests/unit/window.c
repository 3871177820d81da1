// SPDX-License-Identifier: GPL-2.0-or-later
/* What is left of a flight recorder's log gives a session of just that time. */
#include <criterion/criterion.h>

#include "lib/collect/locks.h"
#include "lib/collect/waits.h"
#include "libdb/log_ring.h"
#include "libdb/reader.h"
#include "tests/unit/model.h"

#define SEEDS 20
#define SEGMENTS 8
#define SEGMENT_NS (10 * NSEC_PER_MSEC)
#define MAX_WAITS 20

struct waited {
	s64 end;
	u64 ns;
};

struct segment {
	u64 ticks;
	struct waited waits[MAX_WAITS];
	u32 nr_waits;
};

static struct model model;

static void add_wait(struct waited waited)
{
	static const char comm[OP_COMM_SIZE] = "sleeper";
	struct op_recording *recording = model.recording;
	struct op_actor task = { .tid = 1, .tgid = 1, .comm = comm };
	s64 end = recording->collector.start_time + waited.end;
	struct op_lock_sample lock = { .kind = OP_TIMED_WAIT,
				       .type = "mutex",
				       .name = "lock",
				       .waiter = task,
				       .ns = waited.ns,
				       .weight = waited.ns,
				       .time = end };

	cr_assert(op_recording_add_wait(recording,
					&(struct op_wait){ .state = OP_STATE_BLOCKED,
							   .ns = waited.ns,
							   .weight = waited.ns,
							   .end = end,
							   .sleeper = task }));
	cr_assert(op_recording_add_lock(recording, &lock));
	lock.kind = OP_HELD_MEANWHILE;
	lock.holder = &task;
	lock.ns = lock.weight = waited.ns / 2;
	cr_assert(op_recording_add_lock(recording, &lock) &&
		  op_recording_add_lock(recording, &lock));
}

static struct segment record_segment(s64 start)
{
	struct op_recording *recording = model.recording;
	struct segment segment = { .ticks = model_below(&model, 50),
				   .nr_waits = model_below(&model, MAX_WAITS) };

	for (u64 i = 0; i < segment.ticks; i++)
		model_add(&model, MODEL_TICKS);
	for (u32 i = 0; i < segment.nr_waits; i++) {
		struct waited *waited = &segment.waits[i];

		waited->end = start + 2 + model_below(&model, SEGMENT_NS - 2);
		waited->ns = 2 * (1ULL + model_below(&model, (u32)waited->end / 2));
		add_wait(*waited);
	}
	/* No segment here is the log's last, so this must never count. */
	recording->collector.is_provisional = true;
	add_wait((struct waited){ start + SEGMENT_NS, SEGMENT_NS });
	recording->collector.is_provisional = false;
	recording->run.duration_ns = start + SEGMENT_NS;
	recording->drained_at = recording->collector.start_time + start + SEGMENT_NS;
	model.recorder.ring.is_idle = model_below(&model, 4);
	model_flush(&model);
	return segment;
}

static u64 weight_of(const struct op_session *session, const char *event)
{
	u64 weight = 0;

	op_array_for_each(row, &session->samples)
		weight += strcmp(session->events.items[row->event].name, event) ? 0 : row->weight;
	return weight;
}

static void check_window(const struct segment *segments, u32 first)
{
	_cleanup_(op_session_deinit) struct op_session session = { .with_times = true };
	u64 ticks = 0, waited = 0;

	for (u32 i = first; i < SEGMENTS; i++) {
		ticks += segments[i].ticks;
		for (u32 j = 0; j < segments[i].nr_waits; j++)
			waited += MIN(segments[i].waits[j].ns,
				      (u64)(segments[i].waits[j].end - first * SEGMENT_NS));
	}
	cr_assert_null(op_db_read(model.path, &session));
	cr_assert(session.runs.count == 1 && session.losses.count == 0);
	cr_assert_eq(session.runs.items->duration_ns, (SEGMENTS - first) * SEGMENT_NS);
	cr_assert_eq((u64)session.runs.items->taken, ticks);
	cr_assert_eq(weight_of(&session, "ticks"), ticks);
	cr_assert_eq(weight_of(&session, "wall-time"), waited);
	cr_assert_eq(weight_of(&session, "lock-waiters"), waited);
	cr_assert_eq(weight_of(&session, "lock-holders"), waited);
}

Test(window, it_has_the_samples_figures_and_clipped_waits_of_its_segments)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++) {
		struct segment segments[SEGMENTS];
		struct op_log_writer *writer;
		u32 first;

		model_init(&model, seed, true);
		writer = model.recorder.writer;
		model.recording->run.keep_ns = 3600 * NSEC_PER_SEC;
		model.recorder.storing.max_unstored = UINT64_MAX;
		model.recorder.segment_bytes = 1;
		model.recorder.storing.part_bytes = seed % 2;
		op_recording_keep_waits(model.recording);
		op_recording_keep_locks(model.recording);
		for (u32 i = 0; i < SEGMENTS; i++)
			segments[i] = record_segment(i * SEGMENT_NS);
		first = 1 + model_below(&model, SEGMENTS - 1);
		while (writer->log.files.items->number <
		       writer->next_number - 1 - (SEGMENTS - first))
			op_log_ring_drop(writer, writer->log.files.items[1].began);
		cr_assert_null(op_log_ring_spill(writer));
		check_window(segments, first);
		model_close(&model);
		check_window(segments, first);
		model_deinit(&model);
	}
}

/* So it is when the pause after a full disk ends just before a segment does. */
Test(window, a_segment_that_follows_one_in_memory_can_be_spilled_with_it)
{
	struct op_bytes nothing[OP_NR_LOG_TYPES] = {};
	struct op_log_writer *writer;
	char name[OP_LOG_NAME_SIZE];

	model_init(&model, 1, true);
	writer = model.recorder.writer;
	for (int i = 0; i < 2; i++) {
		writer->holds_back = i == 0;
		op_log_writer_end_segment(writer);
		cr_assert_null(op_log_writer_append(writer, nothing, &model.recording->run));
	}
	cr_assert_null(op_log_ring_spill(writer));
	op_array_for_each(file, &writer->log.files)
		cr_assert(op_dir_leads_to(writer->folder.dir, op_log_name(name, file->number),
					  file->fd));
	model_deinit(&model);
}
