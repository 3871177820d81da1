// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "lib/perf/record.h"

/* Each of these is one word of a sample, in this order. */
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define BEFORE_PERIOD (BEFORE_ID | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define BRANCH_WORDS 3
#define FROM_TIME_IN_TRAILER                                                           \
	(PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_IDENTIFIER)

struct ksymbol_record {
	struct perf_event_header header;
	u64 address;
	u32 size;
	u16 type;
	u16 flags;
	char name[];
};

struct mmap_record {
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, size, offset;
	char path[];
};

/* Reading past the end gives zeros, and leaves @at beyond @count. */
struct words {
	const u64 *items;
	size_t count;
	size_t at;
};

static size_t size_of_fields(u64 fields)
{
	return __builtin_popcountll(fields) * sizeof(u64);
}

size_t op_perf_sample_id_offset(u64 sample_type)
{
	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		return sizeof(struct perf_event_header);
	if (sample_type & PERF_SAMPLE_ID)
		return sizeof(struct perf_event_header) + size_of_fields(sample_type & BEFORE_ID);
	return 0;
}

size_t op_perf_change_id_offset(u64 sample_type)
{
	if (sample_type & PERF_SAMPLE_IDENTIFIER)
		return sizeof(u64);
	if (sample_type & PERF_SAMPLE_ID)
		return size_of_fields(sample_type & FROM_TIME_IN_TRAILER & ~PERF_SAMPLE_TIME);
	return 0;
}

size_t op_perf_sample_period_offset(u64 sample_type)
{
	return sizeof(struct perf_event_header) + size_of_fields(sample_type & BEFORE_PERIOD);
}

size_t op_perf_sample_time_offset(u64 sample_type)
{
	return sizeof(struct perf_event_header) + size_of_fields(sample_type & BEFORE_TIME);
}

size_t op_perf_change_time_offset(u64 sample_type)
{
	return size_of_fields(sample_type & FROM_TIME_IN_TRAILER);
}

size_t op_perf_ksymbol_time_offset(struct op_cursor record, u64 sample_type)
{
	size_t length;

	op_cursor_take(&record, sizeof(struct ksymbol_record));
	length = strnlen((const char *)record.at, op_cursor_left(&record));
	return sizeof(struct ksymbol_record) + (length / sizeof(u64) + 1) * sizeof(u64) +
		size_of_fields(sample_type & PERF_SAMPLE_TID);
}

static inline u64 take_if(struct words *words, bool is_there)
{
	return is_there && words->at++ < words->count ? words->items[words->at - 1] : 0;
}

/* A word that holds two numbers of 32 bits. */
static inline void take_pair_if(struct words *words, bool is_there, u32 pair[2])
{
	u64 word = take_if(words, is_there);

	memcpy(pair, &word, sizeof(word));
}

static u64 words_of_value(u64 read_format)
{
	return 1 + __builtin_popcountll(read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

/* The values of counters, which PERF_SAMPLE_READ puts before the call chain. */
static void take_values(struct words *words, u64 read_format, struct op_perf_sample *sample)
{
	sample->nr_values = read_format & PERF_FORMAT_GROUP ? take_if(words, true) : 1;
	sample->values = words->items + MIN(words->at, words->count);
	words->at += __builtin_popcountll(read_format & READ_TIMES) +
		MIN(sample->nr_values, words->count) * words_of_value(read_format);
}

/* A group has its times before all values, and a single counter between its value and its ID. */
u64 op_perf_sample_value(const struct op_perf_sample *sample, u64 read_format, u64 index, u64 *id)
{
	const u64 *at = sample->values + index * words_of_value(read_format);
	size_t times = __builtin_popcountll(read_format & READ_TIMES);

	*id = at[times + 1];
	return read_format & PERF_FORMAT_GROUP ? at[times] : at[0];
}

/* It follows the call chain, and starts with its size in 32 bits. */
static bool take_raw_data(const struct words *words, struct op_perf_sample *sample)
{
	size_t room = (words->count - words->at - sample->chain_length) * sizeof(u64);
	const u8 *start = (const u8 *)(sample->chain + sample->chain_length);

	if (!room)
		return false;
	memcpy(&sample->raw_size, start, sizeof(u32));
	sample->raw = start + sizeof(u32);
	return sample->raw_size <= room - sizeof(u32);
}

static u8 word_of_field(u64 sample_type, u64 field, u64 before)
{
	return sample_type & field ? 1 + __builtin_popcountll(sample_type & before) : 0;
}

struct op_perf_layout op_perf_layout_of(const struct perf_event_attr *attr)
{
	u64 type = attr->sample_type;
	struct op_perf_layout layout = {
		.sample_type = type,
		.read_format = attr->read_format,
		.ip = word_of_field(type, PERF_SAMPLE_IP, PERF_SAMPLE_IDENTIFIER),
		.task = word_of_field(type, PERF_SAMPLE_TID, BEFORE_TIME & ~PERF_SAMPLE_TID),
		.time = word_of_field(type, PERF_SAMPLE_TIME, BEFORE_TIME),
		.cpu = word_of_field(type, PERF_SAMPLE_CPU, BEFORE_PERIOD & ~PERF_SAMPLE_CPU),
		.period = word_of_field(type, PERF_SAMPLE_PERIOD, BEFORE_PERIOD),
		.fixed_words =
			1 + __builtin_popcountll(type & (BEFORE_PERIOD | PERF_SAMPLE_PERIOD)),
	};

	if ((type & PERF_SAMPLE_CALLCHAIN) && !(type & (PERF_SAMPLE_READ | PERF_SAMPLE_RAW)))
		layout.chain_length = layout.fixed_words++;
	return layout;
}

bool op_perf_parse_variable_fields(const struct perf_event_header *record,
				   const struct op_perf_layout *layout, struct op_perf_sample *ret)
{
	struct words words = { (const u64 *)record, record->size / sizeof(u64),
			       layout->fixed_words };

	if (layout->sample_type & PERF_SAMPLE_READ)
		take_values(&words, layout->read_format, ret);
	ret->chain_length = take_if(&words, layout->sample_type & PERF_SAMPLE_CALLCHAIN);
	if (words.at > words.count || ret->chain_length > words.count - words.at)
		return false;
	ret->chain = words.items + words.at;
	return !(layout->sample_type & PERF_SAMPLE_RAW) || take_raw_data(&words, ret);
}

static void skip_branches(struct words *words, u64 branch_type)
{
	u64 count = take_if(words, true);

	take_if(words, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	words->at += MIN(count, words->count) *
		(BRANCH_WORDS + !!(branch_type & OP_PERF_BRANCH_COUNTERS));
}

/* Returns their ABI, and gives the index of the first. */
static u64 take_registers(struct words *words, bool are_there, u64 mask, size_t *first)
{
	u64 abi = take_if(words, are_there);

	*first = words->at;
	words->at += abi ? __builtin_popcountll(mask) : 0;
	if (abi & OP_PERF_REGS_ABI_SIMD) {
		u64 sizes[4];

		/* The count and the length of the vectors, and then of the predicates. */
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
			sizes[i] = take_if(words, true);
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i += 2)
			words->at += MIN(sizes[i], words->count) * MIN(sizes[i + 1], words->count);
	}
	return abi;
}

bool op_perf_parse_rest(const struct perf_event_header *record, const struct perf_event_attr *attr,
			struct op_perf_sample *sample, struct op_perf_user_stack *stack)
{
	struct words words = { (const u64 *)record, record->size / sizeof(u64),
			       sample->chain + sample->chain_length - (const u64 *)record };
	size_t registers, others, bytes;
	u64 type = attr->sample_type, room;

	if (type & PERF_SAMPLE_RAW)
		words.at += (sizeof(u32) + sample->raw_size + sizeof(u64) - 1) / sizeof(u64);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&words, attr->branch_sample_type);
	stack->mask = attr->sample_regs_user;
	stack->abi = take_registers(&words, type & PERF_SAMPLE_REGS_USER, stack->mask, &registers);
	room = take_if(&words, type & PERF_SAMPLE_STACK_USER);
	bytes = words.at;
	words.at += MIN(room / sizeof(u64), words.count);
	stack->size = take_if(&words, room);
	if (type & PERF_SAMPLE_CGROUP) {
		take_if(&words, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
		take_if(&words, type & PERF_SAMPLE_DATA_SRC);
		take_if(&words, type & PERF_SAMPLE_TRANSACTION);
		take_registers(&words, type & PERF_SAMPLE_REGS_INTR, attr->sample_regs_intr,
			       &others);
		take_if(&words, type & PERF_SAMPLE_PHYS_ADDR);
		sample->cgroup = take_if(&words, true);
	}
	if (words.at > words.count || room % sizeof(u64) || stack->size > room)
		return false;
	stack->registers = words.items + registers;
	stack->bytes = type & PERF_SAMPLE_STACK_USER ? (const u8 *)(words.items + bytes) : NULL;
	return true;
}

bool op_perf_parse_trailer(const struct perf_event_header *record, u64 sample_type,
			   struct op_perf_sample *ret)
{
	const u64 needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	size_t size = sizeof(u64) + op_perf_change_time_offset(sample_type);
	struct words words = { (const u64 *)record, record->size / sizeof(u64), 0 };
	u32 task[2], cpu[2];

	if ((sample_type & needed) != needed || record->size < sizeof(*record) + size)
		return false;
	words.at = words.count - size / sizeof(u64);
	take_pair_if(&words, true, task);
	*ret = (struct op_perf_sample){ .pid = task[0],
					.tid = task[1],
					.time = take_if(&words, true) };
	take_if(&words, sample_type & PERF_SAMPLE_ID);
	take_if(&words, sample_type & PERF_SAMPLE_STREAM_ID);
	take_pair_if(&words, sample_type & PERF_SAMPLE_CPU, cpu);
	ret->cpu = cpu[0];
	return true;
}

static bool has_text_at(const struct perf_event_header *record, size_t offset)
{
	return record->size > offset &&
		memchr((const char *)record + offset, 0, record->size - offset);
}

bool op_perf_change_is_whole(const struct perf_event_header *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
		return has_text_at(record, sizeof(struct mmap_record));
	case PERF_RECORD_CGROUP:
		return has_text_at(record, sizeof(struct op_perf_cgroup_record));
	case PERF_RECORD_MMAP2:
		return has_text_at(record, sizeof(struct op_perf_mmap2_record));
	case PERF_RECORD_COMM:
		return has_text_at(record, sizeof(struct op_perf_comm_record));
	case PERF_RECORD_KSYMBOL:
		return has_text_at(record, sizeof(struct ksymbol_record));
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return record->size >= sizeof(struct op_perf_fork_record);
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		return record->size >= sizeof(struct op_perf_throttle_record);
	case PERF_RECORD_LOST:
		return record->size >= sizeof(struct op_perf_lost_record);
	default:
		return true;
	}
}

u32 op_perf_parse_mapping(const struct perf_event_header *header, struct op_build_id *build_id,
			  struct op_mapping *ret)
{
	const struct op_perf_mmap2_record *record = (const void *)header;
	const struct mmap_record *old = (const void *)header;

	*build_id = (struct op_build_id){};
	*ret = (struct op_mapping){ .start = old->start,
				    .end = old->start + old->size,
				    .offset = old->offset,
				    .path = old->path,
				    .build_id = build_id->hex };
	if (header->type == PERF_RECORD_MMAP)
		return old->pid;
	ret->path = record->path;
	ret->is_shared = record->flags & MAP_SHARED;
	if (header->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		op_build_id_set(build_id, record->build_id,
				MIN(record->build_id_size, sizeof(record->build_id)));
	} else {
		ret->inode = record->inode;
		ret->device = makedev(record->major, record->minor);
		ret->generation = (u32)record->generation;
	}
	return record->pid;
}

void op_perf_apply_ksymbol(struct op_dynamic_code *code, const struct perf_event_header *header,
			   u64 time)
{
	const struct ksymbol_record *record = (const void *)header;
	struct op_dynamic_range range = { .start = record->address,
					  .size = record->size,
					  .name = record->name,
					  .is_bpf = record->type == PERF_RECORD_KSYMBOL_TYPE_BPF };

	op_dynamic_code_change(code, range, record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
			       time);
}
