/* Reading .npy files. */
#include "support/npy_writer.h"

#include <nncore/npy.h>

static const nnc_tensor matrix = {.name = "w", .type = NNC_FLOAT32, .shape = {3, {1, 2, 3}}};
static const float counting[] = {0, 1, 2, 3, 4, 5};

static bool reads_as_counting(const char *path) {
    float values[6] = {0};
    bool same = nnc_npy_accessor((void *)path, &matrix, values);
    for (size_t i = 0; i < NNC_COUNT(values); i++)
        same = same && values[i] == counting[i];
    return same;
}

TEST(every_order_and_width_gives_the_same_values) {
    const double by_column[] = {0, 3, 1, 4, 2, 5};
    uint64_t swapped[6];
    memcpy(swapped, by_column, sizeof swapped);
    for (size_t i = 0; i < NNC_COUNT(swapped); i++)
        swapped[i] = __builtin_bswap64(swapped[i]);
    CU_ASSERT(
        reads_as_counting(scratch_npy("a.npy", "<f4", false, "2, 3", counting, sizeof counting)));
    CU_ASSERT(reads_as_counting(
        scratch_npy("a.npy", "=f4", false, "2L, 1L, 3L", counting, sizeof counting)));
    CU_ASSERT(
        reads_as_counting(scratch_npy("a.npy", "<f8", true, "2, 3", by_column, sizeof by_column)));
    CU_ASSERT(
        reads_as_counting(scratch_npy("a.npy", ">f8", true, "1, 2, 3", swapped, sizeof swapped)));
}

TEST(faults_name_the_file_and_the_cause) {
    static const char *const cases[][3] = {
        {"<f4", "3, 2", "b.npy: its shape is 3x2, but 'w' is 1x2x3"},
        {"<i4", "2, 3", "it holds int32, not float32"},
        {"<f4", "2, 4", "truncated: 24 bytes are too few for float32 2x4"},
        {"<f4", "4611686018427387904, 4", "truncated"},
        {"<f4", "2, -3", "shape is damaged"},
        {"<f4", "1, 1, 1, 1, 1, 1, 1, 2, 3", "more than 8 dimensions"},
        {"<c8", "3,", "of type 'c8', which nncore does not have"},
    };
    for (size_t i = 0; i < NNC_COUNT(cases); i++) {
        CU_ASSERT(!reads_as_counting(
            scratch_npy("b.npy", cases[i][0], false, cases[i][1], counting, sizeof counting)));
        CU_ASSERT(text_contains(nnc_last_error(), cases[i][2]));
    }
    CU_ASSERT(!reads_as_counting(scratch_text("b.npy", "")) &&
              text_contains(nnc_last_error(), "not a .npy"));
    CU_ASSERT(!reads_as_counting(scratch_text("b.npy", "PK\3\4")) &&
              text_contains(nnc_last_error(), ".npz"));
}

TEST(a_folder_or_a_missing_file_is_refused) {
    CU_ASSERT(!reads_as_counting(scratch_path("folder/")) &&
              text_contains(nnc_last_error(), "not a regular file"));
    CU_ASSERT(!reads_as_counting(scratch_path("none.npy")) &&
              text_contains(nnc_last_error(), "none.npy: cannot open"));
}

TEST(any_byte_but_zero_is_true) {
    const uint8_t stored[] = {0, 1, 255};
    uint8_t truths[3];
    size_t size = 0;
    const char *bytes =
        scratch_read(scratch_npy("d.npy", "|b1", false, "3,", stored, sizeof stored), &size);
    REQUIRE_OK(nnc_npy_decode(bytes, size, NNC_BOOL, truths));
    CU_ASSERT(truths[0] == 0 && truths[1] == 1 && truths[2] == 1);
}

TEST(every_truncation_is_refused) {
    size_t size = 0;
    const char *bytes =
        scratch_read(scratch_npy("c.npy", "<f4", false, "6,", counting, sizeof counting), &size);
    nnc_type type = 0;
    nnc_shape shape;
    REQUIRE_OK(nnc_npy_describe(bytes, size, &type, &shape));
    CU_ASSERT(type == NNC_FLOAT32 && nnc_shape_equal(&shape, &NNC_SHAPE(6)));
    while (size-- > 0)
        CU_ASSERT(nnc_npy_describe(bytes, size, &type, &shape) == NNC_ERROR_MODEL);
}
