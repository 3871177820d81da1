/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names a lock in a slab object after its struct and member, such as "inode.i_rwsem", by BTF. */
#ifndef OP_DAEMON_OBJECT_NAMES_H
#define OP_DAEMON_OBJECT_NAMES_H

#include <oprofile/ioctl.h>
#include <oprofile/locks.h>

#include "lib/base/array.h"
#include "lib/base/strings.h"

#define OP_BTF_DIR "/sys/kernel/btf"

struct btf;

/* A zeroed one names nothing. */
struct op_object_names {
	const char *dir;
	struct btf *kernel;
	OP_ARRAY(struct btf *) modules;
	bool has_modules;
	u32 epoch; /* in which they were read */
};

/* Reads the kernel's types from @dir, which must last. Returns false if they do not tell @ret. */
bool op_object_names_init(struct op_object_names *names, const char *dir,
			  struct op_slab_layout *ret);
void op_object_names_deinit(struct op_object_names *names);
/*
 * Returns the name for the lock of @record, from @strings. Returns NULL unless all the structs of
 * the object's size that have such a lock at its place give it the same one. It searches all types.
 */
const char *op_object_lock_name(struct op_object_names *names, const struct op_lock_record *record,
				u32 epoch, struct op_strings *strings);

#endif
