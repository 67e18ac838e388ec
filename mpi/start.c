/* A worker is the program's own binary, so that it has the functions that the program registers. It serves
 * once the libraries' constructors have run, and enters neither the program's nor `main`. */
#include "mpi_library.h"

#include <dlfcn.h>

typedef int main_function(int argc, char **argv, char **environment);
typedef int start_function(main_function *main, int argc, char **argv, void (*init)(void), void (*fini)(void),
                           void (*loader_fini)(void), void *stack_end);

static main_function *program_main;
static void (*first_call)(void);
static bool is_call_early, has_begun;

bool ab_before_main(void (*call)(void), bool is_early)
{
    first_call = call;
    is_call_early = is_early;
    return !has_begun;
}

static int begin(int argc, char **argv, char **environment)
{
    has_begun = true;
    if (first_call)
        first_call();
    return program_main(argc, argv, environment);
}

AB_EXPORTED start_function __libc_start_main;

int __libc_start_main(main_function *main, int argc, char **argv, void (*init)(void), void (*fini)(void),
                      void (*loader_fini)(void), void *stack_end)
{
    start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    program_main = main;
    if (is_call_early)
        first_call();
    return start(begin, argc, argv, init, fini, loader_fini, stack_end);
}
