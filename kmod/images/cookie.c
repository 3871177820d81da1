// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The table that gives each version of a file its cookie, without a lock.
 *
 * The table is only a cache. Two CPUs may give one file two cookies. When the table is crowded it
 * is emptied, and files then get new cookies, for which the reader sends their unwind tables again.
 * But a cookie never stands for two files.
 */
#include <linux/hash.h>
#include <linux/irq_work.h>
#include <linux/slab.h>
#include <oprofile/stream.h>

#include "kmod/base/worker.h"
#include "kmod/images/cookie.h"
#include "kmod/images/image.h"

#define TABLE_BITS 12
#define TABLE_SIZE (1U << TABLE_BITS)
#define MAX_PROBES 32

struct op_cookie op_vdso_cookie;

static struct op_cookie *table __read_mostly;
/* Guards the slots' unwind tables. A slot becomes free only after it has lost its table. */
static DEFINE_MUTEX(unwind_mutex);
static atomic64_t last_value;
static atomic_t slots_used;
static LLIST_HEAD(offers);
static struct kthread_delayed_work tending;

/* Context: hardirq. */
static void wake_worker(struct irq_work *work)
{
	kthread_mod_delayed_work(op_chore_worker, &tending, 0);
}

static DEFINE_IRQ_WORK(waker, wake_worker);

/* Gives a slot that the caller has claimed a new cookie for @inode. Context: NMI. */
static struct op_cookie *fill(struct op_cookie *cookie, const struct inode *inode)
{
	cookie->value = atomic64_inc_return(&last_value);
	cookie->version.inode = inode;
	cookie->version.number = inode->i_ino;
	cookie->version.ctime_ns = op_file_time(inode_get_ctime(inode));
	cookie->version.mtime_ns = op_file_time(inode_get_mtime(inode));
	cookie->version.size = i_size_read(inode);
	cookie->code_pages = 0;
	cookie->file_state = OP_FILE_WANTED;
	/*
	 * Orders the stores above before the state, so that nobody uses a half-filled slot. Pairs
	 * with the acquires in op_cookie_stands_for() and op_cookie_has_value().
	 */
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

struct op_cookie *op_cookie_find(const struct inode *inode)
{
	return look_up(inode, false);
}

struct op_cookie *op_cookie_get(const struct inode *inode)
{
	return look_up(inode, true);
}

void op_cookie_offer_file(struct op_cookie *cookie, struct file *file, u64 bias)
{
	if (cmpxchg(&cookie->file_state, OP_FILE_WANTED, OP_FILE_OFFERED) != OP_FILE_WANTED)
		return;
	if (!op_get_mapped_file(file)) {
		WRITE_ONCE(cookie->file_state, OP_FILE_WANTED);
		return;
	}
	cookie->file = file;
	cookie->tgid = current->tgid;
	cookie->bias = bias;
	llist_add(&cookie->offer, &offers);
	irq_work_queue(&waker);
}

/*
 * Lets the next sample offer the file again. If the slot is reused meanwhile, another file is
 * offered once more than needed, which does no harm.
 */
static void want_file_again(struct op_cookie *cookie, u64 value)
{
	if (op_cookie_has_value(cookie, value))
		cmpxchg(&cookie->file_state, OP_FILE_COLLECTED, OP_FILE_WANTED);
}

void op_cookie_announce_again(u64 value)
{
	unsigned int i;

	for (i = 0; i < TABLE_SIZE; i++)
		want_file_again(&table[i], value);
}

static void replace_unwind_table(struct op_cookie *cookie, struct op_user_table *new)
{
	op_user_table_retire(
		rcu_replace_pointer(cookie->unwind_table, new, lockdep_is_held(&unwind_mutex)));
}

static void drop_unwind_table(struct op_cookie *cookie)
{
	mutex_lock(&unwind_mutex);
	replace_unwind_table(cookie, NULL);
	mutex_unlock(&unwind_mutex);
}

int op_cookie_set_unwind_table(u64 value, struct op_user_table *unwind_table)
{
	struct op_cookie *cookie = value == OP_COOKIE_VDSO ? &op_vdso_cookie : NULL;
	unsigned int i;

	mutex_lock(&unwind_mutex);
	for (i = 0; !cookie && i < TABLE_SIZE; i++)
		cookie = op_cookie_has_value(&table[i], value) ? &table[i] : NULL;
	if (cookie)
		replace_unwind_table(cookie, unwind_table);
	else
		op_user_table_retire(unwind_table);
	mutex_unlock(&unwind_mutex);
	return cookie ? 0 : -ENOENT;
}

static void collect_offers(void)
{
	struct op_cookie *cookie, *next;

	llist_for_each_entry_safe(cookie, next, llist_del_all(&offers), offer) {
		struct op_file_offer offer = {
			.value = cookie->value,
			.slot = cookie,
			.version = cookie->version,
			.file = cookie->file,
			.tgid = cookie->tgid,
			.bias = cookie->bias,
		};

		/*
		 * Orders our reads of the file and the list link before the new state. Pairs with
		 * the cmpxchg() in op_cookie_offer_file(). Without it, the next offer could
		 * overwrite them before we have read them.
		 */
		smp_store_release(&cookie->file_state, OP_FILE_COLLECTED);
		if (op_image_add(&offer))
			want_file_again(cookie, cookie->value);
	}
}

static void empty_table(void)
{
	unsigned int i;

	for (i = 0; i < TABLE_SIZE; i++)
		cmpxchg(&table[i].state, OP_SLOT_LIVE, OP_SLOT_RETIRED);
	/* Samples are not preemptible, so this waits for all that still use a retired slot. */
	synchronize_rcu();
	collect_offers();
	for (i = 0; i < TABLE_SIZE; i++) {
		if (READ_ONCE(table[i].state) != OP_SLOT_RETIRED)
			continue;
		drop_unwind_table(&table[i]);
		/*
		 * Orders our last use of the slot before it is free. Pairs with the cmpxchg() in
		 * look_up(). Without it, fill() could overwrite what we are still reading.
		 */
		smp_store_release(&table[i].state, OP_SLOT_FREE);
		atomic_dec(&slots_used);
	}
}

static void tend_table(struct kthread_work *work)
{
	unsigned long delay;

	collect_offers();
	if (atomic_read(&slots_used) > TABLE_SIZE / 2)
		empty_table();
	delay = op_images_expire(want_file_again);
	if (delay)
		kthread_queue_delayed_work(op_chore_worker, &tending, delay);
}

int op_cookies_init(void)
{
	table = kvcalloc(TABLE_SIZE, sizeof(*table), GFP_KERNEL | __GFP_NOWARN);
	if (!table)
		return -ENOMEM;
	atomic64_set(&last_value, OP_COOKIE_FIRST_FILE - 1);
	atomic_set(&slots_used, 0);
	kthread_init_delayed_work(&tending, tend_table);
	return 0;
}

void op_cookies_sync(void)
{
	irq_work_sync(&waker);
	kthread_mod_delayed_work(op_chore_worker, &tending, 0);
	/* kthread_flush_work() would wait for ever if the work had set its timer again. */
	kthread_flush_worker(op_chore_worker);
}

void op_cookies_deinit(void)
{
	unsigned int i;

	/* The reader's questions about mapped files can wake the worker too. */
	irq_work_sync(&waker);
	kthread_cancel_delayed_work_sync(&tending);
	for (i = 0; i < TABLE_SIZE; i++)
		drop_unwind_table(&table[i]);
	drop_unwind_table(&op_vdso_cookie);
	op_user_tables_free_retired();
	kvfree(table);
	table = NULL;
}
