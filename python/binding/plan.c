/* Memory plans, of a graph and of a list of lifetimes. */
#include "binding.h"

#include "plan/picture.h"

#include <nncore/report.h>

#include <stdlib.h>

static PyObject *draw(const char *title, const nnc_plan_problem *problem, const nnc_plan *plan) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return PyErr_NoMemory();
    const bool drawn = draw_plan(stream, title, problem, plan, NULL) && !ferror(stream);
    PyObject *svg = fclose(stream) == 0 && drawn ? text_from(text) : PyErr_NoMemory();
    free(text);
    return svg;
}

static PyObject *describe_placements(const nnc_plan_problem *problem, const nnc_plan *plan) {
    PyObject *list = PyList_New(0);
    for (uint32_t i = 0; list && i < problem->buffer_count; i++) {
        const nnc_plan_buffer *buffer = buffer_of(problem, i);
        const nnc_placement place = plan->placements[i];
        list = appended(list, Py_BuildValue("NIIKLK", text_from(buffer->name), buffer->first,
                                            buffer->last + 1,
                                            (unsigned long long)buffer_bytes(problem, buffer),
                                            place.arena == NNC_NO_ARENA ? -1LL : place.arena,
                                            (unsigned long long)place.offset));
    }
    return list;
}

static PyObject *describe_plan(const char *title, const nnc_plan_problem *problem,
                               const nnc_plan *plan) {
    PyObject *svg = draw(title, problem, plan);
    return svg ? Py_BuildValue("sKKKNNN", plan->planner, (unsigned long long)plan->arena_bytes,
                               (unsigned long long)plan->lower_bound_bytes,
                               (unsigned long long)plan->naive_bytes,
                               PyBool_FromLong(plan->optimal), svg,
                               describe_placements(problem, plan))
               : NULL;
}

/* ---- Of a graph ---- */

static PyObject *describe_targets(const nnc_report *report) {
    PyObject *list = PyList_New(0);
    for (uint32_t i = 0; list && i < report->target_count; i++)
        list = appended(list, Py_BuildValue("sK", report->targets[i]->target,
                                            (unsigned long long)report->targets[i]->node_count));
    return list;
}

static PyObject *report(PyObject *module, PyObject *arguments) {
    (void)module;
    nnc_graph *graph = NULL;
    const char *title = NULL;
    if (!PyArg_ParseTuple(arguments, "O&y", to_graph, &graph, &title))
        return NULL;
    const nnc_report *made = NULL;
    nnc_status status;
    WITHOUT_GIL(status, nnc_report_create(graph, &made));
    if (status != NNC_OK)
        return raise_status(status);
    PyObject *plan = describe_plan(title, made->problem, made->plan);
    PyObject *result = plan ? Py_BuildValue("NKKKKNN", plan, (unsigned long long)made->weight_bytes,
                                            (unsigned long long)made->workspace_bytes,
                                            (unsigned long long)made->input_bytes,
                                            (unsigned long long)made->output_bytes,
                                            PyBool_FromLong(made->partial), describe_targets(made))
                            : NULL;
    nnc_report_destroy(made);
    return result;
}

/* ---- Of lifetimes ---- */

/* Lets Python's signal handlers run during a search, and stops it if one raises an exception. */
static int32_t check_signals(void *user, const nnc_plan_progress *progress) {
    (void)user;
    (void)progress;
    const PyGILState_STATE gil = PyGILState_Ensure();
    const bool goes_on = !PyErr_Occurred() && PyErr_CheckSignals() == 0;
    PyGILState_Release(gil);
    return goes_on;
}

static bool read_lifetime(PyObject *item, nnc_plan_buffer *buffer) {
    unsigned long long size = 0;
    if (!PyArg_ParseTuple(item, "sIIK", &buffer->name, &buffer->first, &buffer->last, &size))
        return false;
    buffer->last--;
    buffer->size = size;
    return true;
}

static PyObject *solve(nnc_runtime *runtime, const nnc_plan_problem *problem,
                       const nnc_plan_options *options) {
    nnc_plan *made = NULL;
    nnc_status status;
    WITHOUT_GIL(status, nnc_plan_create(runtime, problem, options, &made));
    PyObject *result = NULL;
    if (!PyErr_Occurred())
        result =
            status == NNC_OK ? describe_plan("Lifetimes", problem, made) : raise_status(status);
    nnc_plan_destroy(made);
    return result;
}

static PyObject *plan(PyObject *module, PyObject *arguments) {
    (void)module;
    nnc_runtime *runtime = NULL;
    PyObject *lifetimes = NULL;
    unsigned long long alignment = 0;
    unsigned long long capacity = 0;
    nnc_plan_options options = {.struct_size = sizeof options, .observer = check_signals};
    if (!PyArg_ParseTuple(arguments, "O&O!KKd", to_runtime, &runtime, &PyTuple_Type, &lifetimes,
                          &alignment, &capacity, &options.time_limit))
        return NULL;
    options.capacity = capacity;
    const uint32_t count = (uint32_t)PyTuple_Size(lifetimes);
    nnc_plan_buffer *buffers = PyMem_Calloc(count, sizeof *buffers);
    if (!buffers)
        return PyErr_NoMemory();
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++)
        ok = read_lifetime(PyTuple_GetItem(lifetimes, i), &buffers[i]);
    const nnc_plan_memory memory = {.name = "memory", .alignment = alignment};
    const nnc_plan_problem problem = {.struct_size = sizeof problem,
                                      .buffer_stride = sizeof *buffers,
                                      .buffer_count = count,
                                      .buffers = buffers,
                                      .memory_stride = sizeof memory,
                                      .memory_count = 1,
                                      .memories = &memory};
    PyObject *result = ok ? solve(runtime, &problem, &options) : NULL;
    PyMem_Free(buffers);
    return result;
}

PyMethodDef plan_functions[] = {
    {"report", report, METH_VARARGS},
    {"plan", plan, METH_VARARGS},
    {NULL},
};
