// SPDX-License-Identifier: GPL-2.0-or-later
/* Whatever log can be read must also make a report, and can be stored and read again. */
#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/profile/load.h"
#include "lib/profile/query.h"
#include "lib/render/view.h"
#include "libdb/store.h"
#include "tests/fuzz/fuzz.h"

#define FOLDER "./fuzzed"
#define SEGMENT FOLDER "/" OP_LOG_PREFIX "1"
#define KALLSYMS "./kallsyms"
/* Storing waits for the disk, so only one input in so many gets that far. */
#define STORED_ONE_IN 64

static struct op_session_folder folder;
static u64 session;

static void make_empty_session(void)
{
	struct op_store store = { .moment = OP_STORE_LAST };
	struct op_owner owner = op_invoking_user();
	_cleanup_close_ int dir = -1;

	if (folder.shown)
		op_session_folder_release(&folder);
	if (op_dir_remove(AT_FDCWD, "", FOLDER) || op_dir_open(FOLDER, &owner, &dir) ||
	    op_session_folder_take(&folder, dir, FOLDER, &owner) || op_store_log(&folder, &store))
		abort();
	session = store.position.session;
}

/* Without this, the fuzzer's changes would never get past the checksums. */
static void make_plausible(u8 *bytes, size_t size)
{
	size_t at = sizeof(struct op_log_header);

	if (size >= at)
		((struct op_log_header *)bytes)->session = session;
	while (at + sizeof(struct op_log_write_header) <= size) {
		struct op_log_write_header *write = (void *)(bytes + at);

		at += sizeof(*write);
		write->size = MIN(write->size, size - at) / sizeof(u64) * sizeof(u64);
		write->checksum = op_log_checksum(write->size, write + 1, write->size);
		at += write->size;
	}
}

static bool report(void)
{
	struct op_query query = { .search.kallsyms = access(KALLSYMS, F_OK) ? NULL : KALLSYMS,
				  .traits = OP_REPORT_WANTS_TIMES };
	struct op_view view = OP_VIEW(stdout);
	struct op_profile profile;
	struct op_error *err;
	bool has_worked;

	if (op_spec_add_session(&query.spec, FOLDER))
		abort();
	err = op_profile_init(&profile, &query);
	err = err ?: op_render_json(&profile, &view) ?: op_render_folded(&profile, &view);
	has_worked = !err;
	op_error_destroy(err);
	op_profile_deinit(&profile);
	op_query_deinit(&query);
	return has_worked;
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	static unsigned int reports;
	_cleanup_free_ u8 *copy = memcpy(malloc(size + 1), bytes, size);
	struct op_store store = { .moment = OP_STORE_LAST, .part_bytes = 1 };
	_cleanup_close_ int file = -1;

	if (!session)
		make_empty_session();
	make_plausible(copy, size);
	file = open(SEGMENT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (op_write_all(file, copy, size) < 0)
		abort();
	if (!report() || reports++ % STORED_ONE_IN)
		return 0;
	op_error_destroy(op_store_log(&folder, &store));
	report();
	session = 0;
	return 0;
}
