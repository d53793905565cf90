#include "host/processes.hpp"

#include <unistd.h>

#include <algorithm>

#include "host/sensor.hpp"

namespace tokdyno {
namespace {

constexpr std::array kTunnels{"ssh", "sshd", "sshd-session", "autossh", "kubectl", "cloudflared", "tailscaled", "frpc"};
constexpr std::array kForwarders{"docker-proxy", "rootlesskit", "rootlessport", "pasta",  "pasta.avx2",
                                 "slirp4netns",  "conmon",      "nginx",        "caddy",  "haproxy",
                                 "traefik",      "socat",       "systemd",      "litellm"};

constexpr std::array kEnginePrograms{"ollama", "llama-server"};

struct ListeningSocket {
  std::string link;  // as /proc/PID/fd shows it
  std::string user;
};

// On any port, where `port` is 0.
std::vector<ListeningSocket> listening_sockets(std::uint16_t port) {
  std::vector<ListeningSocket> sockets;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    const std::string text = read_if_present(table).value_or("");
    for (const auto line : split(text, '\n')) {
      const auto cells = words_of(line);
      if (cells.size() > 9 && cells[3] == "0A" && (port == 0 || cells[1].ends_with(fmt::format(":{:04X}", port)))) {
        sockets.push_back({fmt::format("socket:[{}]", cells[9]), std::string(cells[7])});
      }
    }
  }
  return sockets;
}

bool holds_any(int pid, const std::vector<ListeningSocket>& sockets) {
  return std::ranges::any_of(list_folder(fmt::format("/proc/{}/fd", pid)), [&](const Path& descriptor) {
    std::error_code gone;
    return std::ranges::count(sockets, fs::read_symlink(descriptor, gone).string(), &ListeningSocket::link) > 0;
  });
}

int parent_of(int pid) {
  const Strings fields = stat_fields(pid);
  return fields.size() > 1 ? static_cast<int>(to_integer(fields[1]).value_or(0)) : 0;
}

// Another user's descriptors are hidden, as those of Ollama's service are. If that user runs one engine, it is the one.
std::optional<int> only_engine_of(const std::string& user) {
  std::vector<int> engines;
  for (const int pid : all_processes()) {
    if (std::ranges::count(kEnginePrograms, process_name(pid).value_or("")) == 0) continue;
    const std::string status = read_if_present(fmt::format("/proc/{}/status", pid)).value_or("");
    if (contains(status, fmt::format("\nUid:\t{}\t", user))) engines.push_back(pid);
  }
  std::vector<int> servers;
  for (const int pid : engines) {
    if (std::ranges::count(engines, parent_of(pid)) == 0) servers.push_back(pid);
  }
  return servers.size() == 1 ? std::optional(servers.front()) : std::nullopt;
}

bool has_argument_ending_in(int pid, const std::string& ending) {
  return contains(read_if_present(fmt::format("/proc/{}/cmdline", pid)).value_or(""), ending + '\0');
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

Strings stat_fields(int pid) {
  const std::string stat = read_if_present(fmt::format("/proc/{}/stat", pid)).value_or("");
  // The name may itself hold spaces and brackets. We use none of the fields that lie further on.
  const auto fields = words_of(std::string_view(stat).substr(stat.rfind(')') + 1, 160));
  return {fields.begin(), fields.end()};
}

std::vector<int> process_tree(int root) {
  std::multimap<std::int64_t, int> children;
  for (const int pid : all_processes()) children.emplace(parent_of(pid), pid);
  std::vector<int> tree{root};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const auto [first, last] = children.equal_range(tree[i]);
    for (auto child = first; child != last; ++child) tree.push_back(child->second);
  }
  return tree;
}

std::vector<int> engine_processes(const EngineRoot& engine) {
  if (engine.pid == 0 || !process_name(engine.pid)) return {};
  std::vector<int> tree = process_tree(engine.pid);
  // A server that started tokdyno is a script of the user's, whose other children have nothing to do with the model.
  if (std::ranges::count(tree, getpid()) > 0) return {engine.pid};
  if (engine.model_marker.empty()) return tree;
  std::erase_if(tree, [&](int pid) { return pid != engine.pid && !has_argument_ending_in(pid, engine.model_marker); });
  return tree;
}

std::vector<int> model_processes(const EngineRoot& engine) {
  std::vector<int> pids = engine_processes(engine);
  if (!engine.model_marker.empty() && pids.size() > 1) std::erase(pids, engine.pid);
  return pids;
}

MaybeText process_name(int pid) {
  const std::string name = read_line(fmt::format("/proc/{}/comm", pid));
  return name.empty() ? std::nullopt : MaybeText(name);
}

std::string describe_process(int pid) {
  return fmt::format("{} (process {})", process_name(pid).value_or("an unseen program"), pid);
}

Listener find_listener(std::uint16_t port) {
  const auto sockets = listening_sockets(port);
  if (sockets.empty()) return {};
  for (const int pid : all_processes()) {
    if (!holds_any(pid, sockets)) continue;
    const std::string name = process_name(pid).value_or("");
    const bool tunnel = std::ranges::count(kTunnels, name) > 0;
    return {tunnel || std::ranges::count(kForwarders, name) > 0 ? std::nullopt : std::optional(pid), tunnel};
  }
  // Root's socket may be a container's or a proxy's.
  return {sockets.front().user == "0" ? std::nullopt : only_engine_of(sockets.front().user)};
}

bool is_listening(int pid) {
  const auto sockets = listening_sockets(0);
  return std::ranges::any_of(process_tree(pid), [&](int member) { return holds_any(member, sockets); });
}

std::int64_t private_and_shared_memory(const std::vector<int>& pids) {
  std::int64_t bytes = 0;
  for (const int pid : pids) {
    const std::string status = read_if_present(fmt::format("/proc/{}/status", pid)).value_or("");
    for (const char* kind : {"RssAnon:", "RssShmem:", "VmSwap:"}) bytes += kib_field(status, kind).value_or(0);
  }
  return bytes;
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
