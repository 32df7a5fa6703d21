/* The pool beneath thread stacks.
 *
 * glibc maps, guards, trims and unmaps a stack for each thread, and those four system calls cost
 * a hundred times what the rest of its life does. The pool answers them from memory that stays
 * mapped. Stacks of one size lie end to end in chunks, so that one's top and the next one's guard
 * share a page table. A slot that is unused, or has long been free, is inaccessible.
 *
 * Only the pool knows that a slot is not a mapping like any other. Before the program changes
 * one, wf_stacks_expose makes it just that, and it is mapped afresh before it is used again. */
#ifndef WF_MEM_STACK_H
#define WF_MEM_STACK_H

#include "runtime/mem/guard.h"

enum wf_stack_state {
    WF_STACK_FREE,     /* in the pool, or never handed out */
    WF_STACK_IN_USE,   /* handed out */
    WF_STACK_TRIMMED,  /* handed out, and nobody needs what lies below `trim` */
    WF_STACK_TRIMMING, /* sysmon is giving that part back */
    WF_STACK_GONE,     /* unmapped for good; the addresses may be someone else's */
};

/* Owned by whoever holds the stack, except for `state`. */
struct wf_stack {
    struct wf_link link;
    struct wf_stack_chunk *chunk;
    char *base;
    size_t size;
    size_t wanted_guard;
    char *trim;    /* where its latest thread had it trimmed */
    char *written; /* what lies above this must be cleared for the next thread, unless NULL */
    struct wf_guard guard;
    uint32_t first_count, first_surplus; /* of wf_faults, when its thread began */
    uint32_t left_pages;                 /* at most so many lie below `trim` */
    uint32_t state;                      /* atomic */
    uint16_t idle_since;                 /* in scavenger passes */
    bool exposed;
};

/* A readable and writable stack of `size` bytes whose thread descriptor reads as zero, or NULL
 * if the caller should map one itself. */
struct wf_stack *wf_stack_get(unsigned shard, size_t size);
void wf_stack_put(unsigned shard, struct wf_stack *stack);

/* The handed-out stack that holds `address`, or NULL. Takes no lock. */
struct wf_stack *wf_stack_find(const void *address);

/* MADV_GUARD_INSTALL on the start of a stack that has just been handed out. False if the kernel
 * has no guard markers. */
bool wf_stack_mark_guard(struct wf_stack *stack, size_t size);

/* A thread whose descriptor is at `descriptor` is about to run on it: installs wanted_guard.
 * False if the kernel refuses. */
bool wf_stack_activate(struct wf_stack *stack, char *descriptor);

/* Its thread is ending and needs nothing below `end`. If it may have used much of that, it is
 * released at once or before the next thread starts; sysmon releases it if the stack stays idle.
 * `brief` says that it had no time to use any. */
void wf_stack_trim(struct wf_stack *stack, char *end, bool brief);

/* Likewise, for a thread that keeps its stack in order to carry another G. */
void wf_stack_pass_on(struct wf_stack *stack, char *end);

/* The program is about to change the mapping of this range, or to unmap it. */
void wf_stacks_expose(uintptr_t start, size_t size, bool unmapping);

/* Pools no more stacks, and unmaps the free ones: for when address space or locked memory is
 * limited. */
void wf_stacks_stop_pooling(void);

/* Gives back the memory of stacks that were idle at the previous call too. Returns whether any
 * are left for another call. */
bool wf_stacks_scavenge(void);

/* Does at once what the scavenger would do later, for a program that is about to read its maps.
 * What it finds readable there then stays so, until it frees another stack. */
void wf_stacks_settle(void);

/* Set when stacks fall idle, and cleared by wf_stacks_scavenge. Atomic. */
extern bool wf_stacks_idle;

#endif
