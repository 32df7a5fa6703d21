/* What sort of file a descriptor names. kinds.def says what follows from that. */
#ifndef WF_IO_KIND_H
#define WF_IO_KIND_H

#include "runtime/base/base.h"

enum wf_kind {
    WF_FD_UNKNOWN,
#define WF_KIND(name, uses) WF_FD_##name,
#include "shim/io/kinds.def"
#undef WF_KIND
};

enum wf_use {
    WF_USE_READ = 1,
    WF_USE_WRITE = 2,
    WF_USE_ACCEPT = 4,
    WF_USE_POLL = 8,
    WF_USE_MEMBER = 16,
};

extern WF_NEAR const uint8_t wf_kind_uses[];

static inline bool wf_kind_allows(enum wf_kind kind, enum wf_use use) {
    return wf_kind_uses[kind] & use;
}

static inline bool wf_is_socket(enum wf_kind kind) {
    return kind != WF_FD_UNKNOWN && kind <= WF_FD_SOCKET;
}

static inline bool wf_is_stream(enum wf_kind kind) {
    return kind == WF_FD_TCP || kind == WF_FD_UNIX_STREAM;
}

/* From the arguments of socket. */
enum wf_kind wf_socket_kind(int family, int type, int protocol);

/* Asks the kernel, without opening anything or troubling the file's server or driver. Stores the
 * low bits of the inode number. WF_FD_UNKNOWN if it gets no answer. */
enum wf_kind wf_kind_ask(int fd, uint32_t *inode);

/* The value of a socket's option, or 0 if it has none such. */
int wf_socket_option(int fd, int level, int name);

/* Whether a stream socket's blocking receive may wait although it has data. */
bool wf_has_low_water_mark(int fd);

#endif
