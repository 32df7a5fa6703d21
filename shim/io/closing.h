/* Closing and replacing numbers that other threads may be using. */
#ifndef WF_IO_CLOSING_H
#define WF_IO_CLOSING_H

#include "shim/io/file.h"

/* Frees one of weft's numbers for the program, if that is possible. */
void wf_hidden_vacate(struct wf_thread *thread, int fd);

/* For the last user of a hidden file. */
void wf_hidden_close(struct wf_thread *thread, struct wf_file *file);

/* Lets other Gs run for a moment. False once the caller has paused for about a second in all,
 * counted in *rounds from 0: what it awaits is then held up by something else than a CPU. */
bool wf_pause_g(struct wf_g *g, unsigned *rounds);

#endif
