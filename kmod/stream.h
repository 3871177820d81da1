/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_STREAM_H
#define OP_STREAM_H

#include <linux/fs.h>
#include <linux/poll.h>

#include "settings.h"

int op_stream_init(const struct op_settings *settings);
void op_stream_deinit(void);
void op_stream_request_drain(void);
void op_stream_set_ready(void);
void op_stream_notify(void);
ssize_t op_stream_read(struct file *file, char __user *to, size_t size, loff_t *position);
__poll_t op_stream_poll(struct file *file, poll_table *table);

#endif
