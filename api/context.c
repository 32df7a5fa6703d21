/* Contexts. One that can be cancelled is a scope; a value context only points at its parent's.
 *
 * Scopes that are not yet cancelled form trees, with one mutex for each tree. Cancelling then
 * needs neither recursion nor a lock for each descendant, however deep or wide the tree. */
#include "api/alarm.h"
#include "api/chan.h"

#include <stdlib.h>

struct weft_context {
    /* No writes after set-up. */
    weft_context *parent; /* NULL in background and TODO, which are not counted */
    weft_context *scope;  /* the nearest one, which may be itself, or NULL */
    const void *key;
    void *value;
    int64_t deadline;

    size_t references; /* atomic: the program's, and one for each child */

    /* The rest is for a scope. */
    weft_mutex *tree; /* no writes after set-up; the outermost scope's `mutex` */
    weft_context *first_child, *next, *previous; /* guarded by *tree */
    int error;                                   /* atomic; written under *tree */
    bool settled; /* atomic; cancelled with its descendants, and out of the tree */
    weft_chan done;
    weft_mutex mutex;
    struct wf_api_alarm alarm; /* has a `ring` only if it is its own deadline that counts */
};

static weft_context background = {.deadline = WEFT_FOREVER}, todo = {.deadline = WEFT_FOREVER};

weft_context *weft_context_background(void) {
    return &background;
}

weft_context *weft_context_todo(void) {
    return &todo;
}

static void hold(weft_context *context) {
    if (context->parent) wf_add(&context->references, 1);
}

static void drop(weft_context *context) {
    while (context->parent && wf_add(&context->references, -1) == 1) {
        weft_context *parent = context->parent;
        free(context);
        context = parent;
    }
}

static weft_context *derive(weft_context *parent) {
    if (!parent) return wf_api_fail(EINVAL);
    weft_context *context = malloc(sizeof *context);
    if (!context) return NULL;
    *context = (weft_context){
        .parent = parent, .scope = parent->scope, .deadline = parent->deadline, .references = 1};
    hold(parent);
    return context;
}

weft_context *weft_context_with_value(weft_context *parent, const void *key, void *value) {
    weft_context *context = key ? derive(parent) : wf_api_fail(EINVAL);
    if (!context) return NULL;
    context->key = key;
    context->value = value;
    return context;
}

static void mark_locked(weft_context *scope, int error) {
    wf_store_release(&scope->error, error); /* pairs with weft_context_err */
    wf_chan_close(&scope->done);
}

static void settle_locked(weft_context *scope) {
    weft_context *outer = scope->parent->scope;
    if (outer) *(scope->previous ? &scope->previous->next : &outer->first_child) = scope->next;
    if (scope->next) scope->next->previous = scope->previous;
    wf_store_release(&scope->settled, true); /* pairs with cancel; it may now be freed */
}

static void cancel(weft_context *top, int error) {
    if (wf_load_acquire(&top->settled)) return;
    weft_mutex *tree = top->tree;
    weft_mutex_lock(tree);
    for (weft_context *scope = top->settled ? NULL : top; scope;) {
        if (!scope->error) mark_locked(scope, error);
        weft_context *next = scope->first_child;
        if (!next) {
            next = scope == top ? NULL : scope->parent->scope;
            settle_locked(scope);
        }
        scope = next;
    }
    weft_mutex_unlock(tree);
}

weft_context *weft_context_with_cancel(weft_context *parent) {
    weft_context *scope = derive(parent);
    if (!scope) return NULL;
    weft_context *outer = parent->scope;
    scope->scope = scope;
    scope->done.receive_only = true;
    scope->tree = outer ? outer->tree : &scope->mutex;
    if (!outer) return scope;
    weft_mutex_lock(scope->tree);
    if (outer->error) {
        mark_locked(scope, outer->error);
        scope->settled = true;
    } else {
        scope->next = outer->first_child;
        if (scope->next) scope->next->previous = scope;
        outer->first_child = scope;
    }
    weft_mutex_unlock(scope->tree);
    return scope;
}

/* The scope is alive, since freeing it first clears the alarm. */
static void expire(struct wf_api_alarm *alarm) {
    cancel(wf_container(alarm, weft_context, alarm), ETIMEDOUT);
}

weft_context *weft_context_with_deadline(weft_context *parent, int64_t deadline) {
    weft_context *scope = weft_context_with_cancel(parent);
    if (!scope || deadline >= scope->deadline) return scope;
    scope->deadline = deadline;
    scope->alarm.ring = expire;
    wf_alarms_lock();
    int error = wf_alarm_set_locked(&scope->alarm, deadline, 0);
    wf_alarms_unlock();
    if (!error) return scope;
    weft_context_free(scope);
    return wf_api_fail(error);
}

weft_context *weft_context_with_timeout(weft_context *parent, int64_t duration) {
    return weft_context_with_deadline(parent, wf_time_add(weft_now(), duration));
}

/* Consumes one reference. */
static void end(weft_context *context) {
    if (context->scope == context) cancel(context, ECANCELED);
    if (context->alarm.ring) {
        wf_alarms_lock();
        wf_alarm_clear_locked(&context->alarm);
        wf_alarms_unlock();
    }
    drop(context);
}

int weft_context_cancel(weft_context *context) {
    if (!context || context->scope != context) return EINVAL;
    hold(context); /* a thread that this wakes may free it */
    end(context);
    return 0;
}

void weft_context_free(weft_context *context) {
    if (context) end(context);
}

weft_chan *weft_context_done(weft_context *context) {
    return context && context->scope ? &context->scope->done : NULL;
}

/* The error is stored before the close, so one who sees it waits for that too. */
int weft_context_err(const weft_context *context) {
    if (!context) return EINVAL;
    weft_context *scope = context->scope;
    int error = scope ? wf_load_acquire(&scope->error) : 0;
    if (error) weft_chan_recv(&scope->done, NULL);
    return error;
}

int64_t weft_context_deadline(const weft_context *context) {
    return context ? context->deadline : WEFT_FOREVER;
}

void *weft_context_value(const weft_context *context, const void *key) {
    while (context && context->key != key) context = context->parent;
    return context ? context->value : NULL;
}
