// SPDX-License-Identifier: GPL-2.0-only
/* A shared object with a copy of the SDK of its own, in plain ISO C. */
#include <ringprof/sdk.h>

void plugin_run(void (*work)(void))
{
	RINGPROF_LABEL("in plugin");
	RINGPROF_MARK("plugin ran");
	work();
}
