/* The module nncore._native: the C API, call for call, for the package's own use. Runtimes, graphs
 * and contexts are capsules. nncore/_native.pyi gives each function's types and contract. */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <nncore/nncore.h>
#include <nncore/util.h>

/* Sets `status` to the call's, and lets other Python threads run meanwhile. */
#define WITHOUT_GIL(status, call)                                                                  \
    do {                                                                                           \
        PyThreadState *saved_thread = PyEval_SaveThread();                                         \
        (status) = (call);                                                                         \
        PyEval_RestoreThread(saved_thread);                                                        \
    } while (0)

/* ---- values.c ---- */

bool values_begin(void);
/* Raises the exception for a failure, and returns NULL. Takes the message's reference. */
PyObject *raise_error(nnc_status status, PyObject *message);
/* The same, with the library's message. */
PyObject *raise_status(nnc_status status);
PyObject *none_or_raise(nnc_status status);
/* Bytes that are not UTF-8 become U+FFFD, and NULL becomes None. */
PyObject *text_from(const char *text);
/* Takes the item's reference. If that or the list is NULL, or appending fails, releases both and
 * returns NULL. So a list is built with one check, at the end. */
PyObject *appended(PyObject *list, PyObject *item);
/* A new NumPy array with a copy of the elements. */
PyObject *array_from(const nnc_tensor *tensor, const void *data);
/* Borrows an object's elements if they are dense, aligned and of this type. Raises nothing. */
bool borrow_elements(PyObject *object, nnc_type type, Py_buffer *view, nnc_shape *shape);

/* ---- interrupts.c ---- */

bool interrupts_begin(void);
/* In between these, SIGINT on top of Python's own handling cancels the context's run. Only the main
 * thread runs Python's handlers, so on another the first returns false, and the second is not due.
 */
bool interrupts_watch(nnc_context *context);
void interrupts_unwatch(void);

/* ---- The module's functions, by file ---- */

/* Converters for PyArg_ParseTuple's "O&". */
int to_runtime(PyObject *capsule, nnc_runtime **runtime);
int to_graph(PyObject *capsule, nnc_graph **graph);

extern PyMethodDef runtime_functions[];
extern PyMethodDef graph_functions[];
extern PyMethodDef context_functions[];
extern PyMethodDef plan_functions[];
extern PyMethodDef generator_functions[];

#endif
