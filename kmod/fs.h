/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_FS_H
#define OP_FS_H

#include <linux/fs.h>

int op_fs_register(void);
void op_fs_unregister(void);

/* Both pass on a @parent that is an error, so a tree needs few checks. */
struct dentry *op_fs_mkdir(struct dentry *parent, const char *name);
int op_fs_create(struct dentry *parent, const char *name, umode_t mode,
		 const struct file_operations *operations, void *data);

int op_control_files_create(struct dentry *root);
extern const struct file_operations op_buffer_operations;

#endif
