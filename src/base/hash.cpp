// OpenSSL's calls for one algorithm spare every run the 3 MB and the milliseconds that its providers take to start.
#define OPENSSL_SUPPRESS_DEPRECATED

#include "base/hash.hpp"

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>

#include "base/error.hpp"

namespace tokdyno {

struct Sha256::State : SHA256_CTX {};

Sha256::Sha256() : state_(std::make_unique<State>()) { SHA256_Init(state_.get()); }

Sha256::~Sha256() = default;

void Sha256::add(std::string_view bytes) { SHA256_Update(state_.get(), bytes.data(), bytes.size()); }

std::string Sha256::hex() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), state_.get());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.hex();
}

std::string short_hash(std::string_view bytes) { return sha256(bytes).substr(0, 12); }

}  // namespace tokdyno
