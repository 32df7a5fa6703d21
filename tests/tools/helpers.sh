# shellcheck shell=bash
# What the tools' tests share, beyond tests/cli/helpers.sh.
export WEFT_STRICT=1

# build NAME [CC_OPTION...]: compiles one of the programs in this folder.
build() {
    local sources=("$SOURCE/tests/tools/$1".c*) compiler=cc
    [[ ${sources[0]} == *.c ]] || compiler=c++
    "$compiler" -g -O2 -pthread -o "$1" "${sources[0]}" "${@:2}"
}

# eventually COMMAND...: waits up to a minute for it to succeed.
eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "never true: $*" && return 1; }
        sleep 0.02
    done
}

# background COMMAND...: sets pid. The process writes to log, and ends with the test.
background() {
    "$@" >log 2>&1 &
    pid=$!
    # shellcheck disable=SC2064 # the variable may be gone by then
    trap "kill -9 $pid 2>/dev/null || true" EXIT
}

# start ARG...: weft run in the background, until the program says that it is ready.
start() {
    background weft run "$@"
    eventually grep -q ready log
}

# Reads to the end, or a command that feeds it through a pipe could die of SIGPIPE.
shows() {
    (($(grep -cE -- "$1" "${2-out}"))) || { echo "nothing in ${2-out} matches '$1'" && false; }
}
lacks() { ! grep -E -- "$1" "${2-out}"; }

# line_of FILE TEXT: the number of the last line of a test program that holds TEXT.
line_of() { grep -nF -- "$2" "$SOURCE/tests/tools/$1" | tail -n 1 | cut -d : -f 1; }
