/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_COOKIE_H
#define OP_COOKIE_H

#include <linux/fs.h>
#include <linux/llist.h>

#include "kmod/base/compat.h"
#include "kmod/images/file_version.h"
#include "kmod/unwind/user_table.h"

/* The states of a slot in the table of cookies. */
enum {
	OP_SLOT_FREE,
	OP_SLOT_FILLING,
	OP_SLOT_LIVE,
	OP_SLOT_RETIRED, /* becomes free after an RCU grace period */
};

/* How far a cookie's file has come on its way to the chore worker. */
enum {
	OP_FILE_WANTED,
	OP_FILE_OFFERED, /* the slot is on the worker's list, and must not be added again */
	OP_FILE_COLLECTED,
};

/*
 * A slot in the table of cookies. A cookie stands for one version of a file. The slot keeps its
 * cookie until the end of the sample that looked it up, and may be reused after that.
 */
struct op_cookie {
	u64 value;
	struct op_file_version version;
	u64 code_pages; /* first and end page last seen executable, 32 bits each */
	int state;
	int file_state;
	struct op_user_table __rcu *unwind_table; /* or NULL */
	/* These are valid while the state is OP_FILE_OFFERED. */
	struct file *file; /* a reference */
	u32 tgid; /* this and @bias are as in struct op_image_record */
	u64 bias;
	struct llist_node offer;
};

/* A slot outside the table, which only holds the unwind table of the 64-bit vDSO. */
extern struct op_cookie op_vdso_cookie;

/* Allocates an empty table. Returns 0 or -ENOMEM. Context: process, under op_session_mutex. */
int op_cookies_init(void);
/* Waits until the worker has collected all offered files. Context: process; no sampler runs. */
void op_cookies_sync(void);
/* Frees the table and the unwind tables. Context: process; after a sampler, op_cookies_sync(). */
void op_cookies_deinit(void);
/*
 * Makes the next sample of the cookie @value offer its file again, for a reader that has forgotten
 * the file. An unknown cookie is ignored. Context: process, with the buffer open.
 */
void op_cookie_announce_again(u64 value);
/*
 * Gives the cookie @value the unwind table @unwind_table, which may be NULL, in place of the one
 * that it had. Takes that over, also on failure. Returns 0 or -ENOENT. Context: process, with the
 * buffer open.
 */
int op_cookie_set_unwind_table(u64 value, struct op_user_table *unwind_table);

/* All functions below may run in an NMI. Their callers must not be preemptible. */

/* Returns the cookie of the current version of @inode, or NULL if it has none. */
struct op_cookie *op_cookie_find(const struct inode *inode);
/* Finds or creates the cookie of @inode. Returns NULL if the table has no room just now. */
struct op_cookie *op_cookie_get(const struct inode *inode);
/*
 * Takes a reference to @file and passes it to the chore worker, unless another sample has done so.
 * The caller holds mmap_lock of the current task, which has the file mapped with @bias.
 */
void op_cookie_offer_file(struct op_cookie *cookie, struct file *file, u64 bias);

/* Returns NULL if there is no @cookie, or it has no table. A table lasts as long as the sample. */
static inline const struct op_unwind_table *op_cookie_unwind_table(const struct op_cookie *cookie)
{
	const struct op_user_table *held =
		cookie ? rcu_dereference_sched(cookie->unwind_table) : NULL;

	return held ? op_user_table_contents(held) : NULL;
}

static inline s64 op_file_time(struct timespec64 time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

/* Returns whether the slot is in use, and holds the cookie of the current version of @inode. */
static inline bool op_cookie_stands_for(const struct op_cookie *cookie, const struct inode *inode)
{
	const struct op_file_version *version = &cookie->version;

	/*
	 * The acquire pairs with the release in fill(). Without it, we could see a live slot and
	 * still read the version of the file that had the slot before.
	 */
	return smp_load_acquire(&cookie->state) == OP_SLOT_LIVE && version->inode == inode &&
		version->number == inode->i_ino && version->size == i_size_read(inode) &&
		version->ctime_ns == op_file_time(inode_get_ctime(inode)) &&
		version->mtime_ns == op_file_time(inode_get_mtime(inode));
}

static inline bool op_cookie_has_value(const struct op_cookie *cookie, u64 value)
{
	/* Pairs with the release in fill(), or we could read the value of an earlier cookie. */
	return smp_load_acquire(&cookie->state) == OP_SLOT_LIVE &&
		READ_ONCE(cookie->value) == value;
}

static inline bool op_cookie_wants_file(const struct op_cookie *cookie)
{
	return READ_ONCE(cookie->file_state) == OP_FILE_WANTED;
}

/* Remembers that the file's pages from @first to just before @end are mapped executable. */
static inline void op_cookie_note_code(struct op_cookie *cookie, u32 first, u32 end)
{
	u64 pages = (u64)first << 32 | end;

	/* All CPUs read this cache line, so leave it clean if possible. */
	if (READ_ONCE(cookie->code_pages) != pages)
		WRITE_ONCE(cookie->code_pages, pages);
}

/* Returns whether page @index of the file is in the range last seen executable. */
static inline bool op_cookie_has_code_at(const struct op_cookie *cookie, pgoff_t index)
{
	u64 pages = READ_ONCE(cookie->code_pages);

	return index >= upper_32_bits(pages) && index < lower_32_bits(pages);
}

#endif
