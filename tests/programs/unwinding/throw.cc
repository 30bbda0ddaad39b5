// SPDX-License-Identifier: GPL-2.0-only
/* A C++ exception on its way through a destructor to its handler. See case.h. */
#include "case.h"

struct guard {
	~guard()
	{
		KEEP(this);
	}
};

extern "C" {

FRAME void thrower()
{
	throw 1;
}

FRAME void cleans_up()
{
	guard cleanup;

	thrower();
}

FRAME void catcher()
{
	try {
		cleans_up();
	} catch (int) {
	}
}

FRAME void throws()
{
	BEGIN();
	for (long left = turns / 50000 + 1; left; left--)
		catcher();
	END();
}
}

int main(int argc, char **argv)
{
	static const test_case cases[] = { { "throws", throws }, { nullptr, nullptr } };

	return run_cases(cases, argc, argv);
}
