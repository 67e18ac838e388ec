#include "executable/kernel_registry.h"

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

#include <stdatomic.h>
#include <string.h>

typedef struct entry {
    abele_kernel kernel;
    const struct entry *older;
} entry;

/* Entries are only ever put in front, so readers need no lock. */
static _Atomic(const entry *) newest;

/* The highest version of the kernel within [least, most], or NULL. */
static const abele_kernel *look_up(const char *name, uint32_t least, uint32_t most)
{
    const abele_kernel *best = NULL;
    for (const entry *at = newest; at; at = at->older)
        if (at->kernel.version >= least && at->kernel.version <= most && strcmp(at->kernel.name, name) == 0) {
            best = &at->kernel;
            least = best->version;
        }
    return best;
}

bool abele_kernel_register(const abele_kernel *kernel)
{
    if (!ab_given(kernel))
        return false;
    if (kernel->struct_size != sizeof *kernel && kernel->struct_size != offsetof(abele_kernel, run_box))
        return ab_fail(ABELE_ERROR_ARGUMENT, "a kernel's struct_size is %zu; set it to sizeof(abele_kernel)",
                       kernel->struct_size);
    kernel = memcpy(&(abele_kernel){0}, kernel, kernel->struct_size);
    if (!ab_given(kernel->name) || !ab_given(kernel->plan))
        return false;
    if (!kernel->run == !kernel->run_box)
        return ab_fail(ABELE_ERROR_ARGUMENT, "kernel '%s' has %s; give it one of them", kernel->name,
                       kernel->run ? "both run and run_box" : "neither run nor run_box");

    ab_process_lock();
    const abele_kernel *known = look_up(kernel->name, kernel->version, kernel->version);
    if (!known) {
        entry *added = AB_NEW(entry, 1);
        *added = (entry){*kernel, newest};
        added->kernel.name = ab_strdup(kernel->name);
        newest = added;
    }
    ab_process_unlock();
    return !known ||
           (known->plan == kernel->plan && known->run == kernel->run && known->run_box == kernel->run_box) ||
           ab_fail(ABELE_ERROR_ARGUMENT, "another kernel '%s' of version %u is already registered",
                   kernel->name, kernel->version);
}

const abele_kernel *ab_kernel_find(const char *name, uint32_t version)
{
    const abele_kernel *kernel = look_up(name, version, version);
    return kernel
               ? kernel
               : ab_fail(
                     ABELE_ERROR_UNKNOWN_VERTEX,
                     "the executable needs version %u of kernel '%s'; register it before making the engine",
                     version, name);
}

const abele_kernel *ab_kernel_find_newest(const char *name)
{
    const abele_kernel *kernel = look_up(name, 0, UINT32_MAX);
    if (kernel)
        return kernel;
    ab_suggestion suggestion = {.wanted = name};
    for (const entry *at = newest; at; at = at->older)
        ab_suggestion_offer(&suggestion, at->kernel.name);
    return ab_fail(ABELE_ERROR_UNKNOWN_VERTEX, "no kernel '%s' is registered%s", name,
                   ab_suggestion_phrase(&suggestion).text);
}

bool ab_kernel_is_built_in(const char *name)
{
    return strncmp(name, "abele.", strlen("abele.")) == 0;
}
