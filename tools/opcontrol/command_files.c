// SPDX-License-Identifier: GPL-2.0-or-later
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "tools/opcontrol/command_files.h"

#define MAX_SHEBANG_LENGTH 256
#define MAX_WORDS 64
#define SHELL_SEPARATORS " \t\n;&|()<>'\"`"

/* One page is enough for the module to see the file. Nothing ever touches it. */
static void map_file(struct op_command_files *files, const char *path)
{
	_cleanup_close_ int fd = op_open_regular(path);
	void *page = mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0);

	if (page != MAP_FAILED && !op_array_push(&files->pages, page))
		munmap(page, 1);
}

/* The loader lists a program's libraries without running it. It gets the command's own rights. */
static __attribute__((noreturn)) void list_libraries(const struct op_workload *workload,
						     const char *program, int out)
{
	int null = open("/dev/null", O_RDWR);
	Dl_info loader;

	if (dup2(null, STDIN_FILENO) >= 0 && dup2(out, STDOUT_FILENO) >= 0 &&
	    dup2(null, STDERR_FILENO) >= 0 && op_workload_become_user(workload) &&
	    dladdr((void *)getauxval(AT_BASE), &loader))
		execl(loader.dli_fname, loader.dli_fname, "--list", program, NULL);
	_exit(EXIT_FAILURE);
}

/* Lines are "NAME => PATH (ADDRESS)". The loader's own has only the last two. */
static void map_libraries(struct op_command_files *files, const struct op_workload *workload,
			  const char *program)
{
	char line[2 * PATH_MAX];
	int ends[2];
	pid_t child;
	FILE *list;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	child = fork();
	if (child == 0)
		list_libraries(workload, program, ends[1]);
	close(ends[1]);
	list = fdopen(ends[0], "r");
	while (list && fgets(line, sizeof(line), list)) {
		char *arrow = strstr(line, " => "), *end = strrchr(line, ' ');
		char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");

		if (!end || end <= path)
			continue;
		*end = '\0';
		map_file(files, path);
	}
	list ? fclose(list) : close(ends[0]);
	if (child > 0)
		waitpid(child, NULL, 0);
}

/* Returns the interpreter that the script @path names, in @line; or else @path. */
static const char *program_behind(const char *path, char line[MAX_SHEBANG_LENGTH])
{
	if (op_read_file(path, line, MAX_SHEBANG_LENGTH) < 0 || !op_starts_with(line, "#!"))
		return path;
	line += strspn(line, "#! \t");
	line[strcspn(line, " \t\r\n")] = '\0';
	return line;
}

/*
 * Commands such as taskset and sh run what their arguments name. That is only a guess, so the
 * loader is not let near such a file.
 */
static void map_named_programs(struct op_command_files *files, char *const *arguments)
{
	char path[PATH_MAX];

	for (int words = 0; *arguments && words < MAX_WORDS; arguments++) {
		_cleanup_free_ char *copy = strdup(*arguments);

		for (char *rest = copy, *word;
		     words < MAX_WORDS && (word = strsep(&rest, SHELL_SEPARATORS));) {
			words += !!word[0];
			if (word[0] && !op_workload_find_program(word, path))
				map_file(files, path);
		}
	}
}

void op_command_files_map(struct op_command_files *files, const struct op_workload *workload)
{
	char path[PATH_MAX], line[MAX_SHEBANG_LENGTH];
	_cleanup_free_ char *program = NULL;

	if (!workload->command || op_workload_find_program(workload->command[0], path))
		return;
	/* The loader looks for libraries beside the file itself, and not beside a link to it. */
	program = realpath(program_behind(path, line), NULL);
	if (!program)
		return;
	map_file(files, program);
	map_libraries(files, workload, program);
	map_named_programs(files, workload->command + 1);
}

void op_command_files_unmap(struct op_command_files *files)
{
	op_array_for_each(page, &files->pages)
		munmap(*page, 1);
	op_array_clear(&files->pages);
}
