/* abele-probe. The cycles follow from the rules in docs/ipu-model.md. */
#include "support/commands.h"

static const char probe_path[] = BUILD_DIR "/bin/abele-probe", abele_path[] = BUILD_DIR "/bin/abele";
#define probe(...) command(probe_path, __VA_ARGS__)

static void assert_one_verified_phase(int status)
{
    assert_succeeds(status);
    assert_true(json_is_true(member("runs/0/verified")));
    assert_int_equal(json_array_size(member("runs/0/phases")), 1);
}

static void a_pivot_sends_while_it_receives_in_either_order(void **state)
{
    for (size_t reverse = 0; reverse < 2; reverse++) {
        assert_one_verified_phase(probe("pivot", "1000", "54", "24", "38", reverse ? "1" : "0", "--json"));
        assert_int_equal(integer("parameters/reverse"), reverse);
        assert_in_range(integer("runs/0/phases/0/cycles"), 1000, 1200);
        assert_int_equal(integer("runs/0/bytes"), 8000);
    }
    assert_succeeds(probe("pivot", "--words", "76", "--pivot", "7"));
    assert_holds(out, " 7 sends     ====");
    assert_holds(out, " 7 receives  ....");
    assert_holds(out, "verified");
}

static void a_multicast_is_one_wide_send_that_skips_its_own_pair(void **state)
{
    assert_one_verified_phase(probe("multicast", "300", "5", "2", "3", "--json"));
    assert_int_equal(json_array_size(member("runs/0/phases/0/transfers")), 1);
    assert_int_equal(integer("runs/0/phases/0/transfers/0/width"), 64);
    assert_int_equal(integer("runs/0/phases/0/transfers/0/cycles"), 300);
    const json_int_t tiles[] = {2, 3, 6, 7, 8, 9};
    const json_t *receivers = member("runs/0/phases/0/transfers/0/receivers");
    assert_int_equal(json_array_size(receivers), 6);
    for (size_t r = 0; r < 6; r++)
        assert_int_equal(json_integer_value(json_object_get(json_array_get(receivers, r), "tile")), tiles[r]);

    assert_one_verified_phase(probe("multicast", "300", "0", "3", "1", "--json"));
    assert_int_equal(integer("runs/0/phases/0/transfers/0/width"), 32);
    assert_succeeds(probe("multicast", "64", "0", "0", "735"));
    assert_holds(out, "1471 receives  ");
    assert_holds(out, "and 1455 more");
}

static void a_gather_and_an_all_to_all_take_as_long_as_a_tile_needs_to_listen(void **state)
{
    assert_one_verified_phase(probe("gather", "100", "3", "0", "20", "--json"));
    assert_int_equal(json_array_size(member("runs/0/phases/0/transfers")), 20);
    assert_in_range(integer("runs/0/phases/0/cycles"), 2000, 2200);

    assert_one_verified_phase(probe("all-to-all", "100", "10", "7", "--json"));
    assert_int_equal(json_array_size(member("runs/0/phases/0/transfers")), 42);
    assert_in_range(integer("runs/0/phases/0/cycles"), 600, 800);
    assert_one_verified_phase(probe("all-to-all", "100", "10", "7", "--tile", "12", "--json"));
    assert_int_equal(json_array_size(member("runs/0/phases/0/transfers")), 12);
    assert_succeeds(probe("all-to-all", "1", "0", "257"));
    assert_holds(out, "Only tile 256 is shown");
}

static void tiles_decide_the_number_of_ipus(void **state)
{
    assert_succeeds(probe("all-to-all", "3", "1214", "4", "--arch", "ipu1", "--json"));
    assert_int_equal(integer("ipus"), 2);
    assert_true(json_is_true(member("runs/0/verified")) && json_is_true(member("runs/0/phases/0/global")));
}

static void a_sweep_doubles_the_size_and_ends_at_the_last(void **state)
{
    assert_succeeds(probe("pivot", "100", "--sweep", "500", "--json"));
    assert_int_equal(json_array_size(member("runs")), 4);
    assert_int_equal(integer("runs/2/size"), 400);
    assert_int_equal(integer("runs/3/size"), 500);
    assert_int_equal(integer("runs/3/cycles") - integer("runs/0/cycles"), 400);
}

static void the_saved_executable_has_the_same_cycles(void **state)
{
    assert_succeeds(probe("gather", "--save", "gather é.abele", "--json"));
    const json_int_t cycles = integer("runs/0/cycles");
    assert_succeeds(command(abele_path, "inspect", "gather é.abele", "--tile", "0", "--json"));
    assert_int_equal(integer("programs/0/cycles"), cycles);
}

static void saving_never_replaces_a_link_to_a_file_with_no_name(void **state)
{
    assert_int_equal(symlink("/proc/self/fd/3", "link"), 0);
    assert_succeeds(
        command("sh", "-c", "exec 3> gone; rm gone; \"$0\" pivot --save link && test -s link", probe_path));
    char target[32];
    assert_int_equal(readlink("link", target, sizeof target), strlen("/proc/self/fd/3"));
}

static void a_wrong_word_is_reported_and_ends_a_sweep(void **state)
{
    static const char damaged[] = BUILD_DIR "/tests/apps/damaged-probe";
    const char *const patterns[] = {"pivot", "multicast", "gather", "all-to-all"};
    for (size_t i = 0; i < 4; i++) {
        assert_refused(command(damaged, patterns[i], "5"), 3, "at size 5, 1 of the words arrived wrong");
        assert_holds(out, "WRONG");
    }
    assert_refused(command(damaged, "pivot", "5", "--sweep", "20", "--json"), 3, "arrived wrong");
    assert_int_equal(json_array_size(member("runs")), 1);
    assert_true(json_is_false(member("runs/0/verified")));
}

static void mistakes_are_explained(void **state)
{
    assert_succeeds(probe("multicast", "--help"));
    assert_holds(out, "--pairs");
    assert_succeeds(probe("--version"));
    assert_holds(out, ABELE_VERSION);
    assert_refused(probe("scatter"), 2, "no command 'scatter'");
    assert_refused(probe("pivot", "0"), 2, "--words needs a whole number from 1");
    assert_refused(probe("pivot", "1", "x"), 2, "--source needs");
    assert_refused(probe("pivot", "1", "--words", "2"), 2, "also given");
    assert_refused(probe("pivot", "1", "2", "3", "4", "0", "6"), 2, "'6'");
    assert_refused(probe("multicast", "--pairs", "0"), 2, "--pairs needs");
    assert_refused(probe("multicast", "--pairs", "736", "--num-ipus", "1"), 2, "reaches tile 1473");
    assert_refused(probe("gather", "--first", "100000"), 2, "reaches tile 100007");
    assert_refused(probe("all-to-all", "--tiles", "1472"), 2, "256 MiB in all; they can have 30 words");
    assert_refused(probe("all-to-all", "1", "0", "2944"), 2, "use fewer tiles");
    assert_refused(probe("pivot", "8", "--sweep", "4"), 2, "from 8");
    assert_refused(probe("pivot", "--sweep", "512", "--save", "x"), 2, "--sweep");
    assert_refused(probe("pivot", "--save", "missing/x"), 1, "missing/x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pivot_sends_while_it_receives_in_either_order),
        cmocka_unit_test(a_multicast_is_one_wide_send_that_skips_its_own_pair),
        cmocka_unit_test(a_gather_and_an_all_to_all_take_as_long_as_a_tile_needs_to_listen),
        cmocka_unit_test(tiles_decide_the_number_of_ipus),
        cmocka_unit_test(a_sweep_doubles_the_size_and_ends_at_the_last),
        cmocka_unit_test(the_saved_executable_has_the_same_cycles),
        cmocka_unit_test(saving_never_replaces_a_link_to_a_file_with_no_name),
        cmocka_unit_test(a_wrong_word_is_reported_and_ends_a_sweep),
        cmocka_unit_test(mistakes_are_explained)};
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
