# What is checked. Patterns name folders below ../shared/models.
#
#   check_models(PATTERN [QUANTIZED] [HALVES] [SLOW])
#   check_regressions(FOLDER), for every folder in that one of ../shared
#   check_top_class(NAME EXPECTED_REGEX MODEL PICTURE LABELS [nncore-run options...])

# In halves, a model should stay within 2% of its largest output. These two do not (docs/arm.md), and must get no worse.
set(shortfall_onnx_vision/fastestdet 0.04)
set(shortfall_tflite/selfie_segmentation_fp16w 0.13)

check_models(onnx_vision/* HALVES)
check_models(onnx_more/*)
check_models(tflite/*_fp16w HALVES)
check_models(tflite/*_fp32 HALVES)
check_models(tflite/*int8 QUANTIZED)
check_models(tflite/*_dynrange QUANTIZED)
check_models(onnx_quantized/* QUANTIZED)

check_regressions(cases/wrong)
check_regressions(cases/refused)

check_top_class(demo "Ankle boot" ${demo}/fashion.onnx ${demo}/sample.png ${demo}/labels.txt)
check_top_class(squeezenet "Egyptian cat" ${models}/onnx_vision/squeezenet_fp32/model.onnx
                ${inputs}/chelsea.png ${inputs}/imagenet_labels_1000.txt --bgr)
check_top_class(mobilenet_int8 " cat|tabby" ${models}/tflite/mobilenet_v2_224_int8/model.tflite
                ${inputs}/chelsea.png ${inputs}/imagenet_labels_1001.txt)

if(NNCORE_BUILD_EXAMPLES AND NOT CMAKE_CROSSCOMPILING)
  add_script_test(example_detect_frames "" detect_frames.sh ${NNCORE_SHARED_DIR} $<TARGET_FILE:detect_frames> ${nncore_run})
endif()
