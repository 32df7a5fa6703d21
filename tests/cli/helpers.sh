# shellcheck shell=bash
# What the command's tests share. `exits` leaves the files out and err for the checks after it.

set -E
trap 'echo "line $LINENO: $BASH_COMMAND"; tail -n 20 out err 2>/dev/null' ERR

# exits STATUS COMMAND...
exits() {
    local wanted=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    [[ $status == "$wanted" ]] || { echo "status $status, not $wanted: $*" && false; }
}

prints() { [[ $(<out) == "$1" ]] || { echo "the output is not '$1'" && false; }; }
says() { grep -qF -- "$1" err || { echo "no message with '$1'" && false; }; }
is_quiet() { [[ ! -s err ]]; }
json_holds() { jq -e "$1" "${2-out}" >/dev/null || { echo "not true: $1" && false; }; }

# refuses MESSAGE ARG...: weft takes the arguments for a usage error.
refuses() {
    local message=$1
    shift
    exits 2 weft "$@"
    says "$message"
    prints ''
}

# compile NAME C_TEXT [CC_OPTION...]
compile() { cc -x c -o "$1" "${@:3}" - <<<"$2"; }

# make_script NAME LINE...
make_script() {
    printf '%s\n' "${@:2}" >"$1"
    chmod +x "$1"
}

# copy_build FOLDER: the three files of a build tree that the command needs.
copy_build() {
    mkdir -p "$1/.libs"
    cp "$BUILD/weft" "$BUILD/weft-workload" "$1"
    cp "$BUILD/.libs/libweft.so" "$1/.libs"
}

library() { realpath "$BUILD/.libs/libweft.so"; }
