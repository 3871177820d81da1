// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/collector.h"

/* Beyond this many of all objects together, instances are no longer counted. */
#define MAX_INSTANCES (1 << 20)

struct instance {
	struct {
		u64 object;
		u64 instance;
	} key;
};

bool op_collector_init(struct op_collector *collector, struct op_images *images, unsigned int keep)
{
	*collector = (struct op_collector){
		.images = images,
		.keep = keep,
		.tick_ns = 1,
		.memo = calloc(1, sizeof(struct op_memo)),
		.locations = OP_TABLE(struct op_collected_location),
		.pieces = OP_TABLE(struct op_collected_piece),
		.tasks = OP_TABLE(struct op_collected_task),
		.symbols = OP_TABLE(struct op_collected_symbol),
		.objects = OP_TABLE(struct op_collected_object),
		.instances = OP_TABLE(struct instance),
		.first_image_key = op_log_new_key(),
	};
	if (collector->memo)
		op_memo_forget_all(collector->memo);
	return collector->memo;
}

void op_collector_deinit(struct op_collector *collector)
{
	for (int type = 0; type < OP_NR_LOG_TYPES; type++)
		op_array_clear(&collector->records[type]);
	op_table_clear(&collector->locations);
	op_table_clear(&collector->pieces);
	op_table_clear(&collector->tasks);
	op_table_clear(&collector->symbols);
	op_table_clear(&collector->objects);
	op_table_clear(&collector->instances);
	op_array_clear(&collector->logged_images);
	free(collector->memo);
	collector->memo = NULL;
}

size_t op_collector_bytes(const struct op_collector *collector)
{
	return op_table_bytes(&collector->locations) + op_table_bytes(&collector->pieces) +
		op_table_bytes(&collector->tasks) + op_table_bytes(&collector->symbols);
}

u32 op_collector_task(struct op_collector *collector, const struct op_actor *actor)
{
	bool threads = collector->keep & OP_SEPARATE_THREAD;
	struct op_collected_task wanted;

	memcpy(wanted.key.comm, actor->comm, OP_COMM_SIZE);
	wanted.key.cgroup = actor->cgroup;
	wanted.key.tid = threads ? actor->tid : OP_NONE;
	wanted.key.tgid = threads ? actor->tgid : OP_NONE;
	wanted.key.application = actor->application ? actor->application->number : OP_NONE;
	wanted.key.is_target = !!(actor->flags & OP_SAMPLE_TARGET);
	return op_table_intern(&collector->tasks, &wanted);
}

u32 op_collector_piece(struct op_collector *collector, const struct op_frame *frames, u32 count)
{
	struct op_collected_location wanted;
	struct op_collected_piece piece;
	u32 *locations = piece.key.locations;

	memset(&piece, 0xff, sizeof(piece));
	for (u32 i = 0; i < count; i++) {
		wanted.key = frames[i];
		locations[i] = op_table_intern(&collector->locations, &wanted);
		if (locations[i] == OP_NONE)
			return OP_NONE;
	}
	return count == 1 ? locations[0] :
			    op_table_intern(&collector->pieces, &piece) | OP_LOG_PIECE;
}

u32 op_collector_pieces(struct op_collector *collector, const struct op_frame *frames, u32 count,
			u32 *pieces)
{
	u32 length = op_first_piece_length(count), nr_pieces = 0;

	for (u32 done = 0; done < count; done += length, length = OP_PIECE_FRAMES) {
		pieces[nr_pieces] = op_collector_piece(collector, frames + done, length);
		if (pieces[nr_pieces++] == OP_NONE)
			return 0;
	}
	return nr_pieces;
}

u32 op_collector_frames(const struct op_collector *collector, u32 piece, struct op_frame *ret)
{
	const struct op_collected_location *locations = collector->locations.entries;
	const struct op_collected_piece *pieces = collector->pieces.entries;
	const u32 *numbers = &piece;
	u32 count, room = 1;

	if (piece != OP_NONE && (piece & OP_LOG_PIECE)) {
		numbers = pieces[piece & ~OP_LOG_PIECE].key.locations;
		room = OP_PIECE_FRAMES;
	}
	for (count = 0; count < room && numbers[count] != OP_NONE; count++)
		ret[count] = locations[numbers[count]].key;
	return count;
}

u32 *op_collector_add_cut(struct op_collector *collector, u32 *end)
{
	struct op_frame cut = { op_image_special(collector->images, OP_IMAGE_CUT), 0 };

	*end = cut.image ? op_collector_piece(collector, &cut, 1) : OP_NONE;
	collector->records[OP_LOG_SAMPLES].no_memory |= *end == OP_NONE;
	return end + 1;
}

static u32 number_of_object(struct op_collector *collector, const struct op_sample_detail *detail)
{
	struct op_collected_object wanted = { .key = { detail->object_kind, detail->object_name } };

	return op_table_intern(&collector->objects, &wanted);
}

bool op_collector_note_instance(struct op_collector *collector,
				const struct op_sample_detail *detail, u64 instance)
{
	struct instance wanted = { { number_of_object(collector, detail), instance } };
	u32 known = collector->instances.count;
	struct op_collected_object *object;

	if (!instance || known == MAX_INSTANCES)
		return true;
	if (wanted.key.object == OP_NONE || !op_table_get(&collector->instances, &wanted.key))
		return false;
	object = op_table_at(&collector->objects, (u32)wanted.key.object);
	object->instances += collector->instances.count - known;
	object->is_logged &= collector->instances.count == known;
	return true;
}

void op_collector_forget_instances(struct op_collector *collector)
{
	op_table_clear(&collector->instances);
	for (u32 i = 0; i < collector->objects.count; i++)
		((struct op_collected_object *)op_table_at(&collector->objects, i))->instances = 0;
}

static inline u32 *copy_pieces(u32 *to, const struct op_actor *actor)
{
	for (u32 i = 0; i < actor->nr_pieces; i++)
		*to++ = actor->pieces[i];
	return to;
}

void op_collector_add_detail(struct op_collector *collector, const struct op_sample_detail *detail)
{
	struct op_bytes *samples = &collector->records[OP_LOG_SAMPLES];
	struct op_log_detail logged = { detail->weight, detail->length, OP_NONE, OP_NONE, 0, 0,
					detail->state };
	const struct op_actor *cause = detail->cause;
	u32 pieces[OP_MAX_STACK_FRAMES], *end = pieces;

	if (detail->object_kind) {
		logged.object = number_of_object(collector, detail);
		samples->no_memory |= logged.object == OP_NONE;
	}
	if (cause) {
		logged.cause_task = op_collector_task(collector, cause);
		samples->no_memory |= logged.cause_task == OP_NONE;
		logged.cause_flags = cause->flags;
		end = copy_pieces(pieces, cause);
		if (cause->nr_pieces && (cause->flags & OP_SAMPLE_CUT))
			end = op_collector_add_cut(collector, end);
	}
	logged.nr_cause_pieces = (u8)(end - pieces);
	op_bytes_add(samples, &logged, sizeof(logged));
	op_bytes_add(samples, pieces, (end - pieces) * sizeof(u32));
}

bool op_collector_add(struct op_collector *collector, const struct op_sample *sample)
{
	struct op_bytes *samples = &collector->records[OP_LOG_SAMPLES];
	size_t room = sizeof(struct op_log_sample) + sizeof(s64) +
		(sample->actor.nr_pieces + 1) * sizeof(u32);
	struct op_log_sample *head;
	u32 *pieces;

	head = op_bytes_reserve(samples, room) ?
		op_collector_begin_sample(collector, sample->time, &pieces) :
		NULL;
	if (!head)
		return false;
	*head = (struct op_log_sample){
		.parts = (sample->copies ? OP_LOG_HAS_COUNT : 0) |
			(sample->detail ? OP_LOG_HAS_DETAIL : 0) |
			(collector->is_provisional ? OP_LOG_IS_PROVISIONAL : 0),
		.counter = sample->counter,
		.cpu = sample->cpu,
		.flags = sample->actor.flags,
		.task = op_collector_task(collector, &sample->actor),
	};
	if (head->task == OP_NONE)
		return false;
	op_collector_end_sample(collector, head, pieces, copy_pieces(pieces, &sample->actor));
	if (sample->copies)
		op_bytes_add(samples, &(u64){ 1 + sample->copies }, sizeof(u64));
	if (sample->detail)
		op_collector_add_detail(collector, sample->detail);
	return !samples->no_memory;
}
