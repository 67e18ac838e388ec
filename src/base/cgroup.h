/* The control groups that limit this process, and the kernel's small text files that describe them.
 * /proc and /sys are read under `root`, which is "" outside tests. What cannot be read sets no limit. */
#ifndef AB_BASE_CGROUP_H
#define AB_BASE_CGROUP_H

#include <abele/common.h>

/* The rest of the first line that begins with `key`, for the caller to free; NULL if there is none. */
char *ab_kernel_file_line(const char *directory, const char *name, const char *key);

typedef void ab_cgroup_visitor(void *context, const char *directory);

/* Visits the process's group and every group above it, since they all limit it. `controller` is that of a
 * hierarchy of version 1, such as "cpu", or "" for the one hierarchy of version 2. In a container only the
 * last of the directories may exist. */
void ab_cgroup_each(const char *root, const char *controller, ab_cgroup_visitor *visit, void *context);

/* How many cores' time the groups of either version allow, rounded up; SIZE_MAX if there is no quota. */
size_t ab_cgroup_cores(const char *root);

#endif
