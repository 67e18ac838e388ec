/* Drives a harness from libFuzzer. It writes the seeds to the directory FUZZ_CORPUS, and stops after
 * FUZZ_SECONDS of CPU time, which unlike libFuzzer's own limit does not depend on how busy the machine is. */
#include "fuzz/fuzz.h"

#include "base/file.h"

#include <signal.h>
#include <time.h>

int LLVMFuzzerInitialize(int *argument_count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static long most_seconds;

int LLVMFuzzerInitialize(int *argument_count, char ***arguments)
{
    const fuzz_inputs *seeds = fuzz_begin();
    const char *corpus = getenv("FUZZ_CORPUS"), *seconds = getenv("FUZZ_SECONDS");
    for (size_t i = 0; corpus && i < seeds->count; i++) {
        char *path = ab_format("%s/seed-%zu", corpus, i);
        FUZZ_REQUIRE(ab_file_write(path, seeds->items[i].data, seeds->items[i].size));
        free(path);
    }
    most_seconds = seconds ? strtol(seconds, NULL, 10) : 0;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (most_seconds > 0 && clock() / CLOCKS_PER_SEC >= most_seconds) {
        printf("done after %ld seconds of CPU time\n", most_seconds);
        fflush(stdout);
        most_seconds = 0;
        raise(SIGUSR1); /* asks libFuzzer to finish */
    }
    fuzz_try(data, size);
    return 0;
}
