// SPDX-License-Identifier: GPL-2.0-only
/* usage: sdk-speak STEP..	Takes each step in turn; see the table at the end. */
#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ringprof/sdk.h>

#include "burn.h"

static const char *program;

static void each(void)
{
	RINGPROF_SPAN("outer");

	RINGPROF_MARK("hello %s %d", "world", 42);
	RINGPROF_COUNTER("db.queue", -3);
	RINGPROF_COUNTER("load", 0.25);
	{
		RINGPROF_SPAN("db."
			      "query");
		RINGPROF_EVENT("db.row", RINGPROF_INT("id", -7), RINGPROF_UINT("bytes", UINT64_MAX),
			       RINGPROF_HEX("flags", 0xff), RINGPROF_DOUBLE("ratio", 1.5),
			       RINGPROF_STRING("table", "users"));
	}
	RINGPROF_EVENT("bare");
}

/* Says that it runs, and waits for a line. */
static void await(void)
{
	char line[16];

	puts("ready");
	fflush(stdout);
	if (!fgets(line, sizeof(line), stdin))
		exit(1);
}

static void active(void)
{
	puts(ringprof_active() ? "active" : "inactive");
}

static void await_recorder(void)
{
	while (!ringprof_active())
		usleep(1000);
}

static void *count(void *unused)
{
	for (int i = 0; i < 100; i++)
		RINGPROF_MARK("count %d", i);
	return unused;
}

static void family(void)
{
	pthread_t threads[3];

	count(NULL);
	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, count, NULL);
	if (!fork()) {
		count(NULL);
		_exit(0);
	}
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	wait(NULL);
}

static void flood(void)
{
	for (int i = 0; i < 50000; i++)
		RINGPROF_EVENT("flood");
}

static KEPT void work(void)
{
	burn(40);
}

static void *run_plugin(void *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void (*run)(void (*)(void));

	if (!plugin)
		errx(1, "%s", dlerror());
	*(void **)&run = dlsym(plugin, "plugin_run");
	run(work);
	dlclose(plugin);
	return NULL;
}

/* The thread ends after the code that it used has gone. */
static void plugin(void)
{
	char path[PATH_MAX];
	pthread_t thread;

	snprintf(path, sizeof(path), "%.*splugin.so", (int)(strlen(program) - strlen("speak")),
		 program);
	for (int i = 0; i < 2; i++) {
		pthread_create(&thread, NULL, run_plugin, path);
		pthread_join(thread, NULL);
	}
}

static inline __attribute__((always_inline)) void inlined(void)
{
	RINGPROF_LABEL_PRINTF("third %d", 3);
	work();
}

static KEPT void leaf(void)
{
	RINGPROF_LABEL("leaf");
	for (volatile int i = 0; i < 1000000; i++)
		;
}

static jmp_buf escape;

static KEPT void abandon(void)
{
	RINGPROF_LABEL("abandoned");
	longjmp(escape, 1);
}

static KEPT void over_leftovers(void)
{
	char untouched[1024];

	__asm__ volatile("" : : "r"(untouched));
	work();
}

static KEPT void labels(void)
{
	{
		RINGPROF_LABEL("first");
		RINGPROF_LABEL("second");
		inlined();
	}
	for (double end = milliseconds(CLOCK_THREAD_CPUTIME_ID) + 40;
	     milliseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
		leaf();
	if (!setjmp(escape))
		abandon();
	over_leftovers();
}

static KEPT void unwanted(void)
{
	RINGPROF_MARK("unwanted");
	work();
}

static KEPT void wanted(void)
{
	RINGPROF_MARK("wanted");
	work();
}

static void pause_step(void)
{
	ringprof_pause();
}

static void resume_step(void)
{
	ringprof_resume();
}

static void dump(void)
{
	ringprof_dump();
}

static void beat(void)
{
	RINGPROF_HEARTBEAT();
}

static void fill_randomly(void *memory, size_t size)
{
	for (size_t i = 0; i < size / sizeof(int); i++)
		((int *)memory)[i] = (int)mrand48();
}

/* Each thread spoils its own channel in another way, and leaves it to the recorder for a while. */
static void *scribble_in_thread(void *way)
{
	struct ringprof_writer_ *writer = &ringprof_thread_v1.writers[0];

	RINGPROF_MARK("before scribbling");
	while (!RINGPROF_LOAD_(writer->channel->preamble.seen_by))
		usleep(1000);
	for (int round = 0; round < 20; round++) {
		if ((long)way == 0)
			fill_randomly(writer->channel, RINGPROF_CHANNEL_DATA);
		else if ((long)way == 1)
			fill_randomly(writer->chunk, 32768);
		writer->channel->head += (long)way == 2 ? -7 : 200;
		usleep(1000);
	}
	return NULL;
}

static void scribble(void)
{
	pthread_t threads[4];

	for (long i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, scribble_in_thread, (void *)i);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
	RINGPROF_MARK("after scribbling");
}

/* The program must survive that too. */
static void scribble_board(void)
{
	for (int round = 0; round < 30; round++) {
		fill_randomly(&ringprof_board_v1, sizeof(ringprof_board_v1));
		each();
		usleep(5000);
	}
}

static void die_writing(void)
{
	RINGPROF_SPAN("fatal");
	RINGPROF_MARK("last words");
	*ringprof_writer_reserve_(&ringprof_thread_v1.writers[0], 8) =
		ringprof_note_(RINGPROF_NOTE_MARK, 8, ringprof_ticks_());
	raise(SIGKILL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*take)(void);
	} steps[] = {
		{ "each", each },
		{ "await", await },
		{ "active", active },
		{ "await-recorder", await_recorder },
		{ "family", family },
		{ "flood", flood },
		{ "plugin", plugin },
		{ "labels", labels },
		{ "unwanted", unwanted },
		{ "wanted", wanted },
		{ "pause", pause_step },
		{ "resume", resume_step },
		{ "dump", dump },
		{ "beat", beat },
		{ "scribble", scribble },
		{ "scribble-board", scribble_board },
		{ "die-writing", die_writing },
	};

	program = argv[0];
	for (int i = 1; i < argc; i++) {
		size_t step = 0;

		while (strcmp(steps[step].name, argv[i]))
			if (++step == sizeof(steps) / sizeof(*steps))
				errx(2, "there is no step '%s'", argv[i]);
		steps[step].take();
	}
	return 0;
}
