/* Serves HTTP/3. Both functions are NULL in a server that was built without it. */
#pragma once

#include "tls/profile.h"

__attribute__((weak)) void quic_listen(const struct profile *profile, const char *address);
/* Call between iterations of the event loop. Closes the connections of finished samples. */
__attribute__((weak)) void quic_clean_up(void);
