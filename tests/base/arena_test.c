#include "support/support.h"

#include "base/arena.h"

#include <string.h>

/* Under a sanitizer this also finds bytes that are freed too soon, or never. */
static void shared_bytes_last_as_long_as_any_of_their_arenas(void **state)
{
    enum { ARENAS = 3, LARGE = 100000 };
    static const size_t sizes[] = {0, 1, 4095, 4096, LARGE};
    for (size_t s = 0; s < AB_COUNT_OF(sizes); s++)
        for (size_t first_freed = 0; first_freed < ARENAS; first_freed++) {
            ab_arena arenas[ARENAS] = {0};
            const char *held[ARENAS] = {memset(ab_arena_alloc_shareable(arenas, sizes[s]), 'x', sizes[s])};
            for (size_t a = 1; a < ARENAS; a++) {
                held[a] = ab_arena_share(&arenas[a], held[0], sizes[s]);
                assert_true(sizes[s] < LARGE || (held[a] == held[0] && arenas[a].total == 0));
            }
            for (size_t turn = 0; turn < ARENAS; turn++) {
                const size_t a = (first_freed + turn) % ARENAS;
                for (size_t i = 0; i < sizes[s]; i++)
                    assert_int_equal(held[a][i], 'x');
                ab_arena_free(&arenas[a]);
            }
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(shared_bytes_last_as_long_as_any_of_their_arenas)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
