// SPDX-License-Identifier: GPL-2.0-only
/* What -e names: tracepoints, counters, kprobes and uprobes. Each name is a kind of event. */
#include <errno.h>
#include <fnmatch.h>

#include "base/file.h"
#include "base/text.h"
#include "events/event_catalog.h"
#include "events/handler.h"
#include "events/tracepoint.h"
#include "events/uprobe_sites.h"
#include "track/redact.h"

#define KPROBE_PREFIX "kprobe:"
#define UPROBE_PREFIX "uprobe:"

struct probe {
	char *name;
	enum unwind_mode unwind;
	struct tracepoint tracepoint; /* empty unless it is one */
};

struct probes {
	struct handler base;
	VEC(struct probe) by_id; /* as the module numbers them; a uprobe may have several */
};

static bool is_wanted(const struct event_settings *settings)
{
	return settings->probes.count;
}

static void deinit(void *state)
{
	struct probes *probes = state;

	vec_for_each(probe, &probes->by_id) {
		tracepoint_deinit(&probe->tracepoint);
		free(probe->name);
	}
	vec_free(&probes->by_id);
}

/* The first mention of an event sets its options, and a second must not count it twice. */
static bool is_known(const struct probes *probes, const char *name)
{
	vec_for_each(probe, &probes->by_id)
		if (!strcmp(probe->name, name))
			return true;
	return false;
}

static bool explain_too_many(const char *name, struct error *error)
{
	error_set(error, "cannot record %s: that makes over %d events", name, RINGPROF_MAX_EVENTS);
	return error_advise(error, "Name fewer; --syscalls records all system calls at once.");
}

static bool explain_refusal(const char *name, uint32_t source, int cause, struct error *error)
{
	bool is_missing = cause == ENOENT || cause == EOPNOTSUPP;

	if (cause == ENOSPC)
		return explain_too_many(name, error);
	if (source == RINGPROF_EVENT_HARDWARE && is_missing) {
		error_set(error, "cannot record %s: this machine has no PMU that counts it", name);
		return error_advise(
			error,
			"A virtual machine often has none. The timer's samples show where the time goes; 'ringprof list' shows the other events.");
	}
	if (source == RINGPROF_EVENT_HARDWARE && cause == EBUSY) {
		error_set(error, "cannot record %s: all of the PMU's counters are in use", name);
		return error_advise(error, "Name fewer, or stop other profilers.");
	}
	if (source == RINGPROF_EVENT_KPROBE && (cause == EDEADLK || cause == ELOOP)) {
		error_set(error, "cannot record %s: %s", name,
			  cause == ELOOP ?
				  "it is part of ringprof's own module" :
				  "it is marked notrace, so a probe could crash the kernel");
		return error_advise(
			error,
			"Choose a caller that available_filter_functions in /sys/kernel/tracing lists.");
	}
	if (source == RINGPROF_EVENT_KPROBE &&
	    (is_missing || cause == EINVAL || cause == EADDRNOTAVAIL)) {
		error_set(error, "cannot record %s: %s", name,
			  cause == ENOENT ?
				  "the kernel has no such function" :
			  cause == EADDRNOTAVAIL ?
				  "several functions have that name" :
				  "the kernel has no such function, or lets nobody probe it");
		return error_advise(error,
				    "Choose one that /proc/kallsyms lists, such as its caller.");
	}
	error_set(error, "cannot record %s: %s", name, strerror(cause));
	return error_advise(error,
			    cause == EACCES ?
				    "Run ringprof with sudo: a uprobe needs CAP_SYS_ADMIN." :
				    "The kernel refuses this event; leave it out, or see 'dmesg'.");
}

/* Fills in the request's options, and on success takes over the tracepoint. */
static bool add(struct probes *probes, const char *name, const struct event_choice *choice,
		struct ringprof_event *request, const struct tracepoint *tracepoint,
		struct error *error)
{
	struct segment *segment = probes->base.segment;
	struct probe probe = { .unwind = choice->has_unwind ? choice->unwind :
							      segment->source->settings->unwind };

	request->unwind = source_unwind(probe.unwind);
	request->period = choice->period ? choice->period : request->period ? request->period : 1;

	int result = handler_control(&probes->base, RINGPROF_IOC_EVENT, request);

	if (result)
		return explain_refusal(name, request->source, -result, error);
	probe.name = alloc_string(name);
	if (tracepoint)
		probe.tracepoint = *tracepoint;
	vec_push(&probes->by_id, probe);
	segment_declare_kind(segment, probe.name, MEASURE_COUNT);
	return true;
}

static bool add_kprobe(struct probes *probes, const struct event_choice *choice,
		       struct error *error)
{
	struct ringprof_event request = { .source = RINGPROF_EVENT_KPROBE };
	const char *function = choice->name + strlen(KPROBE_PREFIX);

	if (!*function || strlen(function) >= sizeof(request.function))
		return explain_refusal(choice->name, request.source, ENOENT, error);
	snprintf(request.function, sizeof(request.function), "%s", function);
	return add(probes, choice->name, choice, &request, NULL, error);
}

static bool add_uprobe(struct probes *probes, const struct event_choice *choice,
		       struct error *error)
{
	struct segment *segment = probes->base.segment;
	const char *target = choice->name + strlen(UPROBE_PREFIX);
	struct uprobe_sites sites;
	int fd = uprobe_sites_find(target, segment->channel.broker, &sites, error);
	bool added = fd >= 0;
	const char *function = strchrnul(target, ':');
	char *path = alloc_printf("%.*s", (int)(function - target), target);
	char *name = alloc_printf(UPROBE_PREFIX "%s%s", redact(segment, TEXT_PATH, path), function);

	for (size_t i = 0; added && i < sites.count; i++) {
		struct ringprof_event request = { .source = RINGPROF_EVENT_UPROBE,
						  .fd = fd,
						  .target = sites.offsets[i] };

		added = add(probes, name, choice, &request, NULL, error);
	}
	free(name);
	free(path);
	close_if_open(fd);
	return added;
}

static bool add_counter(struct probes *probes, const struct event_choice *choice,
			const struct counter_type *type, struct error *error)
{
	struct ringprof_event request = { .source = type->is_hardware ? RINGPROF_EVENT_HARDWARE :
									RINGPROF_EVENT_SOFTWARE,
					  .target = type->id,
					  .period = type->default_period };

	if (type->is_hardware && choice->period && choice->period < RINGPROF_MIN_HARDWARE_PERIOD) {
		error_set(error, "cannot record %s: its period would leave the CPU no time to work",
			  type->name);
		return error_advise(error, "Give a period of at least %d.",
				    RINGPROF_MIN_HARDWARE_PERIOD);
	}
	return add(probes, type->name, choice, &request, NULL, error);
}

static bool add_tracepoint(struct probes *probes, const struct event_choice *choice,
			   const char *name, struct error *error)
{
	struct tracepoint tracepoint = { 0 };
	char *format = tracepoint_read_format(name, error);
	bool added = format;

	if (added && !tracepoint_init(&tracepoint, format)) {
		error_set(error, "cannot record %s: libtraceevent cannot read its format", name);
		added = error_advise(error, "Leave it out, or install a newer libtraceevent.");
	}
	added = added && add(probes, name, choice,
			     &(struct ringprof_event){ .source = RINGPROF_EVENT_TRACEPOINT,
						       .target = tracepoint.id },
			     &tracepoint, error);
	if (!added)
		tracepoint_deinit(&tracepoint);
	free(format);
	return added;
}

/* Of the many that a glob matches, some may be refused; that is a warning while others work. */
static bool add_tracepoints(struct probes *probes, const struct event_choice *choice,
			    struct error *error)
{
	struct word_list names = { 0 };
	bool added = false;

	if (strpbrk(choice->name, ":*?[") && !tracepoints_find(choice->name, &names, error))
		return false;
	if (!names.count) {
		error_set(error, "cannot record %s: there is no such event", choice->name);
		return error_advise(error, "'ringprof list' shows what there is.");
	}
	if (probes->by_id.count + names.count > RINGPROF_MAX_EVENTS) {
		word_list_deinit(&names);
		return explain_too_many(choice->name, error);
	}
	vec_for_each(name, &names) {
		if (is_known(probes, *name) || add_tracepoint(probes, choice, *name, error))
			added = true;
		else
			segment_warn(probes->base.segment, "%s", error->message);
	}
	word_list_deinit(&names);
	return added;
}

static bool add_choice(struct probes *probes, const struct event_choice *choice,
		       struct error *error)
{
	if (is_known(probes, choice->name))
		return true;
	if (text_starts_with(choice->name, KPROBE_PREFIX))
		return add_kprobe(probes, choice, error);
	if (text_starts_with(choice->name, UPROBE_PREFIX))
		return add_uprobe(probes, choice, error);
	for (const struct counter_type *type = counter_types; type->name; type++)
		if (!strcmp(type->name, choice->name))
			return add_counter(probes, choice, type, error);
	return add_tracepoints(probes, choice, error);
}

static bool start(void *state, struct error *error)
{
	struct probes *probes = state;

	vec_for_each(choice, &probes->base.settings->probes)
		if (!add_choice(probes, choice, error))
			return false;
	return true;
}

static size_t enable(void *state, const char *glob, bool on)
{
	struct probes *probes = state;
	size_t matches = 0;

	for (uint32_t id = 0; id < probes->by_id.count; id++)
		matches += !fnmatch(glob, probes->by_id.items[id].name, 0) &&
			   !handler_control(state, RINGPROF_IOC_SWITCH,
					    &(struct ringprof_switch){ id, on });
	return matches;
}

static bool is_valid(const struct ringprof_sample *sample)
{
	const struct ringprof_hit *hit = sample_detail(sample);

	return sample->detail_size >= sizeof(*hit) &&
	       hit->data_size <= sample->detail_size - sizeof(*hit);
}

static const struct probe *probe_of(const struct probes *probes,
				    const struct ringprof_sample *sample)
{
	const struct ringprof_hit *hit = sample_detail(sample);

	return hit->id < probes->by_id.count ? &probes->by_id.items[hit->id] : NULL;
}

static enum unwind_mode unwind_mode(void *state, const struct ringprof_sample *sample)
{
	const struct probe *probe = probe_of(state, sample);

	return probe ? probe->unwind : UNWIND_NONE;
}

static bool take(void *state, const struct ringprof_sample *sample, struct stack *stack,
		 struct event *event)
{
	struct segment *segment = ((struct handler *)state)->segment;
	const struct ringprof_hit *hit = sample_detail(sample);
	const struct probe *probe = probe_of(state, sample);

	(void)stack;
	if (!probe) {
		segment->profile.tallies[TALLY_LOST_READER]++;
		return false;
	}
	event->kind = segment_kind(segment, probe->name, MEASURE_COUNT);
	event->fields = tracepoint_decode(&probe->tracepoint, segment, (const uint8_t *)(hit + 1),
					  hit->data_size);
	return true;
}

const struct handler_type probes_handler = {
	.size = sizeof(struct probes),
	.is_wanted = is_wanted,
	.start = start,
	.deinit = deinit,
	.enable = enable,
	.option = "-e",
	.has_bursts = true,
	.record_types = 1 << RINGPROF_RECORD_EVENT,
	.is_valid = is_valid,
	.unwind_mode = unwind_mode,
	.take = take,
};
