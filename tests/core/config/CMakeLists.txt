nncore_add_test(config INTERNAL SOURCES settings.c ini.c)
nncore_add_test(config_locale INTERNAL SOURCES locale.c)
nncore_add_test(config_privileged INTERNAL SOURCES privileged.c)
