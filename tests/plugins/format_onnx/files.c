/* Models in files: external data, and sizes past 4 GiB, in sparse files. */
#include "support/onnx_text.h"
#include "support/scratch.h"
#include "support/trial.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define FAR_OFFSET INT64_C(5000000001)

static void write_at(const char *name, int64_t offset, const void *bytes, size_t size) {
    const int file = open(scratch_path(name), O_WRONLY | O_CREAT, 0600);
    REQUIRE(file >= 0 && pwrite(file, bytes, size, offset) == (ssize_t)size && close(file) == 0);
}

static void make_link(const char *name, const char *target) {
    REQUIRE(symlink(target, scratch_path(name)) == 0);
}

/* Two floats. */
static void add_external(proto *graph, const char *name, const char *location, const char *offset) {
    proto tensor = {0};
    proto entry = {0};
    for (int i = 0; i < 2; i++) {
        proto_text(&entry, 1, i ? "offset" : "location");
        proto_text(&entry, 2, i ? offset : location);
        proto_nest(&tensor, 13, &entry);
    }
    proto_int(&tensor, 1, 2);
    proto_int(&tensor, 2, NNC_FLOAT32);
    proto_text(&tensor, 8, name);
    proto_int(&tensor, 14, 1);
    proto_nest(graph, 5, &tensor);
}

static proto external_model(const char *location, const char *offset) {
    proto graph = {0};
    add_external(&graph, "w", location, offset);
    return onnx_from_text("in x:float32:2; y = Add x w; out y;", &graph);
}

/* Succeeds if the model loads and has the weights 3 and 4. */
static nnc_status try_external(nnc_runtime *runtime, const char *location, const char *offset) {
    const proto model = external_model(location, offset);
    const char *path = scratch_write("model/m.onnx", model.bytes, model.size);
    free(model.bytes);
    nnc_graph *graph = NULL;
    NNC_TRY(nnc_graph_load(runtime, path, &graph));
    CU_ASSERT(gives(graph, "2:1,1", "2:4,5"));
    nnc_graph_destroy(graph);
    return NNC_OK;
}

TEST(external_data_stays_in_the_models_folder) {
    nnc_runtime *runtime = test_runtime(NULL);
    write_at("model/sub/w.bin", 3, NNC_LIST(float, 3, 4), 8);
    write_at("model2/w.bin", 3, NNC_LIST(float, 3, 4), 8);
    make_link("model/near", "sub/w.bin");
    make_link("model/sub/up", "..");
    make_link("model/far", "../model2");
    make_link("model/far_file", "../model2/w.bin");
    make_link("model/absolute", scratch_path("model2/w.bin"));
    make_link("model/two_links", "far_file");
    make_link("model/ring", "ring");
    REQUIRE_OK(try_external(runtime, "sub/w.bin", "3"));
    REQUIRE_OK(try_external(runtime, "./near", "3"));
    const char *const outside[] = {"../model2/w.bin",
                                   "./../model2/w.bin",
                                   "sub/../../model2/w.bin",
                                   "far/w.bin",
                                   "far_file",
                                   "absolute",
                                   "two_links",
                                   "sub/up/../model2/w.bin",
                                   scratch_path("model2/w.bin")};
    for (size_t i = 0; i < NNC_COUNT(outside); i++)
        CHECK_FAILS(try_external(runtime, outside[i], "3"), NNC_ERROR_MODEL,
                    "leaves the model's folder");
    CHECK_FAILS(try_external(runtime, "gone.bin", "0"), NNC_ERROR_IO,
                "tensor 'w': gone.bin: cannot open");
    CHECK_FAILS(try_external(runtime, "ring", "0"), NNC_ERROR_IO, "ring: cannot open");
    CHECK_FAILS(try_external(runtime, "", "0"), NNC_ERROR_MODEL, "has no location");
    CHECK_FAILS(try_external(runtime, "sub", "0"), NNC_ERROR_IO, "a folder");
    CHECK_FAILS(try_external(runtime, "near", "4"), NNC_ERROR_MODEL, "near is truncated");
    CHECK_FAILS(try_external(runtime, "near", "-1"), NNC_ERROR_MODEL, "not a size");
    nnc_graph *graph = NULL;
    CHECK_FAILS(load_proto(runtime, external_model("near", "3"), &graph), NNC_ERROR_UNSUPPORTED,
                "has no folder");
    CHECK_FAILS(nnc_graph_load(runtime, scratch_path("none.onnx"), &graph), NNC_ERROR_IO,
                "none.onnx: cannot open");
    nnc_runtime_destroy(runtime);
}

TEST(the_folder_is_that_of_the_path_which_the_application_gave) {
    nnc_runtime *runtime = test_runtime(NULL);
    nnc_graph *graph = NULL;
    write_at("model/own.bin", 0, NNC_LIST(float, 3, 4), 8);
    REQUIRE_OK(try_external(runtime, "own.bin", "0"));
    make_link("alias", "model");
    REQUIRE_OK(nnc_graph_load(runtime, scratch_path("alias/m.onnx"), &graph));
    CU_ASSERT(gives(graph, "2:1,1", "2:4,5"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

/* Loads a model from a snapshot in which it is a link to a blob. */
static nnc_status try_snapshot(nnc_runtime *runtime, const char *location) {
    const proto model = external_model(location, "0");
    scratch_write("hub/blobs/m", model.bytes, model.size);
    free(model.bytes);
    nnc_graph *graph = NULL;
    NNC_TRY(nnc_graph_load(runtime, scratch_path("hub/snapshots/1/m.onnx"), &graph));
    CU_ASSERT(gives(graph, "2:1,1", "2:4,5"));
    nnc_graph_destroy(graph);
    return NNC_OK;
}

TEST(links_may_lead_to_blobs_beside_the_models_own_and_nowhere_else) {
    nnc_runtime *runtime = test_runtime(NULL);
    const char *const files[] = {"hub/blobs/w", "hub/blobs/deep/w", "hub/blobs2/w", "hub/token"};
    for (size_t i = 0; i < NNC_COUNT(files); i++)
        write_at(files[i], 0, NNC_LIST(float, 3, 4), 8);
    make_link("hub/snapshots/1/m.onnx", "../../blobs/m");
    make_link("hub/snapshots/1/data", "../../blobs/w");
    make_link("hub/snapshots/1/sub/data", "../../../blobs/w");
    make_link("hub/snapshots/2/data", "../../blobs/w");
    make_link("hub/snapshots/1/all", "../../blobs");
    make_link("hub/snapshots/1/deep", "../../blobs/deep/w");
    make_link("hub/snapshots/1/alike", "../../blobs2/w");
    make_link("hub/snapshots/1/onward", "../../blobs/link");
    make_link("hub/blobs/link", "../token");
    REQUIRE_OK(try_snapshot(runtime, "data"));
    REQUIRE_OK(try_snapshot(runtime, "sub/data"));
    const char *const outside[] = {"../../blobs/w", "./../../blobs/w", "./../2/data", "all/w",
                                   "deep",          "alike",           "onward"};
    for (size_t i = 0; i < NNC_COUNT(outside); i++)
        CHECK_FAILS(try_snapshot(runtime, outside[i]), NNC_ERROR_MODEL,
                    "leaves the model's folder");
    CHECK_FAILS(try_snapshot(runtime, "w"), NNC_ERROR_IO, "w: cannot open");
    nnc_runtime_destroy(runtime);
}

TEST(tensors_share_external_files) {
    nnc_runtime *runtime = test_runtime(NULL);
    proto weights = {0};
    write_at("shared/first.bin", 0, NNC_LIST(float, 1, 2, 3, 4), 16);
    write_at("shared/second.bin", 0, NNC_LIST(float, 5, 6), 8);
    add_external(&weights, "a", "first.bin", "0");
    add_external(&weights, "b", "second.bin", "0");
    add_external(&weights, "c", "first.bin", "8");
    const proto model = onnx_from_text("y = Concat a b c axis=0; out y;", &weights);
    nnc_graph *graph = NULL;
    REQUIRE_OK(
        nnc_graph_load(runtime, scratch_write("shared/m.onnx", model.bytes, model.size), &graph));
    free(model.bytes);
    CU_ASSERT(gives(graph, "", "6:1,2,5,6,3,4"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}

TEST(files_may_be_larger_than_4_gib) {
    nnc_runtime *runtime = test_runtime(NULL);
    write_at("model/w.bin", FAR_OFFSET, NNC_LIST(float, 3, 4), 8);
    if (sizeof(size_t) < sizeof(int64_t)) {
        CHECK_FAILS(try_external(runtime, "w.bin", "5000000001"), NNC_ERROR_LIMIT,
                    "too large for this machine's addresses");
        nnc_runtime_destroy(runtime);
        return;
    }
    REQUIRE_OK(try_external(runtime, "w.bin", "5000000001"));

    /* A doc_string of that length, ahead of the graph. */
    static const char head[] = "\x08\x0a\x32\x81\xe4\x97\xd0\x12";
    const proto model = onnx_from_text("in x:float32:2; y = Add x 3; out y;", NULL);
    write_at("big.onnx", 0, head, strlen(head));
    write_at("big.onnx", (int64_t)strlen(head) + FAR_OFFSET, model.bytes, model.size);
    free(model.bytes);
    nnc_graph *graph = NULL;
    REQUIRE_OK(nnc_graph_load(runtime, scratch_path("big.onnx"), &graph));
    CU_ASSERT(gives(graph, "2:1,2", "2:4,5"));
    nnc_graph_destroy(graph);
    nnc_runtime_destroy(runtime);
}
