# What is checked. Patterns name folders below ../shared/models.
#
#   check_models(PATTERN [QUANTIZED] [SLOW])
#   check_regressions(FOLDER), for every folder in that one of ../shared
#   check_top_class(NAME EXPECTED_REGEX MODEL PICTURE LABELS [nncore-run options...])

check_models(onnx_vision/*)
check_models(onnx_more/*)
check_models(tflite/*_fp16w)
check_models(tflite/*_fp32)
check_models(tflite/*int8 QUANTIZED)
check_models(tflite/*_dynrange QUANTIZED)
check_models(onnx_quantized/* QUANTIZED)

check_regressions(cases/wrong)

check_top_class(demo "Ankle boot" ${demo}/fashion.onnx ${demo}/sample.png ${demo}/labels.txt)
check_top_class(squeezenet "Egyptian cat" ${models}/onnx_vision/squeezenet_fp32/model.onnx
                ${inputs}/chelsea.png ${inputs}/imagenet_labels_1000.txt --bgr)
check_top_class(mobilenet_int8 " cat|tabby" ${models}/tflite/mobilenet_v2_224_int8/model.tflite
                ${inputs}/chelsea.png ${inputs}/imagenet_labels_1001.txt)
