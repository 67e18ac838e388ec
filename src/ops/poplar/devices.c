/* How the virtual devices nest. */
#include "base/error.h"

#include <abele/binding.h>
#include <abele/poplar.h>

static size_t first_of_size(size_t ipus)
{
    size_t device = 0;
    while (abele_device_ipus(device) != 0 && abele_device_ipus(device) != ipus)
        device++;
    return device;
}

ptrdiff_t abele_device_parts(size_t device, size_t ipus, size_t *first)
{
    if (!ab_given(first))
        return -1;
    const size_t whole = abele_device_ipus(device), smallest = first_of_size(ipus);
    if (whole == 0) {
        abele_error_raise(ABELE_ERROR_INDEX, "there is no device %zu among %zu", device, first_of_size(0));
        return -1;
    }
    *first = 0;
    if (abele_device_ipus(smallest) == 0 || ipus > whole)
        return 0;
    const size_t parts = whole / ipus;
    *first = smallest + (device - first_of_size(whole)) * parts;
    size_t count = 0; /* the largest devices have more IPUs than there are small ones to name */
    while (count < parts && abele_device_ipus(*first + count) == ipus)
        count++;
    return (ptrdiff_t)count;
}
