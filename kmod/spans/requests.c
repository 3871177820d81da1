// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Both tables have a fixed size, and new entries push old ones out. Work whose request has gone has
 * an unknown requester, and a request whose stack has gone has only its task.
 *
 * Stacks have no lock. A reader checks its copy against the hash that it has asked for.
 */
#include <linux/ktime.h>
#include <linux/bit_spinlock.h>
#include <linux/hash.h>
#include <linux/vmalloc.h>
#include <oprofile/spans.h>

#include "kmod/sampling/sample.h"
#include "kmod/spans/requests.h"
#include "kmod/unwind/unwind.h"

#define BUCKET_BITS 13
#define REQUESTS_IN_BUCKET 4
#define STACK_BITS 11
/* A CPU takes one stack of each kind in so much time, and can save up so many. */
#define STACK_GAP_NS (500 * NSEC_PER_USEC)
#define SAVED_STACKS 4096

struct bucket {
	unsigned long lock; /* not a spinlock, as those have probes of ours inside them */
	const void *keys[REQUESTS_IN_BUCKET];
	struct op_requester requesters[REQUESTS_IN_BUCKET];
};

struct stack {
	union {
		struct op_sample_record record;
		u64 words[OP_RECORD_MAX_WORDS];
	};
};

static struct {
	struct bucket buckets[1 << BUCKET_BITS];
	struct stack stacks[1 << STACK_BITS];
} * tables __read_mostly;

static DEFINE_PER_CPU(s64[OP_NR_SPAN_NUMBERS - OP_SPAN_WORK], stacks_spent_until);

unsigned long op_requests_bytes(void)
{
	return sizeof(*tables);
}

int op_requests_init(void)
{
	tables = vzalloc(sizeof(*tables));
	return tables ? 0 : -ENOMEM;
}

void op_requests_deinit(void)
{
	vfree(tables);
	tables = NULL;
}

void op_requests_clear(void)
{
	memset(tables->buckets, 0, sizeof(tables->buckets));
}

static u64 hash_of(const struct op_sample_record *stack)
{
	u64 hash = stack->executable ^ (u64)stack->epoch << 32 ^ stack->flags << 16 ^
		stack->nr_kernel << 8 ^ stack->nr_groups;

	return op_hash_words(hash, stack->frames, stack->header.size - sizeof(*stack)) ?: 1;
}

static struct op_sample_record *place_of(u64 hash)
{
	return &tables->stacks[hash >> (64 - STACK_BITS)].record;
}

static bool may_take_stack(unsigned int kind, s64 now)
{
	s64 *spent_until = this_cpu_ptr(&stacks_spent_until[kind - OP_SPAN_WORK]);

	if (*spent_until > now)
		return false;
	*spent_until = max_t(s64, *spent_until, now - SAVED_STACKS * STACK_GAP_NS) + STACK_GAP_NS;
	return true;
}

static noinline u64 take_stack(struct op_sample_record *scratch, u64 now)
{
	struct pt_regs regs = {};
	u64 hash;

	op_fetch_regs(&regs);
	op_sample_caller(scratch, &regs, now);
	hash = hash_of(scratch);
	/* Others may read or write that place meanwhile, which the hash then shows. */
	data_race(memcpy(place_of(hash), scratch, scratch->header.size));
	return hash;
}

void op_requester_here(struct op_requester *ret, unsigned int kind,
		       struct op_sample_record *scratch)
{
	ret->time = ktime_get_mono_fast_ns();
	ret->stack = may_take_stack(kind, ret->time) ? take_stack(scratch, ret->time) : 0;
	if (!ret->stack)
		op_sample_caller(scratch, NULL, ret->time);
	ret->cgroup = scratch->cgroup;
	ret->tid = scratch->tid;
	ret->tgid = scratch->tgid;
	ret->flags = scratch->flags & (OP_CONTEXT_MASK | OP_SAMPLE_TARGET);
	memcpy(ret->comm, scratch->comm, sizeof(ret->comm));
}

static bool copy_stack(u64 hash, struct op_sample_record *ret)
{
	const struct op_sample_record *stack = place_of(hash);
	unsigned int size = READ_ONCE(stack->header.size);

	if (size < sizeof(*stack) || size > sizeof(struct stack))
		return false;
	/* A torn copy has another hash. */
	data_race(memcpy(ret, stack, size));
	return ret->header.size == size && hash_of(ret) == hash;
}

void op_requester_describe(const struct op_requester *requester, struct op_sample_record *ret)
{
	if (!requester->stack || !copy_stack(requester->stack, ret))
		op_sample_begin(ret, requester->flags, requester->time);
	ret->time = requester->time;
	ret->cgroup = requester->cgroup;
	ret->tid = requester->tid;
	ret->tgid = requester->tgid;
	memcpy(ret->comm, requester->comm, sizeof(ret->comm));
}

static struct bucket *bucket_of(const void *key)
{
	return &tables->buckets[hash_ptr(key, BUCKET_BITS)];
}

static int find(const struct bucket *bucket, const void *key)
{
	int i = REQUESTS_IN_BUCKET;

	while (--i >= 0 && bucket->keys[i] != key)
		;
	return i;
}

static int find_room(const struct bucket *bucket)
{
	int i, oldest = 0;

	for (i = 0; i < REQUESTS_IN_BUCKET; i++) {
		if (!bucket->keys[i])
			return i;
		/* A mark that says "unknown" has the time 0. It goes last, or one would get it all.
		 */
		if (bucket->requesters[i].time - 1 < bucket->requesters[oldest].time - 1)
			oldest = i;
	}
	return oldest;
}

void op_request_put(const void *key, const struct op_requester *requester, bool merges)
{
	struct bucket *bucket = bucket_of(key);
	int at;

	bit_spin_lock(0, &bucket->lock);
	at = find(bucket, key);
	if (at >= 0 && merges && !op_requesters_agree(&bucket->requesters[at], requester)) {
		bucket->requesters[at].time = 0;
	} else {
		at = at >= 0 ? at : find_room(bucket);
		bucket->keys[at] = key;
		bucket->requesters[at] = *requester;
	}
	bit_spin_unlock(0, &bucket->lock);
}

bool op_request_get(const void *key, struct op_requester *ret, bool removes)
{
	struct bucket *bucket = bucket_of(key);
	int at;

	bit_spin_lock(0, &bucket->lock);
	at = find(bucket, key);
	*ret = at >= 0 ? bucket->requesters[at] : (struct op_requester){};
	if (at >= 0 && removes)
		bucket->keys[at] = NULL;
	bit_spin_unlock(0, &bucket->lock);
	return at >= 0;
}
