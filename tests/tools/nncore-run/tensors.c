/* Reading, converting and writing tensor files. */
#include "data/array.h"
#include "data/compare.h"
#include "support/scratch.h"

#include <float.h>
#include <math.h>

#define BYTES(text) text, sizeof(text) - 1

TEST(pb_elements_may_be_raw_packed_or_one_by_one) {
    static const struct {
        const char *bytes;
        size_t size;
    } spellings[] = {
        {BYTES("\x08\x02\x10\x03\x4a\x02\x05\xff")},
        {BYTES("\x0a\x01\x02\x2a\x0b\x05\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x10\x03")},
        {BYTES("\x08\x02\x10\x07\x38\x05\x38\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")},
        {BYTES("\x08\x02\x10\x01\x25\x00\x00\xa0\x40\x42\x01x\x25\x00\x00\x80\xbf")},
        {BYTES("\x08\x02\x10\x0a\x28\x80\x8a\x01\x28\x80\xf8\x02")},
    };
    for (size_t i = 0; i < NNC_COUNT(spellings); i++)
        for (size_t size = 0; size <= spellings[i].size; size++) {
            array values = {0};
            const nnc_status status = pb_parse(spellings[i].bytes, size, &values);
            CU_ASSERT((status == NNC_OK) == (size == spellings[i].size));
            if (status == NNC_OK)
                CU_ASSERT(element_get(values.type, values.data, 0) == 5 &&
                          element_get(values.type, values.data, 1) == -1);
            array_release(&values);
        }
}

TEST(pb_sizes_are_not_trusted) {
    array values = {0};
    const nnc_status status = pb_parse(BYTES("\x08\xff\xff\xff\xff\x7f\x10\x01"), &values);
    CU_ASSERT(status != NNC_OK && text_contains(failure_message(status), "too short"));
    array_release(&values);
    CU_ASSERT(pb_parse(BYTES("\x08\x01\x10\x02\x4a\x03xyz"), &values) != NNC_OK);
    array_release(&values);
}

TEST(values_are_converted_quantized_or_refused) {
    double reals[] = {-1, 0.26, 1000};
    const array given = {NNC_FLOAT64, {1, {3}}, reals};
    nnc_tensor input = {.name = "x", .type = NNC_INT8, .shape = given.shape};
    int8_t stored[3];
    const nnc_status status = array_convert(&given, &input, stored);
    CU_ASSERT(status != NNC_OK &&
              text_contains(failure_message(status), "element 1, 0.26, does not fit"));
    input.quantization = (nnc_quantization){1, 0, NNC_LIST(float, 0.5F), NNC_LIST(int32_t, -10)};
    CU_ASSERT(array_convert(&given, &input, stored) == NNC_OK);
    CU_ASSERT(stored[0] == -12 && stored[1] == -9 && stored[2] == 127);
    CU_ASSERT(element_real(&input, stored, 1) == 0.5);
    input.quantization =
        (nnc_quantization){3, 0, NNC_LIST(float, 1, 2, 4), NNC_LIST(int32_t, 0, 1, 0)};
    CU_ASSERT(element_real(&input, stored, 1) == -20 && element_real(&input, stored, 2) == 508);

    int64_t large[] = {INT64_MAX - 1};
    uint64_t copy = 0;
    const nnc_tensor wide = {.name = "x", .type = NNC_UINT64};
    CU_ASSERT(array_convert(&(array){NNC_INT64, .data = large}, &wide, &copy) == NNC_OK &&
              copy == INT64_MAX - 1);
}

TEST(nan_and_infinities_match_only_themselves_whatever_the_tolerance) {
    double values[] = {NAN, INFINITY, -INFINITY, 1};
    const nnc_tensor scalar = {.type = NNC_FLOAT64};
    for (size_t actual = 0; actual < NNC_COUNT(values); actual++)
        for (size_t expected = 0; expected < NNC_COUNT(values); expected++) {
            const nnc_status status = compare_elements(
                &scalar, &values[actual], &(array){NNC_FLOAT64, .data = &values[expected]},
                (tolerance){DBL_MAX, DBL_MAX});
            CU_ASSERT((status == NNC_OK) == (actual == expected));
        }
    const array largest = {NNC_FLOAT64, .data = &(double){DBL_MAX}};
    CU_ASSERT(compare_elements(&scalar, &(double){-DBL_MAX}, &largest, (tolerance){1.5, 0}) !=
              NNC_OK);
}

TEST(every_type_survives_a_written_npy) {
    for (nnc_type type = NNC_FLOAT32; type <= NNC_BFLOAT16; type++) {
        const nnc_tensor tensor = {.type = type, .shape = {type % 3, {2, 1}}};
        uint64_t data[2] = {0};
        array values = {0};
        if (!nnc_type_size(type))
            continue;
        element_set(type, data, 0, 1);
        REQUIRE(npy_write(scratch_path("t.npy"), &tensor, data) == NNC_OK);
        REQUIRE(array_read(scratch_path("t.npy"), &values) == NNC_OK);
        CU_ASSERT(values.type == (type == NNC_BFLOAT16 ? NNC_FLOAT32 : type));
        CU_ASSERT(nnc_shape_equal(&values.shape, &tensor.shape) &&
                  element_get(values.type, values.data, 0) == 1);
        array_release(&values);
    }
}
