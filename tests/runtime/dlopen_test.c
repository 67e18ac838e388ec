/* Bindings and plug-ins open the shared library long after their process has started. */
#include "support/support.h"

#include <dlfcn.h>

static void the_library_opens_with_dlopen(void **state)
{
    void *library = dlopen(BUILD_DIR "/lib/libabele.so", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail_msg("%s", dlerror());
    __typeof__(abele_engine_run) *run = dlsym(library, "abele_engine_run");
    __typeof__(abele_error_take) *take = dlsym(library, "abele_error_take");
    assert_false(run(NULL, 0));
    assert_int_equal(take(NULL), ABELE_ERROR_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_library_opens_with_dlopen)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
