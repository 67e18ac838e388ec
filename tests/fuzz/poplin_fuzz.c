/* The JSON of a convolution's parameters, which follows a space, and of its plan constraints. */
#include "fuzz/fuzz.h"

#include <abele/poplin.h>

void fuzz_make_seeds(void)
{
    fuzz_add_text(" {\"dataType\": \"half\", \"batchSize\": \"2\", \"inputFieldShape\": [7, 9], "
                  "\"kernelShape\": [3, 1],"
                  " \"inputTransform\": {\"flip\": [true, 0], \"dilation\": [2, 1]}, \"outputTransform\": "
                  "{\"stride\": [3, 2]}}");
    fuzz_add_text(
        "{\"method\": {\"type\": \"SLIC\", \"windowWidth\": 4}, \"0\": {\"transform\": {\"expandDims\": [1]},"
        " \"partition\": {\"fieldSplit\": {\"0\": 2}, \"outChanSplit\": {\"serial\": \"2\"}}}}");
}

static bool read_params(const char *text)
{
    abele_poplin_params params = {0};
    if (!abele_poplin_params_read(text, &params) || !abele_poplin_params_check(&params))
        return false;
    char *table = abele_poplin_params_describe(&params);
    FUZZ_REQUIRE(table && strstr(table, "outputFieldShape"));
    abele_free(table);
    return true;
}

bool fuzz_one(const char *data, size_t size)
{
    (void)size;
    abele_poplin_options options = {.struct_size = sizeof options};
    return data[0] == ' ' ? read_params(data)
                          : abele_poplin_options_read(ABELE_POPLIN_CONVOLUTION, 1,
                                                      &(abele_option){"planConstraints", data}, &options);
}
