/* Loaded by dlopen_tls_while_threads_run: TLS that is allocated on first use. */
static __thread long block[8192] = {41};
long *slot(void) {
    return block;
}
