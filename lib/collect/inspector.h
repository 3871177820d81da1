/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Has files read by other processes, and gives the images their identities and names. */
#ifndef OP_COLLECT_INSPECTOR_H
#define OP_COLLECT_INSPECTOR_H

#include "lib/collect/image.h"

struct op_inspector;

/* Forks, so call it before opening anything that must not outlive the caller. */
struct op_error *op_inspector_create(struct op_images *images, struct op_inspector **ret);
void op_inspector_destroy(struct op_inspector *inspector);

/*
 * @image has the path, size and time of the version that was sampled. Takes over @file, an O_PATH
 * descriptor; with -1, the file is looked for by its path and @inode.
 */
struct op_error *op_inspector_submit(struct op_inspector *inspector, struct op_image *image,
				     u64 inode, int file);
/* Has a module's file looked for in @dirs, one a line, and copied into the session. */
struct op_error *op_inspector_find_module(struct op_inspector *inspector, struct op_image *image,
					  const char *dirs);
/* Some kernels show it only in a process that has it, so call this soon after new samples. */
struct op_error *op_inspector_ask_for_vdso32(struct op_inspector *inspector);
/* For all the images that only a process can tell about, and that have new samples. */
struct op_error *op_inspector_ask_processes(struct op_inspector *inspector, s64 started);
/* Readable when op_inspector_collect() has work. */
int op_inspector_fd(const struct op_inspector *inspector);
struct op_error *op_inspector_collect(struct op_inspector *inspector);
/* Waits for the files that are being read, but only briefly for one that does not answer. */
struct op_error *op_inspector_wait(struct op_inspector *inspector);
/* Marks the files that are still outstanding as having no names. */
void op_inspector_give_up(struct op_inspector *inspector);

#endif
