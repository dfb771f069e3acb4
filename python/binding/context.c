/* Contexts: running, and state. */
#include "binding.h"

#define CONTEXT "nncore.Context"

typedef struct runner {
    nnc_context *context;
    PyObject *graph; /* kept for as long as the context */
    size_t input_count;
    /* For each input of the run under way. */
    Py_buffer *views;
    nnc_shape shapes[];
} runner;

static int to_runner(PyObject *capsule, runner **self) {
    return (*self = PyCapsule_GetPointer(capsule, CONTEXT)) != NULL;
}

static void release(runner *self) {
    nnc_context_destroy(self->context);
    Py_DECREF(self->graph);
    PyMem_Free(self);
}

static void destroy_runner(PyObject *capsule) {
    release(PyCapsule_GetPointer(capsule, CONTEXT));
}

static PyObject *create_context(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *owner = NULL;
    nnc_graph *graph = NULL;
    int graphs_own = 0;
    if (!PyArg_ParseTuple(arguments, "Op", &owner, &graphs_own) || !to_graph(owner, &graph))
        return NULL;
    const size_t count = nnc_graph_input_count(graph);
    runner *self = PyMem_Malloc(sizeof *self + count * (sizeof(nnc_shape) + sizeof(Py_buffer)));
    if (!self)
        return PyErr_NoMemory();
    *self = (runner){graphs_own ? nnc_graph_context(graph) : NULL, Py_NewRef(owner), count,
                     (Py_buffer *)(self->shapes + count)};
    nnc_status status = NNC_OK;
    if (!self->context)
        WITHOUT_GIL(status, nnc_context_create(graph, &self->context));
    PyObject *capsule =
        status == NNC_OK ? PyCapsule_New(self, CONTEXT, destroy_runner) : raise_status(status);
    if (!capsule)
        release(self);
    return capsule;
}

/* ---- Running ---- */

static bool has_these_shapes(const runner *self) {
    for (size_t i = 0; i < self->input_count; i++)
        if (!nnc_shape_equal(&self->shapes[i], &nnc_context_input_tensor(self->context, i)->shape))
            return false;
    return true;
}

static nnc_status bind_and_run(const runner *self) {
    if (!has_these_shapes(self))
        NNC_TRY(nnc_context_set_input_shapes(self->context, self->shapes));
    for (size_t i = 0; i < self->input_count; i++) {
        const nnc_binding memory = {sizeof memory, self->views[i].buf, (size_t)self->views[i].len};
        if (memory.size)
            NNC_TRY(nnc_context_bind_input(self->context, i, &memory));
    }
    return nnc_context_run(self->context);
}

/* An output may be one of the inputs, so this comes before they are unbound. */
static PyObject *copy_outputs(const runner *self, PyObject *wanted) {
    PyObject *list = PyList_New(0);
    for (Py_ssize_t i = 0; list && i < PyTuple_Size(wanted); i++) {
        const nnc_tensor *tensor = NULL;
        const void *data =
            nnc_context_output(self->context, PyLong_AsSize_t(PyTuple_GetItem(wanted, i)), &tensor);
        list = appended(list, tensor ? array_from(tensor, data)
                                     : PyErr_Format(PyExc_IndexError, "there is no such output"));
    }
    return list;
}

static PyObject *run_borrowed(const runner *self, PyObject *wanted) {
    const bool watching = interrupts_watch(self->context);
    nnc_status status;
    WITHOUT_GIL(status, bind_and_run(self));
    if (watching)
        interrupts_unwatch();
    PyObject *outputs = status == NNC_OK ? copy_outputs(self, wanted) : raise_status(status);
    for (size_t i = 0; i < self->input_count; i++)
        nnc_context_bind_input(self->context, i, NULL);
    return outputs;
}

static PyObject *run(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    (void)module;
    runner *self = NULL;
    if (count != 3 || !to_runner(arguments[0], &self) || !PyTuple_Check(arguments[2]) ||
        PyList_Size(arguments[1]) != (Py_ssize_t)self->input_count)
        return PyErr_Format(PyExc_TypeError, "expected a context, its inputs and output numbers");
    size_t borrowed = 0;
    while (borrowed < self->input_count &&
           borrow_elements(PyList_GetItem(arguments[1], (Py_ssize_t)borrowed),
                           nnc_context_input_tensor(self->context, borrowed)->type,
                           &self->views[borrowed], &self->shapes[borrowed]))
        borrowed++;
    PyObject *outputs =
        borrowed == self->input_count ? run_borrowed(self, arguments[2]) : Py_NewRef(Py_None);
    while (borrowed)
        PyBuffer_Release(&self->views[--borrowed]);
    return outputs;
}

static PyObject *cancel(PyObject *module, PyObject *capsule) {
    (void)module;
    runner *self = NULL;
    if (!to_runner(capsule, &self))
        return NULL;
    nnc_context_cancel(self->context);
    Py_RETURN_NONE;
}

/* ---- State ---- */

static PyObject *read_state(PyObject *module, PyObject *arguments) {
    (void)module;
    runner *self = NULL;
    Py_ssize_t index = 0;
    if (!PyArg_ParseTuple(arguments, "O&n", to_runner, &self, &index))
        return NULL;
    const nnc_tensor *tensor = NULL;
    const void *data = NULL;
    const nnc_status status = nnc_context_read_state(self->context, (size_t)index, &tensor, &data);
    return status == NNC_OK ? array_from(tensor, data) : raise_status(status);
}

static PyObject *write_state(PyObject *module, PyObject *arguments) {
    (void)module;
    runner *self = NULL;
    nnc_graph *graph = NULL;
    Py_ssize_t index = 0;
    PyObject *value = NULL;
    if (!PyArg_ParseTuple(arguments, "O&nO", to_runner, &self, &index, &value) ||
        !to_graph(self->graph, &graph))
        return NULL;
    const nnc_tensor *declared = nnc_graph_state(graph, (size_t)index);
    Py_buffer view;
    nnc_shape shape;
    if (!declared || !borrow_elements(value, declared->type, &view, &shape))
        return PyErr_Format(PyExc_TypeError, "expected a dense array of the state's type");
    const nnc_status status =
        nnc_context_write_state(self->context, (size_t)index, &shape, view.buf, (size_t)view.len);
    PyBuffer_Release(&view);
    return none_or_raise(status);
}

static PyObject *reset_state(PyObject *module, PyObject *capsule) {
    (void)module;
    runner *self = NULL;
    if (!to_runner(capsule, &self))
        return NULL;
    nnc_context_reset_state(self->context);
    Py_RETURN_NONE;
}

static PyObject *truncate_state(PyObject *module, PyObject *arguments) {
    (void)module;
    runner *self = NULL;
    long long length = 0;
    if (!PyArg_ParseTuple(arguments, "O&L", to_runner, &self, &length))
        return NULL;
    return none_or_raise(nnc_context_truncate_state(self->context, length));
}

PyMethodDef context_functions[] = {
    {"create_context", create_context, METH_VARARGS},
    {"run", (PyCFunction)(void (*)(void))run, METH_FASTCALL},
    {"cancel", cancel, METH_O},
    {"read_state", read_state, METH_VARARGS},
    {"write_state", write_state, METH_VARARGS},
    {"reset_state", reset_state, METH_O},
    {"truncate_state", truncate_state, METH_VARARGS},
    {NULL},
};
