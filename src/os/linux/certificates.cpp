#include "os/certificates.hpp"

#include <openssl/ssl.h>

namespace tokdyno {

// OpenSSL's own places, or those of SSL_CERT_FILE and SSL_CERT_DIR.
void trust_system_certificates(ssl_ctx_st* context) { SSL_CTX_set_default_verify_paths(context); }

}  // namespace tokdyno
