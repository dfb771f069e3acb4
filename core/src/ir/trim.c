/* Outputs whose length depends on the data: cut now if that is constant, else by each run. */
#include "ir/build.h"
#include "ir/ops/ops.h"

#include <nncore/util.h>

nnc_status graph_trim(nnc_graph *working, const nnc_tensor *padded, int64_t axis,
                      const nnc_tensor *count, const nnc_tensor **trimmed) {
    if (nnc_tensor_is_constant(count)) {
        const void *length = NULL;
        NNC_TRY(graph_require_value(working, count, &length));
        const nnc_node_spec slice = {.struct_size = sizeof slice,
                                     .version = 9,
                                     .op = "Slice",
                                     .input_count = 1,
                                     .output_count = 1,
                                     .attr_count = 3,
                                     .inputs = &padded,
                                     .attrs = NNC_LIST(nnc_attr, NNC_INTS("starts", 0),
                                                       NNC_INT_ARRAY("ends", 1, length),
                                                       NNC_INTS("axes", axis))};
        return ops_emit(working, &slice, trimmed);
    }
    tensor_state *stand_in = graph_clone_tensor(working, padded, NNC_TENSOR_COMPUTED);
    if (!stand_in)
        return NNC_ERROR_NO_MEMORY;
    stand_in->trim = pool_copy(working->pool, &(trim){padded, count, axis}, 1, sizeof(trim));
    *trimmed = &stand_in->view;
    return stand_in->trim ? NNC_OK : NNC_ERROR_NO_MEMORY;
}
