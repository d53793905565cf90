#include "os/file_hash.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/interrupt.hpp"
#include "os/system.hpp"
#include "os/time.hpp"

namespace tokdyno {

std::string file_stamp(const Path& file) { return state_of_file(file).value_or(FileState()).stamp; }

std::string file_sha256(const Path& file) {
  const auto state = state_of_file(file);
  if (!state) refuse("cannot read {}: {}", file.string(), last_error());
  constexpr std::size_t kDigestLength = 64;
  const Path cache_file = cache_folder() / "sha256" / sha256(state->stamp);
  if (const auto known = read_if_present(cache_file); known && known->size() == kDigestLength) return *known;

  // File times are coarse, so a file that has only just changed could change again and keep its stamp.
  const bool stamp_is_reliable = wall_now() - state->changed_at > 2 * kSecond;
  Sha256 hash;
  std::int64_t done = 0;
  read_blocks(file, [&](std::string_view block) {
    throw_if_interrupted();
    hash.add(block);
    done += std::ssize(block);
    show_progress(
        fmt::format("Hashing {}: {} of {}", file.filename().string(), format_bytes(done), format_bytes(state->bytes)));
  });
  show_progress("");
  std::string digest = hash.hex();
  try {
    if (stamp_is_reliable) write_atomically(cache_file, digest);
  } catch (const BadInput&) {  // NOLINT(bugprone-empty-catch): an unwritable cache only costs time
  }
  return digest;
}

}  // namespace tokdyno
