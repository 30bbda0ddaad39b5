// SPDX-License-Identifier: GPL-2.0-only
/* What -e names: tracepoints, counters, and probes of the kernel and of programs. Each is a kind.
 */
#include <errno.h>
#include <fnmatch.h>

#include "arch/operands.h"
#include "base/file.h"
#include "base/text.h"
#include "events/event_catalog.h"
#include "events/probe_hits.h"
#include "events/uprobe_sites.h"
#include "track/redact.h"

static bool is_wanted(const struct event_settings *settings)
{
	return settings->probes.count;
}

static bool works_with_perf(const struct event_settings *settings)
{
	vec_for_each(choice, &settings->probes)
		if (strpbrk(choice->name, ":*?["))
			return false;
	return true;
}

static void deinit(void *state)
{
	struct probes *probes = state;

	probes_give_up_calls(probes);
	vec_for_each(probe, &probes->all) {
		tracepoint_deinit(&probe->tracepoint);
		free(probe->name);
	}
	vec_free(&probes->all);
}

/* The first mention of an event sets its options, and a second must not count it twice. */
static bool is_known(const struct probes *probes, size_t among_first, const char *name)
{
	for (size_t i = 0; i < among_first; i++)
		if (!strcmp(probes->all.items[i].name, name))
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

		struct suggestion suggestion = { .typed = strchr(name, ':') + 1 };

		if (cause != EADDRNOTAVAIL)
			catalog_offer_functions(&suggestion);
		/* The function exists, and may not be probed. */
		if (suggestion.best && !strcmp(suggestion.best, suggestion.typed))
			suggestion.count = 0;
		return suggestion_advise(
			&suggestion, "Choose one that /proc/kallsyms lists, such as its caller.",
			error);
	}
	if (cause == ENOTTY) {
		error_set(error, "cannot record %s: the module is older than ringprof", name);
		return error_advise(error, "Reload it, or reboot.");
	}
	error_set(error, "cannot record %s: %s", name, strerror(cause));
	return error_advise(
		error,
		cause == EACCES && source == RINGPROF_EVENT_UPROBE ?
			"Run ringprof with sudo: a uprobe needs CAP_SYS_ADMIN." :
		cause == EACCES ? "Run ringprof with sudo: this happens in the kernel." :
		cause == EMFILE ? "Raise 'ulimit -Hn', or record with -a." :
				  "The kernel refuses this event; leave it out, or see 'dmesg'.");
}

static bool check_weight(const struct probe *probe, struct error *error)
{
	struct suggestion suggestion = { .typed = probe->weight };
	struct word_list names = { 0 };
	struct bytes list = { 0 };
	bool found = false;

	probe_list_numbers(probe, &names);
	text_append(&list, "",
		    names.count ? "Its numbers are" :
				  "It has none; a function's arguments need args=N");
	vec_for_each(name, &names) {
		found |= !strcmp(*name, probe->weight);
		suggestion_offer(&suggestion, *name);
		text_append(&list, name == names.items ? " " : ", ", *name);
	}
	text_append(&list, "", ".");
	if (!found) {
		error_set(error, "cannot weigh %s by '%s': it has no such number among its fields",
			  probe->name, probe->weight);
		suggestion_advise(&suggestion, text_finish(&list), error);
	}
	word_list_deinit(&names);
	vec_free(&list);
	return found;
}

static enum measure measure_of(const struct probe *probe)
{
	if (!probe->weight)
		return probe->returns ? MEASURE_DURATION : MEASURE_COUNT;
	return strstr(probe->weight, "bytes") || strstr(probe->weight, "size") ? MEASURE_BYTES :
										 MEASURE_AMOUNT;
}

static bool check_options(const struct probe *probe, const struct event_choice *choice,
			  struct error *error)
{
	if (choice->has_arguments && choice->arguments > probe->arguments) {
		error_set(error, "cannot record %u arguments of %s: %s", choice->arguments,
			  probe->name,
			  probe->arguments ?
				  text_format("at most %u can be read", probe->arguments).text :
				  "it has none");
		return error_advise(error, "Give a lower args=N, or leave it out.");
	}
	if (probe->returns && choice->period > 1) {
		error_set(error, "cannot record %s with a period: each call is timed", probe->name);
		return error_advise(error,
				    "Leave period out; --min-duration keeps only slow calls.");
	}
	return true;
}

/*
 * Completes the request and the probe, whose `arguments` says how many there are to be had. It
 * copies the name, and on success takes over the tracepoint.
 */
static bool add(struct probes *probes, const struct event_choice *choice, struct probe probe,
		struct ringprof_event_ext *request, struct error *error)
{
	struct segment *segment = probes->base.segment;
	struct ringprof_event *event = &request->event;

	if (!check_options(&probe, choice, error))
		return false;
	if (choice->has_arguments || probe.sizes[0] == SIZE_UNDECLARED)
		probe.arguments = choice->arguments;
	if (choice->weight && !(probe.returns && !strcmp(choice->weight, "duration")))
		probe.weight = choice->weight;
	if (probe.weight && !check_weight(&probe, error))
		return false;
	probe.measure = measure_of(&probe);
	probe.unwind = choice->has_unwind ? choice->unwind : segment->source->settings->unwind;
	event->unwind = source_unwind(probe.unwind);
	event->period = choice->period ? choice->period : event->period ? event->period : 1;
	request->nr_operands = probe.arguments;
	request->flags = (probe.returns ? RINGPROF_EVENT_RETURNS : 0) |
			 (probe.has_address ? RINGPROF_EVENT_ADDRESS : 0);

	int result = handler_define(&probes->base, request);

	if (result)
		return explain_refusal(probe.name, event->source, -result, error);
	probe.name = alloc_string(probe.name);
	vec_push(&probes->all, probe);
	segment_declare_kind(segment, probe.name, probe.measure);
	return true;
}

static bool add_kprobe(struct probes *probes, const struct event_choice *choice, bool returns,
		       struct error *error)
{
	struct ringprof_event_ext request = { .event.source = RINGPROF_EVENT_KPROBE };
	struct probe probe = { choice->name, .returns = returns, .arguments = MAX_CALL_ARGUMENTS };
	const char *function = strchr(choice->name, ':') + 1;

	if (!*function || strlen(function) >= sizeof(request.event.function))
		return explain_refusal(choice->name, request.event.source, ENOENT, error);
	snprintf(request.event.function, sizeof(request.event.function), "%s", function);
	for (unsigned int i = 0; i < MAX_CALL_ARGUMENTS; i++) {
		request.operands[i] = operand_of_argument(CALLS_C, i);
		probe.sizes[i] = SIZE_UNDECLARED;
	}
	return add(probes, choice, probe, &request, error);
}

static bool add_site(struct probes *probes, const struct event_choice *choice, struct probe probe,
		     int fd, const struct uprobe_site *site, struct error *error)
{
	struct ringprof_event_ext request = {
		.event = { .source = RINGPROF_EVENT_UPROBE, .fd = fd, .target = site->offset },
		.semaphore = site->semaphore,
	};

	probe.arguments = site->nr_operands;
	memcpy(probe.sizes, site->sizes, sizeof(probe.sizes));
	memcpy(request.operands, site->operands, sizeof(request.operands));
	if (!add(probes, choice, probe, &request, error))
		return false;
	for (uint32_t i = 0; i < request.nr_operands; i++)
		if (site->sizes[i] == SIZE_UNREADABLE)
			segment_warn(
				probes->base.segment,
				"%s may lack arg%u: it is no integer, or in a variable without a symbol",
				probe.name, i);
	return true;
}

static bool add_uprobe(struct probes *probes, const struct event_choice *choice,
		       enum site_sort sort, struct error *error)
{
	struct segment *segment = probes->base.segment;
	const char *target = choice->name + strlen(site_prefixes[sort]);
	size_t earlier = probes->all.count;
	struct uprobe_sites sites;
	int fd = uprobe_sites_find(choice->name, segment->channel.broker, &sites, error);
	bool added = fd >= 0;
	size_t path_length = strcspn(target, ":");
	char *path = alloc_printf("%.*s", (int)path_length, target);

	if (added && sort == SITE_RETURN && sites.may_throw)
		segment_warn(
			segment,
			"a program ends if an exception leaves a function that has a uretprobe");
	for (size_t i = 0; added && i < sites.count; i++) {
		char *name = alloc_printf(
			"%s%s:%s", site_prefixes[sort], redact(segment, TEXT_PATH, path),
			sort == SITE_USDT ? sites.items[i].name : target + path_length + 1);

		added = (sort == SITE_USDT && is_known(probes, earlier, name)) ||
			add_site(probes, choice,
				 (struct probe){ name, .returns = sort == SITE_RETURN }, fd,
				 &sites.items[i], error);
		free(name);
	}
	free(path);
	vec_free(&sites);
	close_if_open(fd);
	return added;
}

static bool add_counter(struct probes *probes, const struct event_choice *choice,
			const struct counter_type *type, struct error *error)
{
	struct ringprof_event_ext request = {
		.event = { .source = type->is_hardware ? RINGPROF_EVENT_HARDWARE :
							 RINGPROF_EVENT_SOFTWARE,
			   .target = type->id,
			   .period = type->default_period },
	};

	if (type->is_hardware && choice->period && choice->period < RINGPROF_MIN_HARDWARE_PERIOD) {
		error_set(error, "cannot record %s: its period would leave the CPU no time to work",
			  type->name);
		return error_advise(error, "Give a period of at least %d.",
				    RINGPROF_MIN_HARDWARE_PERIOD);
	}
	return add(probes, choice,
		   (struct probe){ choice->name, .has_address = counter_has_address(type) },
		   &request, error);
}

static bool add_tracepoint(struct probes *probes, const struct event_choice *choice, char *name,
			   struct error *error)
{
	struct ringprof_event_ext request = { .event.source = RINGPROF_EVENT_TRACEPOINT };
	struct probe probe = { .name = name };
	char *format = tracepoint_read_format(name, error);
	bool added = format;

	if (added && !tracepoint_init(&probe.tracepoint, format)) {
		error_set(error, "cannot record %s: its format in tracefs is of an unknown sort",
			  name);
		added = error_advise(error, "Leave it out, or use a newer ringprof.");
	}
	request.event.target = probe.tracepoint.id;
	added = added && add(probes, choice, probe, &request, error);
	if (!added)
		tracepoint_deinit(&probe.tracepoint);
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
		struct suggestion suggestion = { .typed = choice->name };

		catalog_offer_events(&suggestion);
		error_set(error, "cannot record %s: there is no such event", choice->name);
		if (text_starts_with(choice->name, "probe") ||
		    text_starts_with(choice->name, "sdt_"))
			return error_advise(
				error,
				"Probes are spelt kprobe:FUNCTION, uprobe:PATH:FUNCTION and usdt:PATH:PROVIDER:NAME.");
		return suggestion_advise(&suggestion, "'ringprof list' shows what there is.",
					 error);
	}
	if (probes->all.count + names.count > RINGPROF_MAX_EVENTS) {
		word_list_deinit(&names);
		return explain_too_many(choice->name, error);
	}
	vec_for_each(name, &names) {
		if (is_known(probes, probes->all.count, *name) ||
		    add_tracepoint(probes, choice, *name, error))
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
	const struct counter_type *counter = counter_find(choice->name);
	bool is_kretprobe = text_starts_with(choice->name, "kretprobe:");
	int sort = site_sort_of(choice->name);

	if (is_known(probes, probes->all.count, choice->name))
		return true;
	if (is_kretprobe || text_starts_with(choice->name, "kprobe:"))
		return add_kprobe(probes, choice, is_kretprobe, error);
	if (sort >= 0)
		return add_uprobe(probes, choice, (enum site_sort)sort, error);
	if (counter)
		return add_counter(probes, choice, counter, error);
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

	for (uint32_t id = 0; id < probes->all.count; id++)
		matches += !fnmatch(glob, probes->all.items[id].name, 0) &&
			   !handler_control(
				   state, RINGPROF_IOC_SWITCH,
				   &(struct ringprof_switch){ probes->base.first_id + id, on });
	return matches;
}

static void settle(void *state, bool is_last)
{
	struct probes *probes = state;

	if (!is_last)
		return;
	probes_give_up_calls(probes);
	if (probes->unfinished)
		segment_warn(probes->base.segment,
			     "probed calls that were not seen to return are left out: %s",
			     text_count(probes->unfinished).text);
}

static enum unwind_mode unwind_mode(void *state, const struct ringprof_sample *sample)
{
	const struct probes *probes = state;

	return probes->all.items[hit_number(&probes->base, sample)].unwind;
}

const struct handler_type probes_handler = {
	.size = sizeof(struct probes),
	.is_wanted = is_wanted,
	.start = start,
	.deinit = deinit,
	.enable = enable,
	.settle = settle,
	.option = "a tracepoint or probe in -e",
	.works_with_perf = works_with_perf,
	.is_ordered = true,
	.has_bursts = true,
	.record_types = 1 << RINGPROF_RECORD_EVENT,
	.is_valid = hit_is_valid,
	.unwind_mode = unwind_mode,
	.take = probes_take,
};
