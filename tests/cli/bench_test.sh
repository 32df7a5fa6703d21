# shellcheck shell=bash

QUICK=(--runs 1 --seconds 0.01 --scale 0.1)

test_bench_lists_and_chooses() {
    exits 0 weft bench --list
    grep -q '^yield  ' out
    exits 0 weft bench --list --json --only '^create'
    json_holds 'map(.name) == ["create", "create-burst", "create-tree"]'
}

test_bench_refuses_bad_input() {
    refuses "no workload matches 'nothing'" bench --only nothing
    refuses "--only '('" bench --only '('
    refuses "unexpected argument 'yield'" bench yield
    for scale in 0 11 nan big ''; do
        refuses '--scale takes a number from 0.01 to 10' bench --scale "$scale"
    done
    refuses '--seconds takes' bench --seconds -1
    exits 125 weft bench --json=no/such/folder
    says no/such/folder
    exits 125 weft bench --go true
    says 'did not list any workloads'
}

test_bench_runs_every_workload() {
    exits 0 weft bench "${QUICK[@]}" --json
    json_holds '.workloads | map(select(.linked | not))
                | length > 30 and all(.native, .pinned, .weft | .median or .skipped)'
    json_holds '.workloads | map(select(.linked)) | length > 4 and all(.weft.median > 0)'
    json_holds '.workloads[] | select(.name == "condvar-ring") | .weft.threads == 100'
}

test_bench_table_agrees_with_json() {
    exits 0 weft bench "${QUICK[@]}" --only '^(yield|sleep)$' --json=figures
    grep -qE '^yield .*[0-9]x +[0-9.]+x$' out
    grep -q '^  p99.9 ' out
    json_holds '.workloads[0] | .native.weft_speedup * .weft.median / .native.median - 1
                | fabs < 1e-4' figures
    json_holds '.workloads[1].weft | .latency.p99 == .median' figures
}

test_bench_takes_no_trap_in_steady_state() {
    exits 0 weft bench --runs 1 --only '^(condvar|semaphore|futex|c11|yield|create|syscall)$' --json
    json_holds '.workloads | all(.weft.counters.traps == 0)'
}

test_bench_does_not_time_native_threads_as_weft() {
    copy_build fake
    compile fake/.libs/libweft.so 'int nothing;' -shared
    exits 1 fake/weft bench "${QUICK[@]}" --only '^yield$'
    grep -q FAILED out
    says 'its threads were native'
}

test_bench_shows_traps() {
    copy_build fake
    compile fake/.libs/libweft.so 'int gettid(void) { return 1 << 22; }
        long weft_counter(const char *name) { static long count; return count++; }' -shared -fPIC
    exits 0 fake/weft bench "${QUICK[@]}" --only '^yield$'
    grep -q 'SIGSYS traps' out
}

test_bench_catches_a_broken_primitive() {
    compile broken.so 'int sem_wait(void *semaphore) { return 0; }' -shared
    LD_PRELOAD=$PWD/broken.so exits 1 weft-workload --seconds 0.01 semaphore
    says 'a hand-off was lost or repeated'
}

test_bench_skips_what_the_host_cannot_run() {
    ulimit -n 100
    exits 0 weft bench "${QUICK[@]}" --only tcp-echo
    grep -q skipped out
    says 'descriptor limit'
}
