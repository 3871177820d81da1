// SPDX-License-Identifier: GPL-2.0-or-later
/* The file "buffer". Whoever has it open owns the session. */
#include <linux/capability.h>
#include <linux/uaccess.h>

#include "fs.h"
#include "image.h"
#include "modules.h"
#include "session.h"
#include "stream.h"

static int buffer_open(struct inode *inode, struct file *file)
{
	int err;

	/* The stream has kernel addresses, and leads to any file that anyone runs. */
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

static long status_ioctl(void __user *to)
{
	struct op_status status;

	mutex_lock(&op_session_mutex);
	op_session_status(&status);
	mutex_unlock(&op_session_mutex);
	return copy_to_user(to, &status, sizeof(status)) ? -EFAULT : 0;
}

static long buffer_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *query = (void __user *)argument;

	switch (command) {
	case OP_IOC_STATUS:
		return status_ioctl(query);
	case OP_IOC_IMAGE:
		return op_image_ioctl(query);
	case OP_IOC_SYMBOL:
		return op_symbol_ioctl(query);
	case OP_IOC_MODULE:
		return op_module_ioctl(query);
	default:
		return -ENOTTY;
	}
}

const struct file_operations op_buffer_operations = {
	.open = buffer_open,
	.release = buffer_release,
	.read = op_stream_read,
	.poll = op_stream_poll,
	.unlocked_ioctl = buffer_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};
