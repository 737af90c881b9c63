/* Lets 0-RTT data work with ALPN. s2n stores a ticket's protocol without a final NUL, but accepts
 * 0-RTT data only if it has one, so both ends add it. This needs s2n's internal headers. */
#include "utils/s2n_prelude.h"

#include "tls/s2n_connection.h"
#include "tls/s2n_stack.h"

static int terminate_protocol(struct s2n_psk *psk) {
    const struct s2n_blob *stored = &psk->early_data_config.application_protocol;
    if (stored->size == 0 || stored->size >= UINT8_MAX || stored->data[stored->size - 1] == 0) {
        return S2N_SUCCESS;
    }
    uint8_t name[UINT8_MAX] = {0};
    memcpy(name, stored->data, stored->size);
    return s2n_psk_set_application_protocol(psk, name, stored->size + 1);
}

int mend_offered_ticket(struct s2n_connection *connection) {
    struct s2n_psk *psk;
    struct s2n_array *offered = &connection->psk_params.psk_list;
    bool has_ticket = connection->mode == S2N_CLIENT && offered->len > 0 &&
                      s2n_result_is_ok(s2n_array_get(offered, 0, (void **)&psk));
    if (!has_ticket) {
        return S2N_SUCCESS;
    }
    /* s2n's client compares the ticket's protocol with the connection's after the ServerHello,
     * before ALPN is negotiated. So set the connection's protocol from the ticket now. */
    const struct s2n_blob *stored = &psk->early_data_config.application_protocol;
    for (size_t at = 0; at < stored->size; at++) {
        connection->application_protocol[at] = stored->data[at];
    }
    return terminate_protocol(psk);
}

int choose_and_mend_ticket(struct s2n_connection *connection, void *,
                           struct s2n_offered_psk_list *offered) {
    struct s2n_offered_psk psk = {0};
    while (s2n_offered_psk_list_has_next(offered) &&
           s2n_offered_psk_list_next(offered, &psk) >= 0) {
        if (s2n_offered_psk_list_choose_psk(offered, &psk) >= 0) {
            return terminate_protocol(connection->psk_params.chosen_psk);
        }
    }
    return S2N_SUCCESS;
}
