# shellcheck shell=bash
# The deadlock reports.
# shellcheck source=tests/tools/helpers.sh
source "$SOURCE/tests/tools/helpers.sh"

names_both_tellers() {
    shows '"saver" waits for mutex 0x[0-9a-f]+ \(savings\), held by thread [0-9]+ "spender"' "$1"
    shows "in save at .*bank.c:$(($(line_of bank.c '"saver"') + 3))$" "$1"
    shows "in spend at .*bank.c:$(($(line_of bank.c '"spender"') + 3))$" "$1"
}

test_all_asleep_aborts_with_both_functions_named() {
    build bank
    WEFT_DEADLOCK=abort exits 2 timeout 10 weft run ./bank
    says "all threads are asleep - deadlock!"
    names_both_tellers err
    shows 'main at .*bank.c' err
}

test_cycle_is_reported_within_two_seconds_while_others_run() {
    build bank
    WEFT_DEADLOCK=abort exits 2 timeout 2 weft run ./bank with-clock
    says "threads wait for each other - deadlock!"
    names_both_tellers err
}

test_default_reports_once_and_leaves_no_trace() {
    build waits
    exits 0 weft run ./waits outlive
    (($(grep -c 'deadlock!' err) == 1))
    says "in relock at"
}

test_off_says_nothing_and_a_bad_value_is_refused() {
    build bank
    WEFT_DEADLOCK=off exits 124 timeout 1.5 weft run ./bank
    is_quiet
    WEFT_DEADLOCK=maybe exits 2 weft run ./bank
    says "WEFT_DEADLOCK=maybe is not valid: it takes report, abort or off"
}

test_cxx_names_are_demangled_and_joins_count() {
    build guards
    WEFT_DEADLOCK=abort exits 2 timeout 10 weft run ./guards
    says "(shop::till), held by"
    says "waits to join thread"
    shows "in shop::count_cash\(int&\) at .*guards.cc:$(line_of guards.cc 'hold(till)')$" err
}

test_every_kind_of_thread_and_lock_is_seen() {
    build waits
    for how in bound main-exits robust inherit; do
        WEFT_DEADLOCK=abort exits 2 timeout 10 weft run ./waits "$how"
        says "all threads are asleep"
        [[ $how == bound || $how == main-exits ]] || says "(mutex), held by"
    done
}

test_no_alarm_while_something_can_wake_a_thread() {
    build waits
    local how pids=()
    for how in descriptor handler process cancel timed-cycle; do
        WEFT_DEADLOCK=abort weft run ./waits "$how" 2>>err &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    is_quiet
}

test_without_the_command_the_report_is_bare() {
    build bank
    build waits
    mkdir lonely
    cp "$(library)" lonely/libweft.so
    WEFT_DEADLOCK=abort exits 2 timeout 10 env LD_PRELOAD="$PWD/lonely/libweft.so" ./bank with-clock
    shows '"saver": mutex 0x[0-9a-f]+, waiting for thread [0-9]+' err
    WEFT_DEADLOCK=abort exits 2 timeout 10 weft run ./waits filtered
    says "all threads are asleep - deadlock!"
    shows '"waits": semaphore 0x[0-9a-f]+$' err
}

switches_of() { cat /proc/"$1"/task/*/status | awk '/ctxt_switches/ { n += $2 } END { print n }'; }

test_an_idle_process_stops_waking() {
    background weft run python3 -c \
        'import threading, time; t = threading.Thread(target=time.sleep, args=[99]); t.start(); print("ready", flush=True); t.join()'
    eventually grep -q ready log
    sleep 2
    local before
    before=$(switches_of "$pid")
    sleep 2
    (($(switches_of "$pid") == before))
}
