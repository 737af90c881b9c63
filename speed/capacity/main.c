#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "common/require.h"
#include "speed/capacity/exchange.h"
#include "tls/profile.h"

static const char *client_line, *server_line;
static long connections = 1, size, buffer = 1 << 20;

static const struct program_option options[] = {
    {"client", "lastbyte-client's TLS options, separated by tabs", .text = &client_line},
    {"server", "lastbyte-server's, in the same way", .text = &server_line},
    {"connections", "how many to report (1)", .number = &connections},
    {"size", "bytes in each answer; 0 for a handshake alone (0)", .number = &size},
    {"buffer", "bytes that may wait in each direction (1048576)", .number = &buffer},
    {0},
};

static void print_row(const struct exchange *exchange) {
    const struct tls_facts *facts = &exchange->facts;
    printf("{\"client_cpu_ms\": %f, \"server_cpu_ms\": %f, ",
           (double)exchange->client_cpu / MILLISECOND, (double)exchange->server_cpu / MILLISECOND);
    printf("\"bytes_up\": %ld, \"bytes_down\": %ld, ", exchange->bytes_up, exchange->bytes_down);
    printf("\"handshake_round_trips\": %d, \"first_byte_round_trips\": %d, ",
           exchange->handshake_round_trips, exchange->first_byte_round_trips);
    printf("\"cipher\": \"%s\", \"group\": \"%s\", \"signature\": \"%s\", ", facts->cipher,
           facts->group, facts->signature);
    printf("\"retried\": %d, \"resumed\": %d, \"early_data_accepted\": %d, ", facts->retried,
           facts->resumed, facts->early_data_accepted);
    printf("\"client_authenticated\": %d, \"ocsp_stapled\": %d}\n", facts->client_authenticated,
           facts->ocsp_stapled);
}

int main(int count, char **arguments) {
    options_from_arguments(options, "Times TLS connections over memory, and prints a row for each.",
                           count, arguments);
    if (client_line == NULL || server_line == NULL || buffer == 0) {
        errx(EXIT_USAGE, "--client, --server and a buffer are required; see --help");
    }
    if (!tls_start()) {
        errx(EXIT_FAILURE, "%s", tls_error());
    }
    const struct profile *client = profile_from_line(false, client_line);
    static struct exchange_plan plan;
    plan = (struct exchange_plan){
        .client = client->config,
        .server = profile_from_line(true, server_line)->config,
        .up = pipe_new(buffer),
        .down = pipe_new(buffer),
        .size = 1,
    };
    exchange_run(&plan); /* warms both ends, and fetches any ticket */
    plan.early = strcmp(client->settings.resumption, "0rtt") == 0;
    plan.size = MAX(size, plan.early);
    for (long i = 0; i < connections; i++) {
        struct exchange exchange = exchange_run(&plan);
        print_row(&exchange);
    }
}
