// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/lock_names.h"
#include "lib/base/text.h"
#include "lib/symbols/lock_routines.h"

/* Before the locking code come our probe and the wake-up, or helpers that the slow path calls. */
#define MAX_FRAMES_IN_PROBE 12
#define MAX_FRAMES_IN_TICK 4
#define MAX_CACHED 262144

/* An entry of any of the tables. */
struct known {
	struct {
		u64 address;
		u64 epoch;
	} key;
	const char *name; /* or NULL */
	unsigned int roles;
	bool is_filled;
	bool varies; /* the call site has waited for locks of different names */
};

void op_lock_names_deinit(struct op_lock_names *names)
{
	op_table_clear(&names->functions);
	op_table_clear(&names->symbols);
	op_table_clear(&names->call_sites);
	op_table_clear(&names->run_queues);
}

static struct op_strings *strings_of(const struct op_lock_names *names)
{
	return &names->kernel->recording->images.strings;
}

/* Without memory this returns a spare entry, so that the answer is only not remembered. */
static struct known *look_up(struct op_table *table, u64 address, u32 epoch)
{
	static struct known spare;

	if (!table->entry_size || table->count >= MAX_CACHED) {
		op_table_clear(table);
		*table = OP_TABLE(struct known);
	}
	spare = (struct known){ .key = { address, epoch } };
	return op_table_get(table, &spare.key) ?: &spare;
}

/* The entry holds until the next look-up. */
static const struct known *function_at(struct op_lock_names *names,
				       const struct op_sample_record *sample, u32 level,
				       bool starts_at_pc)
{
	u64 address = sample->frames[level] - (level || !starts_at_pc);
	struct known *function = look_up(&names->functions, address, sample->epoch);
	struct op_frame frame = {};
	struct op_symbol_row symbol;

	if (function->is_filled)
		return function;
	function->is_filled = true;
	/* The same error comes again when the stack is resolved, and is returned then. */
	if (!op_kernel_map_find_core(&names->kernel->map, address, &frame))
		op_error_destroy(op_kernel_watch_resolve(
			names->kernel, address, (struct op_moment){ sample->epoch, sample->time },
			&frame));
	if (frame.image &&
	    op_image_find_symbol(frame.image, frame.address, (char[OP_STAND_IN_SIZE]){}, &symbol)) {
		function->name = op_strings_format(strings_of(names), "%.*s()",
						   (int)strcspn(symbol.name, "."), symbol.name);
		function->roles =
			frame.image == names->kernel->map.kernel ? op_lock_roles(symbol.name) : 0;
	}
	return function;
}

/* Returns how many inner frames belong to the locking code, and sets *@roles to what those do. */
static u32 find_locking_code(struct op_lock_names *names, const struct op_lock_record *record,
			     const struct op_sample_record *sample, unsigned int *roles)
{
	bool is_tick = record->event == OP_LOCK_TICK;
	u32 reach = is_tick ? MAX_FRAMES_IN_TICK : MAX_FRAMES_IN_PROBE, level = 0;
	unsigned int starts = OP_ROLE_LOCKING;

	if (record->event == OP_LOCK_WAKE)
		starts = OP_ROLE_RELEASES;
	else if (is_tick && !record->type)
		starts = OP_ROLE_AWAITS_SPINLOCK;
	reach = MIN(reach, sample->nr_kernel);
	while (level < reach && !(function_at(names, sample, level, is_tick)->roles & starts))
		level++;
	/* Any other tick loses only the frames that say nothing about its own work. */
	level = level < reach ? level : 0;
	for (*roles = 0; level < sample->nr_kernel; level++) {
		unsigned int more = function_at(names, sample, level, is_tick)->roles;

		if (!more)
			break;
		*roles |= more;
	}
	return MIN(level, MAX(sample->nr_kernel, 1U) - 1);
}

static struct op_sample_record *without_inner_frames(const struct op_sample_record *sample,
						     u32 count)
{
	size_t size = sample->header.size - count * sizeof(u64);
	struct op_sample_record *copy = malloc(size);

	if (!copy)
		return NULL;
	*copy = *sample;
	copy->header.size = size;
	copy->nr_kernel -= count;
	memcpy(copy->frames, sample->frames + count, size - sizeof(*copy));
	return copy;
}

/* A module that has come since the wait may lie where the lock was. */
static const char *symbol_at(struct op_lock_names *names, u64 address, u32 epoch)
{
	struct known *known = look_up(&names->symbols, address, epoch);
	struct op_kallsym symbol;
	int length;

	if (known->is_filled)
		return known->name;
	known->is_filled = true;
	if (!op_kallsyms_find(names->kernel->buffer, address, &symbol) ||
	    (symbol.module[0] && symbol.epoch != epoch))
		return NULL;
	length = (int)strcspn(symbol.name, ".");
	known->name = op_strings_format(strings_of(names),
					address == symbol.start ? "%.*s" : "%.*s+%#" PRIx64, length,
					symbol.name, address - symbol.start);
	return known->name;
}

/* The scheduler's core has the function that locks a run queue inlined, so no stack shows it. */
static bool is_run_queue_lock(struct op_lock_names *names, const struct op_lock_item *item,
			      unsigned int roles)
{
	const char *taker = item->sample->nr_kernel ?
		function_at(names, item->sample, 0, item->starts_at_pc)->name :
		NULL;
	bool is_taken = (roles & OP_ROLE_TAKES_RUN_QUEUE) ||
		op_list_has("__schedule(),__task_rq_lock(),sched_tick(),scheduler_tick()",
			    taker ?: "-");
	struct known *known;

	if (!item->record.lock)
		return is_taken;
	known = look_up(&names->run_queues, item->record.lock, 0);
	known->is_filled |= is_taken;
	return known->is_filled;
}

/* Returns NULL if only the function that takes the lock can name it. */
static const char *own_name(struct op_lock_names *names, const struct op_lock_item *item,
			    unsigned int roles)
{
	static const char *const homes[OP_NR_LOCK_HOMES] = {
		[OP_LOCK_MMAP_LOCK] = "mmap_lock",
		[OP_LOCK_SIGLOCK] = "siglock",
		[OP_LOCK_ZONE_LOCK] = "zone_lock",
	};

	if (homes[item->record.home])
		return op_strings_add(strings_of(names), homes[item->record.home]);
	if (item->record.type == OP_LOCK_SPINLOCK && is_run_queue_lock(names, item, roles))
		return op_strings_add(strings_of(names), "rq_lock");
	if (item->record.home == OP_LOCK_ASK_KALLSYMS && item->record.lock)
		return symbol_at(names, item->record.lock, item->sample->epoch);
	return NULL;
}

/* In its first loops, the slow path still has the lock where its caller put it. */
static void judge_untraced_tick(struct op_lock_names *names, struct op_lock_record *record,
				const struct op_sample_record *sample, unsigned int roles)
{
	bool is_in_slow_path = sample->nr_kernel &&
		(function_at(names, sample, 0, true)->roles & OP_ROLE_AWAITS_SPINLOCK);

	if (roles & OP_ROLE_AWAITS_SPINLOCK)
		record->type = OP_LOCK_SPINLOCK;
	if (is_in_slow_path && (s64)record->lock < 0 && record->lock % sizeof(u32) == 0)
		return;
	record->lock = 0;
	record->home = OP_LOCK_UNKNOWN_HOME;
}

bool op_lock_names_describe(struct op_lock_names *names, const struct op_lock_record *record,
			    const struct op_sample_record *sample, struct op_lock_item *ret)
{
	unsigned int roles;
	u32 inner = find_locking_code(names, record, sample, &roles);

	*ret = (struct op_lock_item){
		.record = *record,
		.is_no_release = record->event == OP_LOCK_WAKE && !(roles & OP_ROLE_RELEASES),
		.starts_at_pc = record->event == OP_LOCK_TICK && !inner,
		.sample = without_inner_frames(sample, inner),
	};
	if (record->event == OP_LOCK_TICK && !record->type)
		judge_untraced_tick(names, &ret->record, sample, roles);
	if (ret->sample && ret->record.type)
		ret->name = own_name(names, ret, roles);
	return ret->sample;
}

const char *op_lock_name(struct op_lock_names *names, const struct op_lock_item *item)
{
	const struct op_sample_record *sample = item->sample;
	const char *name = item->name;
	struct known *site;

	if (!sample->nr_kernel)
		return name ?: op_strings_add(strings_of(names), "[unknown]");
	site = look_up(&names->call_sites, sample->frames[0], sample->epoch);
	if (item->record.lock) {
		site->varies |= site->is_filled && site->name != name;
		site->is_filled = true;
		site->name = name;
	} else if (!name && !site->varies) {
		name = site->name;
	}
	name = name ?: function_at(names, sample, 0, item->starts_at_pc)->name;
	return name ?: op_strings_add(strings_of(names), "[unknown]");
}
