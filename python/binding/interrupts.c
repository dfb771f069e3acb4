/* Ctrl-C. Python's handler only notes the signal, and the interpreter acts on it when it next has
 * control. So for the length of a run, a handler of ours stands in front and cancels the run. */
#include "binding.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

static unsigned long main_thread;
static struct sigaction displaced;
static _Atomic(nnc_context *) watched;
static atomic_int cancelling; /* handlers, on any thread, that may hold the watched context */

static void on_interrupt(int number, siginfo_t *info, void *machine_state) {
    cancelling++;
    nnc_context_cancel(watched);
    cancelling--;
    if (displaced.sa_handler == SIG_DFL) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (displaced.sa_flags & SA_SIGINFO) {
        displaced.sa_sigaction(number, info, machine_state);
    } else if (displaced.sa_handler != SIG_IGN) {
        displaced.sa_handler(number);
    }
}

bool interrupts_watch(nnc_context *context) {
    const struct sigaction ours = {.sa_sigaction = on_interrupt,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK};
    if (PyThread_get_thread_ident() != main_thread || watched)
        return false;
    watched = context;
    sigaction(SIGINT, &ours, &displaced);
    if (displaced.sa_handler != SIG_IGN && displaced.sa_handler != SIG_DFL)
        return true;
    interrupts_unwatch();
    return false;
}

void interrupts_unwatch(void) {
    sigaction(SIGINT, &displaced, NULL);
    watched = NULL;
    while (cancelling)
        sched_yield();
}

/* The thread that forked is the child's main one, and the child has no run under way. */
static void after_fork(void) {
    main_thread = PyThread_get_thread_ident();
    cancelling = 0;
    if (watched)
        interrupts_unwatch();
}

bool interrupts_begin(void) {
    PyObject *threading = PyImport_ImportModule("threading");
    PyObject *thread = threading ? PyObject_CallMethod(threading, "main_thread", NULL) : NULL;
    PyObject *identity = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
    if (identity)
        main_thread = PyLong_AsUnsignedLong(identity);
    Py_XDECREF(identity);
    Py_XDECREF(thread);
    Py_XDECREF(threading);
    if (!PyErr_Occurred() && pthread_atfork(NULL, NULL, after_fork) != 0)
        PyErr_NoMemory();
    return !PyErr_Occurred();
}
