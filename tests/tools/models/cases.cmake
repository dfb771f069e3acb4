# What is checked. Patterns name folders below ../shared/models.
#
#   check_models(PATTERN [QUANTIZED] [SLOW])
#   check_top_class(NAME EXPECTED_REGEX MODEL PICTURE LABELS [nncore-run options...])
