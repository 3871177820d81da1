// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stream SESSION-DIR CPUS SECONDS SKEW TIMES: feeds the daemon's code what so many busy CPUs would
 * send at 1 kHz, with stacks and, if TIMES is 1, with times. It does so at the pace of such a
 * machine, and prints what that costs as lines of "NAME VALUE".
 *
 * Each stack is a random walk through a made-up call graph. At each step it takes the function's
 * first call in SKEW of 100 cases, and a higher SKEW so gives fewer distinct stacks.
 */
#include <err.h>
#include <sys/resource.h>

#include "daemon/samples.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/collect/recorder.h"
#include "lib/driver/decoder.h"

#define KERNEL_START 0xffffffff81000000ULL
#define FUNCTIONS 8192
#define FUNCTION_SIZE 256
#define CALLS 4
#define SAMPLED_INSTRUCTIONS 16
#define USER_DEPTH 10
#define KERNEL_DEPTH 12
#define TICKS_PER_READ 16
#define TICKS_PER_SECOND 1000L
#define TICKS_PER_FLUSH 800
#define SAMPLE_WORDS (sizeof(struct op_sample_record) / sizeof(u64) + KERNEL_DEPTH + 1 + USER_DEPTH)

static struct op_session_dir session_dir;
static struct op_recorder recorder;
static struct op_recording *const recording = &recorder.recording;
static struct op_buffer_source source;
static unsigned int seed = 1, skew;

static void check(struct op_error *error)
{
	if (error)
		errx(EXIT_FAILURE, "%s", error->message);
}

static s64 cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static bool name_function(struct op_image *image _unused_, u64 address, struct op_symbol_row *ret)
{
	ret->address = address - address % FUNCTION_SIZE;
	ret->size = FUNCTION_SIZE;
	ret->name = op_strings_format(&recording->images.strings, "function_%" PRIu64,
				      address / FUNCTION_SIZE);
	return ret->name;
}

static void describe_image(struct op_image *image, const char *path)
{
	if (!image)
		errx(EXIT_FAILURE, "out of memory");
	image->row.identity = image->row.path = path;
	image->namer = name_function;
}

static void begin(const char *dir, bool keeps_times)
{
	struct op_kernel_map *map = &source.kernel.map;

	check(op_session_dir_init(&session_dir, dir, false));
	check(op_recorder_init(&recorder, OP_SEPARATE_THREAD | OP_SEPARATE_CPU));
	recording->collector.keeps_times = keeps_times;
	op_collector_set_period(&recording->collector, NSEC_PER_MSEC);
	recording->run.depth = OP_MAX_DEPTH;
	recording->events[0] = (struct op_event_row){ .name = "TIMER",
						      .period = NSEC_PER_MSEC,
						      .unit = OP_UNIT_NANOSECONDS,
						      .sees = OP_SEES_STACKS };
	source.recording = recording;
	check(op_user_map_init(&source.user, -1, recording));
	describe_image(op_user_map_find(&source.user, OP_COOKIE_FIRST_FILE, 0), "/bin/load");
	op_kernel_map_init(map, &recording->images);
	map->kernel = op_kernel_map_create_image(map, OP_IMAGE_KERNEL, "vmlinux", "");
	describe_image(map->kernel, "vmlinux");
	map->start = KERNEL_START;
	map->end = KERNEL_START + (u64)FUNCTIONS * FUNCTION_SIZE;
	check(op_recorder_prepare(&recorder, &session_dir, false));
	check(op_recorder_begin(&recorder));
}

/* Stores @depth addresses, innermost first. With @is_sampled, the first one is no call. */
static void walk(__u64 *frames, u32 depth, u64 base, bool is_sampled)
{
	u64 function = 0;

	while (depth--) {
		u64 call = rand_r(&seed) % 100U < skew ? 0 : 1 + rand_r(&seed) % (CALLS - 1);
		u64 place = !depth && is_sampled ?
			CALLS + (u64)rand_r(&seed) % SAMPLED_INSTRUCTIONS :
			call;

		frames[depth] = base + function * FUNCTION_SIZE + 5 * (1 + place);
		function = ((function * CALLS + call + 1) * OP_HASH_FACTOR >> 32) % FUNCTIONS;
	}
}

/* Each CPU has one thread, which is in the kernel for half of its time. Returns the end. */
static u64 *make_sample(u64 *words, u32 cpu, s64 time)
{
	struct op_sample_record *record = (void *)words;
	u8 nr_kernel = rand_r(&seed) % 2 ? KERNEL_DEPTH : 0;
	u16 size = sizeof(*record) + (nr_kernel + 1 + USER_DEPTH) * sizeof(u64);

	*record = (struct op_sample_record){ .header = { OP_RECORD_SAMPLE, size },
					     .flags = OP_SAMPLE_TRACED,
					     .nr_kernel = nr_kernel,
					     .nr_groups = 1,
					     .time = time,
					     .cpu = cpu,
					     .tid = 1000 + cpu,
					     .tgid = 1000,
					     .executable = OP_COOKIE_FIRST_FILE,
					     .comm = "load" };
	walk(record->frames, nr_kernel, KERNEL_START, true);
	record->frames[nr_kernel] = OP_GROUP_WORD(OP_COOKIE_FIRST_FILE, USER_DEPTH);
	walk(&record->frames[nr_kernel + 1], USER_DEPTH, 0, !nr_kernel);
	return words + size / sizeof(u64);
}

/* The module hands over one CPU's samples after the other's. Returns the number of words. */
static size_t make_read(u64 *words, u32 cpus, s64 first_tick)
{
	u64 *end = words;

	for (u32 cpu = 0; cpu < cpus; cpu++) {
		for (s64 tick = first_tick; tick < first_tick + TICKS_PER_READ; tick++)
			end = make_sample(end, cpu,
					  recording->collector.start_time + tick * NSEC_PER_MSEC);
	}
	return end - words;
}

static void flush(void)
{
	struct op_storing *storing = &recorder.storing;

	if (op_store_job_runs(&storing->job) && op_wait_readable(storing->job.result, 0) > 0)
		check(op_storing_collect(storing, recorder.writer));
	check(op_recorder_flush(&recorder));
}

static void print_usage(const char *name, int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	printf("%s.ms %ld\n%s.kib %ld\n", name,
	       1000 * (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
		       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000,
	       name, usage.ru_maxrss);
}

int main(int argc, char **argv)
{
	static const struct op_decoder_handlers handlers = { .samples = op_take_sample_records };
	s64 ticks, last_flush = 0, spent = 0, longest = 0, start, began;
	_cleanup_free_ u64 *words = NULL;
	struct op_error *trouble;
	u32 cpus;

	if (argc != 6)
		errx(EXIT_FAILURE, "usage: stream SESSION-DIR CPUS SECONDS SKEW TIMES");
	cpus = strtoul(argv[2], NULL, 10);
	ticks = strtol(argv[3], NULL, 10) * TICKS_PER_SECOND;
	skew = strtoul(argv[4], NULL, 10);
	words = calloc((size_t)cpus * TICKS_PER_READ, SAMPLE_WORDS * sizeof(u64));
	if (!words)
		errx(EXIT_FAILURE, "out of memory");
	begin(argv[1], argv[5][0] == '1');
	began = op_now();
	for (s64 tick = 0; tick < ticks; tick += TICKS_PER_READ) {
		size_t count = make_read(words, cpus, tick);

		usleep(MAX(began + tick * NSEC_PER_MSEC - op_now(), 0) / 1000);
		start = cpu_ns();
		check(op_decode(words, count, &handlers, &source));
		if (!op_recorder_flush_time(&recorder) || tick - last_flush >= TICKS_PER_FLUSH) {
			flush();
			last_flush = tick;
		}
		longest = MAX(longest, cpu_ns() - start);
		spent += cpu_ns() - start;
	}
	printf("samples %" PRId64 "\nms %" PRId64 "\nlongest.ms %" PRId64 "\n",
	       recording->run.taken, (s64)(spent / NSEC_PER_MSEC), (s64)(longest / NSEC_PER_MSEC));
	op_storing_interrupt(&recorder.storing);
	print_usage("recorder", RUSAGE_SELF);
	print_usage("background", RUSAGE_CHILDREN);
	start = cpu_ns();
	check(op_recorder_conclude(&recorder, true)		?:
		      op_recorder_close(&recorder, 0, &trouble) ?:
								  trouble);
	printf("after.ms %" PRId64 "\n", (s64)((cpu_ns() - start) / NSEC_PER_MSEC));
	print_usage("whole", RUSAGE_SELF);
	return EXIT_SUCCESS;
}
