// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/perf/backlog.h"

static size_t words_for(size_t bytes)
{
	return (bytes + sizeof(u64) - 1) / sizeof(u64);
}

bool op_perf_backlog_push(struct op_perf_backlog *backlog, const struct perf_event_header *record,
			  u64 label, const struct op_perf_user_stack *stack)
{
	const u64 *words = (const u64 *)record;
	/* The size of the room is just before the stack, and that of its contents just after. */
	size_t start = stack && stack->size ? (const u64 *)stack->bytes - words : 0;
	size_t used = start ? words_for(stack->size) : 0;
	size_t unused = start ? words[start - 1] / sizeof(u64) - used : 0;
	size_t size = record->size - unused * sizeof(u64), head = (start + used) * sizeof(u64);
	u64 *copy = op_array_extend(&backlog->words, 1 + words_for(size));
	struct perf_event_header header = { record->type, record->misc, size };

	if (!copy)
		return false;
	*copy++ = label;
	memcpy(copy, words, head);
	memcpy(copy + start + used, words + start + used + unused, size - head);
	memcpy(copy, &header, sizeof(header));
	if (start)
		copy[start - 1] = used * sizeof(u64);
	return true;
}

const struct perf_event_header *op_perf_backlog_first(const struct op_perf_backlog *backlog,
						      u64 *label)
{
	if (!backlog->words.count)
		return NULL;
	*label = backlog->words.items[backlog->first];
	return (const void *)&backlog->words.items[backlog->first + 1];
}

void op_perf_backlog_drop_first(struct op_perf_backlog *backlog)
{
	const struct perf_event_header *record =
		(const void *)&backlog->words.items[backlog->first + 1];
	size_t left;

	backlog->first += 1 + words_for(record->size);
	left = backlog->words.count - backlog->first;
	if (left > backlog->first)
		return;
	memmove(backlog->words.items, backlog->words.items + backlog->first, left * sizeof(u64));
	backlog->words.count = left;
	backlog->first = 0;
	if (!left)
		op_array_clear(&backlog->words);
}
