/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Has files read by other processes, and gives the images their identities and names. */
#ifndef OP_COLLECT_INSPECTOR_H
#define OP_COLLECT_INSPECTOR_H

#include "lib/collect/image.h"

struct op_inspector;

/*
 * Forks, so call it before opening anything that must not outlive the caller. @images must outlive
 * the inspector.
 */
struct op_error *op_inspector_create(struct op_images *images, struct op_inspector **ret);
/* Kills the sandboxes that are left. They also die if the caller is killed. */
void op_inspector_destroy(struct op_inspector *inspector);

/*
 * Has a sandbox find the identity and the names of @image, which must have the path, size and time
 * of the version that was sampled. Takes over @file, an O_PATH descriptor; with -1, the file is
 * looked for by its path and @inode.
 */
struct op_error *op_inspector_submit(struct op_inspector *inspector, struct op_image *image,
				     u64 inode, int file);
/*
 * Returns the image of a file that a sandbox has just found to hold code without being an ELF file,
 * or NULL. Later versions of such a file need no reading. @path must be from the images' strings.
 */
struct op_image *op_inspector_find_raw_code(const struct op_inspector *inspector, const char *path,
					    u64 inode, s64 size);
/*
 * Has a sandbox look for all @files in one search, and copy them. @folders has one folder a line.
 * The last is the working directory, and any may be empty.
 */
struct op_error *op_inspector_find_modules(struct op_inspector *inspector,
					   struct op_module_file *const *files, size_t count,
					   const char *folders, enum op_module_effort effort);
/*
 * Has the maps of the sampled JITs read, and the 32-bit vDSO if it has samples and no names.
 * @started is the start of the run, in seconds since 1970.
 */
struct op_error *op_inspector_ask_processes(struct op_inspector *inspector, s64 started);
/*
 * Does the same for names that go with their process: on some kernels the vDSO's, and those of a
 * JIT in a container, which is asked at doubling intervals. Call this soon after new samples.
 */
struct op_error *op_inspector_ask_for_new_code(struct op_inspector *inspector, s64 started);
/* Readable when op_inspector_collect() has work. */
int op_inspector_fd(const struct op_inspector *inspector);
/* Applies the answers that have come to their images, and starts more sandboxes. Never waits. */
struct op_error *op_inspector_collect(struct op_inspector *inspector);
/* Asks the processes, and waits for all sandboxes; only briefly for one that does not answer. */
struct op_error *op_inspector_await_names(struct op_inspector *inspector, s64 started,
					  s64 patience);
/* Waits longer, while sandboxes make progress. The files that are left then get no names. */
void op_inspector_give_up(struct op_inspector *inspector);

#endif
