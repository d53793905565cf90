#pragma once

#include <functional>
#include <map>
#include <vector>

#include "os/descriptor.hpp"

namespace tokdyno {

using LibraryTest = std::function<bool(const Path& file)>;

// Adds the SHA-256, by name, of a running engine's own libraries. Those that it shares with other programs, such as
// libc or CUDA's, are left out. It adds the program too, unless `digests` has another that stands for it: llama-bench's
// run names the server beside it. `pids` starts with the engine itself.
void hash_build_files(const std::vector<int>& pids, const LibraryTest& is_engine_library,
                      std::map<std::string, std::string>& digests);

}  // namespace tokdyno
