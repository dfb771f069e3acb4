# Labelled slow so that it stays out of the suites where the cap cannot hold: sanitizers reserve
# terabytes of address space, and QEMU ignores the request.
nncore_add_test(limits SOURCES refusals.c LABELS slow)
