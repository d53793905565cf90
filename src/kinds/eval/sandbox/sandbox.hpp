#pragma once

#include "os/command.hpp"

namespace tokdyno {

inline constexpr std::int64_t kSandboxProcessMemory = 4096 * kMiB;
// The limit for all of a sandbox's processes together. The code that waits for the sandbox enforces it.
inline constexpr std::int64_t kSandboxMemory = 6144 * kMiB;

// The command under bubblewrap: unprivileged, with no network, and with bounded memory, processes and files. It sees
// the system's programs and `readable`, all read-only, and an empty /tmp.
Command sandboxed(const Command& command, const std::vector<Path>& readable);

// Refuses, with the remedy, where there is no working sandbox.
void require_sandbox(std::string_view benchmark);

}  // namespace tokdyno
