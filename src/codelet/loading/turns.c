#include "codelet/loading/turns.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/process.h"

#include <abele/binding.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

/* A worker's stack is larger than all the memory of a tile. Below it lies a guard as large. */
enum { STACK_BYTES = 2 << 20 };

/* A loop that polls may also count, or work, so a wait cannot be known to be endless. */
enum { PATIENCE_SECONDS = 3 };

/* It lies at the top of its own stack. */
typedef struct coroutine {
    ucontext_t state;
    uint32_t number;
    struct coroutine *next;
} coroutine;

typedef struct team {
    ab_worker *worker;
    void *context;
    ucontext_t scheduler;
    coroutine *running;
    bool has_ended; /* the one that was running */
    size_t failures;
} team;

static _Thread_local team *current;

/* Kept for the next vertex, under the process's lock. */
static coroutine *spare;

static coroutine *take_coroutine(void)
{
    ab_process_lock();
    coroutine *found = spare;
    spare = found ? found->next : NULL;
    ab_process_unlock();
    if (found)
        return found;
    char *pages = mmap(NULL, 2 * (size_t)STACK_BYTES, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + STACK_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) != 0) {
        perror("abele: out of memory for a worker's stack");
        abort();
    }
    madvise(pages + STACK_BYTES, STACK_BYTES, MADV_NOHUGEPAGE);
    return (coroutine *)(pages + 2 * (size_t)STACK_BYTES) - 1;
}

static void give_back(coroutine *done)
{
    ab_process_lock();
    done->next = spare;
    spare = done;
    ab_process_unlock();
}

static void run_worker(void)
{
    team *self = current;
    const size_t failures = self->worker(self->context, self->running->number);
    self->failures += failures;
    self->has_ended = true;
}

static coroutine *start(team *self, uint32_t number, coroutine *next)
{
    coroutine *fresh = take_coroutine();
    getcontext(&fresh->state);
    fresh->state.uc_link = &self->scheduler;
    fresh->state.uc_stack =
        (stack_t){.ss_sp = (char *)(fresh + 1) - STACK_BYTES, .ss_size = STACK_BYTES - sizeof *fresh};
    makecontext(&fresh->state, run_worker, 0);
    fresh->number = number;
    fresh->next = next;
    return fresh;
}

/* Returns whether the worker has ended. */
static bool give_turn(team *self, coroutine *worker)
{
    self->running = worker;
    self->has_ended = false;
    swapcontext(&self->scheduler, &worker->state);
    return self->has_ended;
}

size_t ab_take_turns(const char *type, ab_worker *worker, void *context, uint32_t first, uint32_t end)
{
    if (end - first == 1)
        return worker(context, first);
    team self = {.worker = worker, .context = context};
    coroutine *unfinished = NULL;
    for (uint32_t number = end; number-- > first;)
        unfinished = start(&self, number, unfinished);
    current = &self;
    uint32_t returned = 0;
    uint64_t warning_time = ab_nanoseconds() + PATIENCE_SECONDS * UINT64_C(1000000000);
    for (coroutine **link = &unfinished; unfinished; link = *link ? link : &unfinished) {
        coroutine *next = *link;
        if (give_turn(&self, next)) {
            *link = next->next;
            give_back(next);
            returned++;
            continue;
        }
        link = &next->next;
        if (ab_nanoseconds() > warning_time) {
            abele_warn_once("a vertex of type '%s' has run for %d seconds, and %u of its %u workers have "
                            "returned. If the "
                            "others wait for those, or all for each other, it will never end; every worker "
                            "must reach each barrier",
                            type, PATIENCE_SECONDS, returned, end - first);
            warning_time = UINT64_MAX;
        }
    }
    current = NULL;
    return self.failures;
}

void ab_end_turn(void)
{
    if (current)
        swapcontext(&current->running->state, &current->scheduler);
}
