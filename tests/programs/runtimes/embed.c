// SPDX-License-Identifier: GPL-2.0-only
/* usage: embed LIBPYTHON ARGUMENT...  A program of another name that loads Python late. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>

int main(int argc, char **argv)
{
	pthread_key_t key;

	/* Python then does not get the first key. */
	for (int i = 0; i < 5; i++)
		if (!pthread_key_create(&key, NULL))
			pthread_setspecific(key, argv);

	void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);

	if (!library)
		errx(1, "%s", dlerror());

	int (*run)(int, char **) = (int (*)(int, char **))dlsym(library, "Py_BytesMain");

	return !!run(argc - 1, argv + 1);
}
