// SPDX-License-Identifier: GPL-2.0-or-later
/* perf's records, made up here: no part of this asks the machine that it runs on. */
#include <criterion/criterion.h>

#include "lib/perf/record.h"
#include "lib/perf/translator.h"
#include "tests/unit/model.h"

#define KERNEL_START 0xffffffff81000000ULL
#define MODULE_START 0xffffffffc0000000ULL

struct record {
	u64 words[64];
	size_t count;
};

static struct model model;

static void put_if(struct record *record, bool is_there, u64 word)
{
	if (is_there)
		record->words[record->count++] = word;
}

static const struct perf_event_header *finish(struct record *record, u32 type, u16 misc)
{
	struct perf_event_header header = { type, misc, record->count * sizeof(u64) };

	return memcpy(record->words, &header, sizeof(header));
}

static void put_values(struct record *record, u64 format)
{
	int values = format & PERF_FORMAT_GROUP ? 3 : 1;

	put_if(record, format & PERF_FORMAT_GROUP, values);
	put_if(record, format & PERF_FORMAT_TOTAL_TIME_ENABLED, 90);
	put_if(record, format & PERF_FORMAT_TOTAL_TIME_RUNNING, 91);
	while (values--) {
		put_if(record, true, 92);
		put_if(record, format & PERF_FORMAT_ID, 93);
		put_if(record, format & PERF_FORMAT_LOST, 94);
	}
}

/* In the order that linux/perf_event.h gives. The machines that we run on are little-endian. */
static struct record make_sample(u64 type, u64 format)
{
	struct record record = { .count = 1 };

	put_if(&record, type & PERF_SAMPLE_IDENTIFIER, 7);
	put_if(&record, type & PERF_SAMPLE_IP, 11);
	put_if(&record, type & PERF_SAMPLE_TID, 13ULL << 32 | 12);
	put_if(&record, type & PERF_SAMPLE_TIME, 14);
	put_if(&record, type & PERF_SAMPLE_ADDR, 80);
	put_if(&record, type & PERF_SAMPLE_ID, 7);
	put_if(&record, type & PERF_SAMPLE_STREAM_ID, 81);
	put_if(&record, type & PERF_SAMPLE_CPU, 15);
	put_if(&record, type & PERF_SAMPLE_PERIOD, 16);
	if (type & PERF_SAMPLE_READ)
		put_values(&record, format);
	put_if(&record, type & PERF_SAMPLE_CALLCHAIN, 2);
	put_if(&record, type & PERF_SAMPLE_CALLCHAIN, 17);
	put_if(&record, type & PERF_SAMPLE_CALLCHAIN, 18);
	return record;
}

static void check_sample(u64 type, u64 format)
{
	struct record record = make_sample(type, format);
	const struct perf_event_header *header = finish(&record, PERF_RECORD_SAMPLE, 0);
	size_t id_offset = op_perf_sample_id_offset(type);
	struct op_perf_layout layout = op_perf_layout_of(
		&(struct perf_event_attr){ .sample_type = type, .read_format = format });
	struct op_perf_sample sample;

	cr_assert(op_perf_parse_sample(header, &layout, &sample));
	cr_assert_eq(sample.ip, type & PERF_SAMPLE_IP ? 11 : 0);
	cr_assert_eq(sample.pid + 100 * sample.tid, type & PERF_SAMPLE_TID ? 1312 : 0);
	cr_assert_eq(sample.time, type & PERF_SAMPLE_TIME ? 14 : 0);
	cr_assert_eq(sample.cpu, type & PERF_SAMPLE_CPU ? 15 : 0);
	cr_assert_eq(sample.period, type & PERF_SAMPLE_PERIOD ? 16 : 0);
	cr_assert_eq(sample.chain_length, type & PERF_SAMPLE_CALLCHAIN ? 2 : 0);
	cr_assert(!sample.chain_length || sample.chain[1] == 18);
	cr_assert_eq(id_offset && op_word_at(header, id_offset) == 7,
		     !!(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)));
	if (type & PERF_SAMPLE_TIME)
		cr_assert_eq(op_word_at(header, op_perf_sample_time_offset(type)), 14);
	while (--record.count)
		cr_assert_not(op_perf_parse_sample(finish(&record, PERF_RECORD_SAMPLE, 0), &layout,
						   &sample));
}

Test(perf_records, a_sample_is_read_by_its_type_and_refused_if_it_is_cut)
{
	for (u64 bits = 0; bits < PERF_SAMPLE_RAW; bits++) {
		check_sample(bits, bits * 7 % PERF_FORMAT_MAX);
		check_sample(bits | PERF_SAMPLE_IDENTIFIER, bits * 11 % PERF_FORMAT_MAX);
	}
}

static struct op_image *the_program(struct op_machine *machine _unused_,
				    const struct op_mapping *mapping, u32 pid _unused_)
{
	cr_assert_str_eq(mapping->path, "/bin/load");
	return model.images[1];
}

static void send_mapping(struct op_perf_translator *translator, size_t size)
{
	struct record record = { .count = size / sizeof(u64) };
	struct op_perf_mmap2_record *mapping = (void *)record.words;

	*mapping = (struct op_perf_mmap2_record){
		.pid = 5, .start = 0x4000, .size = 0x1000, .offset = 32
	};
	memcpy(mapping->path, "/bin/load", sizeof("/bin/load"));
	translator->handlers.change(translator, finish(&record, PERF_RECORD_MMAP2, 0), 1);
}

/* A system call that a module serves. */
static void send_sample(struct op_perf_translator *translator, u64 time)
{
	struct record record = { { 0, MODULE_START + 4, 5ULL << 32 | 5, time, 5,
				   PERF_CONTEXT_KERNEL, MODULE_START + 4, KERNEL_START + 17,
				   PERF_CONTEXT_USER, 0x4010 },
				 10 };

	translator->handlers.sample(
		translator, finish(&record, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL), 0);
}

Test(perf_records, they_become_a_session_with_the_code_that_was_there_at_their_time)
{
	const struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						      PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN };
	struct op_machine machine = { .file_image = the_program };
	struct op_perf_translator translator;
	struct op_kernel_map *map = &translator.code.kernel;

	model_init(&model, 1, false);
	op_perf_translator_init(&translator, model.recording, &machine);
	cr_assert(op_perf_translator_set_event(
		&translator, MODEL_TICKS,
		&(struct op_perf_event){ attr, &model.recording->events[MODEL_TICKS],
					 .records_per_sample = 1 }));
	cr_assert(op_perf_translator_add_id(&translator, 0, MODEL_TICKS, 0));
	map->kernel = model.images[0];
	map->start = KERNEL_START;
	map->end = KERNEL_START + 4096;
	cr_assert(op_kernel_map_add(
		map,
		(struct op_module_range){
			.start = MODULE_START,
			.end = MODULE_START + 4096,
			.since = 100,
			.image = op_kernel_map_create_image(map, OP_IMAGE_MODULE, "nic", "") }));
	/* The first has no end to its path. */
	send_mapping(&translator, sizeof(struct op_perf_mmap2_record) + 8);
	send_mapping(&translator, sizeof(struct op_perf_mmap2_record) + 16);
	send_sample(&translator, 99);
	send_sample(&translator, 100);
	send_sample(&translator, 101);
	cr_assert_not(translator.no_memory);
	model_close(&model);

	cr_assert_eq(
		model_query(&model,
			    "SELECT samples FROM callers WHERE image = 'nic' AND caller = 'f1'"),
		2);
	cr_assert_eq(
		model_query(&model, "SELECT samples FROM images WHERE image = '[unknown-kernel]'"),
		1);
	cr_assert_eq(
		model_query(
			&model,
			"SELECT address FROM stacks WHERE caller IS NULL AND image = '/bin/load'"),
		48);
	cr_assert_eq(
		model_query(&model, "SELECT samples FROM loss WHERE cause = 'malformed_record'"),
		1);
	op_perf_translator_deinit(&translator);
	model_deinit(&model);
}
