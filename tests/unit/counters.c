// SPDX-License-Identifier: GPL-2.0-only
/* Counters from a made-up /proc and /sys, which have what no test machine does. */
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "check.h"
#include "events/dispatch.h"

static char root[64];
static uint64_t time_now;
static struct segment segment;
static struct processes processes = { .segment = &segment };
static struct events events;

static uint64_t tell_time(struct sample_source *source)
{
	(void)source;
	return time_now;
}

static void put(const char *file, const char *text)
{
	char *path = alloc_printf("%s/%s", root, file);

	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}

	FILE *out = fopen(path, "w");

	CHECK(out && fprintf(out, "%s\n", text) > 0 && !fclose(out));
	free(path);
}

static void begin(void)
{
	static const struct source_settings everywhere;
	static const struct segment_settings plain;
	static struct sample_source source = { .name = "test",
					       .settings = &everywhere,
					       .now = tell_time };

	snprintf(root, sizeof(root), "/tmp/ringprof-counters-XXXXXX");
	CHECK(mkdtemp(root));
	segment_init(&segment, &plain, &source, NULL);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static void end(void)
{
	events_deinit(&events);
	segment_deinit(&segment);
	CHECK(!nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
}

static void read_after_two_seconds(void)
{
	static const struct event_settings settings = { .counters = true, .root = root };
	struct error error;

	if (!events.handlers.count)
		CHECK(events_start(&events, &settings, &processes, &error));
	time_now += 2000000000;
	segment.profile.events.count = 0;
	events_poll(&events, false);
}

/* In the last reading; -1 if that lacks it. */
static intmax_t reading(const char *name)
{
	double value;

	vec_for_each(event, &segment.profile.events)
		if (!strcmp(event_title(&segment.profile, event), name) &&
		    event_counter_value(&segment.profile, event, &value))
			return llround(value);
	return -1;
}

TEST(cpu_use_is_that_since_the_last_reading)
{
	begin();
	put("proc/stat", "cpu  9 0 0 9 0 0 0 0 0 0\ncpu0 5 0 0 4 0 0 0 0\ncpu2 4 0 0 5 0 0 0 0");
	put("sys/devices/system/cpu/cpu2/cpufreq/scaling_cur_freq", "4200000");
	read_after_two_seconds();
	CHECK_INT(reading("cpu.busy"), -1);
	put("proc/stat", "cpu  159 50 50 109 50 0 0 0 150 0\n"
			 "cpu0 155 50 0 4 0 0 0 0\ncpu2 4 0 50 105 50 0 0 0\nintr 7");
	read_after_two_seconds();
	CHECK_INT(reading("cpu.busy"), 63);
	CHECK_INT(reading("cpu0.busy"), 100);
	CHECK_INT(reading("cpu1.busy"), -1);
	CHECK_INT(reading("cpu2.busy"), 25);
	CHECK_INT(reading("cpu2.frequency"), 4200000000);
	end();
}

TEST(memory_is_in_bytes)
{
	begin();
	put("proc/meminfo", "MemTotal: 900 kB\nMemFree: 1 kB\nMemAvailable: 600 kB\nCached: 50 kB\n"
			    "SwapCached: 3 kB\nSwapTotal: 80 kB\nSwapFree: 70 kB");
	read_after_two_seconds();
	CHECK_INT(reading("memory.used"), 307200);
	CHECK_INT(reading("memory.cached"), 51200);
	CHECK_INT(reading("memory.swapped"), 10240);
	end();
}

TEST(traffic_through_a_virtual_device_counts_once)
{
	static const char *const disks[] = { "sys/block/sda/stat", "sys/block/sdb/stat",
					     "sys/block/dm-0/stat" };

	begin();
	put("sys/block/sda/device", "");
	put("sys/block/sdb/device", "");
	for (size_t i = 0; i < ARRAY_SIZE(disks); i++)
		put(disks[i], "   1 1 100 1 1 1 500 1");
	put("sys/class/net/lo/statistics/tx_bytes", "0");
	put("sys/class/net/veth0/statistics/tx_bytes", "10");
	read_after_two_seconds();
	for (size_t i = 0; i < ARRAY_SIZE(disks); i++)
		put(disks[i], "   9 9 104 9 9 9 508 9");
	put("sys/class/net/lo/statistics/tx_bytes", "800");
	put("sys/class/net/veth0/statistics/tx_bytes", "70");
	read_after_two_seconds();
	CHECK_INT(reading("disk.read"), 2048);
	CHECK_INT(reading("disk.written"), 4096);
	CHECK_INT(reading("network.sent"), 30);
	CHECK_INT(reading("network.loopback"), 400);
	end();
}

TEST(power_is_in_watts_and_a_meter_that_wraps_gives_no_reading)
{
	static const char energy[] = "sys/class/powercap/intel-rapl:0/energy_uj";

	begin();
	put("sys/class/powercap/intel-rapl:0/name", "package-0");
	put(energy, "1000000");
	put("sys/class/power_supply/BAT0/capacity", "81");
	put("sys/class/power_supply/BAT0/power_now", "9000000");
	put("sys/class/power_supply/BAT0/current_now", "750000");
	put("sys/class/power_supply/BAT0/voltage_now", "12000000");
	put("sys/class/power_supply/BAT1/current_now", "-500000");
	put("sys/class/power_supply/BAT1/voltage_now", "12000000");
	put("sys/class/power_supply/hidpp_battery_0/scope", "Device");
	put("sys/class/power_supply/hidpp_battery_0/capacity", "5");
	read_after_two_seconds();
	put(energy, "31000000");
	read_after_two_seconds();
	CHECK_INT(reading("package-0.power"), 15);
	CHECK_INT(reading("BAT0.charge"), 81);
	CHECK_INT(reading("BAT0.power"), 9);
	CHECK_INT(reading("BAT1.power"), 6);
	CHECK_INT(reading("hidpp_battery_0.charge"), -1);
	put(energy, "5");
	read_after_two_seconds();
	CHECK_INT(reading("package-0.power"), -1);
	end();
}
