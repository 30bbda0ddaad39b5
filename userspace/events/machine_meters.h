// SPDX-License-Identifier: GPL-2.0-only
/* Timelines of what the machine is doing, read from /proc and /sys into events of KIND_COUNTER. */
#pragma once

/* What goes before every path. Tests point it at a made-up machine. */
extern const char *machine_meters_root;
