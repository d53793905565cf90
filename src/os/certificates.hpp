#pragma once

// OpenSSL's SSL_CTX.
struct ssl_ctx_st;

namespace tokdyno {

// Makes a TLS context trust the certificates that this system trusts.
void trust_system_certificates(ssl_ctx_st* context);

}  // namespace tokdyno
