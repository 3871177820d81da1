// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The event buffer, and the reader's side of it.
 *
 * The rings are drained when one reaches its level and at each read. What does not fit here stays
 * in its ring, so samples are only ever lost there, whole and counted.
 */
#include <linux/irq_work.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cpu_buffer.h"
#include "encoder.h"
#include "image.h"
#include "main.h"
#include "modules.h"
#include "stream.h"

static DEFINE_MUTEX(stream_mutex);

/* Under stream_mutex. The sizes and the version are fixed while the buffer is open. */
static struct {
	u64 *words;
	unsigned long size;
	unsigned long wake_level;
	unsigned long fill;
	bool extended;
	u32 epoch_sent;
	int first_cpu; /* where the last drain ran out of room, so that no CPU starves */
} stream;

static DECLARE_WAIT_QUEUE_HEAD(readers);
static bool ready;
static int drain_requested;

/* Lasts until the next read, even if the buffer is not open yet. */
void op_stream_set_ready(void)
{
	WRITE_ONCE(ready, true);
	wake_up_interruptible(&readers);
}

/* Wake a reader of version 1 for news that one of version 0 gets with its next read. */
void op_stream_notify(void)
{
	if (stream.extended)
		op_stream_set_ready();
}

/* Each of these returns false if the buffer became full. */
static bool drain_announcements(struct op_encoder *encoder)
{
	u32 epoch = op_modules_epoch();
	u64 cookie;

	if (epoch != stream.epoch_sent && !op_encode_code(encoder, OP_CODE_MODULE, NULL, 0))
		return false;
	stream.epoch_sent = epoch;
	while (op_encoder_has_room(encoder, 3)) {
		if (!op_image_next_announcement(&cookie))
			return true;
		op_encode_code(encoder, OP_CODE_IMAGE, &cookie, 1);
	}
	return false;
}

static bool drain_loss(struct op_encoder *encoder, struct op_cpu_buffer *buffer, enum op_loss cause,
		       enum op_stat stat)
{
	unsigned long lost = local_read(&buffer->stats[stat]);

	if (!stream.extended || lost == buffer->losses_sent[cause])
		return true;
	if (!op_encode_loss(encoder, cause, lost - buffer->losses_sent[cause]))
		return false;
	buffer->losses_sent[cause] = lost;
	return true;
}

static bool drain_cpu(struct op_encoder *encoder, int cpu)
{
	struct op_cpu_buffer *buffer = per_cpu_ptr(&op_cpu_buffers, cpu);
	struct op_ring *ring = &buffer->ring;
	unsigned long position, end;

	if (!ring->words)
		return true;
	op_encoder_select_cpu(encoder, cpu);
	if (!drain_loss(encoder, buffer, OP_LOSS_CPU_BUFFER, OP_STAT_OVERFLOW) ||
	    !drain_loss(encoder, buffer, OP_LOSS_INVALID, OP_STAT_INVALID))
		return false;
	end = op_ring_published(ring);
	position = op_encode_ring(encoder, ring, end);
	op_ring_consume(ring, position);
	return position == end;
}

static bool drain(void)
{
	struct op_encoder encoder = {
		.next = stream.words + stream.fill,
		.end = stream.words + stream.size,
		.extended = stream.extended,
	};
	bool complete;
	int cpu;

	lockdep_assert_held(&stream_mutex);
	complete = drain_announcements(&encoder);
	for_each_cpu_wrap(cpu, cpu_possible_mask, stream.first_cpu) {
		if (!complete)
			break;
		complete = drain_cpu(&encoder, cpu);
		if (!complete)
			stream.first_cpu = (cpu + 1) % nr_cpu_ids;
		cond_resched();
	}
	stream.fill = encoder.next - stream.words;
	return complete;
}

static void drain_in_worker(struct work_struct *work)
{
	bool complete;

	mutex_lock(&stream_mutex);
	complete = drain();
	/* With the buffer full, another drain has no point before the next read. */
	if (complete)
		WRITE_ONCE(drain_requested, false);
	if (!complete || stream.fill >= stream.wake_level)
		op_stream_set_ready();
	mutex_unlock(&stream_mutex);
}

static DECLARE_WORK(worker, drain_in_worker);

/* Context: hardirq. */
static void wake_worker(struct irq_work *work)
{
	queue_work(op_workqueue, &worker);
}

static DEFINE_IRQ_WORK(waker, wake_worker);

/* Context: NMI. */
void op_stream_request_drain(void)
{
	if (!READ_ONCE(drain_requested) && !xchg(&drain_requested, true))
		irq_work_queue(&waker);
}

ssize_t op_stream_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	bool wait = !stream.extended || !(file->f_flags & O_NONBLOCK);
	bool complete;
	ssize_t done;

	if (size != stream.size * sizeof(u64))
		return -EINVAL;
	if (wait && wait_event_interruptible(readers, READ_ONCE(ready)))
		return -EINTR;
	if (mutex_lock_interruptible(&stream_mutex))
		return -EINTR;
	/* Cleared before the drain looks, so that nothing new goes without a wake-up. */
	smp_store_mb(ready, false);
	complete = drain();
	done = stream.fill * sizeof(u64);
	if (copy_to_user(to, stream.words, done))
		done = -EFAULT;
	else
		stream.fill = 0;
	WRITE_ONCE(drain_requested, false);
	if (!complete)
		op_stream_set_ready();
	mutex_unlock(&stream_mutex);
	return done;
}

__poll_t op_stream_poll(struct file *file, poll_table *table)
{
	if (!stream.extended)
		return DEFAULT_POLLMASK;
	poll_wait(file, &readers, table);
	return READ_ONCE(ready) ? EPOLLIN | EPOLLRDNORM : 0;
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
	stream.extended = settings->stream_version > 0;
	drain_requested = false;
	return 0;
}

/* No sampler runs. */
void op_stream_deinit(void)
{
	irq_work_sync(&waker);
	cancel_work_sync(&worker);
	kvfree(stream.words);
	stream.words = NULL;
	WRITE_ONCE(ready, false);
}
