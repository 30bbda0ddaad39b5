// SPDX-License-Identifier: GPL-2.0-only
#include "events/probes.h"

#include <errno.h>
#include <fnmatch.h>

#include "base/text.h"
#include "events/event_catalog.h"
#include "events/uprobe_sites.h"
#include "source/validate.h"

#define KPROBE_PREFIX "kprobe:"
#define UPROBE_PREFIX "uprobe:"

void probes_init(struct probes *probes, struct segment *segment)
{
	*probes = (struct probes){ .segment = segment };
}

void probes_deinit(struct probes *probes)
{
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
	struct sample_source *source = probes->segment->source;
	struct probe probe = { .unwind = choice->has_unwind ? choice->unwind :
							      probes->segment->options->unwind };

	request->unwind = source_unwind(probe.unwind);
	request->period = choice->period ? choice->period : request->period ? request->period : 1;

	int result = source->control(source, RINGPROF_IOC_EVENT, request);

	if (result)
		return explain_refusal(name, request->source, -result, error);
	probe.name = alloc_string(name);
	if (tracepoint)
		probe.tracepoint = *tracepoint;
	vec_push(&probes->by_id, probe);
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
	struct segment *segment = probes->segment;
	const char *target = choice->name + strlen(UPROBE_PREFIX), *shown = target;
	struct uprobe_sites sites;
	bool added = uprobe_sites_find(target, &segment->channel.opener, &sites, error);

	for (const char *at = target; segment->options->is_private && *at && *at != ':'; at++)
		shown = *at == '/' ? at + 1 : shown;

	char *name = alloc_printf(UPROBE_PREFIX "%s", shown);

	for (size_t i = 0; added && i < sites.offsets.count; i++) {
		struct ringprof_event request = { .source = RINGPROF_EVENT_UPROBE,
						  .fd = sites.fd,
						  .target = sites.offsets.items[i] };

		added = add(probes, name, choice, &request, NULL, error);
	}
	free(name);
	uprobe_sites_deinit(&sites);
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
	struct bytes format = { 0 };
	bool added = tracepoint_read_format(name, &format, error);

	if (added && !tracepoint_init(&tracepoint, (const char *)format.items)) {
		error_set(error, "cannot record %s: libtraceevent cannot read its format", name);
		added = error_advise(error, "Leave it out, or install a newer libtraceevent.");
	}
	added = added && add(probes, name, choice,
			     &(struct ringprof_event){ .source = RINGPROF_EVENT_TRACEPOINT,
						       .target = tracepoint.id },
			     &tracepoint, error);
	if (!added)
		tracepoint_deinit(&tracepoint);
	vec_free(&format);
	return added;
}

/* Of the many that a glob matches, some may be refused; that is a warning while others work. */
static bool add_tracepoints(struct probes *probes, const struct event_choice *choice,
			    struct error *error)
{
	struct tracepoint_names names = { 0 };
	bool added = false;

	if (strpbrk(choice->name, ":*?[") && !tracepoints_find(choice->name, &names, error))
		return false;
	if (!names.count) {
		error_set(error, "cannot record %s: there is no such event", choice->name);
		return error_advise(error, "'ringprof list' shows what there is.");
	}
	if (probes->by_id.count + names.count > RINGPROF_MAX_EVENTS) {
		tracepoint_names_deinit(&names);
		return explain_too_many(choice->name, error);
	}
	vec_for_each(name, &names) {
		if (is_known(probes, *name) || add_tracepoint(probes, choice, *name, error))
			added = true;
		else
			segment_warn(probes->segment, "%s", error->message);
	}
	tracepoint_names_deinit(&names);
	return added;
}

static bool add_choice(struct probes *probes, const struct event_choice *choice,
		       struct error *error)
{
	if (is_known(probes, choice->name))
		return true;
	if (!strncmp(choice->name, KPROBE_PREFIX, strlen(KPROBE_PREFIX)))
		return add_kprobe(probes, choice, error);
	if (!strncmp(choice->name, UPROBE_PREFIX, strlen(UPROBE_PREFIX)))
		return add_uprobe(probes, choice, error);
	for (const struct counter_type *type = counter_types; type->name; type++)
		if (!strcmp(type->name, choice->name))
			return add_counter(probes, choice, type, error);
	return add_tracepoints(probes, choice, error);
}

bool probes_start(struct probes *probes, struct error *error)
{
	vec_for_each(choice, &probes->segment->options->events)
		if (!add_choice(probes, choice, error))
			return false;
	return true;
}

void probes_begin_segment(struct probes *probes)
{
	struct profile *profile = &probes->segment->profile;

	vec_for_each(probe, &probes->by_id) {
		probe->kind = profile_add_kind(
			profile,
			(struct kind){ profile_add_string(profile, probe->name), MEASURE_COUNT });
		tracepoint_begin_segment(&probe->tracepoint, profile);
	}
}

size_t probes_enable(struct probes *probes, const char *glob, bool on)
{
	struct sample_source *source = probes->segment->source;
	size_t matches = 0;

	for (uint32_t id = 0; id < probes->by_id.count; id++)
		matches += !fnmatch(glob, probes->by_id.items[id].name, 0) &&
			   !source->control(source, RINGPROF_IOC_SWITCH,
					    &(struct ringprof_switch){ id, on });
	return matches;
}

static const struct probe *probe_of(const struct probes *probes,
				    const struct ringprof_sample *sample)
{
	const struct ringprof_hit *hit = sample_detail(sample);

	return hit->id < probes->by_id.count ? &probes->by_id.items[hit->id] : NULL;
}

enum unwind_mode probes_unwind(const struct probes *probes, const struct ringprof_sample *sample)
{
	const struct probe *probe = probe_of(probes, sample);

	return probe ? probe->unwind : UNWIND_NONE;
}

bool probes_describe(struct probes *probes, const struct ringprof_sample *sample,
		     struct event *event)
{
	const struct ringprof_hit *hit = sample_detail(sample);
	const struct probe *probe = probe_of(probes, sample);

	if (!probe) {
		probes->segment->profile.tallies[TALLY_LOST_READER]++;
		return false;
	}
	event->kind = probe->kind;
	event->fields = tracepoint_decode(&probe->tracepoint, probes->segment,
					  (const uint8_t *)(hit + 1), hit->data_size);
	return true;
}
