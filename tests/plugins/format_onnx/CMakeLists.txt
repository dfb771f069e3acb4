nncore_add_test(format_onnx SOURCES reading.c files.c)
