/* Loaded by dlopen_tls_while_threads_run: TLS that dlopen itself must
 * initialise in every thread that already exists. */
static __thread long value __attribute__((tls_model("initial-exec"))) = 41;
long *slot(void) {
    return &value;
}
