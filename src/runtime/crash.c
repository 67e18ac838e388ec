#include "runtime/crash.h"

#include "base/error.h"
#include "base/saturation.h"
#include "runtime/crash_message.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

_Thread_local ab_running_code ab_running;

/* The program's own handler runs on it too, and may want to print a backtrace. Only used pages cost. */
enum { HANDLER_STACK_BYTES = 1 << 20 };

/* How far below the stack pointer an access to the stack can be, or the pointer from the stack's end. */
enum { STACK_SLACK = 4096 };

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
static struct sigaction earlier_actions[AB_COUNT_OF(fatal_signals)];

typedef struct watched_thread {
    ab_running_code *running; /* NULL until it is watched */
    uintptr_t stack_end;      /* its lowest address, or 0 */
} watched_thread;

/* In a library that was opened with dlopen, naming a thread-local variable may allocate. So the handler never
 * does: it finds `this_thread` by its key, which only reads memory. */
static _Thread_local watched_thread this_thread;
static pthread_key_t thread_key, handler_stack_key;

/* A bug in a codelet usually strikes every thread at once, and one message is enough. */
enum { UNREPORTED, BEING_REPORTED, REPORTED };
static atomic_int progress;

static bool is_stack_overflow(const watched_thread *thread, uintptr_t address, const ucontext_t *context)
{
#if defined(__x86_64__)
    const uintptr_t pointer = (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
    const uintptr_t pointer = context->uc_mcontext.sp;
#else
    const uintptr_t pointer = thread->stack_end;
    (void)context;
#endif
    return address + STACK_SLACK >= pointer && address < thread->stack_end + STACK_SLACK;
}

static void report(const watched_thread *thread, const siginfo_t *info, const ucontext_t *context)
{
    if (!atomic_compare_exchange_strong(&progress, &(int){UNREPORTED}, BEING_REPORTED)) {
        for (int milliseconds = 0; milliseconds < 2000 && progress == BEING_REPORTED; milliseconds++)
            poll(NULL, 0, 1);
        return;
    }
    const bool has_address = (info->si_signo == SIGSEGV || info->si_signo == SIGBUS) && info->si_code > 0 &&
                             info->si_code != SI_KERNEL;
    const uintptr_t address = has_address ? (uintptr_t)info->si_addr : 0;
    ab_crash_describe(thread->running,
                      &(ab_crash){info->si_signo, has_address, address,
                                  has_address && is_stack_overflow(thread, address, context)});
    progress = REPORTED;
}

/* Does what the kernel would have done with the earlier action. */
static void pass_on(const struct sigaction *earlier, int number, siginfo_t *info, void *context)
{
    const bool is_fault = info->si_code > 0;
    if (earlier->sa_handler == SIG_IGN && !is_fault)
        return;
    const bool is_handled = earlier->sa_handler != SIG_DFL && earlier->sa_handler != SIG_IGN;
    if (!is_handled || earlier->sa_flags & (int)SA_RESETHAND)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (!is_handled)
        raise(number); /* it is blocked until we return, so a core file shows the codelet and not us */
    else if (earlier->sa_flags & SA_SIGINFO)
        earlier->sa_sigaction(number, info, context);
    else
        earlier->sa_handler(number);
}

static void handle(int number, siginfo_t *info, void *context)
{
    const int saved_errno = errno;
    const bool is_own_doing = info->si_code > 0 || info->si_pid == getpid();
    const watched_thread *thread = pthread_getspecific(thread_key);
    if (is_own_doing && thread && (thread->running->vertex || thread->running->kernel)) {
        report(thread, info, context);
        thread->running->vertex = NULL; /* the earlier handler may jump out of the run */
        thread->running->kernel = NULL;
    }
    errno = saved_errno;
    for (size_t s = 0; s < AB_COUNT_OF(fatal_signals); s++)
        if (fatal_signals[s] == number)
            pass_on(&earlier_actions[s], number, info, context);
}

static void release_handler_stack(void *stack)
{
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    munmap(stack, HANDLER_STACK_BYTES);
}

static void install_handlers(void)
{
    pthread_key_create(&thread_key, NULL);
    pthread_key_create(&handler_stack_key, release_handler_stack);
    for (size_t s = 0; s < AB_COUNT_OF(fatal_signals); s++) {
        const struct sigaction *earlier = &earlier_actions[s];
        sigaction(fatal_signals[s], NULL, &earlier_actions[s]);
        const int kept_flags = earlier->sa_flags & (SA_NODEFER | SA_RESTART);
        sigaction(fatal_signals[s],
                  &(struct sigaction){.sa_sigaction = handle,
                                      .sa_mask = earlier->sa_mask,
                                      .sa_flags = SA_SIGINFO | SA_ONSTACK | kept_flags},
                  NULL);
    }
}

/* Without one, all is well but for stack overflows, which go unnamed. */
static void provide_handler_stack(void)
{
    stack_t current;
    if (sigaltstack(NULL, &current) != 0 || !(current.ss_flags & SS_DISABLE))
        return;
    void *stack = mmap(NULL, HANDLER_STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = HANDLER_STACK_BYTES}, NULL);
    pthread_setspecific(handler_stack_key, stack);
}

uintptr_t ab_stack_end_of(pthread_t thread)
{
    pthread_attr_t attributes;
    void *end = NULL;
    if (pthread_getattr_np(thread, &attributes) == 0) {
        pthread_attr_getstack(&attributes, &end, &(size_t){0});
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)end;
}

void ab_crash_watch_worker(uintptr_t stack_end)
{
    if (this_thread.running)
        return;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    provide_handler_stack();
    this_thread = (watched_thread){&ab_running, stack_end};
    pthread_setspecific(thread_key, &this_thread);
}

void ab_crash_watch_thread(void)
{
    if (atomic_load_explicit(&progress, memory_order_relaxed) == REPORTED)
        progress = UNREPORTED; /* the program has lived through a crash */
    if (!this_thread.running)
        ab_crash_watch_worker(ab_stack_end_of(pthread_self()));
}

bool ab_run_kernel_box(const abele_kernel *kernel, const abele_kernel_call *call, bool saturates,
                       size_t replica, size_t stage, const abele_box *box)
{
    ab_running.call = call;
    ab_running.replica = replica;
    ab_running.stage = stage;
    ab_running.chunk = box->begin[0];
    ab_running.kernel = kernel;
    ab_thread_saturates = saturates;
    bool succeeded = !kernel->run_box || kernel->run_box(call, stage, box);
    for (size_t chunk = box->begin[0]; kernel->run && succeeded && chunk < box->end[0]; chunk++) {
        ab_running.chunk = chunk;
        succeeded = kernel->run(call, stage, chunk);
    }
    ab_thread_saturates = false;
    ab_running.kernel = NULL;
    return succeeded || ab_fail(ABELE_ERROR_RUNTIME, "kernel '%s' failed", kernel->name);
}
