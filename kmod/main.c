// SPDX-License-Identifier: GPL-2.0-or-later
/* Loading and unloading. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "kmod/base/compat.h"
#include "kmod/base/worker.h"
#include "kmod/control/control_files.h"
#include "kmod/control/fs.h"
#include "kmod/images/late_release.h"
#include "kmod/locks/lock_hooks.h"
#include "kmod/sampling/sampler.h"

static int __init oprofile_init(void)
{
	int err;

	/* On such a kernel, mmap_lock cannot be tried from an interrupt. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		pr_err("PREEMPT_RT kernels are not supported\n");
		return -EOPNOTSUPP;
	}
	op_late_releases_init();
	err = op_workers_init();
	if (err)
		return err;
	err = op_samplers_init();
	if (err)
		goto undo_workers;
	err = op_fs_register(op_control_files_create);
	if (err)
		goto undo_samplers;
	return 0;

undo_samplers:
	op_samplers_deinit();
undo_workers:
	op_workers_deinit();
	return err;
}

static void __exit oprofile_exit(void)
{
	op_fs_unregister();
	op_lock_hooks_deinit();
	op_samplers_deinit();
	op_workers_deinit();
}

module_init(oprofile_init);
module_exit(oprofile_exit);
MODULE_DESCRIPTION("System profiler behind /dev/oprofile");
MODULE_LICENSE("GPL");
