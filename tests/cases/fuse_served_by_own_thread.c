/* One thread reads and maps a FUSE file that another serves, after running alone for a while. The
 * server hears only of what the program asked for. */
#include "case.h"
#include <linux/fuse.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>

enum { FILE_NODE = 2, FILE_SIZE = 4096 };
static int device;
static atomic_int attribute_requests;

static void answer(const struct fuse_in_header *request, int error, void *data, size_t size) {
    struct fuse_out_header header = {sizeof header + size, error, request->unique};
    MUST(writev(device, (struct iovec[]){{&header, sizeof header}, {data, size}}, 2));
}
#define ANSWER(type, ...) answer(request, 0, &(struct type){__VA_ARGS__}, sizeof(struct type))

static struct fuse_attr attributes(uint64_t node) {
    return (struct fuse_attr){.ino = node,
                              .size = FILE_SIZE,
                              .nlink = 1,
                              .mode = node == FILE_NODE ? S_IFREG | 0644 : S_IFDIR | 0755};
}

static void *serve(void *unused) {
    static char buffer[1 << 17], zeroes[FILE_SIZE];
    const struct fuse_in_header *request = (void *)buffer;
    while (read(device, buffer, sizeof buffer) > 0) {
        switch (request->opcode) {
        case FUSE_INIT: ANSWER(fuse_init_out, .major = 7, .minor = 31, .max_write = 4096); break;
        case FUSE_LOOKUP:
            ANSWER(fuse_entry_out, .nodeid = FILE_NODE, .attr = attributes(FILE_NODE));
            break;
        case FUSE_OPEN: ANSWER(fuse_open_out, .open_flags = FOPEN_DIRECT_IO); break;
        case FUSE_READ:
            answer(request, 0, zeroes, ((struct fuse_read_in *)(request + 1))->size);
            break;
        case FUSE_GETATTR:
            attribute_requests++;
            ANSWER(fuse_attr_out, .attr = attributes(request->nodeid));
            break;
        case FUSE_FORGET:
        case FUSE_BATCH_FORGET:
        case FUSE_INTERRUPT: break;
        default: answer(request, -ENOSYS, NULL, 0);
        }
    }
    return unused;
}

/* Nothing but a forced unmount frees a process that waits for its own server. */
static void unmount_in_the_end(long alive) {
    close(device);
    close((int)alive + 1);
    poll(&(struct pollfd){(int)alive, POLLIN, 0}, 1, 15000);
    umount2("fuse", MNT_FORCE | MNT_DETACH);
}

static void mount_own_files(void) {
    char options[100];
    int alive[2];
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL))
        skip("no mount namespace");
    if ((device = open("/dev/fuse", O_RDWR)) < 0) skip("no FUSE");
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
    mkdir("fuse", 0700);
    if (mount("case", "fuse", "fuse", 0, options)) skip("cannot mount FUSE");
    MUST(pipe(alive));
    GIVES(alive[1], alive[0] + 1);
    fork_to(unmount_in_the_end, alive[0]);
}

int main(void) {
    mount_own_files();
    start(serve, 0);
    for (int round = 0; round < 2; round++) {
        char bytes[8];
        int fd = open("fuse/file", O_RDONLY);
        MUST(fd);
        spin(60);
        int before = attribute_requests;
        GIVES(read(fd, bytes, sizeof bytes), sizeof bytes);
        GIVES(attribute_requests, before);

        /* All zeroes is a mutex, whose first use waits for the page. */
        pthread_mutex_t *mutex = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
        CHECK(mutex != MAP_FAILED, "mmap: %m");
        spin(60);
        OK(pthread_mutex_unlock(mutex));
        MUST(munmap(mutex, FILE_SIZE));
        close(fd);
    }
    return pass();
}
