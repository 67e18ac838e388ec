/* apps/train. Guessing gives a loss of 1.39 and an accuracy of 25%. */
#include "support/commands.h"

static void the_network_learns(void **state)
{
    assert_succeeds(command(BUILD_DIR "/bin/train"));
    const char *last = strstr(out, "epoch 5: loss ");
    assert_non_null(last);
    assert_true(strtod(last + strlen("epoch 5: loss "), NULL) < 0.3);
    assert_true(strtod(strstr(last, "accuracy ") + strlen("accuracy "), NULL) > 90);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_network_learns)};
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
