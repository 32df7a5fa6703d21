/* For cases on blocking input and output: sockets, and calls that wait in another thread. */
#ifndef SOCKETS_H
#define SOCKETS_H
#include "case.h"

#define SET_OPTION(fd, name, type, ...)                                                            \
    MUST(setsockopt(fd, SOL_SOCKET, name, &(type){__VA_ARGS__}, sizeof(type)))

static inline void unix_pair(int pair[2]) {
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
}
static inline void tcp_pair(int pair[2]) {
    struct sockaddr_in address;
    int listener = listen_on_loopback(&address);
    pair[0] = connect_to(&address);
    MUST(pair[1] = accept(listener, NULL, NULL));
    close(listener);
}
static inline void close_pair(const int pair[2]) {
    close(pair[0]);
    close(pair[1]);
}
static inline void reset_connection(int fd) {
    SET_OPTION(fd, SO_LINGER, struct linger, 1, 0);
    MUST(close(fd));
}

/* More than any socket or pipe holds. */
static char plenty[16 << 20];

static inline void fill(int fd) {
    while (send(fd, plenty, sizeof plenty, MSG_DONTWAIT) > 0) continue;
}
/* Returns the byte, 0 at the end of the stream, or -1. */
static inline long read_byte(long fd) {
    char byte = 0;
    return read(fd, &byte, 1) < 0 ? -1 : byte;
}
static inline long write_plenty(long fd) {
    return write(fd, plenty, sizeof plenty);
}

struct call {
    long (*function)(long);
    long argument, result;
    int error;
    pthread_t thread;
    atomic_int tid, returned;
};

static inline void *make_call(void *argument) {
    struct call *call = argument;
    call->tid = gettid();
    call->result = call->function(call->argument);
    call->error = errno;
    call->returned = 1;
    return NULL;
}
static inline int sleeps(int tid) {
    char path[64], text[512];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", tid);
    return slurp(path, text, sizeof text) > 0 && strstr(text, ") S ");
}
/* Lets a call that has been woken for nothing go back to sleep. */
static inline void await_blocked(struct call *call) {
    for (int looks = 0; looks < 3; looks++, nap(1))
        AWAIT(call->returned || (call->tid && sleeps(call->tid)), "the call does not block");
    CHECK(!call->returned, "the call gave %ld (%s) instead of blocking", call->result,
          strerror(call->error));
}
/* Calls function(argument) in a new thread. */
static inline void begin_call(struct call *call, long (*function)(long), long argument) {
    *call = (struct call){.function = function, .argument = argument};
    call->thread = start(make_call, (long)call);
}
/* The same, and returns once that has blocked. */
static inline void block_in(struct call *call, long (*function)(long), long argument) {
    begin_call(call, function, argument);
    await_blocked(call);
}
/* Its result, with errno as it left that. */
static inline long end_call(struct call *call, const char *file, int line) {
    for (double limit = now() + 10; !call->returned; nap(1))
        if (now() > limit) fail(file, line, "the call does not return");
    join(call->thread);
    errno = call->error;
    return call->result;
}
#define RESULT(call) end_call(call, __FILE__, __LINE__)
#endif
