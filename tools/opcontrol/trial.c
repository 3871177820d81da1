// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/ioctl.h>

#include "lib/base/cpus.h"
#include "lib/base/table.h"
#include "lib/base/text.h"
#include "lib/driver/decoder.h"
#include "lib/driver/driver.h"
#include "tools/opcontrol/trial.h"

#define SLICES 20
#define READ_WORDS 16384

enum place {
	LOOKED_UP = 1,
	IN_LOAD = 2,
	IN_IRQS_OFF = 4,
	IN_IRQS_ON = 8
};

struct known_address {
	u64 key;
	u64 place;
};

struct reader {
	struct op_trial *trial;
	int buffer;
	struct op_table addresses;
};

/* The compiler may add a suffix such as ".isra.0" to a function's name. */
static enum place look_up(int buffer, u64 address)
{
	struct op_symbol_query query = { .address = address };

	if (ioctl(buffer, OP_IOC_SYMBOL, &query) < 0)
		return LOOKED_UP;
	return LOOKED_UP | (op_starts_with(query.text, "op_check_round") ? IN_LOAD : 0) |
		(op_starts_with(query.text, "op_check_irqs_off") ? IN_IRQS_OFF : 0) |
		(op_starts_with(query.text, "op_check_irqs_on") ? IN_IRQS_ON : 0);
}

static struct op_error *on_sample(void *context, struct op_records *rest)
{
	const struct op_sample_record *record = op_records_take_sample(rest);
	struct reader *reader = context;
	u64 place = 0;

	if (!op_sample_record_is_whole(record))
		return NULL;
	for (unsigned int i = 0; i < record->nr_kernel; i++) {
		struct known_address *known = op_table_get(&reader->addresses, &record->frames[i]);

		if (!known)
			return op_error_no_memory();
		known->place = known->place ?: look_up(reader->buffer, known->key);
		place |= known->place;
	}
	/* A frame-pointer unwinder can miss the caller of a function that has no frame yet. */
	reader->trial->samples += !!(place & (IN_LOAD | IN_IRQS_OFF | IN_IRQS_ON));
	reader->trial->irqs_off += !!(place & IN_IRQS_OFF);
	reader->trial->irqs_on += !!(place & IN_IRQS_ON);
	return NULL;
}

static struct op_error *read_samples(struct reader *reader)
{
	static const struct op_decoder_handlers handlers = { .samples = on_sample };
	static u64 words[READ_WORDS];
	struct op_error *err;
	ssize_t size;

	do {
		size = TEMP_FAILURE_RETRY(read(reader->buffer, words, sizeof(words)));
		if (size < 0)
			return op_error_os(errno, "cannot read " OP_MOUNT_POINT "/buffer");
		err = op_decode(words, size / sizeof(u64), &handlers, reader);
	} while (!err && size / sizeof(u64) > READ_WORDS - OP_MAX_SAMPLE_WORDS);
	return err;
}

/* A clock's own CPU and the others get their samples in different ways, so the load visits both. */
static void move_to_end(const struct op_cpus *allowed, bool last)
{
	struct op_cpus one = {};
	int cpu = last ? OP_MAX_CPUS - 1 : 0;

	while (!op_cpus_has(allowed, cpu))
		cpu += last ? -1 : 1;
	CPU_SET_S(cpu, sizeof(one), one.sets);
	sched_setaffinity(0, sizeof(one), one.sets);
}

static struct op_error *run_load(struct reader *reader)
{
	struct op_check_load *truth = &reader->trial->truth, slice;
	struct op_error *err = NULL;
	struct op_cpus allowed;

	if (sched_getaffinity(0, sizeof(allowed), allowed.sets) < 0)
		return op_error_os(errno, "cannot tell which CPUs this process may use");
	for (int i = 0; !err && i < SLICES; i++) {
		move_to_end(&allowed, i >= SLICES / 2);
		if (ioctl(reader->buffer, OP_IOC_CHECK_LOAD, &slice) < 0) {
			err = op_error_os(errno, "cannot run the module's load");
			break;
		}
		truth->irqs_off_ns += slice.irqs_off_ns;
		truth->irqs_on_ns += slice.irqs_on_ns;
		truth->total_ns += slice.total_ns;
		err = read_samples(reader);
	}
	sched_setaffinity(0, sizeof(allowed), allowed.sets);
	return err;
}

struct op_error *op_trial_run(struct op_trial *trial, const struct op_setup *setup)
{
	struct reader reader = { .trial = trial, .addresses = OP_TABLE(struct known_address) };
	struct op_error *err = op_setup_write(setup);

	*trial = (struct op_trial){};
	err = err ?: op_driver_write_number("buffer_size", READ_WORDS);
	err = err ?: op_driver_write_number("buffer_watershed", READ_WORDS / 2);
	err = err ?: op_driver_write_number("stream_version", OP_RECORDS_VERSION);
	if (err)
		return err;
	reader.buffer = open(OP_MOUNT_POINT "/buffer", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	err = reader.buffer < 0 ? op_driver_explain(errno) : op_driver_enable(true);
	trial->refused = err;
	err = err ?: run_load(&reader);
	err = err ?: op_driver_enable(false);
	err = err ?: read_samples(&reader);
	if (!err && ioctl(reader.buffer, OP_IOC_STATUS, &trial->status) < 0)
		err = op_error_os(errno, "cannot ask the module for its status");
	op_table_clear(&reader.addresses);
	op_close_at(&reader.buffer);
	return err;
}
