file(GLOB models ${PROJECT_SOURCE_DIR}/tests/plugins/format_tflite/cases/*/model.tflite)
nncore_add_fuzzer(tflite SOURCES ../model.c SEEDS ${models})
