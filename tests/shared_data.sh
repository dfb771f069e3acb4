#!/bin/sh
# Usage: shared_data.sh FOLDER
# Passes if the folder holds the published models and the other data that tests read. Those tests
# skip what is absent, and so does this one, unless NNCORE_REQUIRE_SHARED is set, as it is in CI.
shared=$1
absent=0

# Usage: expect SUBFOLDER NAME... A folder that is empty counts as absent.
expect() {
    parent=$shared/$1
    shift
    for name in "$@"; do
        if [ -z "$(ls "$parent/$name" 2>/dev/null)" ]; then
            echo "$parent/$name is absent."
            absent=1
        fi
    done
}

expect models/onnx_vision fastestdet mnist_cntk squeezenet_fp32 ultraface_rfb320 yunet_n_dynamic
expect models/onnx_more dtln_1 magika_v3_3 openseeface_landmarks_ortfused ppocrv3_det_en \
    silero_vad squeezenet_imagenet_fp16
expect models/onnx_quantized squeezenet_qdq_int8
expect models/tflite blazeface_short_fp16w dtln_1_dynrange mlperf_ad01_int8 mlperf_kws_int8 \
    mlperf_resnet8_fp32 mlperf_resnet8_int8 mlperf_vww_fp32 mobilenet_v1_025_128_uint8 \
    mobilenet_v2_224_int8 selfie_segmentation_fp16w
expect inputs chelsea.png imagenet_labels_1000.txt imagenet_labels_1001.txt
expect planning hard large mobile tflite_expected.json
expect cases wrong
expect . onnx_suite.txt

[ $absent = 0 ] && exit 0
[ -n "$NNCORE_REQUIRE_SHARED" ] && exit 1
echo "Skipped: the tests that read these are skipped too."
exit 77
