// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>

#include "lib/base/dir.h"
#include "lib/base/output.h"
#include "lib/base/text.h"
#include "libdb/session.h"
#include "tools/opcontrol/daemonrc.h"

#define SAVED "/daemonrc"
#define PENDING "/daemonrc_new"
#define MAX_LINE_SIZE 65536
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_:,./"

struct loader {
	struct op_settings *settings;
	const char *events[OP_MAX_COUNTERS];
	u64 nr_chosen;
};

static const struct {
	const char *key;
	int setting; /* the key of its option */
	const char *option;
} keys[] = {
	{ "SESSION_DIR", OP_SET_SESSION_DIR, "session-dir" },
	{ "VMLINUX", OP_SET_VMLINUX, "vmlinux" },
	{ "IMAGE_FILTER", OP_SET_IMAGE, "image" },
	{ "BUF_SIZE", OP_SET_BUFFER_SIZE, "buffer-size" },
	{ "BUF_WATERSHED", OP_SET_BUFFER_WATERSHED, "buffer-watershed" },
	{ "CPU_BUF_SIZE", OP_SET_CPU_BUFFER_SIZE, "cpu-buffer-size" },
	{ "CALLGRAPH", OP_SET_CALLGRAPH, "callgraph" },
	{ "KERNEL_RANGE", OP_SET_KERNEL_RANGE, "kernel-range" },
	{ "SAMPLER", OP_RECORD_SAMPLER, "sampler" },
	{ "FREQUENCY", OP_RECORD_FREQUENCY, "frequency" },
	{ "NMI_CLOCK", OP_SET_NMI_CLOCK, "nmi-clock" },
	{ "PACER_CPU", OP_SET_PACER_CPU, "pacer-cpu" },
	{ "TIMELINE", OP_SET_TIMELINE, "timeline" },
	{ "UNWIND", OP_RECORD_UNWIND, "unwind" },
	{ "UNWIND_MEMORY", OP_SET_UNWIND_MEMORY, "unwind-memory" },
	{ "CPUS", OP_SET_CPU, "cpu" },
	{ "IMAGE_PATH", OP_SET_IMAGE_PATH, "image-path" },
};

static const char *const separation_keys[] = { "SEPARATE_LIB", "SEPARATE_KERNEL", "SEPARATE_THREAD",
					       "SEPARATE_CPU" };

/* sudo may leave HOME at the user's, whose files root should neither trust nor take over. */
static void make_path(char path[PATH_MAX], const char *name)
{
	const char *home = getenv("HOME");
	struct stat status;

	if (!home || home[0] != '/' || !home[1] || stat(home, &status) < 0 ||
	    status.st_uid != geteuid())
		home = "/root";
	snprintf(path, PATH_MAX, "%s/.oprofile%s", home, name);
}

/*
 * Removes the quotes, and what follows the value, in place. Returns false if a quote is left open,
 * or if more than a comment follows.
 */
static bool unquote(char *value)
{
	const char *from = value + strspn(value, " \t");
	char quote = '\0';

	if (from > value && *from == '#')
		from = "";
	for (; *from && (quote || !isspace((unsigned char)*from)); from++) {
		if (*from == quote)
			quote = '\0';
		else if (!quote && (*from == '"' || *from == '\''))
			quote = *from;
		else if (!quote && *from == '\\' && from[1])
			*value++ = *++from;
		else
			*value++ = *from;
	}
	from += strspn(from, " \t\r\n");
	if (quote || (*from && *from != '#'))
		return false;
	*value = '\0';
	return true;
}

static struct op_error *load_event(struct loader *loader, const char *key, const char *value)
{
	unsigned long index = strtoul(key + strcspn(key, "0123456789"), NULL, 10);

	if (index >= OP_MAX_COUNTERS)
		return op_error_new("at most %d events can be sampled at once", OP_MAX_COUNTERS);
	loader->events[index] = op_strings_add(&loader->settings->strings, value);
	return loader->events[index] ? NULL : op_error_no_memory();
}

static struct op_error *load_value(struct loader *loader, const char *key, char *value)
{
	int separation = op_name_index(separation_keys, ARRAY_SIZE(separation_keys), key);
	struct op_setup *setup = &loader->settings->setup;

	if (!value[0])
		return NULL;
	if (separation >= 0) {
		if (strcmp(value, "0") != 0 && strcmp(value, "1") != 0)
			return op_error_new("%s must be 0 or 1, not '%s'", key, value);
		setup->separate = (setup->separate & ~(1U << separation)) |
			(unsigned int)(value[0] - '0') << separation;
		return NULL;
	}
	if (op_starts_with(key, "CHOSEN_EVENTS"))
		return load_event(loader, key, value);
	if (!strcmp(key, "NR_CHOSEN"))
		return op_parse_number(value, &loader->nr_chosen) ?
			NULL :
			op_error_new("NR_CHOSEN must be a number, not '%s'", value);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!strcmp(key, keys[i].key))
			return op_settings_restore(
				loader->settings,
				&(struct op_argument){ keys[i].setting, keys[i].option, value });
	}
	if (strcmp(value, "0") != 0 && strcmp(value, "none") != 0)
		fprintf(stderr,
			"opcontrol: the setting %s in daemonrc is not supported, and is not used\n",
			key);
	return NULL;
}

static struct op_error *load_line(struct loader *loader, char *line)
{
	char *end, *equals;

	if (op_starts_with(line, BYTE_ORDER_MARK))
		line += strlen(BYTE_ORDER_MARK);
	line += strspn(line, " \t\r\n");
	if (!line[0] || line[0] == '#')
		return NULL;
	if (op_starts_with(line, "export "))
		line += strlen("export ");
	end = line + strspn(line, PLAIN_CHARACTERS "[]");
	equals = end + strspn(end, " \t");
	if (end == line || *equals != '=' || !unquote(equals + 1))
		return op_error_new("this is not KEY=VALUE");
	*end = '\0';
	return load_value(loader, line, equals + 1);
}

/* Reads up to LF, CR or both. Returns false at the end of the file. */
static bool read_line(FILE *file, char line[MAX_LINE_SIZE], size_t *length)
{
	int byte = 0;

	for (*length = 0; *length < MAX_LINE_SIZE - 1; line[(*length)++] = (char)byte) {
		byte = getc(file);
		if (byte == EOF || byte == '\n' || byte == '\r')
			break;
	}
	line[*length] = '\0';
	if (byte == '\r' && (byte = getc(file)) != '\n')
		ungetc(byte, file);
	return byte != EOF || *length;
}

static struct op_error *load_file(struct op_settings *settings, FILE *file, const char *path)
{
	struct loader loader = { .settings = settings, .nr_chosen = OP_MAX_COUNTERS };
	struct op_error *err = NULL;
	char line[MAX_LINE_SIZE];
	size_t length;

	for (int number = 1; read_line(file, line, &length); number++) {
		if (length == MAX_LINE_SIZE - 1)
			err = op_error_new("this line is too long");
		else
			err = strlen(line) == length ? load_line(&loader, line) :
						       op_error_new("this is not text");
		if (err)
			return op_error_first(
				op_error_hint(
					op_error_new("%s:%d: %s", path, number, err->message),
					"mend that line, or remove the file to get the defaults"),
				err);
	}
	if (ferror(file))
		return op_error_os(errno, "cannot read %s", path);
	for (u64 i = 0; !err && i < MIN(loader.nr_chosen, OP_MAX_COUNTERS); i++) {
		if (loader.events[i])
			err = op_settings_restore(
				settings,
				&(struct op_argument){ OP_SET_EVENT, "event",
						       (char *)loader.events[i] });
	}
	return err;
}

struct op_error *op_daemonrc_load(struct op_settings *settings, bool with_pending)
{
	_cleanup_fclose_ FILE *file = NULL;
	char path[PATH_MAX];

	make_path(path, PENDING);
	if (!with_pending || access(path, F_OK) < 0)
		make_path(path, SAVED);
	file = fopen(path, "re");
	if (!file)
		return errno == ENOENT ? NULL : op_error_os(errno, "cannot read %s", path);
	return load_file(settings, file, path);
}

static void put_text(FILE *out, const char *key, const char *value)
{
	if (!value)
		return;
	if (!value[strspn(value, PLAIN_CHARACTERS)]) {
		fprintf(out, "%s=%s\n", key, value);
		return;
	}
	fprintf(out, "%s='", key);
	for (; *value; value++) {
		if (*value == '\'')
			fputs("'\\'", out);
		fputc(*value, out);
	}
	fputs("'\n", out);
}

static void put_number(FILE *out, const char *key, u64 value, bool even_zero)
{
	if (value || even_zero)
		fprintf(out, "%s=%" PRIu64 "\n", key, value);
}

static void put_settings(FILE *out, const struct op_settings *settings)
{
	const struct op_setup *setup = &settings->setup;

	put_text(out, "SESSION_DIR", setup->session_dir);
	for (unsigned int i = 0; i < setup->nr_events; i++) {
		fprintf(out, "CHOSEN_EVENTS_%u", i);
		put_text(out, "", setup->events[i]);
	}
	put_number(out, "NR_CHOSEN", setup->nr_events, true);
	for (size_t i = 0; i < ARRAY_SIZE(separation_keys); i++)
		put_number(out, separation_keys[i], setup->separate >> i & 1, true);
	put_text(out, "VMLINUX", setup->vmlinux ?: "none");
	put_text(out, "IMAGE_FILTER", setup->image_filter ?: "");
	put_number(out, "BUF_SIZE", setup->buffer_size, false);
	put_number(out, "BUF_WATERSHED", setup->buffer_watershed, false);
	put_number(out, "CPU_BUF_SIZE", setup->cpu_buffer_size, true);
	put_number(out, "CALLGRAPH", setup->callgraph, true);
	put_text(out, "KERNEL_RANGE", settings->kernel_range);
	put_text(out, "XENIMAGE", "none");
	put_text(out, "SAMPLER",
		 setup->options.sampler ? op_sampler_names[setup->options.sampler] : NULL);
	put_number(out, "FREQUENCY", setup->options.frequency, false);
	put_text(out, "NMI_CLOCK", setup->nmi_clock ? op_nmi_clock_names[setup->nmi_clock] : NULL);
	if (setup->pacer_cpu >= 0)
		put_number(out, "PACER_CPU", setup->pacer_cpu, true);
	put_text(out, "TIMELINE", setup->timeline ? "yes" : NULL);
	put_text(out, "UNWIND",
		 setup->options.unwinder ? OP_UNWINDER_NAMES[setup->options.unwinder] : NULL);
	put_number(out, "UNWIND_MEMORY", setup->unwind_memory, false);
	put_text(out, "CPUS", setup->cpus);
	put_text(out, "IMAGE_PATH", setup->image_path);
}

struct op_error *op_daemonrc_save(const struct op_settings *settings, bool pending)
{
	struct op_output output;
	struct op_error *err;
	char path[PATH_MAX];

	make_path(path, pending ? PENDING : SAVED);
	err = op_dir_make_parents(path) ?: op_output_open(&output, path);
	if (err)
		return err;
	put_settings(output.file, settings);
	return op_output_close(&output, NULL);
}

void op_daemonrc_promote(void)
{
	char pending[PATH_MAX], saved[PATH_MAX];

	make_path(pending, PENDING);
	make_path(saved, SAVED);
	rename(pending, saved);
}
