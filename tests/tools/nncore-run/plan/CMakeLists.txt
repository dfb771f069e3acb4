nncore_add_test(plan_sheets SOURCES sheets.c LIBRARIES tool_readers)
nncore_add_test(plan_command SOURCES command.c LIBRARIES tool_invoker)
nncore_add_test(plan_progress SOURCES progress.c LIBRARIES tool_invoker util LABELS slow)
nncore_add_test(plan_instances SOURCES instances.c LIBRARIES tool_invoker LABELS slow)
