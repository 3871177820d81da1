// SPDX-License-Identifier: GPL-2.0-or-later
#include <zstd.h>

#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/import/perf_off_cpu.h"
#include "lib/import/perf_records.h"
#include "lib/perf/record.h"

/* No version of perf comes near this type, and most garbage is beyond it. */
#define MAX_RECORD_TYPE 1023
#define MAX_SIMPLEPERF_TYPE (OP_SIMPLEPERF_FIRST_RECORD + 63)
#define MAX_TIME (1ULL << 62)
#define PROGRESS_STEP 65536
#define PREFETCH_LEAD 4
/* A fault maps about one block of a file. So many may stay mapped. */
#define BLOCK_BITS 16
#define MAX_BLOCKS 256

enum own_record {
	RECORD_TRACING_DATA = 66,
	RECORD_AUXTRACE = 71,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

/* All compressed records of one file are parts of one stream. */
struct unpacker {
	ZSTD_DStream *stream;
	struct op_spool spool;
	/* For looking at each header as it comes, which a block may cut in two. */
	struct perf_event_header head;
	size_t head_size;
	size_t body_left;
};

static void unpacker_deinit(struct unpacker *unpacker)
{
	ZSTD_freeDStream(unpacker->stream);
	op_spool_deinit(&unpacker->spool);
}

/* Returns 0 for a header that makes no sense. simpleperf's own records have more bits of size. */
static _always_inline_ size_t size_of_record(struct perf_event_header head)
{
	size_t size = head.size;

	if (head.type > MAX_RECORD_TYPE)
		size = head.type >= OP_SIMPLEPERF_FIRST_RECORD && head.type <= MAX_SIMPLEPERF_TYPE ?
			(size_t)head.misc << 16 | size :
			0;
	return size < sizeof(head) ? 0 : size;
}

static bool looks_sound(struct unpacker *unpacker, struct op_cursor block)
{
	while (op_cursor_left(&block)) {
		size_t body = MIN(unpacker->body_left, op_cursor_left(&block));
		size_t more = MIN(sizeof(unpacker->head) - unpacker->head_size,
				  op_cursor_left(&block) - body);

		memcpy((u8 *)&unpacker->head + unpacker->head_size, block.at + body, more);
		block.at += body + more;
		unpacker->body_left -= body;
		unpacker->head_size = (unpacker->head_size + more) % sizeof(unpacker->head);
		if (!more || unpacker->head_size)
			continue;
		if (!size_of_record(unpacker->head))
			return false;
		unpacker->body_left = size_of_record(unpacker->head) - sizeof(unpacker->head);
	}
	return true;
}

static struct op_error *unpack(const struct op_perf_header *header, struct unpacker *unpacker,
			       struct op_cursor packed)
{
	ZSTD_inBuffer in = { packed.at, op_cursor_left(&packed), 0 };
	u8 block[65536];
	ZSTD_outBuffer out = { block, sizeof(block), 0 };
	struct op_error *err = NULL;

	unpacker->stream = unpacker->stream ?: ZSTD_createDStream();
	if (!unpacker->stream)
		return op_error_no_memory();
	while (!err && (in.pos < in.size || out.pos == out.size)) {
		out.pos = 0;
		if (ZSTD_isError(ZSTD_decompressStream(unpacker->stream, &out, &in)))
			return op_perf_damaged(header, "a compressed record cannot be unpacked");
		if (!looks_sound(unpacker,
				 (struct op_cursor){ .at = block, .end = block + out.pos }))
			return op_perf_damaged(header, "a record has no known form");
		err = op_spool_add(&unpacker->spool, header->path, block, out.pos);
	}
	return err;
}

/* Returns 0 for a word that the record does not have. */
static u64 word_of(struct op_cursor record, size_t offset)
{
	return offset && offset + sizeof(u64) <= op_cursor_left(&record) ?
		op_word_at(record.at, offset) :
		0;
}

static u64 word_before_end(struct op_cursor record, size_t distance)
{
	size_t size = op_cursor_left(&record);

	return distance && distance < size ? word_of(record, size - distance) : 0;
}

static _always_inline_ void note_time(struct op_perf_records *records, u64 time)
{
	records->first_time = records->last_time ? MIN(records->first_time, time) : time;
	records->last_time = MAX(records->last_time, time);
}

static struct op_error *add_sample(struct op_perf_records *records, struct op_cursor record,
				   struct op_found_record found)
{
	const struct op_perf_header *header = records->header;
	struct op_recorded_event *event = header->events.items;
	u64 period, type = event->attr.sample_type;

	if (header->events.count > 1)
		event = op_perf_header_event(header,
					     word_of(record, op_perf_sample_id_offset(type)));
	if (!event) {
		records->strays++;
		return NULL;
	}
	type = event->attr.sample_type;
	found.time =
		type & PERF_SAMPLE_TIME ? word_of(record, op_perf_sample_time_offset(type)) : 0;
	if (found.time >= MAX_TIME && found.time < OP_OFF_CPU_SUMS_TIME)
		return op_perf_damaged(header, "the time of a sample makes no sense");
	period = type & PERF_SAMPLE_PERIOD ? word_of(record, op_perf_sample_period_offset(type)) :
					     event->attr.sample_period;
	event->first_period = event->samples++ ? event->first_period : period;
	event->periods_vary |= period != event->first_period;
	if (found.time < MAX_TIME)
		note_time(records, found.time);
	if (event->role && (records->follows_roles || event->role == OP_ROLE_OFF_CPU))
		return op_array_push(&records->changes, found) ? NULL : op_error_no_memory();
	return op_array_push(&records->samples, found) ? NULL : op_error_no_memory();
}

static bool is_switch(u32 type)
{
	return type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
}

/* The changes that perf makes up have no ID, and the form of the first event's. */
static struct op_error *add_change(struct op_perf_records *records, u32 type,
				   struct op_cursor record, struct op_found_record found)
{
	const struct op_recorded_event *event = records->header->events.items;
	u64 id = word_before_end(record, op_perf_change_id_offset(event->attr.sample_type));

	event = op_perf_header_event(records->header, id) ?: event;
	if (event->attr.sample_id_all && (event->attr.sample_type & PERF_SAMPLE_TIME))
		found.time = type == PERF_RECORD_KSYMBOL ?
			word_of(record,
				op_perf_ksymbol_time_offset(record, event->attr.sample_type)) :
			word_before_end(record,
					op_perf_change_time_offset(event->attr.sample_type));
	if (is_switch(type) && found.time && found.time < MAX_TIME) {
		records->has_switches = true;
		note_time(records, found.time);
	}
	return op_array_push(&records->changes, found) ? NULL : op_error_no_memory();
}

static struct op_error *add_record(struct op_perf_records *records, u32 type,
				   struct op_cursor record)
{
	struct op_found_record found = { record.at, 0, (u32)records->changes.count, OP_NONE };

	if (!records->header->events.count)
		return op_perf_damaged(records->header, "it does not describe its events");
	if (records->samples.count + records->changes.count >= OP_NONE)
		return op_error_hint(
			op_error_new("%s has over 4 billion records", records->header->path),
			"record for a shorter time");
	/* In a pipe, the header comes as records, and all before the first sample. */
	if (type == PERF_RECORD_SAMPLE && !records->has_samples) {
		records->has_samples = true;
		op_perf_header_finish(records->header);
	}
	if (type == PERF_RECORD_SAMPLE)
		return add_sample(records, record, found);
	return is_switch(type) && !records->follows_roles ?
		NULL :
		add_change(records, type, record, found);
}

/* Two of these are followed by data that their size leaves out, which is taken from @rest. */
static struct op_error *take_own_record(struct op_perf_records *records,
					struct perf_event_header head, struct op_cursor body,
					struct op_cursor *rest, struct unpacker *unpacker)
{
	u64 size;

	switch (head.type) {
	case RECORD_TRACING_DATA:
		size = op_cursor_number(&body, sizeof(u32));
		records->header->tracing_data = op_cursor_take(rest, size + -size % sizeof(u64));
		return NULL;
	case RECORD_AUXTRACE:
		records->has_trace = true;
		op_cursor_take(rest, op_cursor_number(&body, sizeof(u64)));
		return NULL;
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		if (head.type == RECORD_COMPRESSED2)
			body = op_cursor_take(&body, op_cursor_number(&body, sizeof(u64)));
		if (!unpacker || body.has_overrun)
			return op_perf_damaged(records->header,
					       "a compressed record makes no sense");
		unpacker->spool.packed_size += op_cursor_left(&body) + 1;
		return unpack(records->header, unpacker, body);
	default:
		return op_perf_header_take(records->header, head, body);
	}
}

/* A machine that went down while perf wrote may have left zeros at the end of the file. */
static bool is_all_zeros(struct op_cursor bytes)
{
	return !bytes.at[0] && !memcmp(bytes.at, bytes.at + 1, op_cursor_left(&bytes) - 1);
}

/* Without this, all of a large file would count as our memory. */
static _always_inline_ void note_reading(struct op_perf_records *records, const u8 *at)
{
	if (records->last_block == (uintptr_t)at >> BLOCK_BITS)
		return;
	records->last_block = (uintptr_t)at >> BLOCK_BITS;
	if (++records->blocks < MAX_BLOCKS)
		return;
	records->blocks = 0;
	op_input_trim(records->input);
	op_array_for_each(input, &records->inputs)
		op_input_trim(input);
}

/* Each record leads to the next, so the processor cannot look ahead by itself. */
static _always_inline_ void prefetch_ahead(const struct op_cursor *rest)
{
	const size_t distance = 2048, line = 64;

	if (op_cursor_left(rest) <= distance + 4 * line)
		return;
	for (size_t i = 0; i < 4; i++)
		__builtin_prefetch(rest->at + distance + i * line);
}

/* Without @unpacker, these records have been unpacked. */
static struct op_error *scan(struct op_perf_records *records, struct op_cursor rest,
			     struct unpacker *unpacker)
{
	struct op_perf_header *header = records->header;
	struct op_error *err = NULL;

	while (!err && op_cursor_left(&rest)) {
		struct perf_event_header head = { .size = sizeof(head) };
		struct op_cursor record;

		note_reading(records, rest.at);
		prefetch_ahead(&rest);
		if (op_cursor_left(&rest) >= sizeof(head))
			memcpy(&head, rest.at, sizeof(head));
		if (!size_of_record(head)) {
			if (!header->may_be_cut || !is_all_zeros(rest))
				return op_perf_damaged(header, "a record has no known form");
			rest.has_overrun = true;
			break;
		}
		record = op_cursor_take(&rest, size_of_record(head));
		if (record.has_overrun)
			break;
		if (head.type < OP_PERF_FIRST_OWN_RECORD) {
			err = add_record(records, head.type, record);
		} else {
			op_cursor_take(&record, sizeof(head));
			err = take_own_record(records, head, record, &rest, unpacker);
		}
	}
	if (!err && rest.has_overrun && !header->may_be_cut)
		return op_perf_damaged(header, "its last record is too long");
	header->is_cut |= rest.has_overrun;
	return err;
}

static struct op_error *scan_file(struct op_perf_records *records, struct op_cursor bytes)
{
	_cleanup_(unpacker_deinit) struct unpacker unpacker = {};
	struct op_error *err = scan(records, bytes, &unpacker);
	struct op_input *unpacked = op_array_add(&records->inputs);

	if (err || !unpacked)
		return err ?: op_error_no_memory();
	return op_spool_map(&unpacker.spool, records->header->path, unpacked) ?:
		scan(records, op_input_cursor(unpacked), NULL);
}

/* With --threads, each of perf's threads writes a file of its own, which has no header. */
static struct op_error *scan_directory(struct op_perf_records *records, const char *path)
{
	struct op_error *err = NULL;

	records->header->may_be_cut = true;
	for (unsigned int number = 0; !err; number++) {
		_cleanup_free_ char *name = op_format("%s.%u", path, number);
		struct op_input *input = op_array_add(&records->inputs);

		if (!name || !input)
			return op_error_no_memory();
		if (access(name, F_OK) < 0)
			break;
		err = op_input_open(input, name) ?: scan_file(records, op_input_cursor(input));
	}
	return err;
}

struct op_error *op_perf_records_find(struct op_perf_records *records, const char *path)
{
	const struct op_perf_header *header = records->header;
	struct op_error *err = scan_file(records, header->records);

	/* A cut file has lost the part of its header that tells. */
	if (!err && (header->is_of_directory || header->is_cut) && op_ends_with(path, "/data"))
		err = scan_directory(records, path);
	return err ?: header->no_memory ? op_error_no_memory() : NULL;
}

void op_perf_records_deinit(struct op_perf_records *records)
{
	op_array_for_each(input, &records->inputs)
		op_input_close(input);
	free(records->inputs.items);
	free(records->samples.items);
	free(records->changes.items);
}

const struct perf_event_header *op_perf_records_get(struct op_perf_records *records,
						    const struct op_found_record *found)
{
	struct perf_event_header head;

	note_reading(records, found->bytes);
	if (!((uintptr_t)found->bytes % sizeof(u64)))
		return (const void *)found->bytes;
	memcpy(&head, found->bytes, sizeof(head));
	return memcpy(records->aligned, found->bytes, head.size);
}

/* Of records with one time, or with none, the file's order holds. */
static int compare_records(const void *left, const void *right, void *context _unused_)
{
	const struct op_found_record *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->position, b->position);
}

/* @guess is the result for the neighbouring sample, which is mostly right for this one too. */
static struct op_found_record *change_after(const struct op_perf_records *records,
					    const struct op_found_record *sample,
					    struct op_found_record *guess)
{
	size_t low = 0, high = records->changes.count;

	if (guess > records->changes.items && compare_records(guess - 1, sample, NULL) < 0 &&
	    compare_records(guess, sample, NULL) >= 0)
		return guess;
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_records(&records->changes.items[middle], sample, NULL) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return &records->changes.items[low];
}

/* Sorting the few changes is enough. Each one leads to the list of the samples just before it. */
bool op_perf_records_replay(struct op_perf_records *records,
			    const struct op_perf_handlers *handlers, void *context)
{
	struct op_found_record *samples = records->samples.items, *after;
	size_t done = 0;

	op_array_sort(&records->changes, compare_records, NULL);
	if (!op_array_push(&records->changes,
			   ((struct op_found_record){ NULL, UINT64_MAX, OP_NONE, OP_NONE })))
		return false;
	after = records->changes.items;
	for (size_t i = records->samples.count; i--;) {
		after = change_after(records, &samples[i], after);
		samples[i].next = after->next;
		after->next = (u32)i;
	}
	op_array_for_each(change, &records->changes) {
		for (u32 i = change->next; i != OP_NONE; i = samples[i].next) {
			/* The file is far larger than the caches, and most of it is in order. */
			if (i + PREFETCH_LEAD < records->samples.count)
				__builtin_prefetch(samples[i + PREFETCH_LEAD].bytes);
			handlers->sample(context, op_perf_records_get(records, &samples[i]), 0);
			if (!(++done % PROGRESS_STEP))
				op_progress_show("reading sample %zu of %zu", done,
						 records->samples.count);
		}
		if (change->bytes)
			handlers->change(context, op_perf_records_get(records, change),
					 change->time);
	}
	records->changes.count--;
	return true;
}
