// SPDX-License-Identifier: GPL-2.0-or-later
#include "lib/collect/locks.h"
#include "lib/import/perf_locks.h"
#include "lib/symbols/lock_routines.h"

#define MAX_FRAMES_IN_TRACEPOINT 4
#define MAX_PIECES (OP_MAX_DEPTH / OP_PIECE_FRAMES + 1)

/* Nothing is written while a file is read, so the numbers of pieces hold. */
struct wait {
	struct {
		u64 lock;
		u32 waiter; /* a thread or, for the idle task, its CPU */
		u8 is_idle, context;
		u16 spins; /* a semaphore has a spinlock at its own address */
	} key;
	u64 began; /* 0 once it has ended */
	enum op_lock_type type;
	bool sleeps;
	const char *name;
	u32 nr_pieces;
	u32 pieces[MAX_PIECES];
};

struct place {
	struct op_frame key;
	bool is_filled;
	unsigned int roles;
	const char *name; /* for a lock that is taken here, or NULL */
};

struct lock_name {
	u64 key;
	const char *name;
};

bool op_perf_locks_init(struct op_perf_locks *locks, struct op_perf_translator *translator,
			const struct op_perf_header *header)
{
	*locks = (struct op_perf_locks){
		.translator = translator,
		.lock_at_begin = op_perf_header_field(header, "contention_begin", "lock_addr"),
		.flags = op_perf_header_field(header, "contention_begin", "flags"),
		.lock_at_end = op_perf_header_field(header, "contention_end", "lock_addr"),
		.waits = OP_TABLE(struct wait),
		.places = OP_TABLE(struct place),
		.names = OP_TABLE(struct lock_name)
	};
	if (!locks->lock_at_begin || !locks->flags || !locks->lock_at_end)
		return false;
	op_recording_keep_locks(translator->recording);
	op_recording_note(
		translator->recording,
		"perf records no holders of locks, and misses some spinning; 'opcontrol --run --locks' has both");
	return true;
}

void op_perf_locks_deinit(struct op_perf_locks *locks)
{
	op_table_clear(&locks->waits);
	op_table_clear(&locks->places);
	op_table_clear(&locks->names);
}

static struct place place_of(struct op_perf_locks *locks, struct op_frame frame)
{
	struct place *place = op_table_get(&locks->places, &frame);
	char spare[OP_STAND_IN_SIZE];
	struct op_symbol_row symbol;

	if (place && !place->is_filled && op_image_kind_is_kernel(frame.image->row.kind) &&
	    op_image_find_symbol(frame.image, frame.address, spare, &symbol)) {
		place->roles = frame.image->row.kind == OP_IMAGE_KERNEL ?
			op_lock_roles(symbol.name) & OP_ROLE_LOCKING :
			0;
		place->name =
			op_strings_format(&locks->translator->recording->images.strings, "%.*s()",
					  (int)strcspn(symbol.name, "."), symbol.name);
	}
	if (!place)
		return (struct place){};
	place->is_filled = true;
	return *place;
}

/* Keeps the stack from the function that takes the lock on. The first such function names the lock.
 */
static void describe(struct op_perf_locks *locks, const struct op_sighting *seen, struct wait *wait)
{
	struct op_recording *recording = locks->translator->recording;
	struct lock_name *lock = op_table_get(&locks->names, &wait->key.lock);
	struct op_frame frames[OP_MAX_DEPTH + 1 + OP_PIECE_FRAMES];
	u32 count = 0, inner = 0;

	for (u32 i = 0; i < seen->nr_pieces; i++)
		count +=
			op_collector_frames(&recording->collector, seen->pieces[i], &frames[count]);
	for (u32 i = 0; i + 1 < count && (i <= inner || i < MAX_FRAMES_IN_TRACEPOINT); i++) {
		if (place_of(locks, frames[i]).roles)
			inner = i + 1;
		else if (inner)
			break;
	}
	wait->nr_pieces = count ? op_collector_pieces(&recording->collector, frames + inner,
						      count - inner, wait->pieces) :
				  0;
	if (lock && !lock->name && inner)
		lock->name = place_of(locks, frames[inner]).name;
	wait->name = lock && lock->name ? lock->name :
					  op_strings_add(&recording->images.strings, "[unknown]");
}

static struct wait key_of(u64 lock, const struct op_sighting *seen, bool spins)
{
	return (struct wait){ .key = { lock, seen->tid ?: seen->cpu, !seen->tid,
				       seen->flags & OP_CONTEXT_MASK, spins } };
}

void op_perf_locks_begin(struct op_perf_locks *locks, const struct op_perf_sample *raw,
			 const struct op_sighting *seen)
{
	u32 flags = (u32)op_perf_raw_field(raw, locks->flags, sizeof(u32));
	enum op_lock_type type = op_lock_type_of(flags);
	struct wait *wait,
		wanted = key_of(op_perf_raw_field(raw, locks->lock_at_begin, sizeof(u64)), seen,
				type <= OP_LOCK_RWLOCK_WRITE);

	wait = op_table_get(&locks->waits, &wanted.key);
	locks->translator->no_memory |= !wait;
	if (!wait)
		return;
	/* A mutex begins again each time that its waiter changes between spinning and sleeping. */
	if (!wait->began || type != OP_LOCK_MUTEX) {
		wait->began = seen->time;
		wait->type = type;
		wait->sleeps = false;
		describe(locks, seen, wait);
	}
	wait->sleeps |= !(flags & OP_CONTENDS_SPIN);
}

void op_perf_locks_end(struct op_perf_locks *locks, const struct op_perf_sample *raw,
		       const struct op_sighting *seen)
{
	struct op_perf_translator *translator = locks->translator;
	struct wait *wait,
		wanted =
			key_of(op_perf_raw_field(raw, locks->lock_at_end, sizeof(u64)), seen, true);
	struct op_lock_sample lock;

	wait = op_table_find(&locks->waits, &wanted.key);
	wanted.key.spins = false;
	wait = wait && wait->began ? wait : op_table_find(&locks->waits, &wanted.key);
	if (!wait || !wait->began)
		return;
	lock = (struct op_lock_sample){ .kind = OP_TIMED_WAIT,
					.type = op_strings_add(
						&translator->recording->images.strings,
						op_lock_type_names[wait->type]),
					.name = wait->name,
					.instance = wait->key.lock,
					.slept = wait->sleeps,
					.ns = seen->time - wait->began,
					.weight = seen->time - wait->began,
					.cpu = seen->cpu,
					.time = (s64)seen->time,
					.waiter = op_switches_actor(&translator->switches, seen) };
	wait->began = 0;
	if (!lock.ns)
		return;
	lock.waiter.flags &= ~OP_SAMPLE_CUT;
	lock.waiter.pieces = wait->pieces;
	lock.waiter.nr_pieces = wait->nr_pieces;
	translator->no_memory |=
		!lock.type || !lock.name || !op_recording_add_lock(translator->recording, &lock);
	lock.kind = OP_HELD_MEANWHILE;
	lock.instance = 0;
	translator->no_memory =
		translator->no_memory || !op_recording_add_lock(translator->recording, &lock);
}
