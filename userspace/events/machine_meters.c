// SPDX-License-Identifier: GPL-2.0-only
/* Timelines of what the machine is doing, read from /proc and /sys into events of KIND_COUNTER. */
#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "events/handler.h"

/* A little less than the time between the collector's polls, so that each takes a reading. */
#define INTERVAL (90 * NS_PER_MS)
/* The kernel counts CPU time in hundredths of a second, so a shorter interval says nothing. */
#define SHORTEST_INTERVAL (30 * NS_PER_MS)
/* A battery's controller takes milliseconds to answer. */
#define BATTERY_INTERVAL NS_PER_S

enum { SECTOR = 512, ALL_CPUS = 0 };

/* A number in a file of /sys. Files that go by the same counter's name are added up. */
struct meter_type {
	const char *name, *unit;
	const char *folders; /* a pattern */
	const char *file;
	double scale;
	unsigned int column;
	bool is_total;	     /* it only grows, and the counter is its rate */
	const char *factor;  /* another file, whose number multiplies it */
	uint64_t interval;   /* if longer than usual */
	bool is_hardware;    /* leave out virtual devices, whose traffic a real one counts too */
	bool is_named_apart; /* each device has its own counter, with its name in front */
};

#define DISK "bytes/s", "/sys/block/*", "stat", SECTOR, .is_total = true, .is_hardware = true
#define NETWORK(folders, file) \
	"bytes/s", "/sys/class/net/" folders, "statistics/" file, 1, .is_total = true
#define BATTERY(unit, file, scale)                                                           \
	unit, "/sys/class/power_supply/*[Bb][Aa][Tt]*", file, scale, .is_named_apart = true, \
								     .interval = BATTERY_INTERVAL

static const struct meter_type meter_types[] = {
	{ "frequency", "Hz", "/sys/devices/system/cpu/cpu[0-9]*", "cpufreq/scaling_cur_freq", 1e3,
	  .is_named_apart = true },
	{ "disk.read", DISK, .column = 2 },
	{ "disk.written", DISK, .column = 6 },
	{ "network.received", NETWORK("*", "rx_bytes"), .is_hardware = true },
	{ "network.sent", NETWORK("*", "tx_bytes"), .is_hardware = true },
	{ "network.loopback", NETWORK("lo", "tx_bytes") },
	{ "charge", BATTERY("%", "capacity", 1) },
	{ "power", BATTERY("W", "power_now", 1e-6) },
	{ "power", BATTERY("W", "current_now", 1e-12), .factor = "voltage_now" },
	{ "power", "W", "/sys/class/powercap/intel-rapl:*", "energy_uj", 1e-6, .is_total = true,
	  .is_named_apart = true },
};

struct meter {
	int fd, factor_fd;
	double last; /* NAN if unknown */
};

struct counter {
	const struct meter_type *type;
	char *name;
	VEC(struct meter) meters;
	uint64_t read_at;
};

struct cpu_ticks {
	uint64_t busy, all;
};

struct machine_meters {
	struct handler base;
	const char *root;
	VEC(struct counter) metered;
	VEC(struct cpu_ticks) cpus; /* ALL_CPUS, then each by its number plus one */
	char *text;		    /* of the file that was read last */
	int stat_fd, meminfo_fd;
	uint64_t now;
};

static int open_in(const char *folder, const char *file)
{
	char *path = alloc_printf("%s/%s", folder, file);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	free(path);
	return fd;
}

/* The text lasts until the next call, and is empty if the file cannot be read. */
static char *read_text(struct machine_meters *machine, int fd)
{
	free(machine->text);
	return machine->text = file_read_text(fd, NULL);
}

static char *read_text_once(struct machine_meters *machine, const char *folder, const char *file)
{
	free(machine->text);
	return machine->text = path_read_text("%s/%s", folder, file);
}

/* NAN if there is none. Some batteries give their current a sign. */
static double number_in(const char *text, unsigned int column)
{
	for (char *end;; text = end) {
		double number = strtod(text, &end);

		if (end == text)
			return NAN;
		if (!column--)
			return fabs(number);
	}
}

static void add_event(struct machine_meters *machine, uint32_t thread, const char *name,
		      const char *unit, double value)
{
	struct segment *segment = machine->base.segment;
	bool is_whole = !strcmp(unit, "Hz") || text_starts_with(unit, "bytes");
	double real = round(value * 1000) / 1000;
	struct field fields[] = {
		segment_text_field(segment, "name", name),
		segment_field(segment, "value", is_whole ? FIELD_UNSIGNED : FIELD_REAL, 0),
		segment_text_field(segment, "unit", unit),
	};

	if (isnan(value) || value < 0)
		return;
	if (is_whole)
		fields[1].value = (uint64_t)llround(value);
	else
		memcpy(&fields[1].value, &real, sizeof(real));
	segment_add_instant(segment, KIND_COUNTER, thread, machine->now, fields,
			    ARRAY_SIZE(fields));
}

static bool is_hardware(const char *folder)
{
	int fd = open_in(folder, "device");

	close_if_open(fd);
	return fd >= 0;
}

/* Returns NULL for a folder that is to have no counter. */
static char *name_counter(struct machine_meters *machine, const struct meter_type *type,
			  const char *folder)
{
	const char *device = strrchr(folder, '/') + 1;

	if (!type->is_named_apart)
		return alloc_string(type->name);
	if (text_starts_with(device, "cpu") &&
	    !settings_cover_cpu(machine->base.segment->source->settings,
				(uint32_t)number_in(device + 3, 0)))
		return NULL;
	/* A mouse's or a headset's battery is asked by radio, and named by its address. */
	if (!strcmp(read_text_once(machine, folder, "scope"), "Device\n"))
		return NULL;

	char *name = read_text_once(machine, folder, "name");

	name[strcspn(name, "\n")] = '\0';
	return alloc_printf("%s.%s", *name ? name : device, type->name);
}

static struct counter *find_counter(struct machine_meters *machine, const struct meter_type *type,
				    const char *name)
{
	vec_for_each(counter, &machine->metered)
		if (!strcmp(counter->name, name))
			return counter;
	vec_push(&machine->metered, (struct counter){ .type = type, .name = alloc_string(name) });
	return &machine->metered.items[machine->metered.count - 1];
}

static void add_meter(struct machine_meters *machine, const struct meter_type *type,
		      const char *folder)
{
	char *name = name_counter(machine, type, folder);
	struct meter meter = { name ? open_in(folder, type->file) : -1, -1, NAN };
	struct counter *counter = meter.fd >= 0 ? find_counter(machine, type, name) : NULL;

	/* A battery may give both its power and its current; the first type that fits is used. */
	if (counter && counter->type == type) {
		if (type->factor)
			meter.factor_fd = open_in(folder, type->factor);
		vec_push(&counter->meters, meter);
	} else {
		close_if_open(meter.fd);
	}
	free(name);
}

static void add_meters(struct machine_meters *machine, const struct meter_type *type)
{
	char *pattern = alloc_printf("%s%s", machine->root, type->folders);
	glob_t found = { 0 };
	bool has_hardware = false;

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; type->is_hardware && i < found.gl_pathc; i++)
		has_hardware |= is_hardware(found.gl_pathv[i]);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *folder = found.gl_pathv[i];

		/* A container's network has only virtual devices. */
		if (!type->is_hardware ||
		    (has_hardware ? is_hardware(folder) : strcmp(strrchr(folder, '/'), "/lo") != 0))
			add_meter(machine, type, folder);
	}
	globfree(&found);
	free(pattern);
}

static bool is_wanted(const struct event_settings *settings)
{
	return settings->counters;
}

/* The files are opened now, while that is allowed: energy meters are for root only. */
static bool start(void *state, struct error *error)
{
	struct machine_meters *machine = state;

	(void)error;
	machine->root = machine->base.settings->root ? machine->base.settings->root : "/";
	machine->stat_fd = open_in(machine->root, "proc/stat");
	machine->meminfo_fd = open_in(machine->root, "proc/meminfo");
	for (size_t i = 0; i < ARRAY_SIZE(meter_types); i++)
		add_meters(machine, &meter_types[i]);
	return true;
}

static void deinit(void *state)
{
	struct machine_meters *machine = state;

	vec_for_each(counter, &machine->metered) {
		vec_for_each(meter, &counter->meters) {
			close(meter->fd);
			close_if_open(meter->factor_fd);
		}
		vec_free(&counter->meters);
		free(counter->name);
	}
	close_if_open(machine->stat_fd);
	close_if_open(machine->meminfo_fd);
	vec_free(&machine->metered);
	vec_free(&machine->cpus);
	free(machine->text);
}

/* A total that has wrapped round, or a device that has gone, gives no reading. */
static void read_counter(struct machine_meters *machine, struct counter *counter, uint32_t thread)
{
	const struct meter_type *type = counter->type;
	uint64_t elapsed = machine->now - counter->read_at;
	double sum = NAN;

	if (counter->read_at && elapsed < type->interval)
		return;
	counter->read_at = machine->now;
	vec_for_each(meter, &counter->meters) {
		double value = number_in(read_text(machine, meter->fd), type->column);
		double last = meter->last;

		meter->last = value;
		if (type->factor)
			value *= number_in(read_text(machine, meter->factor_fd), 0);
		if (type->is_total)
			value = value < last ? -INFINITY :
					       (value - last) * NS_PER_S / (double)elapsed;
		if (!isnan(value))
			sum = isnan(sum) ? value : sum + value;
	}
	add_event(machine, thread, counter->name, type->unit, sum * type->scale);
}

/* `line` is "cpu" or "cpuN", and then the ticks spent in each state. */
static void read_cpu(struct machine_meters *machine, char *line, uint32_t thread)
{
	enum { IDLE = 3, IOWAIT, STEAL = 7, STATES };
	char *at = line + strlen("cpu");
	size_t index = *at == ' ' ? ALL_CPUS : strtoul(at, &at, 10) + 1;
	struct cpu_ticks ticks = { 0 };

	if (index > PROFILE_MAX_CPUS ||
	    (index &&
	     !settings_cover_cpu(machine->base.segment->source->settings, (uint32_t)index - 1)))
		return;

	struct short_text name = text_format("%.*s.busy", (int)(at - line), line);

	for (int state = 0; state < STATES; state++) {
		uint64_t spent = strtoull(at, &at, 10);

		ticks.all += spent;
		ticks.busy += state == IDLE || state == IOWAIT || state == STEAL ? 0 : spent;
	}
	vec_extend(&machine->cpus, index + 1);

	struct cpu_ticks *last = &machine->cpus.items[index];

	if (last->all && ticks.all > last->all && ticks.busy >= last->busy)
		add_event(machine, thread, name.text, "%",
			  fmin(100, 100.0 * (double)(ticks.busy - last->busy) /
					    (double)(ticks.all - last->all)));
	*last = ticks;
}

static void read_cpus(struct machine_meters *machine, uint32_t thread)
{
	char *rest = read_text(machine, machine->stat_fd), *line;

	while ((line = strsep(&rest, "\n")) && text_starts_with(line, "cpu"))
		read_cpu(machine, line, thread);
}

static double meminfo_bytes(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? 1024 * number_in(found + strlen(key), 0) : NAN;
}

static void read_memory(struct machine_meters *machine, uint32_t thread)
{
	const char *text = read_text(machine, machine->meminfo_fd);
	double swap = meminfo_bytes(text, "\nSwapTotal:");

	add_event(machine, thread, "memory.used", "bytes",
		  meminfo_bytes(text, "MemTotal:") - meminfo_bytes(text, "\nMemAvailable:"));
	add_event(machine, thread, "memory.cached", "bytes", meminfo_bytes(text, "\nCached:"));
	if (swap > 0)
		add_event(machine, thread, "memory.swapped", "bytes",
			  swap - meminfo_bytes(text, "\nSwapFree:"));
}

/* Most of a build's processes are too brief to be worth a timeline each. */
static void read_process(struct machine_meters *machine, struct tracked_process *process)
{
	if (!process->is_alive || machine->now < process->identity.start_time + INTERVAL)
		return;

	struct short_text file = text_format("proc/%u/statm", process->identity.pid);
	double pages = number_in(read_text_once(machine, machine->root, file.text), 1);

	if (pages > 0)
		add_event(machine,
			  processes_thread(machine->base.processes, process, &process->identity),
			  "memory.resident", "bytes", pages * getpagesize());
}

static void poll_meters(void *state, bool is_last)
{
	struct machine_meters *machine = state;
	struct segment *segment = machine->base.segment;
	/* A drain can take long, and a rate needs the time of its reading. */
	uint64_t now = segment->source->now(segment->source);

	if (now - machine->now < (is_last ? SHORTEST_INTERVAL : INTERVAL))
		return;

	uint32_t thread = segment_machine_thread(segment);

	machine->now = now;
	read_cpus(machine, thread);
	read_memory(machine, thread);
	vec_for_each(counter, &machine->metered)
		read_counter(machine, counter, thread);
	if (segment->source->follows_processes)
		map_for_each(slot, &machine->base.processes->by_id)
			read_process(machine, slot->pointer);
}

const struct handler_type machine_meters_handler = {
	.size = sizeof(struct machine_meters),
	.is_wanted = is_wanted,
	.start = start,
	.deinit = deinit,
	.poll = poll_meters,
};
