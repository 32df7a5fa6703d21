/* What `weft bench` and a workload program agree on. The Go twins follow it too.
 *
 *   PROGRAM --list
 *       prints a JSON array with one object for each workload: "name", "summary", "unit" ("ns",
 *       "bytes" or "count"), and the flags "overhead", "on_request" and "linked". A linked
 *       workload uses weft.h: weft-api-workload runs it, and it has no native figures.
 *   PROGRAM --seconds=S --scale=F --cpus=N NAME
 *       runs one workload and prints a JSON object: "value" (lower is better), "threads",
 *       "on_weft", and where they apply "latency" (percentiles in ns), "counters" (weft's, for
 *       each operation) and "details".
 */
#ifndef WEFT_CLI_BENCH_PROTOCOL_H
#define WEFT_CLI_BENCH_PROTOCOL_H

enum { EXIT_SKIPPED = 77 }; /* the host lacks something that the workload needs */

#define BENCH_MIN_SECONDS 0.01
#define BENCH_MAX_SECONDS 600
#define BENCH_MIN_SCALE 0.01

#endif
