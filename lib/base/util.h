/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Short types, small macros and scope clean-up, for all user-space code. */
#ifndef OP_BASE_UTIL_H
#define OP_BASE_UTIL_H

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t s64;

#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define NSEC_PER_SEC 1000000000LL
#define NSEC_PER_MSEC 1000000LL
#define OP_FOR_EVER INT64_MAX

#define _printf_(string, first) __attribute__((format(printf, string, first)))
#define _always_inline_ inline __attribute__((always_inline))
#define _noinline_ __attribute__((noinline))
#define _unused_ __attribute__((unused))

#define _cleanup_(function) __attribute__((cleanup(function)))
#define _cleanup_free_ _cleanup_(op_free_at)
#define _cleanup_close_ _cleanup_(op_close_at)
#define _cleanup_fclose_ _cleanup_(op_fclose_at)
#define _cleanup_closedir_ _cleanup_(op_closedir_at)

static inline void op_free_at(void *pointer)
{
	free(*(void **)pointer);
}

/* Closes *@fd unless it is negative, and sets it to -1. errno stays as it is. */
static inline void op_close_at(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline void op_fclose_at(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void op_closedir_at(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

/* Hand a descriptor on, out of the reach of _cleanup_close_. */
static inline int op_take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline s64 op_nanoseconds(struct timespec time)
{
	return (s64)((u64)time.tv_sec * NSEC_PER_SEC + time.tv_nsec);
}

/* Returns the time of CLOCK_MONOTONIC in nanoseconds. */
static inline s64 op_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return op_nanoseconds(now);
}

#endif
