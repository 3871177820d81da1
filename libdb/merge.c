// SPDX-License-Identifier: GPL-2.0-or-later
#include "libdb/merge.h"

/* Says for 64 stored frames, by their IDs, which of them the part has too. */
struct frame_group {
	u64 matches; /* a bit for each */
	size_t first_match; /* the number of matches in all groups before it */
};

struct wanted_sample {
	struct {
		u32 frame, task, event, cpu;
		u64 flags;
	} key;
	u32 sample;
};

struct merger {
	struct op_sql *sql;
	const struct op_session *part;
	const struct op_row_ids *ids;
	const struct op_frame_tree *tree;
	OP_ARRAY(struct frame_group) groups;
	OP_ARRAY(u32) matches; /* the part's frames that the file has, in the order of their IDs */
	struct op_table samples;
};

/* Returns OP_NONE if the part has no frame like the one with @id. */
static inline u32 frame_like(const struct merger *merger, u64 id)
{
	const struct frame_group *group;
	u64 bit = 1ULL << id % 64;

	if (id / 64 >= merger->groups.count)
		return OP_NONE;
	group = &merger->groups.items[id / 64];
	if (!(group->matches & bit))
		return OP_NONE;
	return merger->matches
		.items[group->first_match + __builtin_popcountll(group->matches & (bit - 1))];
}

/* The IDs must come in their order. Returns false without memory. */
static bool add_match(struct merger *merger, u32 id, u32 frame)
{
	while (merger->groups.count <= id / 64) {
		if (!op_array_push(&merger->groups,
				   ((struct frame_group){ 0, merger->matches.count })))
			return false;
	}
	merger->groups.items[id / 64].matches |= 1ULL << id % 64;
	merger->ids->frames[frame] = id;
	return op_array_push(&merger->matches, frame);
}

static bool match_frame(void *context, sqlite3_value **columns)
{
	struct merger *merger = context;
	u64 id = sqlite3_value_int64(columns[0]), caller = sqlite3_value_int64(columns[1]);
	struct op_frame_row like = { frame_like(merger, caller), OP_NONE };
	u32 frame;

	if (!id || id >= OP_NONE || (caller && like.caller == OP_NONE))
		return true;
	like.location = (u32)sqlite3_value_int64(columns[2]) - 1;
	frame = op_frame_tree_find(merger->tree, like);
	if (frame == OP_NONE || add_match(merger, (u32)id, frame))
		return true;
	op_sql_fail(merger->sql, op_error_no_memory());
	return false;
}

/* Returns whether it has added to the row's count. */
static bool match_sample(const struct merger *merger, struct op_packed_page *page, u32 row)
{
	struct wanted_sample wanted = { .key = { frame_like(merger,
							    page->columns[OP_PACKED_FRAME][row]),
						 (u32)page->columns[OP_PACKED_TASK][row] - 1,
						 (u32)page->columns[OP_PACKED_EVENT][row] - 1,
						 (u32)page->columns[OP_PACKED_CPU][row],
						 page->columns[OP_PACKED_FLAGS][row] } };
	const struct wanted_sample *found =
		wanted.key.frame == OP_NONE ? NULL : op_table_look_up(&merger->samples, &wanted);
	s64 *count = &page->columns[OP_PACKED_COUNT][row];

	if (!found || merger->ids->samples[found->sample] || *count > OP_MAX_TOTAL)
		return false;
	merger->ids->samples[found->sample] = page->first + row;
	*count += (s64)merger->part->samples.items[found->sample].count;
	return true;
}

static bool match_page(void *context, sqlite3_value **columns)
{
	const struct merger *merger = context;
	struct op_packed_page page;
	bool has_changed = false;

	if (!op_db_unpack_page(&page, columns, OP_NR_SAMPLE_COLUMNS))
		op_sql_fail(merger->sql, op_db_damaged(merger->sql->shown, OP_DB_BAD_PAGE));
	for (u32 row = 0; row < page.size; row++)
		has_changed |= match_sample(merger, &page, row);
	if (has_changed)
		op_sql_put_page(merger->sql, PUT_SAMPLE_PAGE, &page, OP_NR_SAMPLE_COLUMNS);
	return !merger->sql->error;
}

/* Samples with details stay apart. Only a session with times has them, and that grows anyway. */
static bool index_samples(struct merger *merger)
{
	for (u32 i = 0; i < merger->part->samples.count; i++) {
		const struct op_sample_row *row = &merger->part->samples.items[i];
		struct wanted_sample *entry,
			wanted = { .key = { row->frame, row->task, row->event, row->cpu,
					    row->flags } };

		if (row->detail != OP_NONE || !merger->ids->frames[row->frame])
			continue;
		entry = op_table_get(&merger->samples, &wanted.key);
		if (!entry)
			return false;
		entry->sample = i;
	}
	return true;
}

static void scan(struct merger *merger, const char *query, op_db_row_taker *take)
{
	struct op_sql *sql = merger->sql;

	if (!sql->error && !op_db_scan(sql->db, query, take, merger))
		op_sql_fail(sql, op_db_error(sql->db, sql->shown));
}

void op_db_merge(struct op_sql *sql, const struct op_frame_tree *tree, const struct op_row_ids *ids)
{
	struct merger merger = { .sql = sql,
				 .part = tree->session,
				 .ids = ids,
				 .tree = tree,
				 .samples = OP_TABLE(struct wanted_sample) };

	scan(&merger, OP_DB_FRAME_ROWS, match_frame);
	if (!index_samples(&merger))
		op_sql_fail(sql, op_error_no_memory());
	if (merger.samples.count)
		scan(&merger, OP_DB_SAMPLE_PAGES, match_page);
	free(merger.groups.items);
	free(merger.matches.items);
	op_table_clear(&merger.samples);
}
