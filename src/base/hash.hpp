#pragma once

#include <string>
#include <string_view>

#include "base/files.hpp"

namespace tokdyno {

std::string sha256(std::string_view bytes);
// The first twelve digits: enough to tell configs, machines and prompt sets apart.
std::string short_hash(std::string_view bytes);
// Remembered in the user's cache for as long as the file is unchanged, since a model takes minutes to read.
std::string file_sha256(const Path& file);
// Its inode, size and times, which differ after any write. Empty where the file is absent.
std::string file_stamp(const Path& file);
// From the kernel, since some are secrets. At most 256 digits.
std::string random_hex(std::size_t digits);

}  // namespace tokdyno
