#include "host/engine_processes.hpp"

#include <array>

#include "os/machine.hpp"
#include "os/process_info.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

constexpr std::array kTunnels{"ssh", "sshd", "sshd-session", "autossh", "kubectl", "cloudflared", "tailscaled", "frpc"};
constexpr std::array kForwarders{"docker-proxy", "rootlesskit", "rootlessport", "pasta",  "pasta.avx2",
                                 "slirp4netns",  "conmon",      "nginx",        "caddy",  "haproxy",
                                 "traefik",      "socat",       "systemd",      "litellm"};

// Another user's descriptors are hidden, as those of a system service are. If that user runs one server, it is the one.
std::optional<int> only_server_of(const std::string& user, const Strings& server_programs) {
  std::vector<int> engines;
  for (const int pid : all_processes()) {
    const bool is_an_engine = std::ranges::contains(server_programs, process_name(pid).value_or(""));
    if (is_an_engine && process_user(pid) == user) engines.push_back(pid);
  }
  std::vector<int> servers;
  for (const int pid : engines) {
    const int parent = state_of_process(pid).value_or(ProcessState()).parent;
    if (!std::ranges::contains(engines, parent)) servers.push_back(pid);
  }
  return servers.size() == 1 ? std::optional(servers.front()) : std::nullopt;
}

}  // namespace

std::vector<int> engine_processes(const EngineRoot& engine) {
  if (engine.pid == 0 || !process_name(engine.pid)) return {};
  std::vector<int> tree = process_tree(engine.pid);
  // A server that started tokdyno is a script of the user's, whose other children have nothing to do with the model.
  if (std::ranges::contains(tree, own_pid())) return {engine.pid};
  if (engine.model_marker.empty()) return tree;
  std::erase_if(tree, [&](int pid) {
    return pid != engine.pid && !contains(process_arguments(pid), engine.model_marker + '\0');
  });
  return tree;
}

std::vector<int> model_processes(const EngineRoot& engine) {
  std::vector<int> pids = engine_processes(engine);
  if (!engine.model_marker.empty() && pids.size() > 1) std::erase(pids, engine.pid);
  return pids;
}

Listener find_listener(std::uint16_t port, const Strings& server_programs) {
  const auto sockets = listening_sockets(port);
  if (sockets.empty()) return {};
  for (const int pid : all_processes()) {
    if (!holds_any(pid, sockets)) continue;
    const std::string name = process_name(pid).value_or("");
    if (std::ranges::contains(kTunnels, name)) return {.tunnel = true};
    if (std::ranges::contains(kForwarders, name)) return {};
    return {.engine_pid = pid};
  }
  // Root's socket may be a container's or a proxy's.
  if (sockets.front().belongs_to_root) return {};
  return {.engine_pid = only_server_of(sockets.front().user, server_programs)};
}

bool is_listening(int pid) {
  const auto sockets = listening_sockets(0);
  return std::ranges::any_of(process_tree(pid), [&](int member) { return holds_any(member, sockets); });
}

MemorySample read_memory_use(const std::vector<int>& pids) {
  MemorySample sample{.at_ns = now(), .page_cache_bytes = page_cache_bytes()};
  for (const int pid : pids) {
    const ProcessMemory memory = memory_of_process(pid);
    add_to(sample.heap_bytes, memory.heap);
    // Processes share the pages of the files they map, so a sum would count those twice.
    sample.mapped_bytes = std::max(sample.mapped_bytes, memory.mapped_files);
  }
  return sample;
}

}  // namespace tokdyno
