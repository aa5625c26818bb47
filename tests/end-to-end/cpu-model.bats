# DETSHIM_DEFUSE=+cpu. tests/x86-guests checks it on other CPUs.
load helpers

setup() {
    common_setup
    require_translator
}

modelled() {
    record "runs/$((++run_number))" DETSHIM_DEFUSE=+cpu,+environment "$@"
}

@test "the program sees the model, on whichever CPUs it may run" {
    modelled "$PROGRAMS/surroundings" cpu >seen
    diff - <(head -n -1 seen) <<'END'
vendor GenuineIntel
name detshim x86-64-v3
avx2 1, fma 1, bmi2 1, avx512f 0, sse4a 0, xcr0 7
caches 32768 262144 8388608
cpus 2 2 2, on 0
hwcap2 0, vdso 0
time stamp rises 1, on 0
END
    last=$(awk '/^Cpus_allowed_list/ { sub(/.*[-,]/, "", $2); print $2 }' /proc/self/status)
    taskset -c "$last" env LD_PRELOAD="$SHIM" DETSHIM_DIR=pinned DETSHIM_DEFUSE=+cpu,+environment \
        "$PROGRAMS/surroundings" cpu | diff seen -
}

@test "glibc's loader chooses by the model" {
    run -0 modelled "$PYTHON" -c '
import ctypes
features = ctypes.CDLL(None)._dl_x86_get_cpu_features
features.restype = ctypes.POINTER(ctypes.c_int)
print(features(0)[:5])'
    # Its record starts with the vendor, the highest leaf, the family, the model and the stepping.
    assert_equal "$output" "[1, 13, 6, 60, 3]"
}

@test "the kernel's files agree with the model" {
    run -0 modelled sh -c 'grep -c ^processor /proc/cpuinfo; grep -c ^cpu. /proc/stat
        cat /sys/devices/system/cpu/online; taskset -c 1 nproc; grep -m 1 "model name" /proc/cpuinfo'
    assert_equal "$output" $'2\n3\n0-1\n2\nmodel name\t: detshim x86-64-v3'
    assert_matches "$(modelled lscpu)" 'CPU\(s\): +2.*Model name: +detshim x86-64-v3'
}

@test "without it the real CPU answers, and its readers are recorded" {
    diff <("$PROGRAMS/surroundings" cpu | head -n 4) \
        <(record_soft run "$PROGRAMS/surroundings" cpu | sed -n 1,4p)
    assert_query report run 'any(.inputs[]; .source == "cpu" and (.defused | not))'
}

@test "the size of memory is real, half of it is free, and no other figure of its use moves" {
    size=$(awk '/^MemTotal:/ { print $2 }' /proc/meminfo)
    run -0 record run DETSHIM_DEFUSE=+cpu cat /proc/meminfo
    assert_equal "${#lines[@]}" "$(wc -l </proc/meminfo)"
    assert_equal "${lines[*]:0:4}" \
        "MemTotal: $size kB MemFree: $((size / 2)) kB MemAvailable: $((size / 2)) kB Buffers: 0 kB"
    assert_equal "$(grep Hugepagesize <<<"$output")" "$(grep Hugepagesize /proc/meminfo | tr -s ' ')"
    assert_query report run 'any(.inputs[]; .function == "/proc/meminfo" and .defused)'
    assert_equal "$(record pages DETSHIM_DEFUSE=+cpu getconf _AVPHYS_PAGES)" \
        $(($(getconf _PHYS_PAGES) / 2))
}
