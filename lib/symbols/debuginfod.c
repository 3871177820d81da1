// SPDX-License-Identifier: GPL-2.0-or-later
#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include "lib/base/progress.h"
#include "lib/base/text.h"
#include "lib/symbols/debuginfod.h"

#define CALL(name, ...) ((typeof(name) *)dlsym(library, #name))(__VA_ARGS__)

/* These are the process's, like the library's own settings. */
static char trouble[256];
static bool has_given_up;

static int show_download(debuginfod_client *client _unused_, long done, long total)
{
	op_progress_show("downloading debug information: %ld of %ld KiB", done / 1024,
			 total / 1024);
	return 0;
}

/* Of several servers, the others are still worth asking, unless that takes long each time. */
static void note_failure(const char *urls, int reason)
{
	const char *second = strchr(urls + strspn(urls, " "), ' ');

	has_given_up = reason == ETIME || !second || !second[strspn(second, " ")];
	snprintf(
		trouble, sizeof(trouble),
		"a debuginfod server gave no answer (%s), so names and lines may be missing; check " DEBUGINFOD_URLS_ENV_VAR,
		strerror(reason));
}

/* Loaded only when asked for: it brings libcurl, which would slow the start of every report. */
char *op_debuginfod_fetch(enum op_download what, const char *build_id, const char *source)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	void *library = urls && urls[0] && build_id[0] && !has_given_up ?
		dlopen(DEBUGINFOD_SONAME, RTLD_LAZY) :
		NULL;
	debuginfod_client *client = library ? CALL(debuginfod_begin) : NULL;
	const unsigned char *id = (const unsigned char *)build_id;
	char *path = NULL;
	int fd;

	if (!client)
		return NULL;
	CALL(debuginfod_set_progressfn, client, show_download);
	if (what == OP_DOWNLOAD_SOURCE)
		fd = CALL(debuginfod_find_source, client, id, 0, source, &path);
	else if (what == OP_DOWNLOAD_CODE)
		fd = CALL(debuginfod_find_executable, client, id, 0, &path);
	else
		fd = CALL(debuginfod_find_debuginfo, client, id, 0, &path);
	CALL(debuginfod_end, client);
	if (fd >= 0)
		close(fd);
	else if (fd != -ENOENT && fd != -EINVAL && fd != -ENOSYS)
		note_failure(urls, -fd);
	return fd >= 0 ? path : NULL;
}

const char *op_debuginfod_trouble(void)
{
	return trouble[0] ? trouble : NULL;
}
