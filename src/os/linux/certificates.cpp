#include "os/certificates.hpp"

#include <openssl/ssl.h>

namespace tokdyno {

// The certificates come from OpenSSL's usual places, or from those that SSL_CERT_FILE and SSL_CERT_DIR name.
void trust_system_certificates(ssl_ctx_st* context) { SSL_CTX_set_default_verify_paths(context); }

}  // namespace tokdyno
