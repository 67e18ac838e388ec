#include "base/cgroup.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

/* Returns the part of `line` that is wanted, or NULL to pass over it. */
typedef const char *line_matcher(const char *line, const char *key);

static char *find_line(const char *directory, const char *name, line_matcher *match, const char *key)
{
    char *path = ab_format("%s/%s", directory, name), *line = NULL;
    const char *wanted = NULL;
    FILE *file = fopen(path, "re");
    for (size_t room = 0; file && !wanted && getline(&line, &room, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        wanted = match(line, key);
    }
    char *found = wanted ? ab_strdup(wanted) : NULL;
    if (file)
        fclose(file);
    free(line);
    free(path);
    return found;
}

static const char *after_key(const char *line, const char *key)
{
    return strncmp(line, key, strlen(key)) == 0 ? line + strlen(key) : NULL;
}

char *ab_kernel_file_line(const char *directory, const char *name, const char *key)
{
    return find_line(directory, name, after_key, key);
}

/* A line of /proc/self/cgroup is "4:cpu,cpuacct:/path", or "0::/path" in version 2. */
static const char *path_of_controller(const char *line, const char *controller)
{
    const char *before = strchr(line, ':'), *end = before ? strchr(before + 1, ':') : NULL;
    for (; end && before < end; before += 1 + strcspn(before + 1, ",:")) {
        const char *rest = after_key(before + 1, controller);
        if (rest && (*rest == ',' || *rest == ':'))
            return end + 1;
    }
    return NULL;
}

void ab_cgroup_each(const char *root, const char *controller, ab_cgroup_visitor *visit, void *context)
{
    char *path = find_line(root, "proc/self/cgroup", path_of_controller, controller);
    if (!path)
        return;
    char *directory = ab_format("%s/sys/fs/cgroup/%s%s/", root, controller, path);
    char *below_mount = directory + strlen(directory) - strlen(path) - 1;
    for (char *slash; (slash = strrchr(below_mount, '/'));) {
        *slash = '\0';
        visit(context, directory);
    }
    free(directory);
    free(path);
}

/* Both are microseconds. A quota that is not set reads "max" or "-1". */
static void apply_quota(size_t *cores, const char *quota, const char *period)
{
    const long allowed = quota ? strtol(quota, NULL, 10) : 0, out_of = period ? strtol(period, NULL, 10) : 0;
    if (allowed > 0 && out_of > 0)
        *cores = AB_MIN(*cores, ab_divide_up((size_t)allowed, (size_t)out_of));
}

static void apply_version_1(void *cores, const char *directory)
{
    char *quota = ab_kernel_file_line(directory, "cpu.cfs_quota_us", ""),
         *period = ab_kernel_file_line(directory, "cpu.cfs_period_us", "");
    apply_quota(cores, quota, period);
    free(quota);
    free(period);
}

static void apply_version_2(void *cores, const char *directory)
{
    char *both = ab_kernel_file_line(directory, "cpu.max", "");
    apply_quota(cores, both, both ? strchr(both, ' ') : NULL);
    free(both);
}

size_t ab_cgroup_cores(const char *root)
{
    size_t cores = SIZE_MAX;
    ab_cgroup_each(root, "cpu", apply_version_1, &cores);
    ab_cgroup_each(root, "", apply_version_2, &cores);
    return cores;
}
