// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <signal.h>

#include "lib/base/temporary.h"
#include "lib/base/text.h"

struct temporary {
	struct temporary *next;
	char *path;
	pid_t maker; /* a forked child inherits the list, but the files are not its own */
};

static const int ending_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU };
/* The handler reads this list, so it changes only while those signals are blocked. */
static struct temporary *temporaries;

/* A signal handler must not allocate, which rules out readdir() and so op_dir_remove(). */
static void remove_tree(int parent, const char *name)
{
	_cleanup_close_ int dir = -1;
	struct dirent64 entries[2];
	ssize_t size;

	if (unlinkat(parent, name, 0) == 0 || errno != EISDIR)
		return;
	dir = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	while (dir >= 0 && (size = getdents64(dir, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)((const char *)entries + at);

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				remove_tree(dir, entry->d_name);
			at += entry->d_reclen;
		}
	}
	unlinkat(parent, name, AT_REMOVEDIR);
}

/* The program still dies of the signal, so that its parent can tell what happened. */
static void remove_all_and_die(int number)
{
	for (const struct temporary *one = temporaries; one; one = one->next) {
		if (one->maker == getpid())
			remove_tree(AT_FDCWD, one->path);
	}
	signal(number, SIG_DFL);
	raise(number);
}

static sigset_t ending_set(void)
{
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		sigaddset(&set, ending_signals[i]);
	return set;
}

/* A signal that is ignored, as under nohup, or that the program handles itself stays that way. */
static void handle_ending_signals(void)
{
	struct sigaction ours = { .sa_handler = remove_all_and_die, .sa_mask = ending_set() }, now;

	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++) {
		if (sigaction(ending_signals[i], NULL, &now) == 0 && now.sa_handler == SIG_DFL)
			sigaction(ending_signals[i], &ours, NULL);
	}
}

/* Returns the mask that restore_mask() needs. */
static sigset_t block_ending_signals(void)
{
	sigset_t set = ending_set(), earlier;

	sigprocmask(SIG_BLOCK, &set, &earlier);
	return earlier;
}

static void restore_mask(const sigset_t *earlier)
{
	sigprocmask(SIG_SETMASK, earlier, NULL);
}

/* Without @fd, it makes a folder. */
static char *create(const char *target, int *fd)
{
	_cleanup_(restore_mask) sigset_t mask _unused_ = block_ending_signals();
	struct temporary *one = malloc(sizeof(*one));
	size_t length = strlen(target);
	char *path;

	while (length > 1 && target[length - 1] == '/' && !fd)
		length--;
	path = one ? op_format("%.*s.XXXXXX", (int)length, target) : NULL;
	if (path && fd)
		*fd = mkostemp(path, O_CLOEXEC);
	if (!path || (fd ? *fd < 0 : !mkdtemp(path))) {
		free(path);
		free(one);
		return NULL;
	}
	*one = (struct temporary){ temporaries, path, getpid() };
	temporaries = one;
	handle_ending_signals();
	return path;
}

char *op_temporary_file(const char *target, int *fd)
{
	return create(target, fd);
}

char *op_temporary_dir(const char *target)
{
	return create(target, NULL);
}

void op_temporary_remove(char *path)
{
	_cleanup_(restore_mask) sigset_t mask _unused_ = block_ending_signals();

	for (struct temporary **link = &temporaries; *link; link = &(*link)->next) {
		struct temporary *one = *link;

		if (one->path != path)
			continue;
		remove_tree(AT_FDCWD, path);
		*link = one->next;
		free(one);
		free(path);
		return;
	}
}
