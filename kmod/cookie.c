// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The table that gives each version of a file its cookie, without a lock.
 *
 * It is only a cache. Two CPUs may give one file two cookies, and a crowded table is emptied,
 * after which files get new ones. A cookie never stands for two files.
 */
#include <linux/hash.h>
#include <linux/irq_work.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <oprofile/stream.h>

#include "cookie.h"
#include "image.h"

#define TABLE_BITS 12
#define TABLE_SIZE (1U << TABLE_BITS)
#define MAX_PROBES 32

static struct op_cookie *table __read_mostly;
static atomic64_t last_value;
static atomic_t slots_used;
static LLIST_HEAD(offers);

static void tend_table(struct work_struct *work);
static DECLARE_DELAYED_WORK(worker, tend_table);

/* Context: hardirq. */
static void wake_worker(struct irq_work *work)
{
	mod_delayed_work(op_workqueue, &worker, 0);
}

static DEFINE_IRQ_WORK(waker, wake_worker);

/* Context: NMI. The caller has claimed @cookie. */
static struct op_cookie *fill(struct op_cookie *cookie, const struct inode *inode)
{
	cookie->value = atomic64_inc_return(&last_value);
	cookie->version.inode = inode;
	cookie->version.number = inode->i_ino;
	cookie->version.ctime_ns = op_file_time(inode_get_ctime(inode));
	cookie->version.mtime_ns = op_file_time(inode_get_mtime(inode));
	cookie->version.size = i_size_read(inode);
	cookie->code_pages = 0;
	cookie->offered = false;
	/* Pairs with the acquire in op_cookie_stands_for(): the slot is whole. */
	smp_store_release(&cookie->state, OP_SLOT_LIVE);
	if (atomic_inc_return(&slots_used) > TABLE_SIZE / 2)
		irq_work_queue(&waker);
	return cookie;
}

/* Context: NMI. */
static struct op_cookie *look_up(const struct inode *inode, bool create)
{
	unsigned int first =
		hash_64((unsigned long)inode ^ op_file_time(inode_get_ctime(inode)), TABLE_BITS);
	unsigned int i;
	for (i = 0; i < MAX_PROBES; i++) {
		struct op_cookie *cookie = &table[(first + i) % TABLE_SIZE];
		if (op_cookie_stands_for(cookie, inode))
			return cookie;
		if (READ_ONCE(cookie->state) != OP_SLOT_FREE)
			continue;
		if (!create)
			break;
		if (cmpxchg(&cookie->state, OP_SLOT_FREE, OP_SLOT_FILLING) == OP_SLOT_FREE)
			return fill(cookie, inode);
	}
	return NULL;
}

/* Context: NMI. */
struct op_cookie *op_cookie_find(const struct inode *inode)
{
	return look_up(inode, false);
}

/* Context: NMI. Returns NULL if the table has no room just now. */
struct op_cookie *op_cookie_get(const struct inode *inode)
{
	return look_up(inode, true);
}

/* Context: NMI. The caller holds mmap_lock of an address space that uses @file. */
void op_cookie_offer_file(struct op_cookie *cookie, struct file *file)
{
	if (xchg(&cookie->offered, true))
		return;
	if (!op_get_mapped_file(file)) {
		WRITE_ONCE(cookie->offered, false);
		return;
	}
	cookie->file = file;
	llist_add(&cookie->offer, &offers);
	irq_work_queue(&waker);
}

static void collect_offers(void)
{
	struct op_cookie *cookie, *next;

	llist_for_each_entry_safe(cookie, next, llist_del_all(&offers), offer) {
		if (op_image_add(cookie, cookie->file))
			/* Pairs with the xchg() of the next offer: we are done with this one. */
			smp_store_release(&cookie->offered, false);
	}
}

static void empty_table(void)
{
	unsigned int i;

	for (i = 0; i < TABLE_SIZE; i++)
		cmpxchg(&table[i].state, OP_SLOT_LIVE, OP_SLOT_RETIRED);
	synchronize_rcu();
	collect_offers();
	for (i = 0; i < TABLE_SIZE; i++) {
		if (READ_ONCE(table[i].state) != OP_SLOT_RETIRED)
			continue;
		/* Pairs with the cmpxchg() in look_up(): nobody uses the slot any more. */
		smp_store_release(&table[i].state, OP_SLOT_FREE);
		atomic_dec(&slots_used);
	}
}

/* The reader was too slow for this file, so let its next sample offer it again. */
static void want_file_again(struct op_cookie *cookie, u64 value)
{
	/* Pairs with the release in fill(). Only this worker takes a slot out of use. */
	if (smp_load_acquire(&cookie->state) == OP_SLOT_LIVE && cookie->value == value)
		WRITE_ONCE(cookie->offered, false);
}

static void tend_table(struct work_struct *work)
{
	unsigned long delay;

	collect_offers();
	if (atomic_read(&slots_used) > TABLE_SIZE / 2)
		empty_table();
	delay = op_images_expire(want_file_again);
	if (delay)
		queue_delayed_work(op_workqueue, &worker, delay);
}

int op_cookies_init(void)
{
	table = kvcalloc(TABLE_SIZE, sizeof(*table), GFP_KERNEL | __GFP_NOWARN);
	if (!table)
		return -ENOMEM;
	atomic64_set(&last_value, OP_COOKIE_FIRST_FILE - 1);
	atomic_set(&slots_used, 0);
	return 0;
}

/* Collect the files that are still on their way. No sampler runs. */
void op_cookies_sync(void)
{
	irq_work_sync(&waker);
	flush_delayed_work(&worker);
}

void op_cookies_deinit(void)
{
	cancel_delayed_work_sync(&worker);
	kvfree(table);
	table = NULL;
}
