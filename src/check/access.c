/* See access.h. */
#include "check/access.h"

#include "check/bounds.h"
#include "check/fields.h"
#include "check/locals.h"
#include "runtime/crash.h"
#include "runtime/vertex_object.h"

#include <dlfcn.h>
#include <errno.h>

static _Thread_local ab_watch *attached;

void ab_watch_attach(ab_watch *watch)
{
    attached = watch;
    if (watch) {
        watch->unset.count = watch->variables.count = 0;
        watch->first_variable = SIZE_MAX;
    }
}

void ab_hook_subscript(uintptr_t data, uint32_t size, ptrdiff_t index, bool is_row, const void *caller)
{
    if (attached)
        ab_watch_subscript(attached, data, size, index, is_row, caller);
}

void ab_hook_unset(uintptr_t address, size_t bytes, const char *name)
{
    if (attached)
        ab_watch_unset(attached, address, bytes, name);
}

void ab_hook_variable(size_t offset, size_t bytes, ab_access_kind kind, const void *caller)
{
    if (attached)
        ab_watch_variable(attached, offset, bytes, kind, caller);
}

static bool is_within(uintptr_t address, size_t bytes, uintptr_t begin, size_t length)
{
    return bytes <= length && address - begin <= length - bytes;
}

/* A codelet has the note of what is running, and its tile's random state. The inline parts of the C and C++
 * libraries also read those libraries' variables, and those that print write them. */
static bool is_allowed(const ab_watch *watch, uintptr_t address, size_t bytes, bool is_write)
{
    if (address == (uintptr_t)&ab_running.vertex || watch->checker->has_kept_pointers)
        return true;
    const uint32_t *random_state = ((const ab_vertex_header *)watch->box.home)[-1].random_state;
    const size_t random_bytes = ab_random_state_per_tile(watch->checker->executable) * sizeof *random_state;
    const void *pointer = (const void *)address; /* NOLINT(performance-no-int-to-ptr): it may be anything */
    Dl_info library;
    return (random_state && is_within(address, bytes, (uintptr_t)random_state, random_bytes)) ||
           address == (uintptr_t)&errno ||
           ((!is_write || watch->box.type->traits & AB_TRAIT_IN_ORDER) && dladdr(pointer, &library));
}

void ab_hook_access(uintptr_t address, size_t bytes, ab_access_kind kind, const void *caller)
{
    ab_watch *watch = attached;
    if (!watch)
        return;
    const uintptr_t memory = (uintptr_t)watch->box.memory, frame = (uintptr_t)__builtin_frame_address(0);
    const bool is_write = kind == AB_ACCESS_WRITE;
    if (is_within(address, bytes, frame, watch->stack_top - frame)) {
        ab_watch_judge_local(watch, address, bytes, kind, caller);
        return;
    }
    if (is_within(address, 1, memory, watch->box.bytes)) {
        const char *at = watch->box.memory + (address - memory);
        if (is_write && watch->checker->seeks_non_finite) {
            ab_watch_inspect_store(watch);
            watch->store.data = at;
            watch->store.bytes = bytes;
            watch->store.caller = caller;
        }
        ab_watch_judge(watch, at, AB_MIN(bytes, watch->box.bytes - (address - memory)), is_write, caller);
        if (is_within(address, bytes, memory, watch->box.bytes))
            return;
        if (ab_checker_seeks(watch->checker, AB_FAULT_OUT_OF_BOUNDS))
            longjmp(watch->stop, 1); /* its first stray byte has been counted */
    } else if (is_allowed(watch, address, bytes, is_write)) {
        return;
    }
    ab_watch_stop_at_stray(watch, address, is_write, caller);
}
