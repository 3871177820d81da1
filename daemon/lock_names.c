// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/ioctl.h>

#include "daemon/lock_names.h"
#include "lib/base/text.h"
#include "lib/symbols/lock_routines.h"

/* Before the locking code come our probe and the wake-up, or helpers that the slow path calls. */
#define MAX_FRAMES_IN_PROBE 14
#define MAX_FRAMES_IN_TICK 6
#define MAX_CACHED 262144
/* After this long without a waiter, an address may be that of another lock. */
#define LOCK_MEMORY_NS NSEC_PER_SEC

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
	bool is_run_queue;
	bool is_of_probe; /* a function that starts or ends the frames of our probes */
	u64 last_wait;
	const char *alias; /* of a call site: the name of the first one that has shared a lock with
			      it */
};

void op_lock_names_init(struct op_lock_names *names, struct op_kernel_watch *kernel)
{
	struct op_slab_layout layout;

	*names = (struct op_lock_names){ .kernel = kernel };
	/* Without this, such locks merely go by the functions that take them. */
	if (op_object_names_init(&names->objects, OP_BTF_DIR, &layout))
		ioctl(kernel->buffer, OP_IOC_SLAB_LAYOUT, &layout);
}

void op_lock_names_deinit(struct op_lock_names *names)
{
	op_table_clear(&names->functions);
	op_table_clear(&names->symbols);
	op_table_clear(&names->call_sites);
	op_table_clear(&names->members);
	op_table_clear(&names->locks);
	op_object_names_deinit(&names->objects);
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
		function->is_of_probe =
			op_function_fits(symbol.name, "op_lock_* on_begin on_end traceiter_*");
		function->roles = frame.image == names->kernel->map.kernel ||
				op_starts_with(symbol.name, "op_unlock_") ?
			op_lock_roles(symbol.name) :
			0;
	}
	return function;
}

/* Code that is no lock of the kernel's may pass the tracepoints too. */
static u32 length_of_probe(struct op_lock_names *names, const struct op_sample_record *sample,
			   u32 reach)
{
	while (reach && !function_at(names, sample, reach - 1, false)->is_of_probe)
		reach--;
	return reach < sample->nr_kernel ? reach : 0;
}

/*
 * A tick may find a waiter deep in the scheduler, which takes locks of its own. Returns the level
 * at which the outermost locking code begins, or 0.
 */
static u32 find_outermost_lock(struct op_lock_names *names, const struct op_sample_record *sample)
{
	u32 level = sample->nr_kernel;

	while (level && !(function_at(names, sample, level - 1, true)->roles & OP_ROLE_LOCKING))
		level--;
	while (level && function_at(names, sample, level - 1, true)->roles)
		level--;
	return level;
}

/* Returns how many inner frames belong to the locking code, and sets *@roles to what those do. */
static u32 find_locking_code(struct op_lock_names *names, const struct op_lock_record *record,
			     const struct op_sample_record *sample, unsigned int *roles)
{
	bool is_tick = record->flags & OP_LOCK_TICK;
	u32 reach = is_tick ? MAX_FRAMES_IN_TICK : MAX_FRAMES_IN_PROBE, level = 0;
	unsigned int starts = OP_ROLE_LOCKING;

	if (record->flags & OP_LOCK_BY_WAKE)
		starts = OP_ROLE_RELEASES;
	else if (is_tick && !record->type)
		starts = OP_ROLE_SPINS;
	else if (record->event == OP_LOCK_HOLD && (record->flags & OP_LOCK_UNFINISHED))
		starts = OP_ROLE_SLEEPS;
	if (is_tick && record->event == OP_LOCK_WAITER && record->type > OP_LOCK_RWLOCK_WRITE)
		level = find_outermost_lock(names, sample);
	reach = MIN(level + reach, sample->nr_kernel);
	while (level < reach && !(function_at(names, sample, level, is_tick)->roles & starts))
		level++;
	*roles = 0;
	if (level == reach)
		return is_tick ? 0 : length_of_probe(names, sample, reach);
	for (; level < sample->nr_kernel; level++) {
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
	/* The kernel may answer with the mark of a section, which lies at the same address. */
	if (op_starts_with(symbol.name, "__start_") || op_starts_with(symbol.name, "__stop_"))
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
	known = look_up(&names->locks, item->record.lock, item->record.type);
	known->is_run_queue |= is_taken;
	return known->is_run_queue;
}

static const char *member_at(struct op_lock_names *names, const struct op_lock_item *item)
{
	const struct op_lock_record *record = &item->record;
	struct known *known = look_up(&names->members,
				      (u64)record->type << 32 | (u32)record->object_size << 16 |
					      record->object_offset,
				      item->sample->epoch);

	if (!known->is_filled)
		known->name = op_object_lock_name(&names->objects, record, item->sample->epoch,
						  strings_of(names));
	known->is_filled = true;
	return known->name;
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
	if (item->record.home == OP_LOCK_IN_OBJECT)
		return member_at(names, item);
	if (item->record.home == OP_LOCK_ASK_KALLSYMS && item->record.lock)
		return symbol_at(names, item->record.lock, item->sample->epoch);
	return NULL;
}

static enum op_lock_type type_by_roles(unsigned int roles)
{
	if (roles & OP_ROLE_AWAITS_READ_LOCK)
		return OP_LOCK_RWLOCK_READ;
	if (roles & OP_ROLE_AWAITS_WRITE_LOCK)
		return OP_LOCK_RWLOCK_WRITE;
	if (roles & OP_ROLE_AWAITS_SPINLOCK)
		return OP_LOCK_SPINLOCK;
	return roles & OP_ROLE_AWAITS_RWSEM ? OP_LOCK_RWSEM_WRITE : OP_LOCK_NONE;
}

bool op_lock_names_describe(struct op_lock_names *names, const struct op_lock_record *record,
			    const struct op_sample_record *sample, struct op_lock_item *ret)
{
	unsigned int roles;
	u32 inner;

	*ret = (struct op_lock_item){ .record = *record };
	if (!sample)
		return true;
	inner = find_locking_code(names, record, sample, &roles);
	ret->starts_at_pc = (record->flags & OP_LOCK_TICK) && !inner;
	ret->sample = without_inner_frames(sample, inner);
	/* A reader that finds a per-CPU rwsem blocked wakes its writer too. */
	if ((record->flags & OP_LOCK_BY_WAKE) &&
	    (roles & (OP_ROLE_RELEASES | OP_ROLE_TAKES_PERCPU)) != OP_ROLE_RELEASES)
		ret->record.lock = 0;
	if (record->event == OP_LOCK_WAITER && !record->type)
		ret->record.type = type_by_roles(roles);
	if (ret->sample && ret->record.type)
		ret->name = own_name(names, ret, roles);
	return ret->sample;
}

/* All the places that wait for one lock without a name call it what the first of them did. */
static const char *shared_name(struct op_lock_names *names, const struct op_lock_item *item,
			       const char *own)
{
	struct known *lock = look_up(&names->locks, item->record.lock, 0);

	if (!lock->name || llabs((s64)(item->record.time - lock->last_wait)) > LOCK_MEMORY_NS)
		lock->name = own;
	lock->last_wait = item->record.time;
	return lock->name;
}

const char *op_lock_name(struct op_lock_names *names, const struct op_lock_item *item)
{
	const struct op_sample_record *sample = item->sample;
	const char *name = item->name, *taker = NULL;
	struct known *site = NULL;

	if (sample->nr_kernel) {
		taker = function_at(names, sample, 0, item->starts_at_pc)->name;
		site = look_up(&names->call_sites, sample->frames[0], sample->epoch);
	}
	if (!name && item->record.lock)
		name = shared_name(names, item, site && site->alias ? site->alias : taker);
	if (site && item->record.lock) {
		site->varies |= site->is_filled && site->name != name;
		site->is_filled = true;
		site->name = name;
		site->alias = site->alias ?: item->name ? NULL : name;
	} else if (site && !name && !site->varies) {
		name = site->name;
	}
	return name ?: taker ?: op_strings_add(strings_of(names), "[unknown]");
}
