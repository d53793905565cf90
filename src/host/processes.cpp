#include "host/processes.hpp"

#include <algorithm>

#include "host/sensor.hpp"

namespace tokdyno {
namespace {

constexpr std::array kTunnels{"ssh", "sshd", "sshd-session", "autossh", "kubectl", "cloudflared", "tailscaled", "frpc"};
constexpr std::array kForwarders{"docker-proxy", "rootlesskit", "rootlessport", "pasta",  "pasta.avx2",
                                 "slirp4netns",  "conmon",      "nginx",        "caddy",  "haproxy",
                                 "traefik",      "socat",       "systemd",      "litellm"};

// As /proc/PID/fd shows them.
Strings listening_sockets(std::uint16_t port) {
  Strings sockets;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    const std::string text = read_if_present(table).value_or("");
    for (const auto line : split(text, '\n')) {
      const auto cells = words_of(line);
      if (cells.size() > 9 && cells[3] == "0A" && cells[1].ends_with(fmt::format(":{:04X}", port))) {
        sockets.push_back(fmt::format("socket:[{}]", cells[9]));
      }
    }
  }
  return sockets;
}

}  // namespace

std::vector<int> all_processes() {
  std::vector<int> pids;
  for (const Path& entry : list_folder("/proc")) {
    if (const Count pid = to_integer(entry.filename().string())) pids.push_back(static_cast<int>(*pid));
  }
  std::ranges::sort(pids);
  return pids;
}

std::vector<int> process_tree(int root) {
  std::multimap<std::int64_t, int> children;
  for (const int pid : all_processes()) {
    // The parent is the second field after the name, which may itself hold spaces and brackets.
    const std::string stat = read_if_present(fmt::format("/proc/{}/stat", pid)).value_or("");
    const auto fields = words_of(std::string_view(stat).substr(stat.rfind(')') + 1, 32));
    if (fields.size() > 1) children.emplace(to_integer(fields[1]).value_or(0), pid);
  }
  std::vector<int> tree{root};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const auto [first, last] = children.equal_range(tree[i]);
    for (auto child = first; child != last; ++child) tree.push_back(child->second);
  }
  return tree;
}

MaybeText process_name(int pid) {
  const std::string name = read_line(fmt::format("/proc/{}/comm", pid));
  return name.empty() ? std::nullopt : MaybeText(name);
}

Listener find_listener(std::uint16_t port) {
  const Strings sockets = listening_sockets(port);
  for (const int pid : sockets.empty() ? std::vector<int>() : all_processes()) {
    for (const Path& descriptor : list_folder(fmt::format("/proc/{}/fd", pid))) {
      std::error_code gone;
      if (std::ranges::count(sockets, fs::read_symlink(descriptor, gone).string()) == 0) continue;
      const std::string name = process_name(pid).value_or("");
      const bool tunnel = std::ranges::count(kTunnels, name) > 0;
      return {tunnel || std::ranges::count(kForwarders, name) > 0 ? std::nullopt : std::optional(pid), tunnel};
    }
  }
  return {};
}

MemorySample read_memory_use(const std::vector<int>& pids) {
  MemorySample sample{.at_ns = now(),
                      .page_cache_bytes = kib_field(read_if_present("/proc/meminfo").value_or(""), "Cached:")};
  for (const int pid : pids) {
    const std::string status = read_if_present(fmt::format("/proc/{}/status", pid)).value_or("");
    if (const Count heap = kib_field(status, "RssAnon:")) sample.heap_bytes = sample.heap_bytes.value_or(0) + *heap;
    // Processes share the pages of the files they map, so a sum would count those twice.
    sample.mapped_bytes = std::max(sample.mapped_bytes, kib_field(status, "RssFile:"));
  }
  return sample;
}

}  // namespace tokdyno
