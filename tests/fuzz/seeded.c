/* Drives a harness without libFuzzer: on seeded mutations of its seeds, or else on the files that are named.
 * Mutants that are accepted are mutated further. */
#include "fuzz/fuzz.h"

#include "base/file.h"

enum { USUAL_MUTANTS = 1500, MOST_CHANGES = 3, LONGEST_INSERT = 24 };

static void insert(fuzz_input *input, size_t at, const void *bytes, size_t count)
{
    memmove(input->data + at + count, input->data + at, input->size - at);
    memcpy(input->data + at, bytes, count);
    input->size += count;
}

static void mutate(fuzz_input *input, const fuzz_input *donor, generator *random)
{
    const size_t at = random_below(random, input->size), length = 1 + random_below(random, LONGEST_INSERT);
    const size_t rest = input->size - at, from = random_below(random, donor->size);
    char continuations[9];
    switch (random_below(random, 10)) {
    case 0: /* makes a LEB128 number huge */
        memset(continuations, random_below(random, 2) ? 0xff : 0x80, sizeof continuations);
        insert(input, at, continuations, 1 + length % sizeof continuations);
        break;
    case 1:
        insert(input, at, donor->data + from, AB_MIN(length, donor->size - from));
        break;
    case 2:
        memmove(input->data + at, input->data + at + AB_MIN(length, rest), rest - AB_MIN(length, rest));
        input->size -= AB_MIN(length, rest);
        break;
    case 3:
        input->size = random_below(random, 4) ? input->size : at;
        break;
    case 4:
        input->data[at] = (char)random_bits(random);
        break;
    case 5:
    case 6:
        input->data[at] = (char)random_below(random, 8);
        break;
    default:
        input->data[at] = (char)(input->data[at] + (int)random_below(random, 5) - 2);
    }
}

static void try_mutants(const fuzz_inputs *seeds)
{
    fuzz_inputs parents = {0};
    for (size_t i = 0; i < seeds->count; i++) {
        const fuzz_input *seed = &seeds->items[i];
        FUZZ_REQUIRE(fuzz_try(seed->data, seed->size));
        AB_PUSH(&parents, (fuzz_input){ab_duplicate(seed->data, seed->size), seed->size});
    }
    FUZZ_REQUIRE(parents.count > 0);
    generator random = {0};
    for (size_t i = 0; i < seed_count(USUAL_MUTANTS); i++) {
        const size_t choices = i % 2 ? parents.count : seeds->count;
        const fuzz_input parent = parents.items[random_below(&random, choices)];
        fuzz_input mutant = {ab_alloc(parent.size + MOST_CHANGES * LONGEST_INSERT + 1, 1), parent.size};
        memcpy(mutant.data, parent.data, parent.size);
        for (size_t changes = 1 + random_below(&random, MOST_CHANGES); changes > 0; changes--)
            mutate(&mutant, &seeds->items[random_below(&random, seeds->count)], &random);
        if (fuzz_try(mutant.data, mutant.size))
            AB_PUSH(&parents, mutant);
        else
            free(mutant.data);
    }
    printf("%zu of %zu mutants were accepted\n", parents.count - seeds->count, seed_count(USUAL_MUTANTS));
    FUZZ_REQUIRE(parents.count > seeds->count); /* or they never reach the parser */
    for (size_t i = 0; i < parents.count; i++)
        free(parents.items[i].data);
    free(parents.items);
}

int main(int argument_count, char **arguments)
{
    const fuzz_inputs *seeds = fuzz_begin();
    if (argument_count == 1)
        try_mutants(seeds);
    for (int i = 1; i < argument_count; i++) {
        size_t size;
        char *data = ab_file_read(arguments[i], &size);
        FUZZ_REQUIRE(data);
        printf("%s is %s\n", arguments[i], fuzz_try(data, size) ? "accepted" : "refused");
        free(data);
    }
    return 0;
}
