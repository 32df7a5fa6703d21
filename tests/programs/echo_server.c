/* A plain blocking echo server on loopback, with a thread for each connection. */
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *echo(void *connection) {
    int fd = (int)(long)connection;
    char buffer[256];
    for (ssize_t n; (n = read(fd, buffer, sizeof buffer)) > 0;)
        if (send(fd, buffer, n, MSG_NOSIGNAL) != n) break;
    close(fd);
    return NULL;
}

static void stop(int sig) {
    _exit(sig == SIGTERM ? 0 : 1);
}

int main(int argc, char **argv) {
    if (argc != 2) errx(2, "usage: echo_server PORT");
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(atoi(argv[1])),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    signal(SIGTERM, stop);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) ||
        listen(listener, SOMAXCONN))
        err(1, "cannot listen on port %s", argv[1]);
    for (;;) {
        pthread_t thread;
        long fd = accept(listener, NULL, NULL);
        if (fd < 0) err(1, "accept");
        int error = pthread_create(&thread, NULL, echo, (void *)fd);
        if (error) errx(1, "pthread_create: %s", strerror(error));
        pthread_detach(thread);
    }
}
