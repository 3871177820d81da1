// SPDX-License-Identifier: GPL-2.0-or-later
/* Find the file that holds the names and lines of a stripped binary. */
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <sys/stat.h>

#include "lib/base/text.h"
#include "lib/symbols/checksum.h"
#include "lib/symbols/debug_file.h"

/* A sparse file can have any size at no cost to its owner. */
#define MAX_SUMMED_SIZE ((off_t)4 << 30)

static bool open_with_id(struct op_elf *ret, const char *path, const char *build_id)
{
	if (op_elf_open(ret, path) && strcmp(ret->build_id.hex, build_id) != 0)
		op_elf_close(ret);
	return ret->elf;
}

bool op_debug_file_by_id(struct op_elf *ret, const char *build_id, char found[PATH_MAX])
{
	char own[PATH_MAX], *path = found ?: own;

	if (strlen(build_id) <= 2)
		return false;
	snprintf(path, PATH_MAX, OP_DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
	return open_with_id(ret, path, build_id);
}

static bool has_checksum(const struct op_elf *file, GElf_Word checksum)
{
	struct stat status;

	return fstat(file->fd, &status) == 0 && status.st_size <= MAX_SUMMED_SIZE &&
		op_checksum(0, file->fd, 0, status.st_size) == checksum;
}

bool op_debug_file_find(struct op_elf *ret, const struct op_elf *binary, const char *root,
			const char *path, char found[PATH_MAX])
{
	/* What goes before and after the binary's folder, below the root. NULL asks for the working
	 * directory. */
	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { OP_DEBUG_ROOT, "" },
						 { NULL, "" },
						 { NULL, ".debug/" } };
	int root_length =
		op_starts_with(path, root) && path[strlen(root)] == '/' ? (int)strlen(root) : 0;
	int dir_length = (int)(op_base_name(path) - path) - root_length;
	char own[PATH_MAX], *candidate = found ?: own;
	GElf_Word checksum;
	const char *link;

	/* Two programs may have been given one build ID. */
	if (op_debug_file_by_id(ret, binary->build_id.hex, found) &&
	    op_elf_have_same_text(binary, ret))
		return true;
	op_elf_close(ret);
	link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
	for (size_t i = 0; link && i < ARRAY_SIZE(places); i++) {
		snprintf(candidate, PATH_MAX, "%.*s%s%.*s%s%s", places[i][0] ? root_length : 0,
			 path, places[i][0] ?: "", places[i][0] ? dir_length : 0,
			 path + root_length, places[i][1], link);
		if (!strcmp(candidate, path) || !open_with_id(ret, candidate, binary->build_id.hex))
			continue;
		if (binary->build_id.hex[0] ? op_elf_have_same_text(binary, ret) :
					      has_checksum(ret, checksum))
			return true;
		op_elf_close(ret);
	}
	return false;
}

char *op_perf_cache_path(const char *build_id, const char *suffix)
{
	const char *home = getenv("HOME");

	if (!home || strlen(build_id) <= 2)
		return NULL;
	return op_format("%s/.debug/.build-id/%.2s/%s%s", home, build_id, build_id + 2, suffix);
}
