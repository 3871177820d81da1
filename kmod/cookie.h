/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_COOKIE_H
#define OP_COOKIE_H

#include <linux/fs.h>
#include <linux/llist.h>

#include "compat.h"

enum {
	OP_SLOT_FREE,
	OP_SLOT_FILLING,
	OP_SLOT_LIVE,
	OP_SLOT_RETIRED, /* free after a grace period */
};

/* One version of one file. The inode is only compared, and may be long gone. */
struct op_file_version {
	const struct inode *inode;
	u64 number;
	s64 ctime_ns;
	s64 mtime_ns;
	u64 size;
};

/* Valid until the end of the sample in which it was looked up. */
struct op_cookie {
	u64 value;
	struct op_file_version version;
	u64 code_pages; /* first and end page last seen executable, 32 bits each */
	int state;
	int offered;
	struct file *file; /* on its way to the worker */
	struct llist_node offer;
};

int op_cookies_init(void);
void op_cookies_sync(void);
void op_cookies_deinit(void);

/* Context of all below: NMI. */
struct op_cookie *op_cookie_find(const struct inode *inode);
struct op_cookie *op_cookie_get(const struct inode *inode);
void op_cookie_offer_file(struct op_cookie *cookie, struct file *file);

static inline s64 op_file_time(struct timespec64 time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

static inline bool op_cookie_stands_for(const struct op_cookie *cookie, const struct inode *inode)
{
	const struct op_file_version *version = &cookie->version;

	/* Pairs with the release in fill(). */
	return smp_load_acquire(&cookie->state) == OP_SLOT_LIVE && version->inode == inode &&
		version->number == inode->i_ino && version->size == i_size_read(inode) &&
		version->ctime_ns == op_file_time(inode_get_ctime(inode)) &&
		version->mtime_ns == op_file_time(inode_get_mtime(inode));
}

/* As op_cookie_get(), and quicker if @guess is right. That may be from an earlier sample, or NULL.
 */
static __always_inline struct op_cookie *op_cookie_get_again(struct op_cookie *guess,
							     const struct inode *inode)
{
	return guess && op_cookie_stands_for(guess, inode) ? guess : op_cookie_get(inode);
}

static inline bool op_cookie_wants_file(const struct op_cookie *cookie)
{
	return !READ_ONCE(cookie->offered);
}

static inline void op_cookie_note_code(struct op_cookie *cookie, u32 first, u32 end)
{
	u64 pages = (u64)first << 32 | end;

	/* All CPUs read this cache line, so leave it clean if possible. */
	if (READ_ONCE(cookie->code_pages) != pages)
		WRITE_ONCE(cookie->code_pages, pages);
}

static inline bool op_cookie_has_code_at(const struct op_cookie *cookie, pgoff_t index)
{
	u64 pages = READ_ONCE(cookie->code_pages);

	return index >= upper_32_bits(pages) && index < lower_32_bits(pages);
}

#endif
