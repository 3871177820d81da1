/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files from the servers in DEBUGINFOD_URLS. */
#ifndef OP_SYMBOLS_DEBUGINFOD_H
#define OP_SYMBOLS_DEBUGINFOD_H

enum op_download {
	OP_DOWNLOAD_DEBUG,
	OP_DOWNLOAD_CODE,
	OP_DOWNLOAD_SOURCE,
};

/* Returns the allocated path of the copy, or NULL. @source is the path that a source was built
 * from. */
char *op_debuginfod_fetch(enum op_download what, const char *build_id, const char *source);
/* Returns a warning if a server has failed in this process, or NULL. */
const char *op_debuginfod_trouble(void);

#endif
