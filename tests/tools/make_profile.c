// SPDX-License-Identifier: GPL-2.0-only
/*
 * Writes profiles whose answers are known.
 *
 *	make_profile OUT < DESCRIPTION
 *	make_profile OUT --synthetic SAMPLES STACKS [SEED]
 *	make_profile OUT --threads COUNT SAMPLES STACKS
 *	make_profile OUT --minute NUMBER SAMPLES STACKS
 *	make_profile OUT --calls COUNT
 *
 * Each line of a description is `[KEY=VALUE ..] [root;..;leaf COUNT]`. Settings before a stack are
 * for that line; a line of settings alone changes them for the rest. `settings` below has the keys
 * and their defaults. \xNN stands for any byte, and a line that starts with # is a comment.
 *
 *	rate=100 comm=server
 *	main;parse|at=src/parse.c:12;next_[i] 30
 *	pid=7 cpu=1 [truncated];read|module=/lib/libc.so.6;vfs_read_[k] 5
 *	kind=off-cpu weight=20ms field=state:sleep main;?|address=0x1234 2
 *
 * A frame is a name, perhaps ending in _[k], _[j], _[l] or _[i], or ? for none. Then may come
 * |module=PATH, |at=FILE:LINE, |address=NUMBER and |offset=NUMBER. The stack - has no frames.
 * Each event starts when the one before it ends, unless time= says otherwise.
 */
#include <ctype.h>
#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/parse.h"
#include "base/text.h"
#include "profile/writer.h"

#define START (UINT64_C(1700000000) * NS_PER_S) /* 2023-11-14 22:13:20 UTC */

struct settings {
	struct setting {
		const char *key, *value;
	} all[40];
};

static struct settings settings = { {
	{ "rate", "1000" },
	{ "host", "testhost" },
	{ "kernel", "6.1.0-test" },
	{ "architecture", "" },
	{ "tags", "" },
	{ "pid", "100" },
	{ "ppid", "1" },
	{ "tid", "" }, /* the pid */
	{ "comm", "demo" },
	{ "process", "" }, /* its name: comm */
	{ "command", "" }, /* the process's name */
	{ "forked", "0" }, /* this and other times are since the recording's start */
	{ "exec", "" },
	{ "exited", "" },
	{ "cgroup", "/" },
	{ "cpu", "0" },
	{ "time", "" },
	{ "kind", KIND_CPU },
	{ "measure", "" }, /* sampled for cpu, duration with a weight, or else count */
	{ "weight", "" },  /* a duration; by default the period, or 1 for a count */
	{ "context", "" }, /* softirq, or else as the leaf says */
	{ "field", "" },   /* NAME:VALUE,..: text, a number, thread=TID/NAME, stack=A;B, type=N */
	{ "module", "/usr/bin/demo" },
	{ "module-kind",
	  "" }, /* these two, measure and context may be numbers, even unknown ones */
	{ "end", "" },
	{ "build-id", "" },
	{ "lost", "0" },
	{ "throttled", "0" },
	{ "unknown-tally", "0" },
	{ "seed", "" }, /* each COUNT becomes the mean of a Poisson draw */
} };

static struct profile profile;
static struct interner frame_keys;
static struct arena texts;
static uint64_t start = START, now = START, last = START;
static unsigned short random_state[3];

static const char **find_setting(const char *key, size_t length)
{
	for (struct setting *setting = settings.all; setting->key; setting++)
		if (strlen(setting->key) == length && !strncmp(setting->key, key, length))
			return &setting->value;
	return NULL;
}

static const char *get(const char *key)
{
	return *find_setting(key, strlen(key));
}

static const char *get_or(const char *key, const char *otherwise)
{
	return *get(key) ? get(key) : otherwise;
}

static uint64_t number(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 0);

	if (end == text || *end)
		errx(2, "'%s' is not a number", text);
	return value;
}

static uint32_t get_code(const char *key, uint32_t otherwise)
{
	return isdigit((unsigned char)*get(key)) ? (uint32_t)number(get(key)) : otherwise;
}

static uint64_t duration(const char *text)
{
	uint64_t value;

	if (!parse_duration(text, &value))
		errx(2, "'%s' is not a duration", text);
	return value;
}

static uint64_t get_time(const char *key, uint64_t otherwise)
{
	return *get(key) ? START + duration(get(key)) : otherwise;
}

static string_id add_string(const char *text)
{
	char *plain = alloc_string(text), *out = plain;

	while (*text) {
		if (text[0] == '\\' && text[1] == 'x' && text[2] && text[3]) {
			*out++ = (char)strtol((char[]){ text[2], text[3], 0 }, NULL, 16);
			text += 4;
		} else {
			*out++ = *text++;
		}
	}

	string_id id = profile_add_text(&profile, plain, (size_t)(out - plain));

	free(plain);
	return id;
}

static uint32_t add_thread(void)
{
	const char *name = get_or("process", get("comm"));
	struct origin origin = { .host = add_string(get("host")),
				 .kernel = add_string(get("kernel")),
				 .source = add_string("module"),
				 .architecture = add_string(get("architecture")),
				 .recorder = add_string(RINGPROF_VERSION),
				 .tags = add_string(get("tags")),
				 .cpus = 4,
				 .frequency = (uint32_t)number(get("rate")) };
	struct process process = { .start = get_time("forked", START),
				   .exec_time = get_time("exec", 0),
				   .end = get_time("exited", 0),
				   .origin = profile_add_origin(&profile, origin),
				   .pid = (uint32_t)number(get("pid")),
				   .ppid = (uint32_t)number(get("ppid")),
				   .name = add_string(name),
				   .command = add_string(get_or("command", name)) };

	return profile_add_thread(
		&profile, (struct thread){ profile_add_process(&profile, process),
					   (uint32_t)number(get_or("tid", get("pid"))),
					   add_string(get("comm")), add_string(get("cgroup")) });
}

static uint32_t add_stack(char *text);

/* Another thread of the same process, as TID/NAME. */
static uint32_t add_other_thread(char *text)
{
	uint32_t own = add_thread();
	struct thread thread = profile.threads.items[own];

	thread.tid = (uint32_t)number(strsep(&text, "/"));
	thread.name = add_string(text ? text : "");
	return profile_add_thread(&profile, thread);
}

static struct field make_field(string_id name, char *text)
{
	struct field field = { name, FIELD_UNSIGNED, 0 };
	char *end;
	double real = strtod(text, &end);

	if (!strncmp(text, "thread=", 7))
		return (struct field){ name, FIELD_THREAD, add_other_thread(text + 7) };
	if (!strncmp(text, "stack=", 6))
		return (struct field){ name, FIELD_STACK, add_stack(text + 6) };
	if (!strncmp(text, "type=", 5))
		return (struct field){ name, (uint32_t)number(text + 5), 0x123456789 };
	if (!strncmp(text, "0x", 2))
		return (struct field){ name, FIELD_HEX, number(text) };
	if (parse_number(text, &field.value))
		return field;
	if (*text == '-' && parse_number(text + 1, &field.value))
		return (struct field){ name, FIELD_SIGNED, 0 - field.value };
	if (*end || !strchr(text, '.'))
		return (struct field){ name, FIELD_STRING, add_string(text) };
	field.type = FIELD_REAL;
	memcpy(&field.value, &real, sizeof(real));
	return field;
}

static uint32_t add_fields(void)
{
	struct field fields[PROFILE_MAX_FIELDS];
	char *rest = arena_copy(&texts, get("field"), strlen(get("field")));
	size_t count = 0;

	while (rest && *rest && count < ARRAY_SIZE(fields)) {
		char *value = strsep(&rest, ",");
		string_id name = add_string(strsep(&value, ":"));

		if (!value)
			errx(2, "a field is NAME:VALUE");
		fields[count++] = make_field(name, value);
	}
	return profile_add_fields(&profile, fields, count);
}

/* All that makes a frame, so that equal ones are shared. */
struct frame_key {
	uint64_t address;
	uint32_t module, offset, count;
	struct location locations[15]; /* innermost first */
};

static bool take_suffix(char *name, const char *suffix)
{
	char *found = strstr(name, suffix);

	if (found)
		*found = '\0';
	return found;
}

static void take_frame(char *text, struct frame_key *key)
{
	char *name = strsep(&text, "|");
	bool inlined = take_suffix(name, "_[i]"), kernel = take_suffix(name, "_[k]");
	bool jit = take_suffix(name, "_[j]"), label = take_suffix(name, "_[l]");
	const char *path = kernel ? "[kernel]" : jit ? "[jit]" : label ? "[label]" : get("module");
	struct location location = { .function = add_string(name) };

	while (text) {
		char *value = strsep(&text, "|"), *attribute = strsep(&value, "=");

		if (value && !strcmp(attribute, "module")) {
			path = value;
		} else if (value && !strcmp(attribute, "address")) {
			key->address = number(value);
		} else if (value && !strcmp(attribute, "offset")) {
			key->offset = (uint32_t)number(value);
		} else if (value && !strcmp(attribute, "at") && strchr(value, ':')) {
			location.file = add_string(strsep(&value, ":"));
			location.line = (uint32_t)number(value);
		} else {
			errx(2, "a frame cannot have '%s'", attribute);
		}
	}
	if (strcmp(name, "?") != 0 && key->count < ARRAY_SIZE(key->locations)) {
		memmove(key->locations + 1, key->locations, key->count++ * sizeof(location));
		key->locations[0] = location;
	}
	if (inlined)
		return;

	struct module module = { .path = add_string(path), .kind = MODULE_KERNEL };

	if (!kernel) {
		module.kind = jit   ? MODULE_JIT :
			      label ? MODULE_LABEL :
				      get_code("module-kind", MODULE_ELF);
		module.build_id = add_string(jit || label ? "" : get("build-id"));
	}
	key->module = profile_add_module(&profile, module);
}

static bool in_kernel(uint32_t module)
{
	return profile.modules.items[module].kind == MODULE_KERNEL;
}

static uint32_t add_frame(const struct frame_key *key)
{
	uint32_t id = interner_add(&frame_keys, key, sizeof(*key));
	uint64_t base = in_kernel(key->module) ? 0xffffffff81000000 : 0x401000;

	if (id == profile.frames.count) {
		profile_add_frame(&profile, key->module,
				  key->address ? key->address : base + UINT64_C(0x40) * id);
		if (key->count || key->offset)
			profile_name_frame(&profile, id, key->offset, key->locations, key->count);
	}
	return id;
}

static uint32_t add_stack(char *text)
{
	struct stack *stack = stack_create();

	if (!strcmp(text, "-"))
		text = NULL;
	while (text && stack->depth < PROFILE_MAX_DEPTH) {
		struct frame_key key;
		char *frame = strsep(&text, ";");

		if (!strcmp(frame, "[truncated]")) {
			stack->end = STACK_END_NO_CFI;
			continue;
		}
		memset(&key, 0, sizeof(key));
		take_frame(frame, &key);
		while (text && memmem(text, strcspn(text, ";"), "_[i]", 4))
			take_frame(strsep(&text, ";"), &key);
		stack->frames[stack->depth++] = add_frame(&key);
		stack->context = in_kernel(key.module) ? CONTEXT_KERNEL : CONTEXT_USER;
		if (!stack->end && !in_kernel(key.module))
			stack->end = STACK_END_COMPLETE;
	}
	if (!strcmp(get("context"), "softirq"))
		stack->context = CONTEXT_SOFTIRQ;
	stack->context = (uint8_t)get_code("context", stack->context);
	stack->end = (uint8_t)get_code("end", stack->end);

	uint32_t id = profile_add_stack(&profile, stack);

	free(stack);
	return id;
}

static uint64_t draw_poisson(uint64_t mean)
{
	uint64_t count = 0;
	double time = 0;

	while ((time -= log(1 - erand48(random_state))) < (double)mean)
		count++;
	return count;
}

static void seed_random(uint64_t seed)
{
	seed = hash_word(seed + 1);
	memcpy(random_state, &seed, sizeof(random_state));
}

static struct event describe_event(void)
{
	const char *usual = *get("weight") ? "duration" : "count";
	const char *measure = get_or("measure", !strcmp(get("kind"), KIND_CPU) ? "sampled" : usual);
	struct kind kind = { add_string(get("kind")), MEASURE_COUNT };
	struct event event = { .weight = 1 };

	if (strcmp(measure, "count") != 0) {
		kind.measure = !strcmp(measure, "sampled") ? MEASURE_SAMPLED : MEASURE_DURATION;
		event.weight =
			*get("weight") ? duration(get("weight")) : NS_PER_S / number(get("rate"));
	}
	kind.measure = get_code("measure", kind.measure);
	event.thread = add_thread();
	event.fields = add_fields();
	event.kind = profile_add_kind(&profile, kind);
	event.cpu = (uint16_t)number(get("cpu"));
	return event;
}

static void add_event(struct event event)
{
	event.time = now;
	vec_push(&profile.events, event);
	now += event.weight > 1 ? event.weight : NS_PER_MS;
	last = now > last ? now : last;
}

static void take_line(char *line)
{
	struct settings before = settings;
	const char **value;

	while (line && (value = find_setting(line, strcspn(line, "=")))) {
		*value = strchr(strsep(&line, " "), '=');
		if (!(*value)++)
			errx(2, "a setting is KEY=VALUE");
		if (value == find_setting("seed", 4))
			seed_random(number(*value));
	}
	now = get_time("time", now);
	profile.tallies[TALLY_LOST_RING_FULL] += number(get("lost"));
	profile.tallies[TALLY_THROTTLED] += number(get("throttled"));
	if (number(get("unknown-tally")))
		map_put(&profile.unknown_tallies, 99, number(get("unknown-tally")));
	*find_setting("time", 4) = "";
	*find_setting("lost", 4) = *find_setting("throttled", 9) = "0";
	if (!line || !*line)
		return;

	char *space = strrchr(line, ' ');

	if (!space)
		errx(2, "'%s' lacks a count", line);
	*space = '\0';

	struct event event = describe_event();
	uint64_t count = *get("seed") ? draw_poisson(number(space + 1)) : number(space + 1);

	event.stack = add_stack(line);
	while (count--)
		add_event(event);
	settings = before;
}

static void read_description(void)
{
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		char *text = line + strspn(line, " \t");

		if (*text != '#')
			take_line(arena_copy(&texts, text, strcspn(text, "\n")));
	}
	free(line);
}

/* Low numbers are likelier, as a few functions and stacks are hot. */
static uint32_t draw_below(uint64_t limit)
{
	return (uint32_t)(pow(erand48(random_state), 3) * (double)limit);
}

/* Each stack shares a prefix with an earlier one and adds to it, to about 25 frames. */
/* Each minute has the same stacks, and samples of its own. */
static void synthesize(uint64_t samples, uint64_t stacks, uint64_t minute, uint32_t threads)
{
	enum { FUNCTIONS = 10000, FRAMES = 5 * FUNCTIONS, THREADS = 16, MAX_PREFIX = 60 };
	struct stack *stack = stack_create();
	struct event event = describe_event();

	for (uint32_t i = 0; i < FRAMES; i++) {
		uint32_t function = i % FUNCTIONS;
		struct frame_key key;
		char text[256];

		memset(&key, 0, sizeof(key));
		snprintf(text, sizeof(text),
			 "engine::Stage%u<std::vector<int, std::allocator<int> > >::run(Job const&)"
			 "|module=/usr/lib/libpart%u.so|at=src/file%u.cc:%u",
			 function, function % 20, function % 500, i / 500 + 1);
		take_frame(text, &key);
		add_frame(&key);
	}
	for (uint32_t i = 1; i < (threads ? threads : THREADS); i++) {
		struct thread thread = profile.threads.items[0];

		if (threads)
			thread.name =
				profile_add_string(&profile, text_format("worker-%u", i).text);
		thread.tid += i;
		profile_add_thread(&profile, thread);
	}
	while (profile_stack_count(&profile) <= stacks) {
		const struct stack *base = profile_stack(
			&profile, nrand48(random_state) % profile_stack_count(&profile));
		uint32_t dropped = draw_below(base->depth);

		stack->end = STACK_END_COMPLETE;
		stack->depth = (base->depth - dropped) % MAX_PREFIX;
		memcpy(stack->frames, base->frames, stack->depth * sizeof(stack->frames[0]));
		for (long added = 3 + nrand48(random_state) % 9; added--;)
			stack->frames[stack->depth++] = draw_below(FRAMES);
		profile_add_stack(&profile, stack);
	}
	if (minute)
		seed_random(minute);
	now = last = start += minute * 60 * NS_PER_S;
	for (uint64_t i = 0; i < samples; i++) {
		event.stack = 1 + (i < stacks ? (uint32_t)i : draw_below(stacks));
		event.thread = threads ? draw_below(threads) : event.stack % THREADS;
		event.cpu = (uint16_t)(i % 4);
		add_event(event);
	}
	free(stack);
}

/* A tree of calls, each written when it ends, as a recorder would. Returns how many are left. */
static uint64_t synthesize_calls(struct event event, struct stack *stack, uint64_t left)
{
	enum { MAX_DEPTH = 7, FUNCTIONS = 4, STEP = 20 };

	event.time = now += STEP;
	event.stack = profile_add_stack(&profile, stack);
	for (left--; left && stack->depth < MAX_DEPTH &&
		     (stack->depth == 1 || nrand48(random_state) % 4);) {
		struct frame_key key;
		char name[32];

		memset(&key, 0, sizeof(key));
		snprintf(name, sizeof(name), "step%u_%ld", stack->depth,
			 nrand48(random_state) % FUNCTIONS);
		take_frame(name, &key);
		stack->frames[stack->depth++] = add_frame(&key);
		left = synthesize_calls(event, stack, left);
		stack->depth--;
	}
	last = now += STEP;
	event.weight = now - event.time;
	vec_push(&profile.events, event);
	return left;
}

static void synthesize_program(uint64_t calls)
{
	char root[] = "main";
	struct stack *stack = stack_create();
	uint32_t id = add_stack(root);

	*find_setting("kind", 4) = "call";
	*find_setting("weight", 6) = "1us";
	*stack = *profile_stack(&profile, id);
	stack->frames[0] = profile_stack(&profile, id)->frames[0];
	synthesize_calls(describe_event(), stack, calls);
	free(stack);
}

int main(int argc, char **argv)
{
	struct error error;

	profile_init(&profile);
	if ((argc == 5 || argc == 6) && !strcmp(argv[2], "--synthetic") && number(argv[4])) {
		seed_random(argc == 6 ? number(argv[5]) : 0);
		synthesize(number(argv[3]), number(argv[4]), 0, 0);
	} else if (argc == 6 && !strcmp(argv[2], "--minute") && number(argv[5])) {
		seed_random(0);
		synthesize(number(argv[4]), number(argv[5]), number(argv[3]), 0);
	} else if (argc == 6 && !strcmp(argv[2], "--threads") && number(argv[5])) {
		seed_random(0);
		synthesize(number(argv[4]), number(argv[5]), 0, (uint32_t)number(argv[3]));
	} else if (argc == 4 && !strcmp(argv[2], "--calls") && number(argv[3])) {
		synthesize_program(number(argv[3]));
	} else if (argc == 2) {
		read_description();
	} else {
		errx(2,
		     "usage: make_profile OUT [--synthetic SAMPLES STACKS [SEED] | --calls COUNT |\n"
		     "                         --minute NUMBER SAMPLES STACKS |\n"
		     "                         --threads COUNT SAMPLES STACKS]");
	}
	if (!profile.origins.count)
		add_thread();
	for (uint32_t i = 0; i < profile.origins.count; i++)
		vec_push(&profile.intervals, (struct interval){ start, last, i });

	int fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644);

	if (fd < 0)
		err(1, "%s", argv[1]);
	if (!profile_write(&profile, fd, argv[1], &error))
		errx(1, "%s", error.message);
	return 0;
}
