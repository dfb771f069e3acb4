/* The module's entry point. */
#include "binding.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nncore._native", .m_size = -1};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = values_begin() && interrupts_begin() ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddFunctions(module, runtime_functions) ||
                   PyModule_AddFunctions(module, graph_functions) ||
                   PyModule_AddFunctions(module, context_functions) ||
                   PyModule_AddFunctions(module, plan_functions) ||
                   PyModule_AddFunctions(module, generator_functions) ||
                   PyModule_AddStringConstant(module, "VERSION", nnc_version())))
        Py_CLEAR(module);
    return module;
}
