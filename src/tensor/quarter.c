/* Arrays of FP8 elements. */
#include "base/error.h"
#include "base/memory.h"

#include <abele/quarter.h>
#include <abele/quarter_bits.h>

enum { BATCH = 256 };

static bool can_convert(abele_type other, const void *to, const void *from, size_t count)
{
    if (other == ABELE_QUARTER || !abele_type_size(other))
        return ab_fail(ABELE_ERROR_TYPE, "cannot convert between quarter and %s: name another element type",
                       abele_type_name(other));
    return count == 0 || (ab_given(to) && ab_given(from));
}

bool abele_quarter_encode(void *to, uint8_t metadata, bool saturates, abele_type from_type, const void *from,
                          size_t count)
{
    if (!can_convert(from_type, to, from, count))
        return false;
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t length = AB_MIN(count - done, BATCH);
        double values[BATCH];
        abele_type_convert(ABELE_DOUBLE, values, from_type,
                           (const char *)from + done * abele_type_size(from_type), length);
        for (size_t i = 0; i < length; i++)
            ((uint8_t *)to)[done + i] = abele_quarter_bits(metadata, saturates, values[i], NULL);
    }
    return true;
}

bool abele_quarter_decode(abele_type to_type, void *to, uint8_t metadata, const void *from, size_t count)
{
    if (!can_convert(to_type, to, from, count))
        return false;
    for (size_t done = 0; done < count; done += BATCH) {
        const size_t length = AB_MIN(count - done, BATCH);
        float values[BATCH];
        for (size_t i = 0; i < length; i++)
            values[i] = abele_quarter_value(metadata, ((const uint8_t *)from)[done + i]);
        abele_type_convert(to_type, (char *)to + done * abele_type_size(to_type), ABELE_FLOAT, values,
                           length);
    }
    return true;
}
