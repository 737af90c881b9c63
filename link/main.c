#include "common/lag.h"
#include "common/process.h"
#include "common/require.h"
#include "link/probe.h"
#include "link/relay.h"

int main(int argument_count, char **arguments) {
    long probe = 0;
    const struct program_option options[] = {
        {"probe", "carry nothing, and time netem's delay of so many nanoseconds", .number = &probe},
        {.include = process_options},
        {0},
    };
    options_from_arguments(options, "Carries lanes between TUN devices, shaped as netem would.",
                           argument_count, arguments);
    if (!process_is_managed()) {
        errx(EXIT_USAGE, "this program is started by `lastbyte run`");
    }
    loop_open();
    if (!probe) {
        relay_open();
    }
    process_drop_privileges();
    crew_lag->link_makes_up_for_lag = !probe;
    process_say_ready();
    probe ? probe_run(probe) : relay_run();
    return EXIT_SUCCESS;
}
