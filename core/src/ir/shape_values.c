/* Telling and making shape values. */
#include "ir/shape_values.h"

#include "ir/build.h"
#include "ir/fold_order.h"
#include "ir/identity.h"

bool could_be_shape_value(const nnc_tensor *tensor) {
    return nnc_tensor_is_constant(tensor) && !nnc_tensor_is_quantized(tensor) &&
           nnc_shape_count(&tensor->shape) <= SHAPE_VALUE_COUNT;
}

bool is_shape_value(const nnc_tensor *tensor) {
    if (!could_be_shape_value(tensor) || tensor->producer)
        return false;
    const tensor_state *holder = holder_of(tensor);
    return graph_is_working(holder->graph) && !holder->view.producer && !holder->fill;
}

nnc_status make_shape_value(tensor_state *tensor, const void *elements) {
    tensor->view.kind = NNC_TENSOR_CONSTANT;
    NNC_TRY(graph_copy_elements(tensor->graph, elements, nnc_tensor_bytes(&tensor->view),
                                &tensor->data));
    return identify_stored(tensor, false);
}
