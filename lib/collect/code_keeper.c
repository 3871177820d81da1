// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/code_keeper.h"

/*
 * The kernel's own code stays, so copying it can wait until a short run has ended. Modules and BPF
 * programs may go at any time.
 */
#define BATCH_INTERVAL (30 * NSEC_PER_SEC)

struct sampled_function {
	struct op_frame key;
	u32 samples;
};

void op_code_keeper_forget_session(struct op_code_keeper *keeper)
{
	op_table_clear(&keeper->functions);
	op_array_clear(&keeper->wanted);
	op_array_clear(&keeper->list);
	op_array_clear(&keeper->is_done);
	keeper->logged = 0;
}

/* Returns whether more samples at that location could make a difference. */
static bool count_sample(struct op_code_keeper *keeper, struct op_frame location)
{
	struct sampled_function *function;
	char spare[OP_STAND_IN_SIZE];
	struct op_symbol_row symbol;

	if (!op_image_kind_is_kernel(location.image->row.kind) ||
	    !op_image_find_symbol(location.image, location.address, spare, &symbol))
		return false;
	location.address = symbol.address;
	function = op_table_get(&keeper->functions, &location);
	if (!function || function->samples == OP_MIN_SAMPLES_FOR_CODE)
		return false;
	if (++function->samples == OP_MIN_SAMPLES_FOR_CODE)
		op_array_push(&keeper->wanted, location);
	return true;
}

static void count_samples(struct op_code_keeper *keeper, const struct op_collector *collector)
{
	const struct op_collected_location *locations = collector->locations.entries;
	const struct op_log_piece *pieces = collector->pieces.entries;
	struct op_cursor record = op_bytes_cursor(&collector->records[OP_LOG_SAMPLES]);
	bool has_times = collector->keeps_times;
	struct op_logged_sample sample;
	u8 *is_done;

	if (keeper->segment != collector->segment)
		keeper->is_done.count = 0;
	keeper->segment = collector->segment;
	if (keeper->is_done.count < collector->locations.count &&
	    !op_array_extend(&keeper->is_done, collector->locations.count - keeper->is_done.count))
		return;
	is_done = keeper->is_done.items;
	while (op_log_take_sample(&record, has_times, &sample)) {
		u32 own = sample.head->nr_pieces ? sample.pieces[0] : OP_NONE;

		if (own == OP_NONE)
			continue;
		if (own & OP_LOG_PIECE)
			own = pieces[own & ~OP_LOG_PIECE].locations[0];
		for (u64 i = 0; !is_done[own] && i < sample.count; i++)
			is_done[own] = !count_sample(keeper, locations[own].key);
	}
}

static void copy_function(struct op_code_keeper *keeper, struct op_frame start)
{
	size_t before = keeper->list.count;
	char spare[OP_STAND_IN_SIZE];
	struct op_symbol_row symbol;

	if (before < OP_MAX_BUNDLE_BYTES &&
	    op_image_find_symbol(start.image, start.address, spare, &symbol) &&
	    op_code_copy(&keeper->code, start.image, &symbol, &keeper->list) &&
	    keeper->list.count <= OP_MAX_BUNDLE_BYTES)
		return;
	keeper->list.count = before;
	if (start.image->module_file)
		op_module_file_lacks_code(start.image->module_file);
}

void op_code_keeper_update(struct op_code_keeper *keeper, struct op_collector *collector,
			   bool is_ring)
{
	size_t left = 0;
	bool takes_all;

	if (!keeper->code.map || collector->skips_names)
		return;
	if (!keeper->next_batch) {
		keeper->functions = OP_TABLE(struct sampled_function);
		keeper->next_batch = op_now() + BATCH_INTERVAL;
	}
	takes_all = keeper->is_urgent || op_now() >= keeper->next_batch;
	/* What is still hot will soon be wanted again. */
	if (is_ring && !keeper->is_urgent && keeper->list.count > OP_MAX_BUNDLE_BYTES / 2)
		op_code_keeper_forget_session(keeper);
	if (is_ring && takes_all)
		keeper->logged = 0;
	count_samples(keeper, collector);
	op_array_for_each(start, &keeper->wanted) {
		if (takes_all || start->image != keeper->code.map->kernel)
			copy_function(keeper, *start);
		else
			keeper->wanted.items[left++] = *start;
	}
	keeper->wanted.count = left;
	op_elf_close(&keeper->code.kcore);
	if (keeper->logged < keeper->list.count)
		op_bundle_log((struct op_cursor){ keeper->list.items + keeper->logged,
						  keeper->list.items + keeper->list.count, false },
			      &collector->records[OP_LOG_FILES]);
	keeper->logged = keeper->list.count;
	keeper->is_urgent = false;
	if (takes_all)
		keeper->next_batch = op_now() + BATCH_INTERVAL;
}
