nncore_add_test(config INTERNAL SOURCES settings.c ini.c)
