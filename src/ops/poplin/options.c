/* The options of poplin's calls. Those that abele_poplin_options lacks steer an IPU's planner, or name the
 * types in which the parts of a sum would travel between tiles, and are only checked. */
#include "ops/json.h"
#include "ops/poplin/params.h"

#include <math.h>

enum {
    CONVOLUTION = 1 << ABELE_POPLIN_CONVOLUTION,
    SOLVER = 1 << ABELE_POPLIN_SOLVER,
    PRODUCT = 1 << ABELE_POPLIN_MATMUL | SOLVER,
    MULTI = 1 << ABELE_POPLIN_MULTI_CONVOLUTION,
    QR = 1 << ABELE_POPLIN_QR,
    BOTH = CONVOLUTION | PRODUCT
};

/* The rows whose values are used. */
enum {
    PARTIALS,
    PROPORTION,
    PASS,
    LAYER_PASS,
    PREARRANGED,
    BLOCK_SIZE,
    CONSTRAINTS,
    PLAN_TYPE,
    COUNTS_TRANSFORMS
};

#define FLAG(key)                                                                                            \
    {                                                                                                        \
        key, ABELE_OPTION_BOOLEAN, NULL, 0, 0                                                                \
    }
#define TEXT(key)                                                                                            \
    {                                                                                                        \
        key, ABELE_OPTION_TEXT, NULL, 0, 0                                                                   \
    }
#define TYPE(key)                                                                                            \
    {                                                                                                        \
        key, ABELE_OPTION_TYPE, "half|float", 0, 0                                                           \
    }
#define CHOICE(key, words)                                                                                   \
    {                                                                                                        \
        key, ABELE_OPTION_CHOICE, words, 0, 0                                                                \
    }

/* In the order of abele_poplin_pass. */
#define PASSES "NONE|INFERENCE_FWD|TRAINING_FWD|TRAINING_BWD|TRAINING_WU"
#define LAYER_PASSES "NONE_MATMUL|FC_INFERENCE_FWD|FC_TRAINING_FWD|FC_TRAINING_BWD|FC_TRAINING_WU"
#define PASS_COUNT (ABELE_POPLIN_WEIGHT_UPDATE + 1)

static const struct {
    unsigned calls;
    abele_option_rule rule;
} table[] = {[PARTIALS] = {BOTH, TYPE("partialsType")},
             [PROPORTION] = {BOTH, {"availableMemoryProportion", ABELE_OPTION_REAL, NULL, 0, HUGE_VAL}},
             [PASS] = {CONVOLUTION, CHOICE("pass", PASSES "|" LAYER_PASSES)},
             [LAYER_PASS] = {PRODUCT, CHOICE("fullyConnectedPass", PASSES)},
             [PREARRANGED] = {PRODUCT, FLAG("inputRHSIsPreArranged")},
             [BLOCK_SIZE] = {SOLVER, {"blockSize", ABELE_OPTION_INTEGER, NULL, 1, HUGE_VAL}},
             [CONSTRAINTS] = {BOTH, TEXT("planConstraints")},
             [PLAN_TYPE] = {MULTI, CHOICE("planType", "parallel|serial")},
             [COUNTS_TRANSFORMS] = {CONVOLUTION, FLAG("insertTransformsCycleCountProgs")},
             {BOTH, FLAG("use128BitConvUnitLoad")},
             {BOTH, FLAG("enableMultiStageReduce")},
             {BOTH, FLAG("enableFastReduce")},
             {BOTH, FLAG("remapOutputTensor")},
             {BOTH, FLAG("disableSRForAMPVertices")},
             {PRODUCT, FLAG("gatherOutput")},
             {CONVOLUTION, TYPE("partialsType.interTile")},
             {CONVOLUTION, TYPE("partialsType.interIPU")},
             {CONVOLUTION, TEXT("planConstraintsOutputFilename")},
             {CONVOLUTION, FLAG("enableConvDithering")},
             {CONVOLUTION, FLAG("disableTransformations")},
             {CONVOLUTION, FLAG("gatherConvOutput")},
             {CONVOLUTION, FLAG("enableTileLevelExpandDims")},
             {CONVOLUTION, FLAG("experimental.convTransformsEstimates")},
             {CONVOLUTION, FLAG("experimental.slicVmac16")},
             {MULTI, {"perConvReservedTiles", ABELE_OPTION_INTEGER, NULL, 0, UINT32_MAX}},
             {MULTI, {"cycleBackOff", ABELE_OPTION_REAL, NULL, -HUGE_VAL, HUGE_VAL}},
             {QR, {"rowsPerIteration", ABELE_OPTION_INTEGER, NULL, 1, HUGE_VAL}},

             /* Those of PopLibs' earlier releases. */
             {BOTH, TEXT("enableSingleInputReduce")},
             {CONVOLUTION, TEXT("enableAmpHalfEnginesPlan")},
             {CONVOLUTION, TEXT("enableTransformsConvTable")}};

/* What planConstraints may hold. */
#define INDEX "[0-9]*"

static const ab_constraint per_dimension[] = {{INDEX, .kind = AB_JSON_NUMBER}, {0}};
static const ab_constraint split[] = {{"@(parallel|serial)", .kind = AB_JSON_NUMBER}, {0}};
static const ab_constraint partition[] = {{"@(convGroup|batch)Split", .kind = AB_JSON_NUMBER},
                                          {"@(field|kernel)Split", AB_JSON_OBJECT, .members = per_dimension},
                                          {"@(in|out)ChanSplit", AB_JSON_OBJECT, .members = split},
                                          {0}};
static const ab_constraint transform[] = {
    {"swapOperands", .kind = AB_JSON_FLAG},
    {"@(expandDims|outChanFlattenDims|combineConvGroupsFactor)", .kind = AB_JSON_NUMBERS},
    {0}};
static const ab_constraint level[] = {{"transform", AB_JSON_OBJECT, .members = transform},
                                      {"partition", AB_JSON_OBJECT, .members = partition},
                                      {0}};
static const ab_constraint method[] = {
    {"type", AB_JSON_CHOICE, .choices = "AMP|SLIC|HMAC|VMAC|OUTER_PRODUCT"},
    {"useLimitedVersion", .kind = AB_JSON_FLAG},
    {"@(convUnits|convUnitChainsRequired|windowWidth)", .kind = AB_JSON_NUMBER},
    {"*", .kind = AB_JSON_ANYTHING},
    {0}};
static const ab_constraint plan[] = {{"method", AB_JSON_OBJECT, .members = method},
                                     {"@(convGroups|inChans|partialChans)PerGroup", .kind = AB_JSON_NUMBER},
                                     {INDEX, AB_JSON_OBJECT, .members = level},
                                     {0}};

static const char *const call_names[] = {"convolution", "matMul", "solver", "multiconv", "QRFactorization"};

static const abele_poplin_options defaults = {
    .struct_size = sizeof defaults, .partials = ABELE_FLOAT, .memory_proportion = 0.6};

const abele_poplin_options *ab_poplin_options_or_defaults(const abele_poplin_options *options)
{
    if (options && options->struct_size != sizeof *options)
        return ab_fail(ABELE_ERROR_ARGUMENT,
                       "the options' struct_size is %zu; set it to sizeof(abele_poplin_options)",
                       options->struct_size);
    return options ? options : &defaults;
}

/* Gives a value for each row of the table. */
static bool read_rows(abele_poplin_call call, size_t count, const abele_option *options,
                      abele_option_value *values)
{
    abele_option_rule rules[AB_COUNT_OF(table)];
    abele_option_value found[AB_COUNT_OF(table)];
    size_t rows[AB_COUNT_OF(table)], rule_count = 0;
    for (size_t row = 0; row < AB_COUNT_OF(table); row++)
        if (table[row].calls >> call & 1) {
            rules[rule_count] = table[row].rule;
            rows[rule_count++] = row;
        }
    if (!abele_options_read(call_names[call], rule_count, rules, count, options, found))
        return false;
    for (size_t r = 0; r < rule_count; r++)
        values[rows[r]] = found[r];
    return true;
}

bool abele_poplin_options_read(abele_poplin_call call, size_t count, const abele_option *options,
                               abele_poplin_options *read)
{
    if ((unsigned)call >= AB_COUNT_OF(call_names))
        return ab_fail(ABELE_ERROR_ARGUMENT, "%d is no abele_poplin_call", (int)call);
    abele_option_value values[AB_COUNT_OF(table)] = {0};
    if (!ab_given(read) || !ab_poplin_options_or_defaults(read) || !read_rows(call, count, options, values))
        return false;
    if (!ab_check_constraints(call_names[call], plan, values[CONSTRAINTS].text))
        return false;
    *read = defaults;
    if (values[PARTIALS].text)
        read->partials = (abele_type)values[PARTIALS].integer;
    if (values[PROPORTION].text)
        read->memory_proportion = values[PROPORTION].real;
    read->pass = (abele_poplin_pass)(values[values[PASS].text ? PASS : LAYER_PASS].integer % PASS_COUNT);
    read->is_prearranged = values[PREARRANGED].integer;
    read->block_size = (size_t)values[BLOCK_SIZE].integer;
    read->is_serial = values[PLAN_TYPE].integer;
    read->counts_transforms = values[COUNTS_TRANSFORMS].integer;
    return true;
}

bool abele_poplin_options_agree(const abele_poplin_options *of_all, size_t count,
                                const abele_poplin_options *of_each)
{
    of_all = ab_poplin_options_or_defaults(of_all);
    if (!of_all || !ab_poplin_options_or_defaults(of_each))
        return false;
    for (size_t i = 1; of_each && !of_all->is_serial && i < count; i++)
        if (of_each[i].counts_transforms != of_each[0].counts_transforms)
            return ab_fail(
                ABELE_ERROR_OPTION,
                "multiconv: convolutions 0 and %zu differ in %s; make them agree, or set planType to serial",
                i, table[COUNTS_TRANSFORMS].rule.key);
    return true;
}
