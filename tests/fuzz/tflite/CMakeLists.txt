# The target is the one for ONNX, which takes any format; only the seeds differ.
file(GLOB models ${PROJECT_SOURCE_DIR}/tests/plugins/format_tflite/cases/*/model.tflite)
nncore_add_fuzzer(tflite SOURCES ../onnx/onnx.c SEEDS ${models})
