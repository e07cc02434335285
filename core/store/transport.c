#include "store/transport.h"

#include "base/text.h"

static const struct transport *const TRANSPORTS[] = {
    &http_transport, &https_transport, &s3_transport,
    &file_transport, /* last, because its empty prefix matches every location */
};

const struct transport *transport_of(const char *location)
{
    size_t row = 0;
    while (!text_starts_with(location, TRANSPORTS[row]->prefix))
        row++;
    return TRANSPORTS[row];
}
