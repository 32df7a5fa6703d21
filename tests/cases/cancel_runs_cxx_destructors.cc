/* Cancelling a thread in any kind of wait, like pthread_exit, unwinds its C++ frames and then
 * destroys its thread_local objects. A cancelled condition wait holds its mutex again. */
#include "case.h"
#include <atomic>
#include <cxxabi.h>
#include <string>
#include <sys/epoll.h>

static std::string events;
static std::atomic<bool> entered;
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static sem_t sem;
static int ends[2], listener, epoll;
static pthread_t main_thread;
static struct timespec far;
static char buffer[1 << 20];

struct Marker {
    char letter;
    ~Marker() {
        events += letter;
    }
};
struct Holder {
    Holder() {
        OK(pthread_mutex_lock(&lock));
    }
    ~Holder() {
        OK(pthread_mutex_unlock(&lock));
    }
};

static void (*const waits[])() = {
    [] { pthread_cond_wait(&cond, &lock); },
    [] { pthread_cond_timedwait(&cond, &lock, &far); },
    [] { sem_wait(&sem); },
    [] { sem_timedwait(&sem, &far); },
    [] { pthread_join(main_thread, nullptr); },
    [] { sleep(60); },
    [] { pause(); },
    [] { poll(nullptr, 0, -1); },
    [] { select(0, nullptr, nullptr, nullptr, nullptr); },
    [] { epoll_wait(epoll, (epoll_event *)buffer, 1, -1); },
    [] { accept(listener, nullptr, nullptr); },
    [] { recv(ends[0], buffer, 1, 0); },
    [] {
        for (;;) send(ends[0], buffer, sizeof buffer, 0);
    },
    [] {
        sigset_t set = set_of(SIGUSR1);
        sigwaitinfo(&set, nullptr);
    },
    [] {
        sigset_t set = set_of(0);
        sigsuspend(&set);
    },
    [] { pthread_exit(PTHREAD_CANCELED); },
};

static void *victim(void *index) {
    thread_local Marker last{'t'};
    Marker outer{'o'};
    try {
        Marker inner{'i'};
        Holder holder;
        entered = true;
        waits[(long)index]();
    } catch (abi::__forced_unwind &) {
        events += 'c';
        throw;
    }
    FAIL("wait %ld returned: %m", (long)index);
}

int main() {
    sockaddr_in address;
    main_thread = pthread_self();
    far = after(CLOCK_REALTIME, 60000);
    listener = listen_on_loopback(&address);
    MUST(epoll = epoll_create1(0));
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    MUST(sem_init(&sem, 0, 0));
    for (int i = 0; i < COUNT(waits); i++) {
        for (bool let_it_block : {true, false}) {
            events.clear();
            entered = false;
            pthread_t t = start(victim, i);
            if (let_it_block) {
                AWAIT(entered, "the thread did not start");
                nap(5);
            }
            OK(pthread_cancel(t));
            CHECK(join(t) == PTHREAD_CANCELED && events == "icot", "wait %d: events '%s'", i,
                  events.c_str());
        }
    }
    return pass();
}
