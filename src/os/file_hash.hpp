#pragma once

#include "os/descriptor.hpp"

namespace tokdyno {

// A model takes minutes to read, so its hash is remembered in the user's cache for as long as the file is unchanged.
std::string file_sha256(const Path& file);
// A text that differs after any write to the file. It is empty where the file is absent.
std::string file_stamp(const Path& file);

}  // namespace tokdyno
