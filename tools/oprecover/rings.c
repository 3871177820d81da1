// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A ring still has the records that the daemon has read, until they are written over. Those matter
 * too, as its last writes may not have reached the disk. So we take from each ring all that is
 * newer than the session's last sample of that CPU.
 */
#include "lib/driver/decoder.h"
#include "libdb/fields.h"
#include "tools/oprecover/rings.h"

/* A record may run on so far behind the ring's end, and a writer may have spoilt so many words. */
#define SPARE_WORDS (2 * (sizeof(struct op_sample_record) / sizeof(u64) + 2UL * (OP_MAX_DEPTH + 1)))
#define SPOILT_WORDS (4 * SPARE_WORDS)

struct last_sample {
	u64 key; /* the CPU */
	s64 time;
};

struct salvage {
	struct op_recording *recording;
	struct op_kernel_map map;
	struct op_table last_samples;
	OP_ARRAY(u64 *) rings;
	OP_ARRAY(const struct op_sample_record *) samples;
	s64 session_end;
	s64 whole_since; /* before this time, some ring has been written over */
	u32 nr_cpus;
};

struct ring {
	const u64 *words;
	u64 size;
	u64 end;
};

static void end_salvage(struct salvage *salvage)
{
	op_kernel_map_deinit(&salvage->map);
	op_table_clear(&salvage->last_samples);
	op_array_for_each(ring, &salvage->rings)
		free(*ring);
	free(salvage->rings.items);
	free(salvage->samples.items);
}

static bool find_last_samples(struct salvage *salvage, const struct op_session *session)
{
	const struct op_run *run = &session->runs.items[session->runs.count - 1];

	salvage->session_end = run->origin_ns;
	op_array_for_each(time, &session->times) {
		const struct op_event_row *event =
			&session->events.items[session->samples.items[time->sample].event];
		struct last_sample *last;

		if (event->run != session->runs.count - 1 || op_event_is_of_waits(event))
			continue;
		last = op_table_get(&salvage->last_samples, &(u64){ time->cpu });
		if (!last)
			return false;
		/* The session's times are rounded down. */
		last->time = MAX(last->time, run->origin_ns + time->time_ns + OP_FINEST_TICK_NS);
		salvage->session_end = MAX(salvage->session_end, last->time);
	}
	return true;
}

static const struct op_record_header *record_at(const struct ring *ring, u64 position)
{
	const struct op_record_header *header = (const void *)&ring->words[position % ring->size];
	bool is_sound = header->type && header->type <= OP_RECORD_FREE && header->size &&
		header->size % sizeof(u64) == 0 &&
		header->size / sizeof(u64) <= ring->end - position &&
		position % ring->size + header->size / sizeof(u64) <= ring->size + SPARE_WORDS;

	if (is_sound && header->type == OP_RECORD_SAMPLE)
		is_sound = op_sample_record_is_whole((const void *)header);
	return is_sound ? header : NULL;
}

/* Nothing says where the oldest whole record begins, but that records follow it up to the end. */
static u64 find_start(const struct ring *ring)
{
	u64 start = ring->end - MIN(ring->end, ring->size - MIN(SPOILT_WORDS, ring->size));

	for (;; start++) {
		const struct op_record_header *header;
		u64 at = start;

		while (at < ring->end && (header = record_at(ring, at)))
			at += header->size / sizeof(u64);
		if (at == ring->end)
			return start;
	}
}

static bool is_missing(const struct salvage *salvage, const struct op_sample_record *sample)
{
	const struct last_sample *last =
		op_table_find(&salvage->last_samples, &(u64){ sample->cpu });
	const struct op_event_row *event = &salvage->recording->events[sample->counter];

	return event->name && sample->cpu <= OP_MAX_SAMPLE_CPU && sample->time <= OP_MAX_STALL_NS &&
		(s64)sample->time >= (last ? last->time : salvage->recording->run.origin_ns);
}

static struct op_error *read_ring(struct salvage *salvage, const struct op_dump *dump,
				  const struct op_crash_ring *place, u32 size)
{
	u64 address = op_dump_word(dump, place->words), lost = op_dump_word(dump, place->lost);
	u64 *words = op_dump_copy(dump, address, ((u64)size + SPARE_WORDS) * sizeof(u64));
	struct ring ring = { words, size, op_dump_word(dump, place->published) };
	const struct op_record_header *header;
	bool is_oldest;
	u64 at;

	if (!address)
		return NULL;
	if (!words || !size)
		return op_error_hint(
			op_error_new("%s lacks a part of the module's buffers", dump->path),
			"it may have been cut short");
	if (!op_array_push(&salvage->rings, words)) {
		free(words);
		return op_error_no_memory();
	}
	salvage->nr_cpus++;
	lost -= MIN(lost, op_dump_word(dump, place->lost_and_told));
	op_recording_lose(salvage->recording, OP_LOSS_CPU_BUFFER, (s64)MIN(lost, UINT32_MAX));
	at = find_start(&ring);
	for (is_oldest = at; at < ring.end; at += header->size / sizeof(u64)) {
		const struct op_sample_record *sample;

		header = record_at(&ring, at);
		sample = (const void *)header;
		if (header->type != OP_RECORD_SAMPLE)
			continue;
		if (is_oldest && is_missing(salvage, sample))
			salvage->whole_since = MAX(salvage->whole_since, (s64)sample->time);
		is_oldest = false;
		if (is_missing(salvage, sample) && !op_array_push(&salvage->samples, sample))
			return op_error_no_memory();
	}
	return NULL;
}

/* The files of user code were known only to the daemon. */
static bool add_sample(struct salvage *salvage, const struct op_sample_record *record)
{
	struct op_recording *recording = salvage->recording;
	struct op_frame frames[OP_MAX_DEPTH + 2];
	u32 pieces[OP_MAX_DEPTH + 2], count = 0;
	struct op_sample sample = { .counter = record->counter,
				    .cpu = record->cpu,
				    .time = (s64)record->time,
				    .actor = { .flags = record->flags,
					       .tid = record->tid,
					       .tgid = record->tgid,
					       .comm = record->comm,
					       .pieces = pieces } };

	for (; count < record->nr_kernel; count++) {
		u64 address = record->frames[count] - !!count;

		if (!op_kernel_map_find_core(&salvage->map, address, &frames[count]) &&
		    !op_kernel_map_find_other(&salvage->map, address,
					      (struct op_moment){ record->epoch, record->time },
					      &frames[count]))
			frames[count] = op_kernel_map_unknown(&salvage->map);
	}
	if (record->nr_groups)
		frames[count++] =
			(struct op_frame){ op_image_special(&recording->images, OP_IMAGE_UNKNOWN),
					   0 };
	for (u32 i = 0; i < count; i++) {
		if (!frames[i].image)
			return false;
	}
	sample.actor.nr_pieces = op_collector_pieces(&recording->collector, frames, count, pieces);
	recording->events[record->counter].interrupts++;
	return sample.actor.nr_pieces && op_recording_add(recording, &sample);
}

/* Of the events, only those with plain samples go on. */
static void continue_run(struct op_recording *recording, const struct op_session *session)
{
	struct op_run *run = &recording->run;
	u32 counter = 0;

	*run = session->runs.items[session->runs.count - 1];
	run->log_key = op_log_new_key();
	run->taken = run->absorbed_nmis = run->uneven_ticks = run->keep_ns = 0;
	run->finished = true;
	op_array_for_each(event, &session->events) {
		struct op_event_row *copy = &recording->events[counter];

		if (event->run != session->runs.count - 1 || op_event_is_of_waits(event) ||
		    counter++ >= OP_MAX_COUNTERS || event->is_weighted)
			continue;
		*copy = *event;
		copy->interrupts = copy->throttled_ns = copy->starved_ns = 0;
		copy->sees &= ~OP_SEES_STALLS;
	}
}

static bool add_samples(struct salvage *salvage)
{
	struct op_recording *recording = salvage->recording;
	struct op_marker_row crash = {
		.kind = OP_MARKER_TRIGGER, .rule = OP_CRASH_RULE, .cpu = -1, .tid = -1
	};
	s64 start = MAX(salvage->session_end, salvage->whole_since), end = start;
	bool is_whole = true;

	op_recording_start_clock(recording, start);
	if (start > salvage->session_end)
		op_recording_note(
			recording,
			"some time is missing between the samples from the disk and those from the crash dump");
	op_array_for_each(sample, &salvage->samples) {
		end = MAX(end, (s64)(*sample)->time);
		if ((s64)(*sample)->time >= salvage->whole_since)
			is_whole = is_whole && add_sample(salvage, *sample);
	}
	recording->run.started += (start - recording->run.origin_ns) / NSEC_PER_SEC;
	recording->run.updated = recording->run.started + (end - start) / NSEC_PER_SEC;
	recording->run.origin_ns = start;
	recording->run.duration_ns = crash.time_ns = end - start;
	recording->run.cpu_ns = (end - start) * salvage->nr_cpus;
	if (recording->run.busy_ns)
		recording->run.busy_ns =
			MIN(recording->run.taken * NSEC_PER_SEC / MAX(recording->run.frequency, 1),
			    recording->run.cpu_ns);
	op_fields_encode(op_marker_fields, &crash, &recording->collector.records[OP_LOG_MARKERS]);
	return is_whole;
}

static const struct op_image_row *kernel_of(const struct op_session *session)
{
	static const struct op_image_row unsampled = { .path = "vmlinux",
						       .identity = "vmlinux",
						       .build_id = "" };

	op_array_for_each(image, &session->images) {
		if (image->kind == OP_IMAGE_KERNEL)
			return image;
	}
	return &unsampled;
}

struct op_error *op_rings_recover(struct op_recording *recording, const struct op_session *session,
				  const struct op_dump *dump, const struct op_crash_index *index)
{
	_cleanup_(end_salvage) struct salvage salvage = { .recording = recording,
							  .last_samples =
								  OP_TABLE(struct last_sample) };
	struct op_error *err;

	op_kernel_map_init(&salvage.map, &recording->images);
	continue_run(recording, session);
	err = find_last_samples(&salvage, session) ? NULL : op_error_no_memory();
	err = err ?: op_names_from_dump(&salvage.map, dump, index, kernel_of(session));
	for (u32 i = 0; !err && i < index->nr_rings; i++)
		err = read_ring(&salvage, dump, &index->rings[i], index->ring_words);
	if (!err && !add_samples(&salvage))
		return op_error_no_memory();
	return err;
}
