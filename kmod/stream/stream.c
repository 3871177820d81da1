// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The event buffer, and the reader's side of it.
 *
 * The rings are drained into the event buffer at each read, and when one of them reaches its drain
 * level. What does not fit stays in its ring. So samples are only ever lost at a full ring, where
 * each loss is counted.
 *
 * Version 2 has the form of the rings. So a read takes what is still in them straight from there.
 */
#include <linux/irq_work.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "kmod/base/worker.h"
#include "kmod/images/image.h"
#include "kmod/images/modules.h"
#include "kmod/stream/cpu_buffer.h"
#include "kmod/stream/encoder.h"
#include "kmod/stream/stream.h"
#include "kmod/stream/wakeup.h"

#define HURRY_INTERVAL (HZ / 4)

static DEFINE_MUTEX(stream_mutex);

/* Under stream_mutex. The sizes and the version are fixed while the buffer is open. */
static struct {
	u64 *words;
	unsigned long size;
	unsigned long wake_level;
	unsigned long fill;
	const struct op_encoding *encoding;
	u32 epoch_sent;
	int first_cpu; /* the CPU after the one that last ran out of room, so none starves */
} stream;

static int drain_requested;
/* Whether the next drain is to wake the reader in any case, and when that was last asked. */
static int is_hurried;
static unsigned long last_hurried;
static struct kthread_work draining;

/* Each of the next six returns false if the buffer became full. */
static bool drain_announcements(struct op_encoder *encoder)
{
	u32 epoch = op_modules_epoch();
	struct op_image_record image;

	while (op_encoder_has_room(encoder, OP_MAX_NEWS_WORDS)) {
		if (epoch != stream.epoch_sent) {
			stream.encoding->module(encoder, epoch);
			stream.epoch_sent = epoch;
		} else if (op_image_next_announcement(&image)) {
			stream.encoding->image(encoder, &image);
		} else {
			return true;
		}
	}
	return false;
}

static bool drain_loss(struct op_encoder *encoder, struct op_cpu_buffer *buffer, enum op_loss cause,
		       enum op_stat stat)
{
	unsigned long lost = local_read(&buffer->stats[stat]);

	if (!op_stream_has_records() || lost == buffer->losses_sent[cause])
		return true;
	if (!op_encoder_has_room(encoder, OP_MAX_NEWS_WORDS))
		return false;
	stream.encoding->loss(encoder, cause, lost - buffer->losses_sent[cause]);
	buffer->losses_sent[cause] = lost;
	return true;
}

static bool drain_ring(struct op_encoder *encoder, struct op_ring *ring)
{
	unsigned long end = op_ring_published(ring);
	unsigned long position = stream.encoding->samples(encoder, ring, end);

	op_ring_consume(ring, position);
	return position == end;
}

static bool drain_losses(struct op_encoder *encoder, int cpu)
{
	static const enum op_stat stats[OP_NR_LOSSES] = {
		[OP_LOSS_CPU_BUFFER] = OP_STAT_OVERFLOW,
		[OP_LOSS_INVALID] = OP_STAT_INVALID,
		[OP_LOSS_WAIT_BUFFER] = OP_STAT_WAIT_OVERFLOW,
		[OP_LOSS_THREAD_TABLE] = OP_STAT_NO_THREAD,
		[OP_LOSS_WAKER_TABLE] = OP_STAT_NO_WAKER,
		[OP_LOSS_LOCK_TABLE] = OP_STAT_NO_LOCK_WAITER,
		[OP_LOSS_MEMORY_TABLE] = OP_STAT_NO_LIVE_SLOT,
		[OP_LOSS_ALLOCATION] = OP_STAT_UNSEEN_ALLOCATION,
		[OP_LOSS_FREE] = OP_STAT_UNSEEN_FREE,
	};
	struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);
	int cause;

	op_encoder_select_cpu(encoder, cpu);
	for (cause = 0; cause < OP_NR_LOSSES; cause++) {
		if (!drain_loss(encoder, buffer, cause, stats[cause]))
			return false;
	}
	return true;
}

static bool drain_news(struct op_encoder *encoder)
{
	bool complete = drain_announcements(encoder);
	int cpu;

	for_each_possible_cpu(cpu)
		complete = complete && drain_losses(encoder, cpu);
	return complete;
}

static bool drain_rings(struct op_encoder *encoder)
{
	int cpu;

	for_each_cpu_wrap(cpu, cpu_possible_mask, stream.first_cpu) {
		struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);

		op_encoder_select_cpu(encoder, cpu);
		/* CPU hotplug may be setting up this ring right now, without stream_mutex. */
		if (op_cpu_buffer_is_ready(buffer) && !drain_ring(encoder, &buffer->ring)) {
			stream.first_cpu = (cpu + 1) % nr_cpu_ids;
			return false;
		}
		cond_resched();
	}
	return !op_closing_ring.words || drain_ring(encoder, &op_closing_ring);
}

static struct op_encoder encoder_at_end(void)
{
	lockdep_assert_held(&stream_mutex);
	return (struct op_encoder){ .next = stream.words + stream.fill,
				    .end = stream.words + stream.size };
}

/* Beside rings of this size, the event buffer would add little room for the cost of a copy. */
static bool leaves_rings_to_reader(void)
{
	return op_stream_has_records() && op_cpu_buffer_ring_words() >= 4 * stream.size;
}

static void drain_in_worker(struct kthread_work *work)
{
	struct op_encoder encoder;
	bool complete;

	mutex_lock(&stream_mutex);
	encoder = encoder_at_end();
	complete = !leaves_rings_to_reader() && drain_news(&encoder) && drain_rings(&encoder);
	stream.fill = encoder.next - stream.words;
	/* Otherwise the flag stays set, as no drain can help before the next read. */
	if (complete)
		WRITE_ONCE(drain_requested, false);
	if (xchg(&is_hurried, false) || !complete || stream.fill >= stream.wake_level)
		op_wake_reader();
	mutex_unlock(&stream_mutex);
}

/* Context: hardirq. */
static void wake_worker(struct irq_work *work)
{
	kthread_queue_work(op_drain_worker, &draining);
}

static DEFINE_IRQ_WORK(waker, wake_worker);

/* This is part of the sampling path, which no tracer may hook. See Kbuild. */
notrace void op_stream_request_drain(void)
{
	/* The xchg() only picks one CPU to wake the worker. The rings order their own data. */
	if (!READ_ONCE(drain_requested) && !xchg(&drain_requested, true))
		irq_work_queue(&waker);
}

/* If two CPUs race here, the reader is woken once more or a little later, which does no harm. */
notrace bool op_stream_hurry_reader(void)
{
	unsigned long now = jiffies;

	if (!op_stream_has_records())
		return true;
	if (now - READ_ONCE(last_hurried) < HURRY_INTERVAL)
		return false;
	WRITE_ONCE(last_hurried, now);
	WRITE_ONCE(is_hurried, true);
	op_stream_request_drain();
	return true;
}

ssize_t op_stream_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	bool wait = !op_stream_has_records() || !(file->f_flags & O_NONBLOCK);
	struct op_encoder encoder;
	bool complete;
	ssize_t done;

	if (size != stream.size * sizeof(u64))
		return -EINVAL;
	if (wait && op_wakeup_wait())
		return -EINTR;
	if (mutex_lock_interruptible(&stream_mutex))
		return -EINTR;
	op_wakeup_clear();
	encoder = encoder_at_end();
	complete = drain_news(&encoder) && (op_stream_has_records() || drain_rings(&encoder));
	stream.fill = encoder.next - stream.words;
	done = -EFAULT;
	if (!copy_to_user(to, stream.words, stream.fill * sizeof(u64))) {
		encoder.to_reader = to + stream.fill * sizeof(u64);
		stream.fill = 0;
		complete = complete && (!op_stream_has_records() || drain_rings(&encoder));
		done = (encoder.next - stream.words) * sizeof(u64);
		/* An empty buffer has room for any record, so only a fault can have kept it out. */
		if (!done && !complete)
			done = -EFAULT;
	}
	WRITE_ONCE(drain_requested, false);
	if (!complete)
		op_wake_reader();
	mutex_unlock(&stream_mutex);
	return done;
}

int op_stream_init(const struct op_settings *settings)
{
	memset(&stream, 0, sizeof(stream));
	stream.words =
		kvmalloc_array(settings->buffer_size, sizeof(u64), GFP_KERNEL | __GFP_NOWARN);
	if (!stream.words)
		return -ENOMEM;
	stream.size = settings->buffer_size;
	stream.wake_level = settings->buffer_size - settings->buffer_watershed;
	stream.encoding = settings->stream_version == OP_RECORDS_VERSION ? &op_record_encoding :
									   &op_word_encoding;
	drain_requested = false;
	is_hurried = false;
	kthread_init_work(&draining, drain_in_worker);
	return 0;
}

void op_stream_deinit(void)
{
	irq_work_sync(&waker);
	kthread_cancel_work_sync(&draining);
	kvfree(stream.words);
	stream.words = NULL;
	op_wakeup_clear();
}
