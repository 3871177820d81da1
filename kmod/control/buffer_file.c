// SPDX-License-Identifier: GPL-2.0-or-later
/* The file "buffer". Whoever has it open owns the session. */
#include <linux/capability.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <oprofile/flight.h>
#include <oprofile/spans.h>

#include "kmod/base/session_lock.h"
#include "kmod/control/buffer_file.h"
#include "kmod/control/check_load.h"
#include "kmod/control/session.h"
#include "kmod/flight/flight.h"
#include "kmod/images/cookie.h"
#include "kmod/images/image.h"
#include "kmod/images/mapped_files.h"
#include "kmod/images/modules.h"
#include "kmod/locks/lock_home.h"
#include "kmod/memory/memory.h"
#include "kmod/sampling/sampler.h"
#include "kmod/spans/spans.h"
#include "kmod/stream/stream.h"
#include "kmod/stream/wakeup.h"

static int buffer_open(struct inode *inode, struct file *file)
{
	int err;

	/* The stream reveals kernel addresses, and gives access to any file that anyone runs. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (mutex_lock_killable(&op_session_mutex))
		return -EINTR;
	err = op_session_open();
	mutex_unlock(&op_session_mutex);
	return err ?: stream_open(inode, file);
}

static int buffer_release(struct inode *inode, struct file *file)
{
	mutex_lock(&op_session_mutex);
	op_session_close();
	mutex_unlock(&op_session_mutex);
	return 0;
}

/* The counters come last, and a reader gets as many as its @size has room for. */
static long status_ioctl(void __user *to, size_t size)
{
	struct op_status *status = kmalloc(sizeof(*status), GFP_KERNEL);
	long err;

	if (!status)
		return -ENOMEM;
	mutex_lock(&op_session_mutex);
	op_session_status(status);
	mutex_unlock(&op_session_mutex);
	err = copy_to_user(to, status, min(size, sizeof(*status))) ? -EFAULT : 0;
	kfree(status);
	return err;
}

static long pace_ioctl(void __user *to)
{
	struct op_pace_status *status = kmalloc(sizeof(*status), GFP_KERNEL);
	long err;

	if (!status)
		return -ENOMEM;
	mutex_lock(&op_session_mutex);
	op_sampler_pace_status(status);
	mutex_unlock(&op_session_mutex);
	err = copy_to_user(to, status, sizeof(*status)) ? -EFAULT : 0;
	kfree(status);
	return err;
}

static long busy_time_ioctl(void __user *to)
{
	u64 busy_ns;

	mutex_lock(&op_session_mutex);
	busy_ns = op_sampler_busy_ns();
	mutex_unlock(&op_session_mutex);
	return copy_to_user(to, &busy_ns, sizeof(busy_ns)) ? -EFAULT : 0;
}

static long calls_ioctl(unsigned int command, const void __user *argument)
{
	long err;

	mutex_lock(&op_session_mutex);
	err = op_spans_ioctl(command, argument);
	mutex_unlock(&op_session_mutex);
	return err;
}

static long survivors_ioctl(void __user *argument)
{
	long err;

	mutex_lock(&op_session_mutex);
	err = op_survivors_ioctl(argument);
	mutex_unlock(&op_session_mutex);
	return err;
}

static long flight_ioctl(unsigned int command, void __user *argument)
{
	long err;

	mutex_lock(&op_session_mutex);
	err = op_flight_ioctl(command, argument, op_session_state() == OP_SESSION_RUNNING);
	mutex_unlock(&op_session_mutex);
	return err;
}

static long announce_ioctl(const u64 __user *from)
{
	u64 value;

	if (copy_from_user(&value, from, sizeof(value)))
		return -EFAULT;
	op_cookie_announce_again(value);
	return 0;
}

static long unwind_table_ioctl(const struct op_table_upload __user *from)
{
	struct op_user_table *table = NULL;
	struct op_table_upload upload;

	if (copy_from_user(&upload, from, sizeof(upload)))
		return -EFAULT;
	if (upload.size)
		table = op_user_table_create(u64_to_user_ptr(upload.table), upload.size);
	return IS_ERR(table) ? PTR_ERR(table) : op_cookie_set_unwind_table(upload.cookie, table);
}

static long buffer_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *query = (void __user *)argument;

	if (!((command ^ OP_IOC_STATUS) & ~IOCSIZE_MASK))
		return status_ioctl(query, _IOC_SIZE(command));
	switch (command) {
	case OP_IOC_IMAGE:
		return op_image_ioctl(query);
	case OP_IOC_SYMBOL:
		return op_symbol_ioctl(query);
	case OP_IOC_MODULE:
		return op_module_ioctl(query);
	case OP_IOC_ANNOUNCE:
		return announce_ioctl(query);
	case OP_IOC_PACE:
		return pace_ioctl(query);
	case OP_IOC_BUSY_TIME:
		return busy_time_ioctl(query);
	case OP_IOC_CHECK_LOAD:
		return op_check_load_ioctl(query);
	case OP_IOC_UNWIND_TABLE:
		return unwind_table_ioctl(query);
	case OP_IOC_MAPPED_FILE:
		return op_mapped_file_ioctl(query);
	case OP_IOC_SLAB_LAYOUT:
		return op_slab_layout_ioctl(query);
	case OP_IOC_TIME_SYSCALLS:
	case OP_IOC_TIME_FUNCTION:
	case OP_IOC_FLUSH_CALLS:
		return calls_ioctl(command, query);
	case OP_IOC_SURVIVORS:
		return survivors_ioctl(query);
	case OP_IOC_CENSUS:
	case OP_IOC_OVERDUE:
	case OP_IOC_LOG_CLOCK:
	case OP_IOC_CRASH_KEY:
		return flight_ioctl(command, query);
	default:
		return -ENOTTY;
	}
}

const struct file_operations op_buffer_operations = {
	.open = buffer_open,
	.release = buffer_release,
	.read = op_stream_read,
	.poll = op_wakeup_poll,
	.unlocked_ioctl = buffer_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};
