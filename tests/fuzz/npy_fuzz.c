/* .npy files. What is read must survive being saved and read again. */
#include "fuzz/fuzz.h"

static void add_array(int version, const char *header, size_t data_bytes)
{
    char file[256] = "\x93NUMPY";
    const size_t begin = version == 1 ? 10 : 12, length = strlen(header);
    file[6] = (char)version;
    file[8] = (char)length;
    memcpy(file + begin, header, length + 1);
    memset(file + begin + length, 3, data_bytes);
    fuzz_add_seed(file, begin + length + data_bytes);
}

void fuzz_make_seeds(void)
{
    add_array(1, "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n", 24);
    add_array(2, "{\"shape\": (2L, 1, 3), \"descr\": \">i2\", \"fortran_order\": True}", 12);
    add_array(3, "{'descr': '|b1', 'fortran_order': True, 'shape': (), }", 1);
    add_array(1, "{'descr': '=u8', 'fortran_order': True, 'shape': (0, 99999999999), }", 0);
}

bool fuzz_one(const char *data, size_t size)
{
    abele_npy array, again;
    if (!abele_npy_load(fuzz_file(data, size), &array))
        return false;
    const scratch_path path = scratch_file("array.npy");
    FUZZ_REQUIRE(abele_npy_save(path.text, array.type, array.rank, array.shape, array.data));
    FUZZ_REQUIRE(abele_npy_load(path.text, &again) && again.type == array.type && again.rank == array.rank);
    FUZZ_REQUIRE(memcmp(again.shape, array.shape, array.rank * sizeof *array.shape) == 0);
    FUZZ_REQUIRE(memcmp(again.data, array.data, array.count * abele_type_size(array.type)) == 0);
    abele_free(array.data);
    abele_free(again.data);
    return true;
}
