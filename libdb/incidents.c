// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "libdb/incidents.h"

#define MAX_DIGITS 9

u32 op_incident_number(const char *name)
{
	const char *digits =
		op_starts_with(name, OP_INCIDENT_PREFIX) ? name + strlen(OP_INCIDENT_PREFIX) : "";
	size_t length = strspn(digits, "0123456789");

	return digits[length] || length > MAX_DIGITS || digits[0] == '0' ?
		0 :
		(u32)strtoul(digits, NULL, 10);
}

static DIR *open_folder(int parent, const char *name)
{
	_cleanup_close_ int fd =
		openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);

	if (folder)
		op_take_fd(&fd);
	return folder;
}

static u64 bytes_in(int samples, const char *name)
{
	_cleanup_closedir_ DIR *folder = open_folder(samples, name);
	const struct dirent *entry;
	struct stat status;
	u64 bytes = 0;

	while (folder && (entry = readdir(folder))) {
		if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(status.st_mode))
			bytes += status.st_size;
	}
	return bytes;
}

static int by_number(const void *left, const void *right, void *context _unused_)
{
	const struct op_incident_folder *a = left, *b = right;

	return COMPARE(a->number, b->number);
}

op_incident_folders op_incidents_list(int samples)
{
	_cleanup_closedir_ DIR *folder = open_folder(samples, ".");
	op_incident_folders list = {};
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		struct op_incident_folder one = { op_incident_number(entry->d_name), 0 };

		one.bytes = one.number ? bytes_in(samples, entry->d_name) : 0;
		if (one.number && !op_array_push(&list, one))
			break;
	}
	op_array_sort(&list, by_number, NULL);
	return list;
}

u64 op_incidents_next_name(int samples, char *name, size_t size)
{
	op_incident_folders list = op_incidents_list(samples);
	u64 bytes = 0;

	op_array_for_each(one, &list)
		bytes += one->bytes;
	snprintf(name, size, OP_INCIDENT_PREFIX "%u",
		 list.count ? list.items[list.count - 1].number + 1 : 1);
	free(list.items);
	return bytes;
}
