// SPDX-License-Identifier: GPL-2.0-or-later
/* A mock of the sysfs of a CPU with two kinds of core. */
#include <criterion/criterion.h>
#include <fcntl.h>

#include "lib/base/dir.h"
#include "lib/base/text.h"
#include "lib/events/sources.h"

static char root[] = "/tmp/oprofile-pmus-XXXXXX";

static void make_pmus(void)
{
	static const char *const files[][2] = {
		{ "cpu_core/type", "4" },
		{ "cpu_core/cpus", "0-7" },
		{ "cpu_core/format/event", "config:0-7,32-35" },
		{ "cpu_core/format/umask", "config:8-15" },
		{ "cpu_core/events/slots", "event=0x1a4,umask=0x4" },
		{ "cpu_atom/type", "10" },
		{ "cpu_atom/cpus", "8-11" },
		{ "cpu_atom/format/event", "config:0-7" },
		{ "cpu_atom/events/retiring", "event=0xc2" },
	};

	cr_assert_not_null(mkdtemp(root));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		_cleanup_free_ char *path = op_format("%s/%s", root, files[i][0]);
		_cleanup_close_ int fd = -1;

		cr_assert_null(op_dir_make_parents(path));
		fd = creat(path, 0600);
		cr_assert_gt(dprintf(fd, "%s\n", files[i][1]), 0);
	}
}

static void remove_pmus(void)
{
	op_error_destroy(op_dir_remove(AT_FDCWD, "", root));
}

Test(sysfs_events, an_event_of_one_kind_of_core_names_its_cpus, .init = make_pmus,
     .fini = remove_pmus)
{
	struct op_event event = {};

	cr_assert(op_sysfs_event_find(&event, root, "SLOTS"));
	cr_assert(event.type == 4 && event.config[0] == 0x1000004a4);
	cr_assert_str_eq(event.cpus, "0-7");
	cr_assert(op_sysfs_event_find(&event, root, "cpu_atom/retiring/"));
	cr_assert(event.type == 10 && event.config[0] == 0xc2);
	cr_assert_str_eq(event.cpus, "8-11");
	cr_assert_not(op_sysfs_event_find(&event, root, "cpu_atom/slots/"));
}

Test(sysfs_events, a_raw_code_can_name_its_kind_of_core, .init = make_pmus, .fini = remove_pmus)
{
	struct op_event event = {};

	cr_assert_eq(op_sysfs_kinds_of_core(root), 2);
	cr_assert(op_sysfs_event_find(&event, root, "cpu_atom/r1c4/"));
	cr_assert(event.type == 10 && event.config[0] == 0x1c4);
	cr_assert_str_eq(event.name, "cpu_atom/r1c4/");
	cr_assert_str_eq(event.cpus, "8-11");
	cr_assert_not(op_sysfs_event_find(&event, root, "cpu_atom/cycles/"));
	cr_assert_not(op_sysfs_event_find(&event, root, "cpu_atom/r1c4/x"));
	cr_assert_not(op_sysfs_event_find(&event, root, "cpu_other/r1c4/"));
}
