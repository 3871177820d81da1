// SPDX-License-Identifier: GPL-2.0-or-later
/* Made-up records of the module. Whatever the caches recall, each frame must come out right. */
#include <criterion/criterion.h>

#include "daemon/samples.h"
#include "daemon/source.h"
#include "tests/unit/model.h"

#define KERNEL_START 0xffffffff81000000ULL
#define MODULE_START 0xffffffffc0000000ULL
#define TEXT_SIZE 4096
#define RECORDS 6000
#define RECORDS_PER_READ 50

/* The images are told apart by the lengths of their names. */
#define SUM_OF_FRAMES                                                                               \
	"WITH RECURSIVE walk(samples, stack, depth) AS (SELECT samples * (1 + cpu + tid), stack, 1" \
	" FROM samples UNION ALL SELECT samples, caller, depth + 1 FROM walk"                       \
	" JOIN stacks USING(stack) WHERE caller)"                                                   \
	" SELECT sum(samples * depth * (address + 1000 * length(image)))"                           \
	" FROM walk JOIN stacks USING(stack)"

struct made_record {
	struct op_sample_record *record;
	u32 words;
	u32 depth;
	s64 sum;
};

/* Two modules have the same address, in the epochs 0 and 1. */
static const char *const modules[] = { "a", "bb" };
static struct model model;
static struct op_buffer_source source;

static void add_frame(struct made_record *made, u64 base, const char *image)
{
	u64 offset = 1 + model_below(&model, 2);

	made->record->frames[made->words++] = base + offset;
	offset -= made->depth > 0;
	made->sum += (s64)(++made->depth * (offset + 1000 * strlen(image)));
}

static void add_group(struct made_record *made, u32 count)
{
	bool has_file = model_below(&model, 2);
	char anonymous[32];

	snprintf(anonymous, sizeof(anonymous), "anon (tgid:%u)", made->record->tgid);
	made->record->frames[made->words++] =
		OP_GROUP_WORD(has_file ? OP_COOKIE_FIRST_FILE : OP_COOKIE_NONE, count);
	made->record->nr_groups++;
	while (count--)
		add_frame(made, 0, has_file ? "/bin/load" : anonymous);
}

/* Returns what the record must add to SUM_OF_FRAMES. */
static s64 make_record(struct op_sample_record *record)
{
	struct made_record made = { .record = record };
	u32 longest = model_below(&model, 2) ? 1 : 2 * OP_PIECE_FRAMES + 1;

	*record = (struct op_sample_record){ .cpu = model_below(&model, 2),
					     .epoch = model_below(&model, 2),
					     .tid = model_below(&model, 8) ? 0 : 2,
					     .tgid = model_below(&model, 2) ? 7 : 77,
					     .nr_kernel = model_below(&model, longest + 1) };
	for (u32 i = 0; i < record->nr_kernel; i++) {
		if (model_below(&model, 1 + longest))
			add_frame(&made, KERNEL_START, "vmlinux");
		else
			add_frame(&made, MODULE_START, modules[record->epoch]);
	}
	while (!made.depth || (longest > 1 && record->nr_groups < 3 && model_below(&model, 2)))
		add_group(&made, 1 + model_below(&model, longest));
	record->header = (struct op_record_header){ OP_RECORD_SAMPLE,
						    sizeof(*record) + made.words * sizeof(u64) };
	return made.sum * (1 + record->cpu + record->tid);
}

static void take(const struct op_sample_record *record)
{
	struct op_records rest = { (const u64 *)record,
				   (const u64 *)record + record->header.size / sizeof(u64) };

	cr_assert_null(op_take_sample_records(&source, &rest));
}

static void set_up_source(void)
{
	struct op_kernel_map *map = &source.kernel.map;

	source.recording = model.recording;
	source.kernel.epoch = 1;
	cr_assert_null(op_user_map_init(&source.user, -1, model.recording));
	op_user_map_find(&source.user, OP_COOKIE_FIRST_FILE, 0)->row.path = "/bin/load";
	op_kernel_map_init(map, &model.recording->images);
	map->kernel = model.images[0];
	map->start = KERNEL_START;
	map->end = KERNEL_START + TEXT_SIZE;
	for (u64 epoch = 0; epoch < ARRAY_SIZE(modules); epoch++) {
		struct op_module_range range = { .start = MODULE_START,
						 .end = MODULE_START + TEXT_SIZE,
						 .since = epoch };

		range.image = op_kernel_map_create_image(map, OP_IMAGE_MODULE, modules[epoch], "");
		cr_assert(op_kernel_map_add(map, range));
		map->modules.items[epoch].until = epoch + 1;
	}
}

Test(daemon_samples, equal_words_are_resolved_by_their_epoch_process_and_place_in_the_stack)
{
	static u64 words[RECORDS_PER_READ * 4 * 128];
	struct op_records read = { words, words };
	s64 sum = 0, taken = 0;

	model_init(&model, 1, false);
	set_up_source();
	for (int i = 1; i <= RECORDS; i++) {
		struct op_sample_record *record = (void *)read.end;
		s64 part = make_record(record);

		/* Some come again at once, and are then found in the memo. */
		for (u32 copies = i % 3 ? 1 : 4; copies; copies--, taken++) {
			memmove((void *)read.end, record, record->header.size);
			read.end += record->header.size / sizeof(u64);
			sum += part;
		}
		if (i % RECORDS_PER_READ)
			continue;
		cr_assert_null(op_take_sample_records(&source, &read));
		cr_assert_eq(read.next, read.end);
		read = (struct op_records){ words, words };
		if (i % 2000)
			continue;
		/* The second of these also makes the collector forget all its numbers. */
		model.recorder.segment_bytes = i == 4000 ? 1 : 1 << 20;
		model_flush(&model);
	}
	model_close(&model);
	cr_assert_eq(model_query(&model, "SELECT taken FROM runs WHERE lost = 0"), taken);
	cr_assert_eq(model_query(&model, SUM_OF_FRAMES), sum);
	op_kernel_map_deinit(&source.kernel.map);
	op_user_map_deinit(&source.user);
	model_deinit(&model);
}

Test(daemon_samples, a_file_is_in_use_while_its_samples_are_recalled)
{
	static u64 words[16];
	struct op_sample_record *record = (void *)words;
	const u64 files[] = { OP_COOKIE_FIRST_FILE, OP_COOKIE_FIRST_FILE + 1 };

	model_init(&model, 1, false);
	set_up_source();
	*record = (struct op_sample_record){
		.header = { OP_RECORD_SAMPLE, sizeof(*record) + 2 * sizeof(u64) },
		.nr_groups = 1,
		.executable = files[0],
	};
	record->frames[0] = OP_GROUP_WORD(files[1], 1);
	for (int round = 0; round < 4; round++) {
		take(record);
		for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
			const struct op_cookie_image *file =
				op_table_find(&source.user.cookies, &files[i]);

			cr_assert_eq(file->last_used, source.user.round);
		}
		op_user_map_pick_idle(&source.user, false);
		model_flush(&model);
	}
	op_kernel_map_deinit(&source.kernel.map);
	op_user_map_deinit(&source.user);
	model_deinit(&model);
}
