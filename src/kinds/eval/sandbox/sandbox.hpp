#pragma once

#include "os/command.hpp"

namespace tokdyno {

inline constexpr std::int64_t kSandboxProcessMemory = 4096 * kMiB;
// Of all its processes together. Whoever waits for the sandbox enforces this one.
inline constexpr std::int64_t kSandboxMemory = 6144 * kMiB;

// The command under bubblewrap: unprivileged, with no network, and with bounded memory, processes and files. It sees
// the system's programs and `readable`, all read-only, and an empty /tmp.
Command sandboxed(const Command& command, const std::vector<Path>& readable);

// Refuses, with the remedy, where there is no working sandbox.
void require_sandbox(std::string_view benchmark);

}  // namespace tokdyno
