// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The module's ring in user space, under TSan. One thread writes, and "interrupts" itself at the
 * ring's own barriers, as an NMI would. Another reads, and checks against what was reserved.
 */
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef long local_t;

static void maybe_interrupt(void);

#define likely(condition) (condition)
#define barrier() maybe_interrupt()
#define READ_ONCE(value) __atomic_load_n(&(value), __ATOMIC_RELAXED)
#define WRITE_ONCE(value, to) __atomic_store_n(&(value), to, __ATOMIC_RELAXED)
#define smp_load_acquire(at) __atomic_load_n(at, __ATOMIC_ACQUIRE)
#define smp_store_release(at, to) \
	(maybe_interrupt_writer(), __atomic_store_n(at, to, __ATOMIC_RELEASE))
#define maybe_interrupt_writer() (is_writer ? maybe_interrupt() : (void)0)
#define local_read(at) (*(at))
#define local_cmpxchg(at, old, to) (maybe_interrupt(), __sync_val_compare_and_swap(at, old, to))

static _Thread_local bool is_writer;

#include "kmod/stream/ring.h"

enum {
	RING_WORDS = 64,
	MAX_WORDS = 9,
	MAX_NESTING = 4,
	RECORDS = 200000
};

static unsigned long words[RING_WORDS + MAX_WORDS];
static struct op_ring ring = { .words = words, .mask = RING_WORDS - 1 };
static unsigned long written, lost, nested, kept_whole;
static unsigned int seed = 1, nesting;
static bool finished;

static void check(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "ring_model: %s\n", what);
	exit(EXIT_FAILURE);
}

/* A record is its length, then words that follow from its place in the order of reservation. */
static void write_record(void)
{
	unsigned long length = 2 + rand_r(&seed) % (MAX_WORDS - 1), *record;
	unsigned long unused = rand_r(&seed) % (length - 1);

	nesting++;
	record = op_ring_reserve(&ring, length);
	if (record) {
		unsigned long number = written++;

		maybe_interrupt();
		if (op_ring_give_back(&ring, record, length, unused))
			length -= unused;
		else
			kept_whole++;
		record[0] = length;
		maybe_interrupt();
		for (unsigned long i = 1; i < length; i++)
			record[i] = number * MAX_WORDS + i;
	} else {
		lost++;
	}
	op_ring_commit(&ring);
	nesting--;
}

static void maybe_interrupt(void)
{
	if (nesting < MAX_NESTING && rand_r(&seed) % 12 == 0) {
		nested++;
		write_record();
	}
}

static void *read_records(void *count)
{
	unsigned long position = 0, *number = count;
	bool last;

	do {
		last = __atomic_load_n(&finished, __ATOMIC_ACQUIRE);
		for (unsigned long end = op_ring_published(&ring); position != end; ++*number) {
			const unsigned long *record = op_ring_record(&ring, position);

			check(record[0] >= 2 && record[0] <= MAX_WORDS, "a length is wrong");
			for (unsigned long i = 1; i < record[0]; i++)
				check(record[i] == *number * MAX_WORDS + i,
				      "a record is torn or out of order");
			position += record[0];
		}
		op_ring_consume(&ring, position);
		sched_yield();
	} while (!last);
	return NULL;
}

int main(void)
{
	unsigned long read = 0;
	pthread_t reader;

	is_writer = true;
	pthread_create(&reader, NULL, read_records, &read);
	while (written < RECORDS) {
		write_record();
		check(!ring.writers && ring.published == (unsigned long)ring.reserved,
		      "a record is left unpublished");
		if (op_ring_used(&ring) > ring.mask / 2 && rand_r(&seed) % 4 == 0)
			sched_yield();
	}
	__atomic_store_n(&finished, true, __ATOMIC_RELEASE);
	pthread_join(reader, NULL);
	check(read == written, "records are missing");
	check(lost && nested && kept_whole, "the ring was never full, or never interrupted");
	printf("%lu read, %lu lost, %lu nested\n", read, lost, nested);
	return EXIT_SUCCESS;
}
