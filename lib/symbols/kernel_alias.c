// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * On x86-64, a system call without arguments is one function with up to three names. The kernel
 * answers with whichever comes first, and that may be the name for 32-bit programs.
 */
#include "lib/base/text.h"
#include "lib/symbols/kernel_alias.h"

#define PREFIX "__x64_sys_"

const char *op_kernel_usual_name(const char *name)
{
	static const char *const without_arguments[] = {
		PREFIX "fork",	       PREFIX "getegid",	 PREFIX "geteuid",
		PREFIX "getgid",       PREFIX "getpgrp",	 PREFIX "getpid",
		PREFIX "getppid",      PREFIX "gettid",		 PREFIX "getuid",
		PREFIX "inotify_init", PREFIX "munlockall",	 PREFIX "ni_syscall",
		PREFIX "pause",	       PREFIX "restart_syscall", PREFIX "rt_sigreturn",
		PREFIX "sched_yield",  PREFIX "setsid",		 PREFIX "sync",
		PREFIX "vfork",	       PREFIX "vhangup",
	};
	const char *call;

	if (name[0] != '_' ||
	    !(op_starts_with(name, "__do_sys_") || op_starts_with(name, "__ia32_sys_")))
		return name;
	call = strstr(name, "_sys_") + strlen("_sys_");
	for (size_t i = 0; i < ARRAY_SIZE(without_arguments); i++) {
		if (!strcmp(call, without_arguments[i] + strlen(PREFIX)))
			return without_arguments[i];
	}
	return name;
}
