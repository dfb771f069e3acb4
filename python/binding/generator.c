/* Generators, one token at a time. */
#include "binding.h"

#include <nncore/generate.h>

#define GENERATOR "nncore.Generator"

static int to_generator(PyObject *capsule, nnc_generator **generator) {
    return (*generator = PyCapsule_GetPointer(capsule, GENERATOR)) != NULL;
}

static void destroy_generator(PyObject *capsule) {
    nnc_generator_destroy(PyCapsule_GetPointer(capsule, GENERATOR));
}

static PyObject *raise_failure(nnc_status status) {
    return raise_error(status, text_from(nnc_generator_error()));
}

static PyObject *create_generator(PyObject *module, PyObject *arguments) {
    (void)module;
    nnc_runtime *runtime = NULL;
    const char *folder = NULL;
    nnc_generator_options options = {sizeof options};
    if (!PyArg_ParseTuple(arguments, "O&yz", to_runtime, &runtime, &folder, &options.variant))
        return NULL;
    nnc_generator *generator = NULL;
    nnc_status status;
    WITHOUT_GIL(status, nnc_generator_create(runtime, folder, &options, &generator));
    if (status != NNC_OK)
        return raise_failure(status);
    PyObject *capsule = PyCapsule_New(generator, GENERATOR, destroy_generator);
    if (!capsule)
        nnc_generator_destroy(generator);
    return capsule;
}

static PyObject *encoder_input(PyObject *module, PyObject *capsule) {
    (void)module;
    nnc_generator *generator = NULL;
    if (!to_generator(capsule, &generator))
        return NULL;
    const nnc_tensor *input = nnc_generator_encoder_input(generator);
    return input ? Py_BuildValue("Ns", text_from(input->name), nnc_type_name(input->type))
                 : Py_NewRef(Py_None);
}

static PyObject *encode(PyObject *module, PyObject *arguments) {
    (void)module;
    nnc_generator *generator = NULL;
    PyObject *value = NULL;
    if (!PyArg_ParseTuple(arguments, "O&O", to_generator, &generator, &value))
        return NULL;
    const nnc_tensor *input = nnc_generator_encoder_input(generator);
    Py_buffer view;
    nnc_shape shape;
    if (!input || !borrow_elements(value, input->type, &view, &shape))
        return PyErr_Format(PyExc_TypeError, "expected a dense array of the encoder's type");
    nnc_status status;
    WITHOUT_GIL(status, nnc_generator_encode(generator, &shape, view.buf, (size_t)view.len));
    PyBuffer_Release(&view);
    return status == NNC_OK ? Py_NewRef(Py_None) : raise_failure(status);
}

static int32_t keep_token(void *place, int32_t token) {
    *(int32_t *)place = token;
    return false;
}

static PyObject *next_token(PyObject *module, PyObject *arguments) {
    (void)module;
    nnc_generator *generator = NULL;
    PyObject *prompt = NULL;
    unsigned long long top_k = 0;
    unsigned long long seed = 0;
    int32_t token = 0;
    nnc_generator_request request = {sizeof request, .on_token = keep_token, .user = &token};
    if (!PyArg_ParseTuple(arguments, "O&OfKfK", to_generator, &generator, &prompt,
                          &request.temperature, &top_k, &request.top_p, &seed))
        return NULL;
    Py_buffer view;
    nnc_shape shape;
    if (!borrow_elements(prompt, NNC_INT32, &view, &shape))
        return PyErr_Format(PyExc_TypeError, "expected a dense array of int32");
    request.prompt = view.buf;
    request.prompt_length = (size_t)nnc_shape_count(&shape);
    request.top_k = top_k;
    request.seed = seed;
    nnc_status status;
    WITHOUT_GIL(status, nnc_generator_run(generator, &request));
    PyBuffer_Release(&view);
    return status == NNC_OK ? Py_BuildValue("ii", token, nnc_generator_is_end(generator, token))
                            : raise_failure(status);
}

static PyObject *vector_from(nnc_type type, size_t count, const void *data) {
    return array_from(&(nnc_tensor){.type = type, .shape = NNC_SHAPE((int64_t)count)}, data);
}

static PyObject *tokens(PyObject *module, PyObject *capsule) {
    (void)module;
    nnc_generator *generator = NULL;
    if (!to_generator(capsule, &generator))
        return NULL;
    size_t count = 0;
    const int32_t *data = nnc_generator_tokens(generator, &count);
    return vector_from(NNC_INT32, count, data);
}

static PyObject *logits(PyObject *module, PyObject *capsule) {
    (void)module;
    nnc_generator *generator = NULL;
    if (!to_generator(capsule, &generator))
        return NULL;
    size_t count = 0;
    const float *data = nnc_generator_logits(generator, &count);
    return vector_from(NNC_FLOAT32, count, data);
}

static PyObject *reset_generator(PyObject *module, PyObject *capsule) {
    (void)module;
    nnc_generator *generator = NULL;
    if (!to_generator(capsule, &generator))
        return NULL;
    nnc_generator_reset(generator);
    Py_RETURN_NONE;
}

PyMethodDef generator_functions[] = {
    {"create_generator", create_generator, METH_VARARGS},
    {"encoder_input", encoder_input, METH_O},
    {"encode", encode, METH_VARARGS},
    {"next_token", next_token, METH_VARARGS},
    {"tokens", tokens, METH_O},
    {"logits", logits, METH_O},
    {"reset_generator", reset_generator, METH_O},
    {NULL},
};
