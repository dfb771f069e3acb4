nncore_add_test(quantization SOURCES quantization.c)
