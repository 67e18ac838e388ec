/* FP8 numbers, on the host and in graphs.
 *
 * A byte of metadata has the format in bit 7, and a scale from -32 to 31 in bits 0 to 5. An element's value
 * is its number in that format times 2^scale. Neither format has infinities or a negative zero, and 0x80 is
 * NaN.
 *
 *   Bit 7   Format   Exponent bits   Bias   Smallest   Largest
 *   0       F152     5               16     2^-17      57344
 *   1       F143     4               8      2^-10      240 */
#ifndef ABELE_QUARTER_H
#define ABELE_QUARTER_H

#include <abele/type.h>

ABELE_BEGIN_DECLARATIONS

/* Rounds `count` elements of any other type to nearest even. NaN and the infinities become NaN. So does a
 * number that rounds to more than the largest, unless it `saturates`. */
ABELE_API bool abele_quarter_encode(void *to, uint8_t metadata, bool saturates, abele_type from_type,
                                    const void *from, size_t count);

/* Gives their values in any other type, as abele_type_convert would from floats, which hold them exactly. */
ABELE_API bool abele_quarter_decode(abele_type to_type, void *to, uint8_t metadata, const void *from,
                                    size_t count);

/* abele_op_convert where either type or both are ABELE_QUARTER. Each element is read or written by the
 * metadata that its own variable has at run time, and no metadata is changed. */
ABELE_API ABELE_MUST_USE abele_program *abele_op_convert_quarters(const abele_tensor *from,
                                                                  const abele_tensor *to, bool saturates);

/* A view of the tensor's shape with the metadata of each element. Constants that have none take that of the
 * first element that has some. */
ABELE_API ABELE_MUST_USE const abele_tensor *abele_tensor_metadata_of_each(const abele_tensor *tensor);

ABELE_END_DECLARATIONS

#endif
