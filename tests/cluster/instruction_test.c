/* The lengths and targets of instructions, each worked out from the encoding rules. */
#include "cluster/instruction.h"

#include "support/support.h"

static void instructions_have_their_lengths_and_targets(void **state)
{
    static const struct {
        unsigned char code[16];
        size_t bytes;
        ptrdiff_t target; /* from the start; 0 is none */
        bool is_thread_local;
    } cases[] = {
        {{0xc3}, 1, 0, false},                                  /* ret */
        {{0x75, 0xe9, 0xb8, 1}, 2, -21, false},                 /* jne, whose distance looks like a jump */
        {{0xe8, 3}, 5, 8, false},                               /* call */
        {{0x0f, 0x87, 4}, 6, 10, false},                        /* ja */
        {{0x48, 0xb8, 0x05}, 10, 0, false},                     /* movabs */
        {{0x66, 0xc7, 0x05, 1, 0, 0, 0, 7}, 9, 10, false},      /* movw $7, 1(%rip) */
        {{0xf6, 0x05, 1, 0, 0, 0, 7}, 7, 8, false},             /* testb $7, 1(%rip) */
        {{0xf7, 0xd8}, 2, 0, false},                            /* neg */
        {{0x49, 0x8b, 0x74, 0x08, 0xf8}, 5, 0, false},          /* mov -8(%r8,%rcx), %rsi */
        {{0x66, 0x0f, 0x3a, 0x0a, 0xc0, 9}, 6, 0, false},       /* roundss */
        {{0xc5, 0xf8, 0x77}, 3, 0, false},                      /* vzeroupper */
        {{0xc4, 0xe2, 0x7d, 0x18, 0x05, 2}, 9, 11, false},      /* vbroadcastss 2(%rip) */
        {{0x62, 0xf1, 0x7c, 0x48, 0xc2, 0xc9, 1}, 7, 0, false}, /* vcmpltps */
        {{0x64, 0x48, 0x8b, 0x04, 0x25, 0x28}, 9, 0, false},    /* the stack's guard */
        {{0x64, 0x8b, 0x04, 0x25, 0xfc, 0xff, 0xff, 0xff}, 8, 0, true}, /* mov %fs:-4, %eax */
        {{0x0f, 0x05}, 0, 0, false},                                    /* syscall */
    };
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        const ab_instruction found = ab_instruction_at(cases[c].code);
        assert_int_equal(found.bytes, cases[c].bytes);
        assert_int_equal(found.target ? found.target - cases[c].code : 0, cases[c].target);
        assert_int_equal(found.is_thread_local, cases[c].is_thread_local);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(instructions_have_their_lengths_and_targets)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
