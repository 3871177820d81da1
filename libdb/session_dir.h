/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A session directory as a recorder sees it: DIR/samples/NAME/profile.db. */
#ifndef OP_LIBDB_SESSION_DIR_H
#define OP_LIBDB_SESSION_DIR_H

#include "libdb/log_writer.h"

#define OP_SYSTEM_SESSION_DIR "/var/lib/oprofile"
#define OP_LOCAL_SESSION_DIR "oprofile_data"
#define OP_CURRENT "current"
#define OP_PREVIOUS "previous"
#define OP_LOG_FILE "oprofiled.log"
/* In the folder of a flight recorder's session, this has its struct op_crash_key. */
#define OP_CRASH_KEY_FILE "crash-key"
#define OP_NUMBERED_NAME_SIZE 32

struct op_session_dir {
	int top;
	int samples;
	char *absolute_path;
	char *samples_path;
	struct op_owner owner; /* of the sessions */
	struct op_owner creator; /* of the two folders above them */
};

/*
 * Opens the session directory @path, and makes its folders if need be. Sessions belong to whoever
 * ran sudo; with @personal, so do the folders above them. Deinit is safe after a failure.
 */
struct op_error *op_session_dir_init(struct op_session_dir *session_dir, const char *path,
				     bool personal);
void op_session_dir_deinit(struct op_session_dir *session_dir);

/* Opens the daemon's log for appending. The caller closes *@ret. */
struct op_error *op_session_dir_open_log(struct op_session_dir *session_dir, int *ret);
/* Opens or creates the session @name. The caller destroys the writer. */
struct op_error *op_session_dir_open(struct op_session_dir *session_dir, const char *name,
				     struct op_log_writer **ret);
/* Fails if "current" could not become "previous", or if that would drop what we cannot read. */
struct op_error *op_session_dir_check_rotation(struct op_session_dir *session_dir);
/*
 * Creates the draft: a new session under a hidden name, so that a recording that never begins harms
 * no other session. The caller destroys the writer.
 */
struct op_error *op_session_dir_open_draft(struct op_session_dir *session_dir,
					   struct op_log_writer **ret);
/*
 * Makes the draft "current", and its writer stays open. The session that was "current" gets @name,
 * which must be free unless it is "previous". With NULL, that session is removed.
 */
struct op_error *op_session_dir_adopt_draft(struct op_session_dir *session_dir, const char *name);
/* Removes the draft, if there is one. Destroy its writer first. */
struct op_error *op_session_dir_drop_draft(struct op_session_dir *session_dir);
/*
 * Moves a writer whose files have been removed to a copy, and makes the folders again. The copy is
 * "current". If that name is taken, it gets another, and *@displaced becomes an error that says
 * which.
 */
struct op_error *op_session_dir_restore(struct op_session_dir *session_dir,
					struct op_log_writer *writer, struct op_error **displaced);
/* Locks the folder of the session @name. op_session_folder_release() must follow in any case. */
struct op_error *op_session_dir_take(struct op_session_dir *session_dir, const char *name,
				     struct op_session_folder *ret);
/* Whether @folder has the name "current". */
bool op_session_dir_is_current(const struct op_session_dir *session_dir,
			       const struct op_session_folder *folder);
/* Stores the log that a recorder has left in "current", if there is one. */
struct op_error *op_session_dir_recover(struct op_session_dir *session_dir);
/* Removes "current". Fails while a recorder is writing to it. */
struct op_error *op_session_dir_reset(struct op_session_dir *session_dir);
/* Fails unless @name is a valid name for a saved session. */
struct op_error *op_session_name_check(const char *name);
/* Also fails if a session has that name already. */
struct op_error *op_session_dir_check_name(struct op_session_dir *session_dir, const char *name);
/* Renames "current", if it exists, to @name. Fails while a recorder is writing to it. */
struct op_error *op_session_dir_save(struct op_session_dir *session_dir, const char *name);
/*
 * Saves "current" under a new name if --run or operf recorded it, or a flight recorder that was cut
 * off. With @is_for_flight, so it does with all but a flight recorder's. @name gets that name, and
 * is otherwise empty.
 */
struct op_error *op_session_dir_set_run_aside(struct op_session_dir *session_dir,
					      bool is_for_flight, char name[OP_NUMBERED_NAME_SIZE]);
/*
 * Makes the finished session @name from @snapshot, a descriptor of a file that op_db_copy() wrote.
 * The caller still closes @snapshot.
 */
struct op_error *op_session_dir_add(struct op_session_dir *session_dir, const char *name,
				    int snapshot);
/*
 * Makes the session @name from the segments of @writer that have ended, and locks it to be stored.
 * op_session_folder_release() must follow in any case.
 */
struct op_error *op_session_dir_add_window(struct op_session_dir *session_dir, const char *name,
					   const struct op_log_writer *writer,
					   struct op_session_folder *ret);
/* As op_session_dir_save(), but the finished session also stays "current". */
struct op_error *op_session_dir_copy(struct op_session_dir *session_dir, const char *name);

#endif
