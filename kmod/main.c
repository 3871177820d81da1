// SPDX-License-Identifier: GPL-2.0-or-later
/* Loading and unloading. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>

#include "compat.h"
#include "fs.h"
#include "main.h"
#include "mapping.h"
#include "sampler.h"

struct workqueue_struct *op_workqueue;

static int __init oprofile_init(void)
{
	int err;

	if (IS_ENABLED(CONFIG_PREEMPT_RT)) {
		pr_err("PREEMPT_RT kernels are not supported\n");
		return -EOPNOTSUPP;
	}
	op_mappings_init();
	op_workqueue = alloc_workqueue("oprofile", WQ_HIGHPRI | WQ_PERCPU, 0);
	if (!op_workqueue)
		return -ENOMEM;
	err = op_samplers_init();
	if (err)
		goto undo_workqueue;
	err = op_fs_register();
	if (err)
		goto undo_samplers;
	return 0;

undo_samplers:
	op_samplers_deinit();
undo_workqueue:
	destroy_workqueue(op_workqueue);
	return err;
}

static void __exit oprofile_exit(void)
{
	op_fs_unregister();
	op_samplers_deinit();
	destroy_workqueue(op_workqueue);
}

module_init(oprofile_init);
module_exit(oprofile_exit);
MODULE_DESCRIPTION("System profiler behind /dev/oprofile");
MODULE_LICENSE("GPL");
