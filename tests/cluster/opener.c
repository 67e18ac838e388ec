/* usage: cluster_opener LIBRARY
 * A program that does not link Abele, as an interpreter does not. It runs the ring in a library that does. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    unsigned (*run_plainly)(size_t, size_t, int) =
        library ? (unsigned (*)(size_t, size_t, int))dlsym(library, "run_plainly") : NULL;
    return run_plainly && printf("sum %u\n", run_plainly(1, 5, 0)) > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
