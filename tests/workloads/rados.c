// SPDX-License-Identifier: GPL-2.0-only
/* rados TURNS: keeps Ceph's client library, which is large C++, busy without a cluster. */
#include <stdlib.h>

int rados_create(void **cluster, const char *id);
int rados_conf_set(void *cluster, const char *option, const char *value);
void rados_shutdown(void *cluster);

int main(int argc, char **argv)
{
	for (long turns = argc > 1 ? strtol(argv[1], NULL, 10) : 1; turns; turns--) {
		void *cluster;

		if (rados_create(&cluster, NULL) || rados_conf_set(cluster, "debug_ms", "0/1"))
			return 1;
		rados_shutdown(cluster);
	}
	return 0;
}
