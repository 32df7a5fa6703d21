/* A collector's write barrier: the heap is read-only, and the first write to a page is caught and
 * allowed, by a SIGSEGV handler or by a userfaultfd thread. Every kind of lock works there, in a
 * thread that has been running alone, and in many while the page is protected again and again. */
#include "case.h"
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum { PAGE = 4096, THREADS = 4, ROUNDS = 1500 };

static struct heap {
    pthread_mutex_t mutex;
    pthread_cond_t cond;
    pthread_rwlock_t rwlock;
    pthread_barrier_t barrier;
    pthread_spinlock_t spinlock;
    sem_t semaphore;
    long turn;
} * heap;
static int faults = -1; /* the userfaultfd */
static atomic_int caught, finished;

static void protect(int on) {
    if (faults < 0)
        MUST(mprotect(heap, PAGE, on ? PROT_READ : PROT_READ | PROT_WRITE));
    else
        MUST(ioctl(faults, UFFDIO_WRITEPROTECT,
                   &(struct uffdio_writeprotect){{(uintptr_t)heap, PAGE}, on}));
}

static void allow_write(int signal) {
    caught++;
    protect(0);
}

static void *serve_faults(void *unused) {
    for (struct uffd_msg message;; allow_write(0)) MUST(read(faults, &message, sizeof message));
    return unused;
}

#define WHEN_PROTECTED(call)                                                                       \
    do {                                                                                           \
        protect(1);                                                                                \
        OK(call);                                                                                  \
    } while (0)

static void use_each_alone(void) {
    spin(60);
    WHEN_PROTECTED(pthread_mutex_lock(&heap->mutex));
    WHEN_PROTECTED(pthread_cond_timedwait(&heap->cond, &heap->mutex, &(struct timespec){0}) -
                   ETIMEDOUT);
    WHEN_PROTECTED(pthread_mutex_unlock(&heap->mutex));
    WHEN_PROTECTED(pthread_rwlock_rdlock(&heap->rwlock));
    WHEN_PROTECTED(pthread_rwlock_unlock(&heap->rwlock));
    WHEN_PROTECTED(pthread_rwlock_wrlock(&heap->rwlock));
    WHEN_PROTECTED(pthread_rwlock_unlock(&heap->rwlock));
    WHEN_PROTECTED(pthread_spin_lock(&heap->spinlock));
    WHEN_PROTECTED(pthread_spin_unlock(&heap->spinlock));
    WHEN_PROTECTED(sem_wait(&heap->semaphore));
    WHEN_PROTECTED(sem_post(&heap->semaphore));
    GIVES(caught, 11);
}

static void *take_turns(void *index) {
    for (int round = 0; round < ROUNDS; round++) {
        OK(pthread_mutex_lock(&heap->mutex));
        while (heap->turn % THREADS != (long)index)
            OK(pthread_cond_wait(&heap->cond, &heap->mutex));
        heap->turn++;
        OK(pthread_cond_broadcast(&heap->cond));
        OK(pthread_mutex_unlock(&heap->mutex));
        MUST(sem_wait(&heap->semaphore));
        MUST(sem_post(&heap->semaphore));
        pthread_barrier_wait(&heap->barrier);
    }
    finished++;
    return NULL;
}

static void use_barrier(long by_thread) {
    heap = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(sem_init(&heap->semaphore, 0, 1));
    OK(pthread_spin_init(&heap->spinlock, 0));
    OK(pthread_barrier_init(&heap->barrier, NULL, THREADS));
    if (by_thread) {
        faults = (int)syscall(SYS_userfaultfd, 0);
        if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) ||
            ioctl(faults, UFFDIO_REGISTER,
                  &(struct uffdio_register){{(uintptr_t)heap, PAGE}, UFFDIO_REGISTER_MODE_WP, 0}))
            return;
        start(serve_faults, 0);
    } else {
        handle(SIGSEGV, allow_write, 0);
        wake_weft();
    }
    use_each_alone();

    pthread_t threads[THREADS];
    start_all(threads, THREADS, take_turns);
    for (; finished < THREADS; usleep(200)) protect(1);
    join_all(threads, THREADS);
    GIVES(heap->turn, THREADS * ROUNDS);
}

int main(void) {
    in_child(use_barrier, 0);
    in_child(use_barrier, 1);
    wake_weft();
    return pass();
}
