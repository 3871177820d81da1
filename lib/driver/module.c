// SPDX-License-Identifier: GPL-2.0-or-later
#include <libkmod.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/driver/driver.h"
#include "lib/driver/holders.h"
#include "lib/driver/module.h"

#define MODULE_NAME "oprofile"

struct op_module_state op_module_state(void)
{
	return (struct op_module_state){
		.loaded = access("/sys/module/" MODULE_NAME "/initstate", F_OK) == 0,
		.has_mount_point = access(OP_MOUNT_POINT, F_OK) == 0,
		.mounted = op_driver_mounted(),
	};
}

/* A module that was built beside these programs goes before an installed one. */
static struct kmod_module *find_module(struct kmod_ctx *context, const char *release)
{
	_cleanup_free_ char *programs = op_program_dir();
	_cleanup_free_ char *path = programs ?
		op_format("%s/../modules/%s/" MODULE_NAME ".ko", programs, release) :
		NULL;
	struct kmod_module *module = NULL;

	if (path && kmod_module_new_from_path(context, path, &module) == 0)
		return module;
	if (kmod_module_new_from_name(context, MODULE_NAME, &module) < 0)
		return NULL;
	if (kmod_module_get_path(module))
		return module;
	kmod_module_unref(module);
	return NULL;
}

static bool signatures_are_enforced(void)
{
	char text[128];

	if (op_read_line("/sys/module/module/parameters/sig_enforce", text, sizeof(text)) > 0 &&
	    text[0] == 'Y')
		return true;
	return op_read_line("/sys/kernel/security/lockdown", text, sizeof(text)) > 0 &&
		!strstr(text, "[none]");
}

static struct op_error *explain_refusal(int errnum, const char *path, const struct utsname *system)
{
	struct op_error *err;

	if (errnum == EKEYREJECTED || errnum == ENOKEY ||
	    (errnum == EPERM && signatures_are_enforced())) {
		err = op_error_new(
			"this kernel enforces module signatures (Secure Boot, or module.sig_enforce), and refuses %s",
			path);
		return op_error_hint(
			err,
			"sign it with the kernel's scripts/sign-file, and enrol the key with 'mokutil --import'");
	}
	if (errnum == EOPNOTSUPP && strstr(system->version, "PREEMPT_RT"))
		return op_error_new("the module does not support PREEMPT_RT kernels");
	err = op_error_os(errnum, "cannot load %s", path);
	if (errnum == EPERM || errnum == ENOSYS)
		return op_error_hint(
			err,
			"no module can be loaded here: this may be a container, or kernel.modules_disabled is set");
	return op_error_hint(err,
			     "dmesg has the reason; the module may need to be built again for %s",
			     system->release);
}

static struct op_error *load(void)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);
	struct kmod_module *module;
	struct op_error *err = NULL;
	struct utsname system;
	int result;

	if (!context)
		return op_error_no_memory();
	kmod_set_log_priority(context, 0);
	uname(&system);
	module = find_module(context, system.release);
	if (module) {
		result = kmod_module_insert_module(module, 0, kmod_module_get_options(module));
		if (result < 0 && result != -EEXIST)
			err = explain_refusal(-result, kmod_module_get_path(module), &system);
		kmod_module_unref(module);
	} else {
		err = op_error_hint(
			op_error_verbatim("Kernel doesn't support oprofile"),
			"there is no module oprofile.ko for Linux %s; install its headers, then: make && sudo make modules_install",
			system.release);
	}
	kmod_unref(context);
	return err ? op_error_hint(err, "operf profiles without a module") : NULL;
}

static bool has_filesystem(void)
{
	char list[8192];

	return op_read_file("/proc/filesystems", list, sizeof(list)) > 0 &&
		strstr(list, "\toprofilefs\n");
}

struct op_error *op_module_set_up(void)
{
	struct op_module_state before = op_module_state();
	struct op_error *err;

	if (before.mounted)
		return NULL;
	err = has_filesystem() ? NULL : load();
	if (err)
		return err;
	if ((mkdir(OP_MOUNT_POINT, 0755) == 0 || errno == EEXIST) &&
	    mount("nodev", OP_MOUNT_POINT, "oprofilefs", 0, NULL) == 0)
		return NULL;
	err = op_error_os(errno, "cannot mount oprofilefs on " OP_MOUNT_POINT);
	return op_error_first(err, op_module_restore(before));
}

static struct op_error *held(int errnum, const char *what)
{
	if (errnum != EBUSY && errnum != EWOULDBLOCK)
		return op_error_os(errnum, "cannot %s", what);
	return op_error_hint(
		op_holders_add(op_error_os(EBUSY, "cannot %s", what), OP_HOLDS_FILESYSTEM),
		"end or move what holds it, then: opcontrol --deinit");
}

struct op_error *op_module_restore(struct op_module_state state)
{
	while (!state.mounted && op_driver_mounted()) {
		if (umount2(OP_MOUNT_POINT, UMOUNT_NOFOLLOW) < 0)
			return held(errno, "unmount " OP_MOUNT_POINT);
	}
	/* This also detaches the copies of the mount in other namespaces. */
	if (!state.has_mount_point)
		rmdir(OP_MOUNT_POINT);
	if (!state.loaded && op_module_state().loaded &&
	    syscall(SYS_delete_module, MODULE_NAME, O_NONBLOCK) < 0 && errno != ENOENT)
		return held(errno, "unload the module");
	return NULL;
}
