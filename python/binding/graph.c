/* Graphs: loading, describing and finalizing. */
#include "binding.h"

#define GRAPH "nncore.Graph"

int to_graph(PyObject *capsule, nnc_graph **graph) {
    return (*graph = PyCapsule_GetPointer(capsule, GRAPH)) != NULL;
}

/* The capsule's context is the path, or the bytes that the graph borrows. */
static void destroy_graph(PyObject *capsule) {
    nnc_graph_destroy(PyCapsule_GetPointer(capsule, GRAPH));
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

static PyObject *load(PyObject *module, PyObject *arguments) {
    (void)module;
    nnc_runtime *runtime = NULL;
    PyObject *source = NULL;
    int is_path = 0;
    char *bytes = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "O&Sp", to_runtime, &runtime, &source, &is_path) ||
        PyBytes_AsStringAndSize(source, &bytes, is_path ? NULL : &size) != 0)
        return NULL;
    nnc_graph *graph = NULL;
    nnc_status status;
    WITHOUT_GIL(status, is_path ? nnc_graph_load(runtime, bytes, &graph)
                                : nnc_graph_load_memory(runtime, bytes, (size_t)size, &graph));
    if (status != NNC_OK)
        return raise_status(status);
    PyObject *capsule = PyCapsule_New(graph, GRAPH, destroy_graph);
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(source));
    else
        nnc_graph_destroy(graph);
    return capsule;
}

static PyObject *set(PyObject *module, PyObject *arguments) {
    (void)module;
    nnc_graph *graph = NULL;
    const char *key = NULL;
    const char *value = NULL;
    if (!PyArg_ParseTuple(arguments, "O&ss", to_graph, &graph, &key, &value))
        return NULL;
    return none_or_raise(nnc_graph_set(graph, key, value));
}

/* ---- Descriptions ---- */

/* The inputs, the outputs or the state. */
typedef struct tensor_role {
    const nnc_tensor *(*tensor)(const nnc_graph *graph, size_t index);
    const char *(*symbol)(const nnc_graph *graph, size_t index, int64_t axis); /* may be NULL */
} tensor_role;

static PyObject *describe_shape(const nnc_graph *graph, tensor_role role, size_t index) {
    const nnc_shape *shape = &role.tensor(graph, index)->shape;
    PyObject *dims = shape->rank < 0 ? Py_NewRef(Py_None) : PyList_New(0);
    for (int64_t axis = 0; dims && axis < shape->rank; axis++)
        dims =
            appended(dims, shape->dims[axis] >= 0
                               ? PyLong_FromLongLong(shape->dims[axis])
                               : text_from(role.symbol ? role.symbol(graph, index, axis) : NULL));
    return dims;
}

static PyObject *describe_quantization(const nnc_quantization *quantization) {
    PyObject *pairs = PyList_New(0);
    for (size_t i = 0; pairs && i < quantization->count; i++)
        pairs = appended(pairs, Py_BuildValue("di", (double)quantization->scales[i],
                                              quantization->zero_points[i]));
    return pairs;
}

static PyObject *describe_tensors(const nnc_graph *graph, tensor_role role) {
    PyObject *list = PyList_New(0);
    const nnc_tensor *tensor = NULL;
    for (size_t i = 0; list && (tensor = role.tensor(graph, i)); i++)
        list = appended(list,
                        Py_BuildValue("NsNNL", text_from(tensor->name), nnc_type_name(tensor->type),
                                      describe_shape(graph, role, i),
                                      describe_quantization(&tensor->quantization),
                                      (long long)tensor->quantization.axis));
    return list;
}

static PyObject *describe(PyObject *module, PyObject *capsule) {
    (void)module;
    static const tensor_role roles[] = {{nnc_graph_input, nnc_graph_input_symbol},
                                        {nnc_graph_output, nnc_graph_output_symbol},
                                        {nnc_graph_state}};
    nnc_graph *graph = NULL;
    PyObject *lists = to_graph(capsule, &graph) ? PyList_New(0) : NULL;
    for (size_t i = 0; lists && i < NNC_COUNT(roles); i++)
        lists = appended(lists, describe_tensors(graph, roles[i]));
    return lists;
}

static PyObject *metadata(PyObject *module, PyObject *capsule) {
    (void)module;
    nnc_graph *graph = NULL;
    PyObject *list = to_graph(capsule, &graph) ? PyList_New(0) : NULL;
    const nnc_metadata *entry = NULL;
    for (size_t i = 0; list && (entry = nnc_graph_metadata(graph, i)); i++)
        list = appended(list, Py_BuildValue("Ny#i", text_from(entry->key), entry->value,
                                            (Py_ssize_t)entry->size, entry->standard));
    return list;
}

/* ---- Finalizing ----
 * A finalized graph stays as it is, so that Python can start again after an interruption. */

static int to_shape(PyObject *dims, nnc_shape *shape) {
    *shape = (nnc_shape){PyTuple_Size(dims)};
    for (int64_t axis = 0; axis < shape->rank && axis < NNC_MAX_RANK && !PyErr_Occurred(); axis++)
        shape->dims[axis] = PyLong_AsLongLong(PyTuple_GetItem(dims, axis));
    return !PyErr_Occurred();
}

static PyObject *set_input_shape(PyObject *module, PyObject *arguments) {
    (void)module;
    nnc_graph *graph = NULL;
    Py_ssize_t index = 0;
    nnc_shape shape;
    if (!PyArg_ParseTuple(arguments, "O&nO&", to_graph, &graph, &index, to_shape, &shape))
        return NULL;
    return none_or_raise(nnc_graph_context(graph)
                             ? NNC_OK
                             : nnc_graph_set_input_shape(graph, (size_t)index, &shape));
}

static PyObject *finalize(PyObject *module, PyObject *capsule) {
    (void)module;
    nnc_graph *graph = NULL;
    if (!to_graph(capsule, &graph))
        return NULL;
    nnc_status status;
    WITHOUT_GIL(status, nnc_graph_context(graph) ? NNC_OK : nnc_graph_finalize(graph));
    return none_or_raise(status);
}

PyMethodDef graph_functions[] = {
    {"load", load, METH_VARARGS},
    {"set", set, METH_VARARGS},
    {"describe", describe, METH_O},
    {"metadata", metadata, METH_O},
    {"set_input_shape", set_input_shape, METH_VARARGS},
    {"finalize", finalize, METH_O},
    {NULL},
};
