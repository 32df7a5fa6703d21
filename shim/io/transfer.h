/* A read or write that may park, and what is left of one that has moved only part of its data. */
#ifndef WF_IO_TRANSFER_H
#define WF_IO_TRANSFER_H

#include "shim/io/attempt.h"

#include <sys/uio.h>

struct wf_transfer {
    struct wf_attempt attempt;
    long form;  /* the call's number, with readv and writev for preadv2 and pwritev2 */
    int flags;  /* the program's MSG_ flags */
    bool whole; /* it goes on until every byte has been moved */
    size_t done;
    struct iovec one; /* the only piece, for the calls that take a plain buffer */
    const struct iovec *pieces;
    size_t count, offset; /* the pieces that are left, and how far the first has got */
};

/* Counts `moved` more bytes. Returns whether any are left. */
bool wf_transfer_advance(struct wf_transfer *transfer, size_t moved);

/* Whether a receive on a Unix stream, which had no room for control data and returned these
 * flags, has met descriptors. The blocking call ends there. */
bool wf_dropped_descriptors(int fd, int flags);

/* One try for what is left. Returns the bytes moved, 0 if the call is over, or -errno. */
long wf_remainder_try(struct wf_transfer *transfer, int fd);

/* Moves what is left with calls that block. */
void wf_remainder_finish(struct wf_transfer *transfer, int fd);

/* Takes the error that a TCP socket would natively still have pending. Returns it, or 0. */
int wf_take_kept_error(struct wf_g *g, struct wf_descriptor *descriptor);

#endif
