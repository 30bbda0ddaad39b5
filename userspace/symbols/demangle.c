// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/demangle.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/clone_suffix.h"
#include "base/compat.h"
#include "base/text.h"
#include "symbols/iberty.h"
#include "symbols/other_manglings.h"

/* libiberty takes about a hundred bytes of stack for each byte of a name. */
enum { MAX_MANGLED = 8192, MAX_DEMANGLED = 16384, MAX_CPU_MS = 200 };

#define TIMEOUT_SIGNAL SIGVTALRM
#define GLIBC_INTERNAL_PREFIX "__GI_"

struct attempt {
	sigjmp_buf abandon;
	size_t length;
	char text[MAX_DEMANGLED];
};

/* Each thread has one. */
struct watchdog {
	timer_t timer;
	bool exists;
	volatile sig_atomic_t is_armed;
	struct attempt *volatile attempt;  /* NULL between two */
	volatile sig_atomic_t has_watched; /* that attempt, from when it was armed */
};

static _Thread_local struct watchdog watchdog;

static void append(const char *text, size_t length, void *context)
{
	struct attempt *attempt = context;

	if (length > sizeof(attempt->text) - attempt->length)
		siglongjmp(attempt->abandon, 1);
	memcpy(attempt->text + attempt->length, text, length);
	attempt->length += length;
}

static void arm(void)
{
	struct itimerspec limit = { .it_value.tv_nsec = MAX_CPU_MS * NS_PER_MS };

	watchdog.is_armed = true;
	watchdog.has_watched = true;
	timer_settime(watchdog.timer, 0, &limit, NULL);
}

/* The timer is left running after a name, as setting it costs half as much as demangling one. */
static void time_out(int signal)
{
	(void)signal;
	watchdog.is_armed = false;
	if (watchdog.attempt && watchdog.has_watched)
		siglongjmp(watchdog.attempt->abandon, 1);
	if (watchdog.attempt)
		arm();
}

/* Rust first, as its older names are also valid C++ ones. Those end in a hash of 17 characters. */
static bool try_languages(const char *name, struct attempt *attempt)
{
	attempt->length = 0;
	if ((name[1] == 'R' || strstr(name, "17h")) &&
	    rust_demangle_callback(name, 0, append, attempt))
		return true;
	attempt->length = 0;
	return cplus_demangle_v3_callback(
		name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT, append,
		attempt);
}

static void forget_parents_timer(void)
{
	watchdog = (struct watchdog){ 0 };
}

static bool create_timer(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMEOUT_SIGNAL };
	struct sigaction action = { .sa_handler = time_out, .sa_flags = SA_NODEFER | SA_RESTART };
	sigset_t wanted;

	event.sigev_notify_thread_id = gettid();
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &watchdog.timer))
		return false;
	watchdog.exists = true;
	pthread_atfork(NULL, NULL, forget_parents_timer);
	sigaction(TIMEOUT_SIGNAL, &action, NULL);
	sigemptyset(&wanted);
	sigaddset(&wanted, TIMEOUT_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &wanted, NULL);
	return true;
}

/*
 * A name of a hundred bytes can keep libiberty busy for years without a byte of output, so it runs
 * against a timer. Its callback interface works on the stack, which makes it safe to jump out of.
 */
static bool try_with_timeout(const char *name, struct attempt *attempt)
{
	volatile bool succeeded = false;

	if (!watchdog.exists && !create_timer())
		return false;
	if (!sigsetjmp(attempt->abandon, 0)) {
		watchdog.has_watched = false;
		watchdog.attempt = attempt;
		if (!watchdog.is_armed)
			arm();
		succeeded = try_languages(name, attempt);
	}
	watchdog.attempt = NULL;
	return succeeded;
}

/*
 * gcc names the parts of a coroutine OUTER.Frame.actor and .destroy, with the function's own symbol
 * at the end of OUTER. That and the part's name are what clang would have written.
 */
static void unwrap_coroutine(char *mangled)
{
	char *frame = strstr(mangled, ".Frame."), *inner = NULL;

	for (char *at = mangled; frame && (at = strstr(at + 1, "_Z")) && at < frame && !inner;) {
		struct short_text length =
			text_format("%zu", (size_t)(frame - at) + strlen(".Frame"));

		if ((size_t)(at - mangled) > strlen(length.text) &&
		    text_starts_with(at - strlen(length.text), length.text))
			inner = at;
	}
	if (!inner)
		return;
	memmove(frame, frame + strlen(".Frame"), strlen(frame + strlen(".Frame")) + 1);
	memmove(mangled, inner, strlen(inner) + 1);
}

const char *demangle(struct arena *arena, const char *name)
{
	struct attempt attempt;
	char mangled[MAX_MANGLED];

	if (!strncmp(name, GLIBC_INTERNAL_PREFIX, strlen(GLIBC_INTERNAL_PREFIX)))
		name += strlen(GLIBC_INTERNAL_PREFIX);

	size_t length = length_without_clone_suffix(name);

	if (length >= sizeof(mangled))
		return arena_copy(arena, name, MIN(length, MAX_DEMANGLED));
	*(char *)mempcpy(mangled, name, length) = '\0';
	if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R')) {
		unwrap_coroutine(mangled);
		if (try_with_timeout(mangled, &attempt) && attempt.length)
			return arena_copy(arena, attempt.text, attempt.length);
	}

	char *other = demangle_other(mangled);
	size_t size = other ? strlen(other) : 0;

	name = size && size <= MAX_DEMANGLED ? arena_copy(arena, other, size) :
					       arena_copy(arena, name, length);
	free(other);
	return name;
}
