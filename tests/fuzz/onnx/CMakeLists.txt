# The seeds are some of the models that the tests write when NNCORE_SEED_DIR names a folder.
nncore_add_fuzzer(onnx SOURCES onnx.c)
