// SPDX-License-Identifier: GPL-2.0-only
#include "track/namer.h"

#include <pthread.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "track/functions.h"
#include "track/redact.h"

enum { TIMEOUT_MS = 5000, USUAL_JOB = 32, LARGEST_JOB = 2048 };

struct request {
	uint64_t address;
	uint32_t frame;
};

struct named_file {
	char *path;	/* or, for the kernel, its release */
	char *build_id; /* only for the kernel, as is the anchor */
	uint64_t anchor;
	bool may_change;
	uint64_t size, mtime;

	/* Only the collector's thread uses these. */
	int fd; /* -1 while it is closed, and for the kernel */
	uint32_t pid;
	struct job *open_job;  /* has not been handed over yet */
	bool is_fresh;	       /* it has had no job since it was opened */
	uint64_t abandoned_in; /* the last segment whose warning lists this file */
	/* Only the naming thread uses these. */
	struct resolver *resolver;
	bool resolver_tried, resolver_is_closed;
};

struct answer {
	uint32_t frame, symbol_offset, alike_size, count;
	struct source_location *locations;
};

/* Goes from the collector's thread to the naming thread and back, and belongs to one at a time. */
struct job {
	STAILQ_ENTRY(job) link;
	struct named_file *file;
	VEC(struct request) requests;
	int fd; /* the file may be closed and opened again before the job runs */
	uint32_t pid;
	bool close, forget;
	bool is_abandoned; /* its segment has ended; only the collector's thread uses this */

	VEC(struct answer) answers;
	struct arena texts;
	bool file_changed;
};

STAILQ_HEAD(job_list, job);

struct namer {
	/* Only the collector's thread uses these. */
	struct segment *segment;
	struct job_list collected;
	size_t unanswered, unclosed;
	pthread_t thread;
	bool started;
	bool is_urgent; /* `collected` has a job for a file that is new or is to be closed */

	/* Only the naming thread uses these. */
	int niceness;
	struct broker_channel channel;
	struct resolver_options options;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t has_work, has_answers;
	struct job_list waiting, prepared, done;
	struct job *running;
	bool stopping;
};

static struct job *list_take(struct job_list *list)
{
	struct job *job = STAILQ_FIRST(list);

	if (job)
		STAILQ_REMOVE_HEAD(list, link);
	return job;
}

/* Does what the job asks for after its requests. It may be repeated. */
static void job_release(struct job *job)
{
	struct named_file *file = job->file;

	if (job->forget) {
		resolver_destroy(file->resolver);
		file->resolver = NULL;
	}
	if (job->close) {
		close_if_open(job->fd);
		job->fd = -1;
	}
}

static void job_destroy(struct job *job)
{
	job_release(job);
	if (job->forget) {
		free(job->file->path);
		free(job->file->build_id);
		free(job->file);
	}
	vec_free(&job->requests);
	vec_free(&job->answers);
	arena_deinit(&job->texts);
	free(job);
}

static void job_answer(struct job *job, uint32_t frame, const struct resolved *resolved)
{
	struct source_location *copies =
		arena_alloc(&job->texts, resolved->count * sizeof(*copies));

	for (uint32_t i = 0; i < resolved->count; i++) {
		const struct source_location *source = &resolved->locations[i];

		copies[i] = (struct source_location){
			arena_copy(&job->texts, source->function, strlen(source->function)),
			*source->file ?
				arena_copy(&job->texts, source->file, strlen(source->file)) :
				"",
			source->line,
		};
	}
	vec_push(&job->answers, (struct answer){ frame, resolved->symbol_offset,
						 resolved->alike_size, resolved->count, copies });
}

/* Finds the debug files, but reads little of them. Runs on the naming thread, as does job_run(). */
static void job_prepare(struct job *job, const struct resolver_options *options)
{
	struct named_file *file = job->file;

	if (!job->requests.count)
		return;
	if (file->resolver_is_closed && !resolver_reopen(file->resolver, job->fd, job->pid)) {
		resolver_destroy(file->resolver);
		file->resolver_tried = false;
	}
	if (!file->resolver_tried)
		file->resolver = file->build_id ?
					 resolver_create_for_kernel(file->path, file->build_id,
								    file->anchor, options) :
					 resolver_create(job->fd, file->path, job->pid, options);
	file->resolver_tried = true;
	file->resolver_is_closed = false;
}

static void job_run(struct job *job, const struct resolver_options *options)
{
	struct named_file *file = job->file;
	struct resolved resolved;

	/* An earlier job may have closed the file since this one was prepared. */
	job_prepare(job, options);
	vec_reserve(&job->answers, job->requests.count);
	for (size_t i = 0; file->resolver && i < job->requests.count; i++) {
		resolver_name(file->resolver, job->requests.items[i].address, &resolved);
		if (resolved.count || resolved.symbol_offset)
			job_answer(job, job->requests.items[i].frame, &resolved);
	}
	job->file_changed = job->requests.count && file->may_change &&
			    !file_is_unchanged(job->fd, file->size, file->mtime);
	if (job->close && file->resolver) {
		resolver_close(file->resolver);
		file->resolver_is_closed = true;
	}
	job_release(job);
}

static void *thread_main(void *argument)
{
	struct namer *namer = argument;

	pthread_setname_np(pthread_self(), "ringprof-names");
	setpriority(PRIO_PROCESS, (id_t)gettid(), namer->niceness);
	pthread_mutex_lock(&namer->lock);
	while (!namer->stopping) {
		/* New jobs first: a container's debug files can be found only while it runs. */
		bool is_new = !STAILQ_EMPTY(&namer->waiting);
		struct job *job = list_take(is_new ? &namer->waiting : &namer->prepared);

		namer->running = job;
		if (!job) {
			pthread_cond_wait(&namer->has_work, &namer->lock);
			continue;
		}
		pthread_mutex_unlock(&namer->lock);
		if (is_new)
			job_prepare(job, &namer->options);
		else
			job_run(job, &namer->options);
		pthread_mutex_lock(&namer->lock);
		STAILQ_INSERT_TAIL(is_new ? &namer->prepared : &namer->done, job, link);
		if (!is_new)
			pthread_cond_signal(&namer->has_answers);
	}
	pthread_mutex_unlock(&namer->lock);
	return NULL;
}

struct namer *namer_create(struct segment *segment)
{
	struct namer *namer = alloc_zeroed(1, sizeof(*namer));

	namer->segment = segment;
	broker_channel_init(&namer->channel, segment->channel.broker, TIMEOUT_MS);
	namer->options = (struct resolver_options){ .search.opener = &namer->channel.opener,
						    .tables_only = segment->settings->tables_only };
	STAILQ_INIT(&namer->collected);
	STAILQ_INIT(&namer->waiting);
	STAILQ_INIT(&namer->prepared);
	STAILQ_INIT(&namer->done);
	pthread_mutex_init(&namer->lock, NULL);
	pthread_cond_init(&namer->has_work, NULL);

	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&namer->has_answers, &monotonic);
	pthread_condattr_destroy(&monotonic);
	return namer;
}

bool namer_start(struct namer *namer, int niceness, struct error *error)
{
	namer->niceness = niceness;

	pthread_attr_t attributes;

	/* The demangler needs a megabyte, and musl's default is an eighth of that. */
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 8 << 20);

	int cause = pthread_create(&namer->thread, &attributes, thread_main, namer);

	pthread_attr_destroy(&attributes);
	namer->started = !cause;
	if (!cause)
		return true;
	error_set(error, "cannot start the naming thread: %s", strerror(cause));
	return error_advise(error, "Raise the limit on processes (ulimit -u).");
}

void namer_destroy(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	namer->stopping = true;

	bool working = namer->running;

	pthread_cond_signal(&namer->has_work);
	pthread_mutex_unlock(&namer->lock);

	/* The user will not wait for this job, so what it uses stays until the process ends. */
	if (working) {
		pthread_detach(namer->thread);
		return;
	}
	if (namer->started)
		pthread_join(namer->thread, NULL);
	STAILQ_CONCAT(&namer->done, &namer->prepared);
	STAILQ_CONCAT(&namer->done, &namer->waiting);
	STAILQ_CONCAT(&namer->done, &namer->collected);
	for (struct job *job; (job = list_take(&namer->done));)
		job_destroy(job);
	broker_channel_deinit(&namer->channel);
	free(namer);
}

struct named_file *namer_add_file(const char *path, const struct ringprof_map *expected)
{
	struct named_file *file = alloc_zeroed(1, sizeof(*file));

	*file = (struct named_file){ .fd = -1, .path = alloc_string(path) };
	if (expected) {
		file->may_change = true;
		file->size = expected->size;
		file->mtime = expected->mtime;
	}
	return file;
}

struct named_file *namer_add_kernel(const char *release, const char *build_id, uint64_t anchor)
{
	struct named_file *file = namer_add_file(release, NULL);

	file->build_id = alloc_string(build_id);
	file->anchor = anchor;
	return file;
}

static struct job *open_job(struct namer *namer, struct named_file *file)
{
	if (!file->open_job || file->open_job->requests.count == LARGEST_JOB) {
		file->open_job = alloc_zeroed(1, sizeof(struct job));
		*file->open_job = (struct job){ .file = file, .fd = file->fd, .pid = file->pid };
		vec_reserve(&file->open_job->requests, USUAL_JOB);
		STAILQ_INSERT_TAIL(&namer->collected, file->open_job, link);
		namer->is_urgent |= file->is_fresh;
		file->is_fresh = false;
	}
	return file->open_job;
}

void namer_open(struct named_file *file, int fd, uint32_t pid)
{
	file->fd = fd;
	file->pid = pid;
	file->is_fresh = true;
}

void namer_close(struct namer *namer, struct named_file *file, bool forget)
{
	struct job *job = open_job(namer, file);

	job->close = true;
	job->forget = forget;
	file->open_job = NULL;
	file->fd = -1;
	namer->unclosed++;
	namer->is_urgent = true;
}

void namer_request(struct namer *namer, struct named_file *file, uint32_t frame, uint64_t address)
{
	if (functions_name(namer->segment, file, frame))
		return;

	struct job *job = open_job(namer, file);

	vec_push(&job->requests, (struct request){ address, frame });
	namer->unanswered++;
}

static void apply_answers(struct segment *segment, const struct job *job)
{
	struct resolved resolved;

	if (job->file_changed) {
		segment_warn(segment, "%s changed before it was read; it shows as offsets",
			     redact(segment, TEXT_PATH, job->file->path));
		return;
	}
	vec_for_each(answer, &job->answers) {
		resolved.count = answer->count;
		resolved.symbol_offset = answer->symbol_offset;
		memcpy(resolved.locations, answer->locations,
		       answer->count * sizeof(*answer->locations));
		redact_name_frame(segment, answer->frame, &resolved);
		functions_add(segment, job->file, answer->frame, answer->alike_size);
	}
}

void namer_exchange(struct namer *namer, int wait_ms)
{
	struct job_list done = STAILQ_HEAD_INITIALIZER(done);

	namer->is_urgent = false;
	if (!namer->unanswered && !namer->unclosed)
		return;
	for (struct job *job = STAILQ_FIRST(&namer->collected); job; job = STAILQ_NEXT(job, link))
		job->file->open_job = NULL;

	/* The signal comes after the unlock, or the thread would wake only to wait for the lock. */
	if (!STAILQ_EMPTY(&namer->collected)) {
		pthread_mutex_lock(&namer->lock);
		STAILQ_CONCAT(&namer->waiting, &namer->collected);
		pthread_mutex_unlock(&namer->lock);
		pthread_cond_signal(&namer->has_work);
	}
	pthread_mutex_lock(&namer->lock);
	if (wait_ms && STAILQ_EMPTY(&namer->done)) {
		uint64_t end = clock_ns(CLOCK_MONOTONIC) + (uint64_t)wait_ms * NS_PER_MS;
		struct timespec deadline = { (time_t)(end / NS_PER_S), (long)(end % NS_PER_S) };

		pthread_cond_timedwait(&namer->has_answers, &namer->lock, &deadline);
	}
	STAILQ_CONCAT(&done, &namer->done);
	pthread_mutex_unlock(&namer->lock);

	for (struct job *job; (job = list_take(&done));) {
		if (!job->is_abandoned) {
			apply_answers(namer->segment, job);
			namer->unanswered -= job->requests.count;
		}
		namer->unclosed -= job->close;
		if (job->forget)
			segment_drop_cache(namer->segment, job->file);
		job_destroy(job);
	}
}

/* The caller holds the lock. The job stays where it is, since it may have a file to close. */
static void abandon_job(struct namer *namer, struct job *job, struct bytes *paths)
{
	struct named_file *file = job->file;

	if (job->requests.count && !job->is_abandoned &&
	    file->abandoned_in != namer->segment->number) {
		text_append(paths, ", ",
			    file->build_id ? "the kernel" :
					     redact(namer->segment, TEXT_PATH, file->path));
		file->abandoned_in = namer->segment->number;
	}
	job->is_abandoned = true;
	if (job != namer->running)
		vec_free(&job->requests);
}

void namer_abandon(struct namer *namer, const char *why)
{
	struct job_list *lists[] = { &namer->done, &namer->prepared, &namer->waiting };
	struct bytes paths = { 0 };

	namer_exchange(namer, 0);
	if (!namer->unanswered)
		return;
	pthread_mutex_lock(&namer->lock);
	if (namer->running)
		abandon_job(namer, namer->running, &paths);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		for (struct job *job = STAILQ_FIRST(lists[i]); job; job = STAILQ_NEXT(job, link))
			abandon_job(namer, job, &paths);
	pthread_mutex_unlock(&namer->lock);
	segment_warn(namer->segment,
		     "%s; 'ringprof symbolize' can add the missing names, of %s addresses in %s",
		     why, text_count(namer->unanswered).text, text_finish(&paths));
	vec_free(&paths);
	namer->unanswered = 0;
}

bool namer_is_urgent(const struct namer *namer)
{
	return namer->is_urgent;
}

size_t namer_unanswered(const struct namer *namer)
{
	return namer->unanswered;
}

size_t namer_unclosed(const struct namer *namer)
{
	return namer->unclosed;
}
