// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>

#include "lib/perf/ring.h"

#define RINGS 3
#define RING_WORDS 256
#define RECORDS 20000

/* Each record has its time in its second and last words, and the changes before it in the third. */
struct model {
	struct perf_event_mmap_page pages[RINGS];
	u64 words[RINGS][RING_WORDS];
	u64 time, changes_written;
	u64 records_read, changes_read, limit;
};

static void check(struct model *model, const struct perf_event_header *record)
{
	const u64 *words = (const u64 *)record;

	cr_assert_eq(words[1], words[record->size / sizeof(u64) - 1]);
	cr_assert_lt(words[1], model->limit);
	cr_assert_eq(words[2], model->changes_read);
	model->records_read++;
}

static void on_sample(void *model, const struct perf_event_header *record, u64 ring_id _unused_)
{
	check(model, record);
}

static void on_change(void *model, const struct perf_event_header *record, u64 time)
{
	check(model, record);
	cr_assert_eq(time, ((const u64 *)record)[1]);
	((struct model *)model)->changes_read++;
}

static bool write_record(struct model *model, unsigned int *seed)
{
	unsigned int ring = rand_r(seed) % RINGS, length = 4 + rand_r(seed) % 9;
	struct perf_event_mmap_page *page = &model->pages[ring];
	bool is_change = rand_r(seed) % 5 == 0;
	struct perf_event_header header = { is_change ? PERF_RECORD_COMM : PERF_RECORD_SAMPLE, 0,
					    length * sizeof(u64) };
	u64 words[12] = {};

	if (page->data_head + header.size - page->data_tail > sizeof(model->words[0]))
		return false;
	memcpy(words, &header, sizeof(header));
	words[1] = words[length - 1] = model->time++;
	words[2] = model->changes_written;
	model->changes_written += is_change;
	for (unsigned int i = 0; i < length; i++, page->data_head += sizeof(u64))
		model->words[ring][page->data_head / sizeof(u64) % RING_WORDS] = words[i];
	return true;
}

Test(perf_ring, each_record_comes_once_whole_and_between_its_changes)
{
	static const struct op_perf_handlers handlers = { sizeof(u64), sizeof(u64), on_sample,
							  on_change };
	static struct model model;
	struct op_perf_ring items[RINGS];
	op_perf_rings rings = { items, RINGS, RINGS };
	unsigned int seed = 1;

	for (int i = 0; i < RINGS; i++)
		items[i] = (struct op_perf_ring){ .page = &model.pages[i],
						  .data = (const char *)model.words[i],
						  .size = sizeof(model.words[i]) };
	while (model.time < RECORDS) {
		while (write_record(&model, &seed))
			;
		model.limit += rand_r(&seed) % (model.time - model.limit + 1);
		op_perf_rings_read(&rings, model.limit, &handlers, &model);
		cr_assert_eq(model.records_read, model.limit);
	}
}
