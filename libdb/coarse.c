// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/coarse.h"

struct frame_key {
	struct op_frame_row key;
};

struct task_key {
	struct {
		const char *command;
		const char *cgroup;
		u32 application;
		u32 is_target;
		u32 tgid;
		u32 tid;
	} key;
};

void op_coarse_init(struct op_coarse_reader *reader, struct op_session *session)
{
	*reader = (struct op_coarse_reader){
		.session = session,
		.keeps = session->coarse_keeps,
		.first_location = session->locations.count,
		.first_frame = session->frames.count,
		.first_task = session->tasks.count,
		.frame_keys = OP_TABLE(struct frame_key),
		.task_keys = OP_TABLE(struct task_key),
		.samples = OP_TABLE(struct op_coarse_sample),
	};
	op_array_for_each(run, &session->runs)
		reader->keeps &= (unsigned int)run->separate;
}

void op_coarse_deinit(struct op_coarse_reader *reader)
{
	free(reader->locations.items);
	free(reader->frames.items);
	free(reader->tasks.items);
	free(reader->of_symbols.items);
	free(reader->kinds.items);
	op_table_clear(&reader->frame_keys);
	op_table_clear(&reader->task_keys);
	op_table_clear(&reader->samples);
}

/* Code without a real name keeps its addresses, as the report may yet find names for them. */
bool op_coarse_add_location(struct op_coarse_reader *reader, const struct op_location_row *row)
{
	struct op_session *session = reader->session;
	struct op_coarse_location location = {
		.index = (u32)session->locations.count,
		.last_frame = OP_NONE,
		.kind = 1U << session->images.items[row->image].kind,
	};
	u32 *first = NULL;

	if (reader->of_symbols.count < session->symbols.count &&
	    !op_array_extend(&reader->of_symbols, session->symbols.count))
		return false;
	if (row->symbol != OP_NONE)
		first = &reader->of_symbols.items[row->symbol];
	if (first && !*first)
		*first = op_is_stand_in(session->symbols.items[row->symbol].name) ?
			OP_NONE :
			location.index + 1;
	if (first && *first != OP_NONE)
		location.index = *first - 1;
	return (location.index < session->locations.count ||
		op_array_push(&session->locations, *row)) &&
		op_array_push(&reader->locations, location);
}

/*
 * A report's header counts the stacks that reach user code, and those that are cut. So a frame does
 * keep callers, but only those of the first stack that had the same kinds of image.
 */
static bool find_frame(struct op_coarse_reader *reader, struct op_coarse_location *location,
		       u8 callers)
{
	struct frame_key wanted = { { reader->with_kinds[callers] - 1, location->index } };
	u32 *first = &reader->with_kinds[callers | location->kind];
	u32 number = op_table_intern(&reader->frame_keys, &wanted);

	if (number == OP_NONE)
		return false;
	location->last_frame = (u32)reader->first_frame + number;
	location->last_callers = callers;
	*first = *first ?: location->last_frame + 1;
	return location->last_frame < reader->session->frames.count ||
		op_array_push(&reader->session->frames, wanted.key);
}

bool op_coarse_add_frame(struct op_coarse_reader *reader, const struct op_frame_row *row)
{
	struct op_coarse_location *location =
		&reader->locations.items[row->location - reader->first_location];
	u8 callers =
		row->caller == OP_NONE ? 0 : reader->kinds.items[row->caller - reader->first_frame];

	if ((location->last_frame == OP_NONE || location->last_callers != callers) &&
	    !find_frame(reader, location, callers))
		return false;
	return op_array_push(&reader->frames, location->last_frame) &&
		op_array_push(&reader->kinds, callers | location->kind);
}

bool op_coarse_add_task(struct op_coarse_reader *reader, const struct op_task_row *row)
{
	struct op_task_row task = *row;
	struct task_key wanted;
	u32 index;

	if (!(reader->keeps & OP_SEPARATE_THREAD))
		task.tgid = task.tid = OP_NONE;
	wanted = (struct task_key){ { task.command, task.cgroup, task.application, task.is_target,
				      task.tgid, task.tid } };
	index = op_table_intern(&reader->task_keys, &wanted);
	if (index == OP_NONE)
		return false;
	index += reader->first_task;
	return (index < reader->session->tasks.count ||
		op_array_push(&reader->session->tasks, task)) &&
		op_array_push(&reader->tasks, index);
}

static bool count_batch(struct op_coarse_reader *reader)
{
	struct op_coarse_sample *sample, *end = reader->batch + reader->in_batch;

	reader->in_batch = 0;
	for (sample = reader->batch; sample < end; sample++)
		sample->key.frame = reader->frames.items[sample->key.frame - reader->first_frame];
	for (sample = reader->batch; sample < end; sample++)
		op_table_prefetch_slot(&reader->samples, sample);
	for (sample = reader->batch; sample < end; sample++)
		op_table_prefetch_entry(&reader->samples, sample);
	for (sample = reader->batch; sample < end; sample++) {
		u32 number = op_table_intern(&reader->samples, sample);

		if (number == OP_NONE)
			return false;
		((struct op_coarse_sample *)reader->samples.entries)[number].count += sample->count;
	}
	return true;
}

bool op_coarse_add_sample(struct op_coarse_reader *reader, const struct op_sample_row *row)
{
	reader->batch[reader->in_batch++] = (struct op_coarse_sample){
		.key = { .frame = row->frame,
			 .task = reader->tasks.items[row->task - reader->first_task],
			 .event = row->event,
			 .cpu = reader->keeps & OP_SEPARATE_CPU ? row->cpu : OP_NONE,
			 .flags = row->flags },
		.count = row->count,
	};
	return reader->in_batch < OP_COARSE_BATCH || count_batch(reader);
}

bool op_coarse_finish(struct op_coarse_reader *reader)
{
	op_sample_rows *rows = &reader->session->samples;

	if (!count_batch(reader) || !op_array_reserve(rows, reader->samples.count))
		return false;
	for (u32 i = 0; i < reader->samples.count; i++) {
		const struct op_coarse_sample *sample = op_table_at(&reader->samples, i);

		rows->items[rows->count++] =
			(struct op_sample_row){ .frame = sample->key.frame,
						.task = sample->key.task,
						.event = sample->key.event,
						.cpu = sample->key.cpu,
						.flags = (u32)sample->key.flags,
						.detail = OP_NONE,
						.count = sample->count,
						.weight = sample->count };
	}
	return true;
}
