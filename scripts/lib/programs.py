"""The real programs that scripts/programs runs, one row each.

Every step is a bash command. It runs in the program's own folder and finds tests/programs in $SRC,
a large text file in $INPUT and, for a server, a free loopback port in $PORT. Only `command` runs
under weft. The program's result is what `command` (for a server, `load`) and `then` print.

No package named here ships a system service: a server comes from its binaries-only package, or
is unpacked without being installed.
"""

from dataclasses import dataclass, field

from .common import Env


@dataclass(frozen=True)
class Program:
    name: str
    packages: str
    command: str
    prepare: str = ""  # run once; each run gets a fresh copy of the files that it leaves
    load: str = ""  # makes it a server: runs once the port answers, and SIGTERM follows
    then: str = ""  # runs after the program has ended
    expect: str = r"\S"  # the native result must match this, or the row proves nothing
    env: Env = field(default_factory=dict)
    preload: str = "{weft}"
    many_threads: bool = False  # weft may use a quarter of the native kernel threads at most
    quick: bool = False  # part of scripts/check


JEMALLOC = "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2"
JEMALLOC_ENV = {"MALLOC_CONF": "background_thread:true,dirty_decay_ms:20,abort_conf:true",
                "PYTHONMALLOC": "malloc"}
PYTHON = '/usr/bin/python3 -I "$SRC"'
SPLIT_INPUT = 'mkdir tree; split -l 1000 "$INPUT" tree/'
MARIADB_OPTIONS = ('--no-defaults --datadir="$PWD/data" --user="$(id -un)" '
                   '--innodb-log-file-size=16M')
MARIADB = 'mariadb --no-defaults -h 127.0.0.1 -P "$PORT" -N -e'
SYSBENCH = ('sysbench oltp_read_write --mysql-host=127.0.0.1 --mysql-port="$PORT" '
            '--tables=4 --table-size=10000 --rand-type=uniform')

PROGRAMS = [
    # Parallel tools and threading libraries
    Program("pigz", "pigz", 'pigz -p 16 -n -c "$INPUT"', quick=True),
    Program("xz", "xz-utils", 'xz -1 -T 8 --block-size=1MiB -c "$INPUT"', quick=True),
    Program("zstd", "zstd", 'zstd -9 -T8 -B1048576 -c "$INPUT"', quick=True),
    Program("sort", "coreutils", 'sort --parallel=8 -S 200M "$INPUT"', quick=True),
    Program("openmp", "gcc libc6-dev", "./openmp", quick=True,
            prepare='gcc -O2 -Wall -Wextra -Werror -fopenmp "$SRC"/openmp.c -o openmp'),
    Program("c++20", "g++", "./cxx20", quick=True,
            prepare='g++ -std=c++20 -O2 -Wall -Wextra -Werror -pthread "$SRC"/cxx20.cc -o cxx20'),
    Program("git", "git", "git -c pack.threads=8 repack -adfq",
            prepare=f"{SPLIT_INPUT}; git init -q; git add tree; "
                    "git -c user.name=weft -c user.email=weft@localhost commit -qm tree",
            then="git fsck --full; git archive HEAD:tree | tar -xO | sha256sum"),
    Program("x264", "x264", "x264 --quiet --threads 12 --preset veryfast --demuxer raw "
            '--input-res 320x240 --frames 100 -o - "$INPUT"'),
    Program("mksquashfs", "squashfs-tools", "mksquashfs tree image -processors 8 -quiet "
            "-no-progress -no-xattrs -mkfs-time 0 -all-time 0",
            prepare=SPLIT_INPUT, then="sha256sum image"),
    Program("mold", "mold g++",
            "mold --no-fork --threads=8 -shared -o all.so --whole-archive libs.a",
            prepare='cp "$(g++ -print-file-name=libstdc++.a)" libs.a', then="sha256sum all.so"),
    Program("sqlite", "sqlite3", "sqlite3 :memory: 'PRAGMA threads=4' 'CREATE TABLE t(line)' "
            "\".import '$INPUT' t\" 'SELECT line FROM t ORDER BY line DESC'"),

    # Language runtimes
    Program("cpython", "python3", f"{PYTHON}/threads.py", quick=True),
    Program("java", "default-jdk-headless", "java -XX:+UseG1GC -Xmx400m -cp . Threads",
            prepare='javac -d . "$SRC"/Threads.java', many_threads=True),
    Program("node", "nodejs", 'node "$SRC"/workers.js'),
    Program("rust-ripgrep", "ripgrep", r"rg -j 16 --count-matches '[a-m]\w*' tree >counts",
            prepare=SPLIT_INPUT, then="sort counts"),
    Program("go-cgo", "golang-go gcc libc6-dev", "./cgo",
            prepare='CGO_ENABLED=1 go build -o cgo "$SRC"/cgo.go; go clean -cache'),
    Program("perl", "perl", 'perl "$SRC"/ithreads.pl'),
    Program("ruby", "ruby", 'ruby "$SRC"/threads.rb'),
    Program("guile", "guile-3.0", 'guile-3.0 --no-auto-compile "$SRC"/threads.scm'),

    # Another preload beside weft
    Program("jemalloc-first", "libjemalloc2 python3", f"{PYTHON}/threads.py",
            env=JEMALLOC_ENV, preload=JEMALLOC + " {weft}"),
    Program("jemalloc-last", "libjemalloc2 python3", f"{PYTHON}/threads.py",
            env=JEMALLOC_ENV, preload="{weft} " + JEMALLOC),

    # Servers under load
    Program("apache", "apache2-bin apache2-utils",
            '/usr/sbin/apache2 -d "$PWD" -f "$SRC"/apache.conf -D FOREGROUND',
            prepare='head -c 20000 "$INPUT" >page; chmod a+r page',
            load='ab -q -k -c 256 -n 20000 "http://127.0.0.1:$PORT/page" | '
                 'grep -E "^(Complete|Failed|Non-2xx|HTML trans)"',
            then="grep -E 'exit signal|did not exit|:(emerg|alert|crit)]' error.log || echo clean",
            expect=r"Failed requests: +0\nHTML.*\nclean", many_threads=True, quick=True),
    Program("mariadb", "mariadb-server-core mariadb-client-core sysbench",
            f'/usr/sbin/mariadbd {MARIADB_OPTIONS} --bind-address=127.0.0.1 --port="$PORT" '
            '--socket="$PWD/socket" --skip-grant-tables --log-error="$PWD/error.log" '
            "--thread-handling=one-thread-per-connection --max-connections=300",
            prepare=f"mariadb-install-db {MARIADB_OPTIONS} --skip-test-db",
            load=f"{MARIADB} 'CREATE DATABASE sbtest'; {SYSBENCH} prepare >/dev/null; "
                 f"{SYSBENCH} --threads=256 --events=2000 --time=0 run | "
                 "grep -Eo 'transactions: +[0-9]+'; "
                 f"{MARIADB} 'USE sbtest; CHECK TABLE sbtest1; SELECT SUM(id) FROM sbtest1'",
            then="grep -o 'Shutdown complete' error.log",
            expect=r"transactions: +2000\n.*OK\n", many_threads=True),
    Program("memcached", "libevent-2.1-7 libsasl2-2 python3",
            'usr/bin/memcached -l 127.0.0.1 -p "$PORT" -t 16 -u "$(id -un)"',
            prepare="apt-get download memcached; dpkg-deb -x memcached_*.deb .",
            load=f"{PYTHON}/clients.py memcached", expect="^15360 increments"),
    Program("redis", "redis-tools",
            './redis-server --bind 127.0.0.1 --port "$PORT" --io-threads 2 --appendonly yes',
            prepare="ln -s /usr/bin/redis-check-rdb redis-server",  # one binary under two names
            load='redis-benchmark -p "$PORT" -c 64 -n 20000 -t incr,lpush -q >/dev/null; '
                 "printf '%s\\n' BGSAVE 'LLEN mylist' 'UNLINK mylist' 'GET counter:__rand_int__' "
                 '| redis-cli -p "$PORT"',
            expect=r"20000\n1\n20000\n"),
    Program("echo-15000", "gcc libc6-dev python3", './echo_server "$PORT"',
            prepare='gcc -O2 -Wall -Wextra -Werror -pthread "$SRC"/echo_server.c -o echo_server',
            load=f"{PYTHON}/clients.py echo", many_threads=True),
]
