#include "harness.hpp"

#include <poplar/detail/options.hpp>

using abele::compat::Options;

static Options readOptions(const OptionFlags &flags)
{
    namespace option = abele::compat::option;
    return Options("call", flags,
                   {option::boolean("validate"), option::integer("count", -2, 100), option::real("share", 0),
                    option::choice("pass", "NONE|FWD|FWD_2"), option::type("partials", "none|half|float"),
                    option::text("plan"), option::ignored("tuning.*")});
}

TEST(optionsGiveTypedValues)
{
    const Options options = readOptions({{"validate", "true"},
                                         {"count", "0x10"},
                                         {"share", "2.5e-1"},
                                         {"pass", "FWD_2"},
                                         {"partials", "half"},
                                         {"plan", "{}"},
                                         {"tuning.any", "thing"}});
    CHECK(options.boolean("validate") && options.integer("count") == 16 && options.real("share") == 0.25);
    CHECK(options.integer("pass") == 2 && options.text("pass") == "FWD_2" && options.text("plan") == "{}");
    CHECK(options.type("partials", FLOAT) == HALF);
    CHECK(readOptions({{"count", "010"}}).integer("count") == 10);
    CHECK(readOptions({{"count", "-2"}}).integer("count") == -2);
    CHECK(readOptions({{"share", "0.5f"}}).real("share") == 0.5);
    CHECK(!readOptions({{"validate", "false"}}).boolean("validate", true));
}

TEST(anAbsentOptionHasItsDefault)
{
    const Options options = readOptions({{"partials", "none"}});
    CHECK(!options.has("count") && options.integer("count", 7) == 7 && options.boolean("validate", true));
    CHECK(options.real("share", 0.6) == 0.6 && options.text("pass", "NONE") == "NONE");
    CHECK(options.type("partials", FLOAT) == FLOAT);
}

TEST(unknownKeysAndBadValuesAreRefused)
{
    CHECK_THROWS(invalid_option, "call: Unrecognised option 'validat'; did you mean 'validate'?",
                 readOptions({{"validat", "true"}}));
    CHECK_THROWS(invalid_option, "'validate' must be true or false, not 'yes'",
                 readOptions({{"validate", "yes"}}));
    for (const char *count : {"", "101", "-3", "1.5", "2x"})
        CHECK_THROWS(invalid_option, "a whole number from -2 to 100", readOptions({{"count", count}}));
    for (const char *share : {"", "-0.1", "nan", "inf", "0,5"})
        CHECK_THROWS(invalid_option, "a number of at least 0", readOptions({{"share", share}}));
    for (const char *pass : {"", "FW", "fwd", "NONE|FWD"})
        CHECK_THROWS(invalid_option, "one of NONE|FWD|FWD_2", readOptions({{"pass", pass}}));
    CHECK_THROWS(invalid_option, "one of none|half|float", readOptions({{"partials", "int"}}));
}
