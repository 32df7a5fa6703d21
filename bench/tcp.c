/* Echo over loopback TCP with blocking sockets. The floor makes the same four calls for each round
 * trip in an order in which none waits, so it shows the part that no scheduler can remove.
 */
#include "bench/workloads.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SPARE_DESCRIPTORS = 32, LAST_SEQUENCE = 0 };

struct message {
    uint64_t sequence;
    char padding[56];
};

/* No writes once the threads run. */
static struct connection { int client, server; } * connections;
static size_t connection_count;

static void raise_descriptor_limit(size_t needed) {
    struct rlimit limit;
    SYSTEM(getrlimit(RLIMIT_NOFILE, &limit));
    if (limit.rlim_max < needed) workload_skip(0, "the descriptor limit (ulimit -Hn) is too low");
    limit.rlim_cur = limit.rlim_max;
    SYSTEM(setrlimit(RLIMIT_NOFILE, &limit));
}

static int tuned(long descriptor) {
    int fd = (int)descriptor, on = 1;
    struct linger reset = {.l_onoff = 1}; /* or repeated runs fill the ports with TIME_WAIT */
    SYSTEM(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
    SYSTEM(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset));
    return fd;
}

static void connect_all(void) {
    connection_count = settings.threads / 2;
    raise_descriptor_limit(2 * connection_count + SPARE_DESCRIPTORS);
    connections = allocate_array(connection_count, sizeof *connections);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = (int)SYSTEM(socket(AF_INET, SOCK_STREAM, 0));
    SYSTEM(bind(listener, (struct sockaddr *)&address, length));
    SYSTEM(getsockname(listener, (struct sockaddr *)&address, &length));
    SYSTEM(listen(listener, SOMAXCONN));
    for (size_t i = 0; i < connection_count; i++) {
        connections[i].client = tuned(SYSTEM(socket(AF_INET, SOCK_STREAM, 0)));
        SYSTEM(connect(connections[i].client, (struct sockaddr *)&address, length));
        connections[i].server = tuned(SYSTEM(accept(listener, NULL, NULL)));
    }
    SYSTEM(close(listener));
}

static void send_message(int fd, uint64_t sequence) {
    struct message message = {.sequence = sequence};
    require(SYSTEM(write(fd, &message, sizeof message)) == sizeof message, "short socket write");
}

/* One small message is in flight at a time, and loopback never splits it. */
static uint64_t receive_message(int fd) {
    struct message message;
    require(SYSTEM(read(fd, &message, sizeof message)) == sizeof message, "short socket read");
    return message.sequence;
}

static void expect_echo(int fd, uint64_t sequence) {
    require(receive_message(fd) == sequence, "the echo differs from the message");
}

static void serve(int fd) {
    for (uint64_t sequence; (sequence = receive_message(fd)) != LAST_SEQUENCE;)
        send_message(fd, sequence);
}

static void ask(struct worker *self, int fd) {
    for (uint64_t sequence = LAST_SEQUENCE + 1; !stopping(); sequence++) {
        int64_t start = now_ns();
        send_message(fd, sequence);
        expect_echo(fd, sequence);
        worker_count_latency(self, now_ns() - start);
    }
    send_message(fd, LAST_SEQUENCE);
}

static void take_an_end(struct worker *self) {
    const struct connection *connection = &connections[self->index / 2];
    if (self->index % 2)
        serve(connection->server);
    else
        ask(self, connection->client);
}

void run_tcp_echo(void) {
    connect_all();
    settings.threads = 2 * connection_count;
    measure_team(take_an_end);
}

static void play_both_ends(struct worker *self) {
    for (uint64_t sequence = LAST_SEQUENCE + 1; !stopping(); sequence++) {
        for (size_t i = self->index; i < connection_count; i += settings.threads) {
            send_message(connections[i].client, sequence);
            send_message(connections[i].server, receive_message(connections[i].server));
            expect_echo(connections[i].client, sequence);
            worker_count(self, 1);
        }
    }
}

void run_tcp_floor(void) {
    connect_all();
    settings.threads = settings.cpus < connection_count ? settings.cpus : connection_count;
    measure_team(play_both_ends);
}
