#include "client/verify.h"

#include <string.h>

#include "common/clock.h"
#include "common/require.h"

/* A server may treat a hello that took this long as a replay, and refuse its 0-RTT data. */
#define STALE_HELLO (10 * SECOND)

static void expect_name(const char *subject, const char *asked, const char *got) {
    if (asked != NULL && strcasecmp(asked, got) != 0) {
        errx(EXIT_FAILURE, "asked for %s %s, but the server chose %s", subject, asked, got);
    }
}

static void expect(const char *feature, bool asked, bool got) {
    if (asked != got) {
        errx(EXIT_FAILURE, "asked for a handshake %s %s, but got one %s",
             asked ? "with" : "without", feature, got ? "with it" : "without");
    }
}

static bool is_group(const char *share, const struct tls_settings *asked) {
    return share != NULL && strcasecmp(share, asked->group) == 0;
}

void verify_handshake(const struct job *job, const struct tls_facts *facts, int64_t duration) {
    const struct tls_settings *asked = &job->profile->settings;
    bool resumes = !job->fetches_ticket && strcmp(asked->resumption, "none") != 0;
    bool guesses_wrong = asked->first_share && !is_group(asked->first_share, asked) &&
                         !is_group(asked->second_share, asked);

    expect("TLS 1.3", true, facts->is_tls13);
    expect_name("protocol", asked->protocol, facts->protocol);
    expect_name("group", asked->group, facts->group);
    expect_name("cipher", asked->cipher, facts->cipher);
    expect("a retry", guesses_wrong, facts->retried);
    expect("resumption", resumes, facts->resumed);
    if (duration < STALE_HELLO) {
        bool sends_early = resumes && strcmp(asked->resumption, "0rtt") == 0;
        expect("0-RTT data", sends_early, facts->early_data_accepted);
    }
    if (!resumes) {
        expect_name("signature", job->profile->signature, facts->signature);
        expect("a client certificate", asked->chain != NULL, facts->client_authenticated);
        expect("a stapled OCSP response", asked->ocsp != NULL, facts->ocsp_stapled);
    }
}
