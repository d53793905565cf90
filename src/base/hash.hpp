#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace tokdyno {

// Hashes bytes that come in pieces.
class Sha256 {
 public:
  Sha256();
  Sha256(const Sha256&) = delete;
  Sha256& operator=(const Sha256&) = delete;
  ~Sha256();

  void add(std::string_view bytes);
  // Returns the digest in hexadecimal. Call it once, after the last piece.
  std::string hex();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string sha256(std::string_view bytes);
// The first twelve digits of the SHA-256, which are enough to tell configs, machines and prompt sets apart.
std::string short_hash(std::string_view bytes);

}  // namespace tokdyno
