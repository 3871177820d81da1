// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * bad_tables ROUNDS: a reader of the buffer that gives its own files random unwind tables, while it
 * is being sampled. It fails unless the module takes the sound ones, refuses the others, and keeps
 * to its limit. The caller has set stream_version to 2 and unwind_memory to 1.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <oprofile/ioctl.h>
#include <oprofile/unwind_table.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "spin.h"

#define MAX_FILES 8
#define NR_RULES 64
#define NR_ROWS 4096
#define BUFFER_WORDS 131072

static unsigned int seed = 1;
static int buffer;

static int any(int limit)
{
	return rand_r(&seed) % limit;
}

/* Mostly near the stack, so that walks go on for a while. */
static int any_distance(void)
{
	return any(16) ? 8 * (any(40) - 8) : (int)((unsigned int)any(RAND_MAX) * 2);
}

static void fill(struct op_unwind_table *table, __u32 rows)
{
	*table = (struct op_unwind_table){ NR_RULES, rows };
	for (struct op_unwind_rule *rule = table->rules; rule < table->rules + NR_RULES; rule++) {
		*rule = (struct op_unwind_rule){ .base = any(OP_UNWIND_NR_BASES),
						 .flags = any(256),
						 .saved_near_frame = any(256),
						 .saved_near_base = any(256),
						 .offset = any_distance() };
		for (int i = 0; i < OP_UNWIND_NR_REGISTERS; i++)
			rule->distances[i] = any_distance();
	}
	for (__u32 i = 0; i < rows; i++) {
		((__u32 *)op_unwind_row_offsets(table))[i] = 16 * i + any(16);
		((__u16 *)op_unwind_row_rules(table))[i] = any(NR_RULES);
	}
}

static void expect(int wanted, __u64 cookie, const void *table, __u64 size)
{
	struct op_table_upload upload = { cookie, (uintptr_t)table, size };
	int got = ioctl(buffer, OP_IOC_UNWIND_TABLE, &upload) < 0 ? errno : 0;

	if (got != wanted)
		errx(EXIT_FAILURE, "a table of %llu bytes gave error %d, not %d", size, got,
		     wanted);
}

static void expect_refusals(struct op_unwind_table *table, __u64 cookie)
{
	__u64 size;

	fill(table, NR_ROWS);
	size = op_unwind_table_size(table);
	expect(ENOENT, cookie + 1000000, table, size);
	expect(EFAULT, cookie, NULL, size);
	expect(EINVAL, cookie, table, 1 + any((int)size - 1));
	expect(E2BIG, cookie, table, ~0ULL);
	((__u16 *)op_unwind_row_rules(table))[any(NR_ROWS)] = NR_RULES;
	expect(EINVAL, cookie, table, size);
	fill(table, NR_ROWS);
	((__u32 *)op_unwind_row_offsets(table))[1 + any(NR_ROWS - 1)] = 0;
	expect(EINVAL, cookie, table, size);
}

/* Each of these takes 600 KiB. */
static void expect_limit(struct op_unwind_table *table, const __u64 *cookies)
{
	fill(table, 100000);
	expect(0, cookies[0], table, op_unwind_table_size(table));
	expect(ENOSPC, cookies[1], table, op_unwind_table_size(table));
	expect(0, cookies[0], NULL, 0);
	expect(0, cookies[1], table, op_unwind_table_size(table));
	expect(0, cookies[1], NULL, 0);
}

int main(int argc, char **argv)
{
	static __u64 words[BUFFER_WORDS], room[1 << 17];
	struct op_mapped_file_query query = { .pid = getpid() };
	struct op_unwind_table *table = (void *)room;
	__u64 cookies[MAX_FILES] = { OP_COOKIE_VDSO };
	int count = 1;

	buffer = open("/dev/oprofile/buffer", O_RDONLY | O_NONBLOCK);
	if (argc != 2 || buffer < 0)
		err(EXIT_FAILURE, "usage: bad_tables ROUNDS");
	while (count < MAX_FILES && ioctl(buffer, OP_IOC_MAPPED_FILE, &query) == 0) {
		cookies[count++] = query.cookie;
		close(query.fd);
	}
	if (count != 4)
		errx(EXIT_FAILURE, "%d files are mapped, not this one, libc and the loader",
		     count - 1);
	expect_limit(table, cookies);
	if (write(open("/dev/oprofile/enable", O_WRONLY), "1", 1) != 1)
		err(EXIT_FAILURE, "cannot start");
	for (long round = strtol(argv[1], NULL, 10); round; round--) {
		double end = seconds_of(CLOCK_MONOTONIC) + 0.01;

		expect_refusals(table, cookies[any(count)]);
		fill(table, 1 + any(NR_ROWS));
		expect(0, cookies[any(count)], table, op_unwind_table_size(table));
		while (seconds_of(CLOCK_MONOTONIC) < end)
			fill(table, 1);
		if (read(buffer, words, sizeof(words)) < 0)
			err(EXIT_FAILURE, "cannot read");
	}
	return EXIT_SUCCESS;
}
