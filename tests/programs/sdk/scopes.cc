// SPDX-License-Identifier: GPL-2.0-only
/* The SDK in inline functions, templates and lambdas, and scopes that an exception ends. */
#include <string>

#include <ringprof/sdk.h>

#include "burn.h"

inline void from_inline()
{
	RINGPROF_MARK("inline");
}

template <typename T> void from_template(T value)
{
	RINGPROF_COUNTER("template", value);
}

static KEPT void thrower()
{
	RINGPROF_LABEL("throwing");
	RINGPROF_SPAN("thrown");
	burn(40);
	throw 1;
}

int main()
{
	std::string name = "computed";

	from_inline();
	from_template(1);
	from_template(2.5);
	[&] { RINGPROF_EVENT(name.c_str(), RINGPROF_UINT("size", name.size())); }();
	try {
		thrower();
	} catch (int) {
		burn(40);
	}
}
