// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/import/perf_off_cpu.h"

/* Newer versions have the task, the period, the call chain and the cgroup in the raw data. */
static bool has_raw_form(const struct perf_event_attr *attr)
{
	return (attr->sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_READ)) ==
		PERF_SAMPLE_RAW;
}

struct perf_event_attr op_off_cpu_plain_attr(struct perf_event_attr attr)
{
	const u64 fixed = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
		PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
		PERF_SAMPLE_CPU;

	if (has_raw_form(&attr))
		attr.sample_type = (attr.sample_type & (fixed | PERF_SAMPLE_CGROUP)) |
			PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
	return attr;
}

static bool unpack_raw_data(const struct op_perf_sample *sample, const struct op_perf_layout *plain,
			    u64 *words)
{
	struct op_cursor raw = { .at = sample->raw, .end = sample->raw + sample->raw_size }, chain;
	struct perf_event_header *head = (void *)words;
	u64 *end = &words[plain->fixed_words];

	words[plain->task] = op_cursor_number(&raw, sizeof(u64));
	words[plain->period] = op_cursor_number(&raw, sizeof(u64));
	words[plain->chain_length] = op_cursor_number(&raw, sizeof(u64));
	if (raw.has_overrun || words[plain->chain_length] > op_cursor_left(&raw) / sizeof(u64))
		return false;
	chain = op_cursor_take(&raw, words[plain->chain_length] * sizeof(u64));
	if (plain->ip)
		words[plain->ip] =
			words[plain->chain_length] > 1 ? op_word_at(chain.at, sizeof(u64)) : 0;
	end = mempcpy(end, chain.at, op_cursor_left(&chain));
	if (plain->sample_type & PERF_SAMPLE_CGROUP)
		*end++ = op_cursor_number(&raw, sizeof(u64));
	head->size = (u16)((end - words) * sizeof(u64));
	head->misc = PERF_RECORD_MISC_USER;
	return true;
}

bool op_off_cpu_make_plain(const struct perf_event_header *record,
			   const struct perf_event_attr *attr, u64 end, u64 *ret)
{
	struct perf_event_attr plain_attr = op_off_cpu_plain_attr(*attr);
	struct op_perf_layout layout = op_perf_layout_of(attr),
			      plain = op_perf_layout_of(&plain_attr);
	struct op_perf_sample sample = {};

	if (!op_perf_parse_sample(record, &layout, &sample))
		return false;
	memcpy(ret, record, record->size);
	ret[layout.time] = MIN(sample.time, end);
	return !has_raw_form(attr) || unpack_raw_data(&sample, &plain, ret);
}
