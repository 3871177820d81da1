// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/placeholder.h"
#include "lib/perf/frames.h"

struct deferred_record {
	struct perf_event_header header;
	u64 cookie;
	u64 count;
	u64 addresses[];
};

struct deferred_chain {
	u64 key; /* its cookie */
	size_t first;
	size_t count;
};

/* The kernel's or the user's part of a call chain. */
struct chain_part {
	const u64 *addresses;
	u64 count;
	u64 meaning; /* see cutter.h */
};

static struct op_frame resolve_in_kernel(struct op_kernel_map *map, u64 address, u64 time)
{
	struct op_frame frame;

	if (op_kernel_map_find_core(map, address, &frame))
		return frame;
	if (!map->start)
		return (struct op_frame){ map->kernel, 0 };
	if (op_kernel_map_find_other(map, address, (struct op_moment){ time, time }, &frame))
		return frame;
	return op_kernel_map_unknown(map);
}

static struct op_frame resolve(struct op_cutter *cutter, u64 meaning, u64 address)
{
	struct op_perf_code *code = container_of(cutter, struct op_perf_code, cutter);

	if (meaning & OP_MEANING_KERNEL)
		return resolve_in_kernel(&code->kernel, address, code->sample->raw.time);
	return op_processes_resolve(&code->processes, code->sample->process, address);
}

void op_perf_code_init(struct op_perf_code *code, struct op_collector *collector,
		       struct op_machine *machine)
{
	*code = (struct op_perf_code){ .cutter = { collector, collector->memo, resolve, 0 },
				       .deferred.by_cookie = OP_TABLE(struct deferred_chain) };
	op_processes_init(&code->processes, collector->images, machine);
	op_kernel_map_init(&code->kernel, collector->images);
}

void op_perf_code_deinit(struct op_perf_code *code)
{
	op_kernel_map_deinit(&code->kernel);
	op_processes_deinit(&code->processes);
	op_table_clear(&code->deferred.by_cookie);
	free(code->deferred.addresses.items);
}

bool op_perf_code_add_deferred(struct op_perf_code *code, const struct perf_event_header *header)
{
	const struct deferred_record *record = (const void *)header;
	struct op_deferred_chains *all = &code->deferred;
	struct deferred_chain *chain;
	u64 *addresses;

	if (header->size < sizeof(*record) ||
	    record->count > (header->size - sizeof(*record)) / sizeof(u64))
		return true;
	chain = op_table_get(&all->by_cookie, &record->cookie);
	addresses = op_array_extend(&all->addresses, record->count);
	if (!chain || !addresses)
		return false;
	chain->first = addresses - all->addresses.items;
	chain->count = record->count;
	memcpy(addresses, record->addresses, record->count * sizeof(u64));
	return true;
}

/* Moves past marks. Returns false at one that says that the rest is deferred. */
static _always_inline_ bool skip_marks(struct chain_part *part)
{
	while (part->count && *part->addresses >= PERF_CONTEXT_MAX) {
		part->count--;
		if (*part->addresses++ == OP_PERF_CONTEXT_USER_DEFERRED)
			return false;
	}
	return true;
}

/* Replaces @user, which is a cookie, with the addresses that it stands for. */
static _noinline_ struct chain_part find_deferred(struct op_perf_frames *sample,
						  const struct op_perf_code *code,
						  struct chain_part user)
{
	const struct deferred_chain *chain =
		user.count ? op_table_find(&code->deferred.by_cookie, user.addresses) : NULL;

	sample->is_cut = user.count && !chain;
	user.addresses = chain ? &code->deferred.addresses.items[chain->first] : NULL;
	user.count = chain ? chain->count : 0;
	skip_marks(&user);
	return user;
}

/*
 * In a call chain, a mark says whether kernel or user addresses follow. The first address after a
 * mark is an interrupted instruction, and the others are return addresses.
 */
static _always_inline_ void split_chain(struct op_perf_frames *sample,
					const struct op_perf_code *code, struct chain_part *kernel,
					struct chain_part *user)
{
	const u64 *at = sample->raw.chain, *end = at + sample->raw.chain_length;

	if (at < end && *at == PERF_CONTEXT_KERNEL) {
		kernel->addresses = ++at;
		while (at < end && *at < PERF_CONTEXT_MAX)
			at++;
		kernel->count = at - kernel->addresses;
	}
	user->addresses = at;
	user->count = end - at;
	if (!skip_marks(user))
		*user = find_deferred(sample, code, *user);
}

/* The stack ends at the first address that is not in executable memory. */
static _always_inline_ void add_part(struct op_perf_frames *sample, struct op_perf_code *code,
				     struct chain_part part)
{
	u32 count = (u32)MIN(part.count, OP_MAX_DEPTH + 1 - sample->depth);

	if (!count)
		return;
	code->cutter.unused = 0;
	sample->end =
		op_cutter_add(&code->cutter, part.meaning, part.addresses, count, sample->end);
	sample->depth += count - code->cutter.unused;
}

static void add_frames(struct op_perf_frames *sample, struct op_perf_code *code,
		       const struct op_frame *frames, u32 count)
{
	struct op_collector *collector = code->cutter.collector;
	u32 nr_pieces = count && frames->image ?
		op_collector_pieces(collector, frames, count, sample->end) :
		0;

	collector->records[OP_LOG_SAMPLES].no_memory |= count && !nr_pieces;
	sample->end += nr_pieces;
	sample->depth += count;
}

static bool starts_in_code(struct op_perf_code *code, struct chain_part user)
{
	return user.count && resolve(&code->cutter, user.meaning, user.addresses[0]).image;
}

/*
 * Adds the frames from the copy of the stack, without the first if @has_pc says that the sample has
 * one in its place. Returns false, and adds none, if the chain's @user part is to be used instead.
 */
static _noinline_ bool add_copy(struct op_perf_frames *sample, struct op_perf_code *code,
				struct chain_part user, bool has_pc)
{
	struct op_frame frames[OP_MAX_DEPTH + 2];
	struct op_stack_walk walk = { .registers = code->registers,
				      .processes = &code->processes,
				      .process = sample->process,
				      .frames = frames,
				      .room = OP_MAX_DEPTH + 1 + has_pc - sample->depth,
				      .chain = user.addresses,
				      .chain_length = user.count };

	/* During an exec, the registers are those of a program whose mappings have gone. */
	if (!sample->lacks_user_chain && !starts_in_code(code, user))
		return false;
	op_stack_walk_run(&walk, &sample->copy);
	sample->awaited = walk.awaited;
	sample->is_cut = !walk.is_whole;
	if (!walk.awaited && walk.count > has_pc)
		add_frames(sample, code, frames + has_pc, walk.count - has_pc);
	return true;
}

static _always_inline_ void drop_first(struct chain_part *part)
{
	if (!part->count)
		return;
	part->addresses++;
	part->count--;
	part->meaning &= ~OP_MEANING_PC;
}

/* On arm64, perf records the link register, as the chain skips the caller of a leaf. */
static _noinline_ void add_leaf(struct op_perf_frames *sample, struct op_perf_code *code,
				struct chain_part *user, bool has_pc)
{
	const struct op_stack_walk walk = { .registers = code->registers,
					    .processes = &code->processes,
					    .process = sample->process };
	u64 caller = user->count ? op_stack_walk_link(&walk, &sample->copy, user->addresses[0]) : 0;

	if (user->count && !has_pc)
		add_part(sample, code, (struct chain_part){ user->addresses, 1, user->meaning });
	drop_first(user);
	if (caller)
		add_part(sample, code, (struct chain_part){ &caller, 1, user->meaning });
}

static _noinline_ void add_stand_in(struct op_perf_frames *sample, struct op_perf_code *code,
				    struct op_image *image)
{
	add_frames(sample, code, &(struct op_frame){ image, 0 }, 1);
}

/* The address is the guest's, and would get the name of whatever the host has there. */
static _noinline_ void add_guest(struct op_perf_frames *sample, struct op_perf_code *code)
{
	code->guest = code->guest ?: op_image_placeholder(code->kernel.images, OP_GUEST_NAME);
	add_stand_in(sample, code, code->guest);
}

/*
 * A precise event gives the instruction that caused it, but the chain is from the interrupt, which
 * came later. That may even be on the other side of a system call.
 */
static _always_inline_ void add_chain(struct op_perf_frames *sample, struct op_perf_code *code,
				      struct chain_part kernel, struct chain_part user, u16 mode,
				      bool has_pc)
{
	bool has_user_pc = has_pc && mode == PERF_RECORD_MISC_USER;

	split_chain(sample, code, &kernel, &user);
	if (has_pc)
		drop_first(&kernel);
	if (!has_user_pc)
		add_part(sample, code, kernel);
	if (sample->copy.abi && code->registers && sample->copy.bytes &&
	    add_copy(sample, code, user, has_user_pc))
		return;
	if (sample->copy.abi && code->registers && !sample->copy.bytes &&
	    code->registers->frame_records_float)
		add_leaf(sample, code, &user, has_user_pc);
	else if (has_user_pc)
		drop_first(&user);
	add_part(sample, code, user);
	sample->is_cut |= sample->depth >= OP_MAX_DEPTH;
}

void op_perf_frames_find(struct op_perf_frames *sample, struct op_perf_code *code, u16 mode,
			 u32 *pieces)
{
	const struct op_perf_sample *raw = &sample->raw;
	u64 version = op_process_version(sample->process, raw->time);
	struct chain_part user = { .meaning = version << OP_MEANING_SHIFT | OP_MEANING_PC };
	struct chain_part kernel = { .meaning = code->kernel_version << OP_MEANING_SHIFT |
					     OP_MEANING_KERNEL | OP_MEANING_PC };
	bool lacks_pc =
		mode != OP_PERF_ONLY_CHAIN && (raw->chain_length < 2 || raw->chain[1] != raw->ip);

	code->sample = sample;
	sample->end = pieces;
	sample->depth = 0;
	sample->is_cut = false;
	sample->awaited = NULL;
	if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) {
		add_guest(sample, code);
		return;
	}
	if (lacks_pc)
		add_part(sample, code,
			 (struct chain_part){ &raw->ip, 1,
					      mode == PERF_RECORD_MISC_USER ? user.meaning :
									      kernel.meaning });
	if ((raw->chain_length || sample->copy.abi) && (sample->depth || !lacks_pc))
		add_chain(sample, code, kernel, user, mode, lacks_pc);
	if (!sample->depth && !sample->awaited && mode != OP_PERF_ONLY_CHAIN)
		add_stand_in(sample, code, op_image_special(code->kernel.images, OP_IMAGE_UNKNOWN));
}
