/* Runtimes, and what they have loaded. */
#include "binding.h"

#include <nncore/inventory.h>

#define RUNTIME "nncore.Runtime"

int to_runtime(PyObject *capsule, nnc_runtime **runtime) {
    return (*runtime = PyCapsule_GetPointer(capsule, RUNTIME)) != NULL;
}

static void destroy_runtime(PyObject *capsule) {
    nnc_runtime_destroy(PyCapsule_GetPointer(capsule, RUNTIME));
}

/* Not through Python's logging: any thread may log, while the one that has the GIL waits for it. */
static void log_line(void *user, int32_t level, const char *message) {
    (void)user;
    fprintf(stderr, "nncore: %s%s\n", level == NNC_LOG_WARNING ? "warning: " : "", message);
}

static PyObject *create_runtime(const char *const *settings, const char *config_file) {
    const nnc_runtime_options options = {.struct_size = sizeof options,
                                         .config_file = config_file,
                                         .settings = settings,
                                         .log = log_line,
                                         .settings_origin = "the program's settings"};
    nnc_runtime *runtime = NULL;
    const nnc_status status = nnc_runtime_create(&options, &runtime);
    if (status != NNC_OK)
        return raise_status(status);
    PyObject *capsule = PyCapsule_New(runtime, RUNTIME, destroy_runtime);
    if (!capsule)
        nnc_runtime_destroy(runtime);
    return capsule;
}

static PyObject *open_runtime(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *list = NULL;
    const char *config_file = NULL;
    if (!PyArg_ParseTuple(arguments, "O!y", &PyList_Type, &list, &config_file))
        return NULL;
    const Py_ssize_t count = PyList_Size(list);
    const char **settings = PyMem_Calloc((size_t)count + 1, sizeof *settings);
    if (!settings)
        return PyErr_NoMemory();
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < count; i++)
        ok = PyArg_Parse(PyList_GetItem(list, i), "y", &settings[i]);
    PyObject *runtime = ok ? create_runtime(settings, *config_file ? config_file : NULL) : NULL;
    PyMem_Free(settings);
    return runtime;
}

static PyObject *settings(PyObject *module, PyObject *capsule) {
    (void)module;
    nnc_runtime *runtime = NULL;
    PyObject *list = to_runtime(capsule, &runtime) ? PyList_New(0) : NULL;
    const nnc_setting *entry = NULL;
    for (size_t i = 0; list && (entry = nnc_runtime_setting(runtime, i)); i++)
        list = appended(list, Py_BuildValue("NN", text_from(entry->key), text_from(entry->value)));
    return list;
}

static PyObject *describe_target(nnc_runtime *runtime, const char *name) {
    const nnc_target_info *info = NULL;
    nnc_status status;
    WITHOUT_GIL(status, nnc_runtime_probe_target(runtime, name, &info));
    PyObject *description = text_from(status == NNC_OK ? info->description : nnc_last_error());
    return Py_BuildValue("szN", name, status == NNC_OK ? info->device_kind : NULL, description);
}

static PyObject *targets(PyObject *module, PyObject *capsule) {
    (void)module;
    nnc_runtime *runtime = NULL;
    PyObject *list = to_runtime(capsule, &runtime) ? PyList_New(0) : NULL;
    const nnc_feature *feature = NULL;
    for (size_t i = 0; list && (feature = nnc_runtime_feature(runtime, i)); i++)
        if (strcmp(feature->kind, "target") == 0)
            list = appended(list, describe_target(runtime, feature->name));
    return list;
}

PyMethodDef runtime_functions[] = {
    {"open_runtime", open_runtime, METH_VARARGS},
    {"settings", settings, METH_O},
    {"targets", targets, METH_O},
    {NULL},
};
