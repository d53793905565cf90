#include "base/keys.hpp"

#include <algorithm>
#include <mutex>

#include "base/text.hpp"

namespace tokdyno {
namespace {

constexpr std::size_t kShortestKey = 4;

std::mutex keys_mutex;
Strings known_keys;  // The longest key is first, since one key may hold another.

}  // namespace

void remember_key(const std::string& key) {
  const std::lock_guard lock(keys_mutex);
  if (key.size() < kShortestKey || std::ranges::contains(known_keys, key)) return;
  known_keys.push_back(key);
  std::ranges::sort(known_keys, std::greater(), &std::string::size);
}

std::string without_keys(std::string text) {
  const std::lock_guard lock(keys_mutex);
  for (const std::string& key : known_keys) text = replace_all(std::move(text), key, kHiddenKey);
  return text;
}

}  // namespace tokdyno
