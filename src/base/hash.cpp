#include "base/hash.hpp"

// The one-algorithm calls spare every run the 3 MB and the milliseconds that OpenSSL's providers take to start.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>
#include <sys/stat.h>

#include <array>

#include <fmt/ranges.h>
#include <unistd.h>
#include "base/console.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/system.hpp"

namespace tokdyno {
namespace {

class Sha256 {
 public:
  Sha256() { SHA256_Init(&state_); }
  void add(std::string_view bytes) { SHA256_Update(&state_, bytes.data(), bytes.size()); }
  std::string hex() {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &state_);
    return fmt::format("{:02x}", fmt::join(digest, ""));
  }

 private:
  SHA256_CTX state_{};
};

Nanos to_nanos(const timespec& time) { return time.tv_sec * kSecond + time.tv_nsec; }

// The change time moves with every write and, unlike the modification time, cannot be set back.
std::string stamp_of(const struct stat& info) {
  return fmt::format("{} {} {} {} {}", info.st_dev, info.st_ino, info.st_size, to_nanos(info.st_mtim),
                     to_nanos(info.st_ctim));
}

}  // namespace

std::string file_stamp(const Path& file) {
  struct stat info{};
  return stat(file.c_str(), &info) == 0 ? stamp_of(info) : "";
}

std::string sha256(std::string_view bytes) {
  Sha256 hash;
  hash.add(bytes);
  return hash.hex();
}

std::string short_hash(std::string_view bytes) { return sha256(bytes).substr(0, 12); }

std::string file_sha256(const Path& file) {
  struct stat info{};
  if (stat(file.c_str(), &info) != 0) refuse("cannot read {}: {}", file.string(), last_error());
  const Path note = cache_folder() / "sha256" / sha256(stamp_of(info));
  if (const auto known = read_if_present(note); known && known->size() == 64) return *known;

  const bool settled = wall_now() - to_nanos(info.st_ctim) > 2 * kSecond;  // file times are coarse
  Sha256 hash;
  std::int64_t done = 0;
  read_blocks(file, [&](std::string_view block) {
    throw_if_interrupted();
    hash.add(block);
    done += std::ssize(block);
    show_progress(
        fmt::format("Hashing {}: {} of {}", file.filename().string(), format_bytes(done), format_bytes(info.st_size)));
  });
  show_progress("");
  std::string digest = hash.hex();
  try {
    if (settled) write_atomically(note, digest);
  } catch (const BadInput&) {  // NOLINT(bugprone-empty-catch): an unwritable cache only costs time
  }
  return digest;
}

std::string random_hex(std::size_t digits) {
  std::string text(digits, '0');
  if (getentropy(text.data(), digits) != 0) fail("the system gives no random bytes: {}", last_error());
  for (char& digit : text) digit = "0123456789abcdef"[digit & 15];
  return text;
}

}  // namespace tokdyno
