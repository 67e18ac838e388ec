/* The machines that graphs are built for, as one table of parameters. */
#include "executable/target.h"

#include "base/error.h"
#include "base/text.h"

#include <abele/binding.h>
#include <inttypes.h>
#include <string.h>

static const char *const architectures[] = {"ipu1", "ipu2", "bow", "ipu21", "cpu"};

/* Products, by how their names begin. */
static const struct {
    const char *prefix, *architecture;
} products[] = {
    {"IPU-POD", "ipu2"}, {"IPU-M2000", "ipu2"}, {"M2000", "ipu2"}, {"Bow", "bow"},
    {"BOW", "bow"},      {"C600", "ipu21"},     {"C2", "ipu1"},    {"_VIRTUAL_GRAPH_TEST_", "ipu2"}};

#define SINGLE_IPU_DEVICES 16

#define KIB UINT64_C(1024)
#define MHZ UINT64_C(1000000)
#define MAX_TILES_PER_IPU UINT64_C(65536)

/* A cpu's clock makes one cycle a nanosecond. The sync delay is within the range published for ipu1, and is
 * assumed for the later chips. */
/* clang-format off */
static const struct {
    const char *name;
    uint64_t lowest, highest;
    uint64_t usual[AB_COUNT_OF(architectures)];
} parameters[AB_TARGET_PARAMETERS] = {
    [ABELE_TARGET_IPUS] =
        {"number of IPUs", 1, ABELE_MAX_IPUS, {1, 1, 1, 1, 1}},
    [ABELE_TARGET_TILES_PER_IPU] =
        {"number of tiles per IPU", 1, MAX_TILES_PER_IPU, {1216, 1472, 1472, 1472, 1}},
    [ABELE_TARGET_TILES] =
        {"number of tiles", 1, ABELE_MAX_IPUS * MAX_TILES_PER_IPU, {0}},
    [ABELE_TARGET_WORKERS] =
        {"number of workers", 1, 64, {6, 6, 6, 6, 1}},
    [ABELE_TARGET_BYTES_PER_TILE] =
        {"bytes per tile", 1, KIB << 30, {256 * KIB, 624 * KIB, 624 * KIB, 624 * KIB, KIB << 20}},
    [ABELE_TARGET_CLOCK_HZ] =
        {"clock in hertz", 1, 100000 * MHZ, {1600 * MHZ, 1330 * MHZ, 1850 * MHZ, 1500 * MHZ, 1000 * MHZ}},
    [ABELE_TARGET_DATA_PATH_BITS] =
        {"data path in bits", 8, 4096, {64, 64, 64, 64, 64}},
    [ABELE_TARGET_ATOMIC_STORE_BYTES] =
        {"atomic store in bytes", 1, 64, {4, 4, 4, 4, 1}},
    [ABELE_TARGET_EXCHANGE_BYTES_PER_CYCLE] =
        {"exchange bytes per cycle", 1, 4096, {4, 4, 4, 4, 4}},
    [ABELE_TARGET_MEMCPY_BYTES_PER_CYCLE] =
        {"memcpy bytes per cycle", 1, 4096, {8, 8, 8, 8, 8}},
    [ABELE_TARGET_TILES_PER_EXCHANGE_BUS] =
        {"number of tiles per exchange bus", 1, 64, {2, 2, 2, 2, 1}},
    [ABELE_TARGET_SYNC_CYCLES] =
        {"cycles per sync", 0, 1000000, {110, 110, 110, 110, 0}},
};
/* clang-format on */

static size_t find_architecture(const char *name)
{
    size_t index = 0;
    while (index < AB_COUNT_OF(architectures) && strcmp(architectures[index], name) != 0)
        index++;
    return index;
}

static const char *architecture_of(const char *system)
{
    for (size_t i = 0; i < AB_COUNT_OF(products); i++)
        if (strncmp(system, products[i].prefix, strlen(products[i].prefix)) == 0)
            return products[i].architecture;
    return system;
}

static bool is_in_range(size_t parameter, uint64_t value)
{
    return value >= parameters[parameter].lowest && value <= parameters[parameter].highest;
}

static uint64_t tiles_of_whole_ipus(const abele_target *target)
{
    return target->values[ABELE_TARGET_IPUS] * target->values[ABELE_TARGET_TILES_PER_IPU];
}

abele_target *abele_target_create(const char *architecture, size_t ipus)
{
    if (!ab_given(architecture))
        return NULL;
    const size_t index = find_architecture(architecture_of(architecture));
    if (index == AB_COUNT_OF(architectures)) {
        ab_suggestion suggestion = {.wanted = architecture};
        ab_phrase all = {"; use one of"};
        for (size_t i = 0; i < AB_COUNT_OF(architectures); i++) {
            ab_suggestion_offer(&suggestion, architectures[i]);
            all = ab_phrase_of("%s%s %s", all.text, i ? "," : "", architectures[i]);
        }
        return ab_fail(ABELE_ERROR_TARGET, "there is no architecture '%s'%s", architecture,
                       (suggestion.nearest ? ab_suggestion_phrase(&suggestion) : all).text);
    }

    abele_target target = {.architecture = architectures[index]};
    for (size_t i = 0; i < AB_TARGET_PARAMETERS; i++)
        target.values[i] = parameters[i].usual[index];
    return abele_target_set(&target, ABELE_TARGET_IPUS, ipus) ? abele_target_copy(&target) : NULL;
}

abele_target *abele_target_copy(const abele_target *target)
{
    return ab_given(target) ? ab_duplicate(target, sizeof *target) : NULL;
}

void abele_target_destroy(abele_target *target)
{
    free(target);
}

const char *abele_target_architecture(const abele_target *target)
{
    return target ? target->architecture : NULL;
}

uint64_t abele_target_get(const abele_target *target, abele_target_parameter parameter)
{
    return target && (unsigned)parameter < AB_TARGET_PARAMETERS ? target->values[parameter] : 0;
}

bool abele_target_set(abele_target *target, abele_target_parameter parameter, uint64_t value)
{
    if (!ab_given(target))
        return false;
    if ((unsigned)parameter >= AB_TARGET_PARAMETERS)
        return ab_fail(ABELE_ERROR_TARGET, "%d is not a parameter of a target", parameter);
    if (parameter == ABELE_TARGET_TILES)
        return ab_fail(ABELE_ERROR_TARGET,
                       "a target's number of tiles cannot be set; set its IPUs or its tiles per IPU");
    if (!is_in_range(parameter, value))
        return ab_fail(
            ABELE_ERROR_TARGET, "a target's %s must be from %" PRIu64 " to %" PRIu64 ", not %" PRIu64,
            parameters[parameter].name, parameters[parameter].lowest, parameters[parameter].highest, value);

    target->values[parameter] = value;
    if (parameter == ABELE_TARGET_IPUS || parameter == ABELE_TARGET_TILES_PER_IPU)
        target->values[ABELE_TARGET_TILES] = tiles_of_whole_ipus(target);
    return true;
}

bool abele_target_equal(const abele_target *a, const abele_target *b)
{
    return a && b && a->architecture == b->architecture &&
           memcmp(a->values, b->values, sizeof a->values) == 0;
}

size_t abele_target_vector_width(const abele_target *target, abele_type type)
{
    const size_t path_bytes = (size_t)abele_target_get(target, ABELE_TARGET_DATA_PATH_BITS) / 8;
    return AB_MAX(path_bytes / AB_MAX(abele_type_size(type), 1), 1);
}

size_t abele_device_ipus(size_t device)
{
    for (size_t ipus = 1; ipus <= ABELE_MAX_IPUS; ipus *= 2) {
        const size_t of_this_size = ab_divide_up(SINGLE_IPU_DEVICES, ipus);
        if (device < of_this_size)
            return ipus;
        device -= of_this_size;
    }
    return 0;
}

abele_target ab_target_part(const abele_target *whole, size_t ipus, size_t tiles)
{
    abele_target part = *whole;
    part.values[ABELE_TARGET_IPUS] = ipus;
    part.values[ABELE_TARGET_TILES_PER_IPU] = ipus ? ab_divide_up(tiles, ipus) : 0;
    part.values[ABELE_TARGET_TILES] = tiles;
    return part;
}

void ab_target_archive(ab_archive *archive, abele_target *target)
{
    const char *name = target->architecture;
    ab_archive_string(archive, &name);
    const size_t index = find_architecture(name);
    const bool is_known =
        ab_archive_require(archive, index < AB_COUNT_OF(architectures), "its architecture is unknown");
    AB_ARCHIVE_SET(archive, target->architecture, architectures[is_known ? index : 0]);

    for (size_t i = 0; i < AB_TARGET_PARAMETERS; i++) {
        AB_ARCHIVE(archive, target->values[i], UINT64_MAX);
        ab_archive_require(archive, is_in_range(i, target->values[i]),
                           "a parameter of its target is out of range");
    }
    ab_archive_require(archive, target->values[ABELE_TARGET_TILES] <= tiles_of_whole_ipus(target),
                       "its target has more tiles than its IPUs hold");
}
