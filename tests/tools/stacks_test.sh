# shellcheck shell=bash
# weft stacks and weft top.
# shellcheck source=tests/tools/helpers.sh
source "$SOURCE/tests/tools/helpers.sh"

# thread_named NAME CONDITION
thread_named() { json_holds "[.threads[] | select(.name == \"$1\")] | length > 0 and all($2)"; }
calls() { echo "any(.stack[]; .function == \"$1\" and (.file | endswith(\"zoo.c\")))"; }

test_stacks_tells_each_state_and_holder() {
    build zoo
    start -p 1 ./zoo
    exits 0 weft stacks --json "$pid"
    thread_named locker ".wait.for == \"mutex\" and .wait.holder == $pid and .for_ns > 5e7"
    thread_named locker ".stack[0].line == $(line_of zoo.c 'pthread_mutex_lock(&held) +')"
    thread_named rdlocker ".wait.for == \"rwlock\" and .wait.holder == $pid"
    thread_named reader ".wait.for == \"read\" and $(calls want_input)"
    thread_named flocker ".state == \"syscall\" and .wait.for == \"flock\" and $(calls want_file_lock)"
    thread_named sleeper ".state == \"parked\" and .wait.timed and $(calls doze)"
    thread_named bound ".bound == \"scheduling\" and $(calls alternate)"
    thread_named spinner "(.state == \"running\" or .state == \"preempted\") and $(calls spin)"
    json_holds 'any(.threads[]; .state == "preempted") and .cycles == []'
}

test_names_stay_text() {
    build zoo
    start ./zoo
    exits 0 weft stacks --json "$pid"
    json_holds 'any(.threads[]; .name == "q\"\\\u001b[31m\n\ufffdé" and .wait.for == "condition")'
    exits 0 weft stacks "$pid"
    grep -qF '"q\"\\\x1b[31m\x0a\xffé": condition' out
    exits 0 weft top -n 1 -d 0.1 "$pid"
    grep -qF 'q\"\\\x1b[31m\x0a\xffé' out
    lacks $'\033'
}

test_a_hundred_thousand_threads_are_grouped_in_seconds() {
    build zoo
    start ./zoo 100000
    exits 0 timeout 20 weft stacks "$pid"
    shows '^100000 threads with the same stack'
    (($(wc -l <out) < 200))
}

test_program_survives_readers_that_are_killed() {
    build zoo
    start ./zoo
    for delay in $(seq 0.002 0.002 0.12); do
        timeout --foreground -s KILL "$delay" weft stacks "$pid" >/dev/null || true
    done
    lacks '^State:.*stop|^TracerPid:\s*[1-9]' <(cat /proc/"$pid"/task/*/status)
    kill "$pid"
    wait "$pid"
    shows '^0 calls disturbed' log
}

test_stacks_of_a_busy_jvm() {
    start java "$SOURCE/tests/tools/Load.java"
    for _ in 1 2 3 4 5; do
        exits 0 weft stacks --json "$pid"
        json_holds '[.threads[] | select(.name | startswith("worker-"))] | length == 8'
        json_holds 'all(.threads[]; .stack | length > 0)'
        thread_named "VM Thread" 'any(.stack[]; .module // "" | endswith("libjvm.so"))'
    done
    touch stop
    wait "$pid"
    shows '^4 items left' log
    lacks deadlock log
}

test_stacks_shows_a_cycle() {
    build bank
    WEFT_DEADLOCK=off background weft run ./bank
    eventually sh -c "weft stacks $pid 2>err | grep -q 'cycle of waits'"
    exits 0 weft stacks --json "$pid"
    json_holds '.cycles == [[.threads[1].tid, .threads[2].tid]]'
}

test_top_prints_plain_lines_into_a_pipe() {
    build zoo
    start -p 1 ./zoo
    exits 0 weft top -n 2 -d 0.3 "$pid"
    (($(grep -c "^process $pid: 10 Gs" out) == 2))
    shows 'per second: [1-9].* switches, .* steals, [1-9].* preemptions'
    shows '^ +0 +[0-9]+ +[0-9]+  thread [0-9]+'
    grep -A 2 'CPU%' out | shows ' [1-9][0-9.]+ .* spinner$' -
}

test_top_redraws_a_terminal_and_ends_with_the_program() {
    build zoo
    start ./zoo
    (eventually grep -qs spinner out && kill "$pid") &
    TERM=xterm exits 0 script -qec "stty rows 24; weft top -d 0.1 $pid" /dev/null
    shows $'\033\\[H'
    shows "process $pid has ended"
}

test_bad_targets_name_the_cause() {
    refuses "PID" stacks abc
    refuses "no process id given" top
    exits 1 weft stacks 4194303
    says "there is no process 4194303"
    exits 1 weft top 4194305
    says "looks like a thread's id"
    exits 1 weft stacks $$
    says "does not run under weft"
    start sh -c 'echo ready; exec sleep 100'
    eventually sh -c "weft stacks $pid 2>&1 | grep -q 'has made none'"
}

test_another_version_is_refused() {
    build zoo
    local version
    version=$(weft --version | cut -d ' ' -f 2)
    sed "s/${version//./\\.}\\x00/${version//[0-9]/9}\\x00/" "$(library)" >libweft.so
    LD_PRELOAD=$PWD/libweft.so background ./zoo
    eventually grep -q ready log
    exits 1 weft stacks "$pid"
    says "runs under weft ${version//[0-9]/9}, but this is weft $version"
}

test_missing_permission_is_named() {
    local as_nobody=()
    pid=1
    if ((EUID == 0)); then
        build zoo
        start ./zoo
        as_nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    fi
    exits 1 "${as_nobody[@]}" /proc/self/fd/3 stacks "$pid" 3<"$BUILD/weft"
    says "no permission to read process $pid"
}
