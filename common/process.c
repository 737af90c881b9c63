#include "common/process.h"

#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/lane.h"
#include "common/require.h"

#define HEARTBEAT (250 * MILLISECOND)
/* Past this share of a core, a real-time program would starve the rest of the machine. */
#define MOST_CPU_PERCENT 95
#define REST_MICROSECONDS 10000

static const char *lanes_path;
static long user, group;

const struct program_option process_options[] = {
    {"lanes", "testbed: the file that the programs of a crew share", .text = &lanes_path},
    {"uid", "testbed: change to this user", .number = &user},
    {"gid", "testbed: and to this group", .number = &group},
    {0},
};

bool process_is_managed(void) {
    return lanes_path != NULL;
}

void process_drop_privileges(void) {
    lanes_open(lanes_path);
    if (user != 0) {
        require(setgroups(0, NULL), "leave groups");
        require(setresgid(group, group, group), "change group");
        require(setresuid(user, user, user), "change user");
    }
    /* In a user namespace there is no other user to become, but there are capabilities to lose. */
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    require(syscall(SYS_capset, &header, none), "drop capabilities");
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forgo privileges");
}

void process_say_ready(void) {
    /* Memory that went back to the kernel would cost page faults in the middle of later samples. */
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
    signal(SIGPIPE, SIG_IGN);
    setlinebuf(stdout);
    require(prctl(PR_SET_TIMERSLACK, 1), "make timers exact");
    if (process_is_managed()) {
        puts("{\"ready\": true}");
    }
}

/* An empty line tells the testbed that this program is not hung. */
static void send_heartbeat(void) {
    static int64_t last_beat, last_cpu, last_sleeps;
    int64_t now = clock_now();
    if (now - last_beat < HEARTBEAT || !process_is_managed()) {
        return;
    }
    puts("");
    struct rusage usage;
    require(getrusage(RUSAGE_THREAD, &usage), "read this program's usage");
    int64_t cpu = clock_cpu();
    /* The kernel ends a real-time program that runs for seconds without sleeping. */
    bool has_slept = usage.ru_nvcsw != last_sleeps;
    if (!has_slept || cpu - last_cpu > (now - last_beat) / 100 * MOST_CPU_PERCENT) {
        usleep(REST_MICROSECONDS);
    }
    last_beat = now;
    last_cpu = cpu;
    last_sleeps = usage.ru_nvcsw;
}

void process_turn(int64_t deadline) {
    lag_note_running();
    send_heartbeat();
    loop_turn(deadline);
}
