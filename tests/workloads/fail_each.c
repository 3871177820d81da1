// SPDX-License-Identifier: GPL-2.0-or-later
/* fail_each MODULE: fails each allocation of loading, mounting, opening and starting in turn. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOUNT_POINT "/dev/oprofile"

static int module, buffer, enable;

static bool set(const char *name, const char *value)
{
	int fd = open(name, O_WRONLY);
	bool done = write(fd, value, strlen(value)) > 0;

	close(fd);
	return done;
}

static bool load(bool undo)
{
	return undo ? !syscall(SYS_delete_module, "oprofile", O_NONBLOCK) :
		      !syscall(SYS_finit_module, module, "", 0);
}

static bool mount_it(bool undo)
{
	return undo ? !umount(MOUNT_POINT) : !mount("nodev", MOUNT_POINT, "oprofilefs", 0, NULL);
}

static bool open_buffer(bool undo)
{
	if (undo)
		return !close(buffer);
	buffer = open(MOUNT_POINT "/buffer", O_RDONLY);
	return buffer >= 0;
}

static bool start(bool undo)
{
	return write(enable, undo ? "0" : "1", 1) == 1;
}

/* Ends with the step done, by the first try in which no allocation was failed. */
static bool fail_each(const char *name, bool (*step)(bool undo))
{
	int control = open("/proc/thread-self/fail-nth", O_RDWR), failures = 0;

	for (int nth = 1;; nth++) {
		char left[16] = "";
		bool done;

		dprintf(control, "%d", nth);
		done = step(false);
		if (pread(control, left, sizeof(left) - 1, 0) <= 0 || write(control, "0", 1) != 1)
			return false;
		if (left[0] != '0') {
			printf("%s: %d allocations, %d failures\n", name, nth - 1, failures);
			close(control);
			return done && failures;
		}
		failures += !done;
		if (done && !step(true))
			return false;
	}
}

static bool try_session(void)
{
	bool passed = fail_each("open", open_buffer);

	enable = open(MOUNT_POINT "/enable", O_WRONLY);
	passed = passed && fail_each("start", start);
	close(enable);
	return open_buffer(true) && passed;
}

int main(int argc, char **argv)
{
	module = argc > 1 ? open(argv[1], O_RDONLY) : -1;
	mkdir(MOUNT_POINT, 0755);
	return !(fail_each("load", load) && fail_each("mount", mount_it) && try_session() &&
		 set(MOUNT_POINT "/events/0/type", "1") &&
		 set(MOUNT_POINT "/events/0/count", "1000000") &&
		 set(MOUNT_POINT "/events/0/kernel", "1") &&
		 set(MOUNT_POINT "/events/0/enabled", "1") && try_session() && mount_it(true) &&
		 load(true));
}
