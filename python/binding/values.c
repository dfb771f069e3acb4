/* Statuses, text and tensors as Python objects. Arrays cross by the buffer protocol, so the module
 * works with any version of NumPy. */
#include "binding.h"

/* From this size on, a copy takes much longer than handing over the GIL. */
enum { LONG_COPY = 256 << 10 };

/* The struct module's letters for each type. Of two, the item size tells which one is meant. */
static const char *const letters[] = {
    [NNC_FLOAT16] = "e", [NNC_FLOAT32] = "f", [NNC_FLOAT64] = "d", [NNC_BOOL] = "?",
    [NNC_INT8] = "b",    [NNC_INT16] = "h",   [NNC_INT32] = "il",  [NNC_INT64] = "lq",
    [NNC_UINT8] = "B",   [NNC_UINT16] = "H",  [NNC_UINT32] = "IL", [NNC_UINT64] = "LQ",
};

static PyObject *dtypes[NNC_COUNT(letters)];
static PyObject *numpy_empty;
static PyObject *error_for_status;

static bool numpy_has(nnc_type type) {
    return type >= 0 && (size_t)type < NNC_COUNT(letters) && letters[type];
}

bool values_begin(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *errors = numpy ? PyImport_ImportModule("nncore.errors") : NULL;
    bool ok = errors && (numpy_empty = PyObject_GetAttrString(numpy, "empty")) &&
              (error_for_status = PyObject_GetAttrString(errors, "error_for_status"));
    for (nnc_type type = 0; ok && (size_t)type < NNC_COUNT(letters); type++)
        if (numpy_has(type))
            ok = (dtypes[type] = PyObject_CallMethod(numpy, "dtype", "s", nnc_type_name(type)));
    Py_XDECREF(errors);
    Py_XDECREF(numpy);
    return ok;
}

PyObject *raise_error(nnc_status status, PyObject *message) {
    PyObject *error = PyObject_CallFunction(error_for_status, "iN", status, message);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *raise_status(nnc_status status) {
    return raise_error(status, text_from(nnc_last_error()));
}

PyObject *none_or_raise(nnc_status status) {
    return status == NNC_OK ? Py_NewRef(Py_None) : raise_status(status);
}

PyObject *text_from(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

PyObject *appended(PyObject *list, PyObject *item) {
    if (list && (!item || PyList_Append(list, item) != 0))
        Py_CLEAR(list);
    Py_XDECREF(item);
    return list;
}

static PyObject *tuple_from(const nnc_shape *shape) {
    PyObject *tuple = PyTuple_New(shape->rank);
    for (int64_t axis = 0; tuple && axis < shape->rank; axis++) {
        PyObject *dim = PyLong_FromLongLong(shape->dims[axis]);
        if (!dim || PyTuple_SetItem(tuple, axis, dim) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *array_from(const nnc_tensor *tensor, const void *data) {
    if (!numpy_has(tensor->type))
        return raise_error(NNC_ERROR_UNSUPPORTED,
                           PyUnicode_FromFormat("'%s' is %s, which NumPy does not have",
                                                tensor->name, nnc_type_name(tensor->type)));
    PyObject *shape = tuple_from(&tensor->shape);
    PyObject *array =
        shape ? PyObject_CallFunctionObjArgs(numpy_empty, shape, dtypes[tensor->type], NULL) : NULL;
    Py_XDECREF(shape);
    Py_buffer view;
    if (!array || PyObject_GetBuffer(array, &view, PyBUF_WRITABLE) != 0) {
        Py_XDECREF(array);
        return NULL;
    }
    PyThreadState *saved_thread = view.len >= LONG_COPY ? PyEval_SaveThread() : NULL;
    if (view.len)
        memcpy(view.buf, data, (size_t)view.len);
    if (saved_thread)
        PyEval_RestoreThread(saved_thread);
    PyBuffer_Release(&view);
    return array;
}

static bool holds(const Py_buffer *view, nnc_type type) {
    const char *format = view->format;
    const size_t size = nnc_type_size(type);
    return format && format[0] && !format[1] && strchr(letters[type], format[0]) &&
           (size_t)view->itemsize == size && !((uintptr_t)view->buf & (size - 1)) &&
           view->ndim <= NNC_MAX_RANK;
}

bool borrow_elements(PyObject *object, nnc_type type, Py_buffer *view, nnc_shape *shape) {
    if (!numpy_has(type) ||
        PyObject_GetBuffer(object, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
        PyErr_Clear();
        return false;
    }
    if (!holds(view, type)) {
        PyBuffer_Release(view);
        return false;
    }
    *shape = (nnc_shape){view->ndim};
    for (int axis = 0; axis < view->ndim; axis++)
        shape->dims[axis] = view->shape[axis];
    return true;
}
