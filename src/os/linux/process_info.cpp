#include "os/process_info.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "os/files.hpp"
#include "os/linux/kernel_files.hpp"

namespace tokdyno {
namespace {

Path process_path(int pid, const char* name) { return fmt::format("/proc/{}/{}", pid, name); }

std::string process_file(int pid, const char* name) { return read_if_present(process_path(pid, name)).value_or(""); }

int as_id(std::string_view digits) { return static_cast<int>(to_integer(digits).value_or(0)); }

}  // namespace

int own_pid() { return getpid(); }

std::vector<int> all_processes() {
  std::vector<int> pids;
  for (const Path& entry : list_folder("/proc")) {
    if (const int pid = as_id(entry.filename().string()); pid > 0) pids.push_back(pid);
  }
  std::ranges::sort(pids);
  return pids;
}

std::vector<int> process_tree(int root) {
  std::multimap<int, int> children;
  for (const int pid : all_processes()) {
    if (const auto state = state_of_process(pid)) children.emplace(state->parent, pid);
  }
  std::vector<int> tree{root};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const auto [first, last] = children.equal_range(tree[i]);
    for (auto child = first; child != last; ++child) tree.push_back(child->second);
  }
  return tree;
}

MaybeText process_name(int pid) { return if_any(read_line(process_path(pid, "comm"))); }

std::string describe_process(int pid) {
  return fmt::format("{} (process {})", process_name(pid).value_or("an unseen program"), pid);
}

std::string process_arguments(int pid) { return process_file(pid, "cmdline"); }

MaybeText process_user(int pid) {
  const std::string status = process_file(pid, "status");
  const auto line = status.find("\nUid:");
  if (line == std::string::npos) return std::nullopt;
  return std::string(words_of(std::string_view(status).substr(line)).at(1));
}

std::optional<ProcessState> state_of_process(int pid) {
  // Places in /proc/PID/stat, counted from after the name, which may itself hold spaces and brackets.
  enum Field : std::size_t { kState = 0, kParent = 1, kGroup = 2, kMajorFaults = 9, kThreads = 17 };
  constexpr std::size_t kBytesThatHoldThem = 256;
  const std::string stat = process_file(pid, "stat");
  const auto fields = words_of(std::string_view(stat).substr(stat.rfind(')') + 1, kBytesThatHoldThem));
  if (fields.size() <= kThreads) return std::nullopt;
  return ProcessState{.parent = as_id(fields[kParent]),
                      .group = as_id(fields[kGroup]),
                      .has_ended = fields[kState] == "Z" && to_integer(fields[kThreads]) <= 1,
                      .major_faults = to_integer(fields[kMajorFaults]).value_or(0)};
}

ProcessMemory memory_of_process(int pid) {
  const std::string status = process_file(pid, "status");
  return {.heap = labelled_number(status, "RssAnon:"),
          .mapped_files = labelled_number(status, "RssFile:"),
          .shared = labelled_number(status, "RssShmem:"),
          .swapped = labelled_number(status, "VmSwap:")};
}

std::map<int, ThreadTimes> thread_times(int pid) {
  std::map<int, ThreadTimes> times;
  for (const Path& thread : list_folder(process_path(pid, "task"))) {
    const std::string text = read_if_present(thread / "schedstat").value_or("");
    const auto cells = words_of(text);
    if (cells.size() < 2) continue;
    const int id = as_id(thread.filename().string());
    times[id] = {.ran = to_integer(cells[0]).value_or(0), .waited = to_integer(cells[1]).value_or(0)};
  }
  return times;
}

std::vector<int> allowed_cores(int thread) {
  cpu_set_t allowed;
  if (sched_getaffinity(thread, sizeof allowed, &allowed) != 0) return {};
  const int count = CPU_COUNT(&allowed);
  std::vector<int> cores;
  for (int core = 0; std::ssize(cores) < count; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

LoadedCode loaded_code(int pid) {
  std::error_code hidden;
  LoadedCode code{.root = process_path(pid, "root"), .program = fs::read_symlink(process_path(pid, "exe"), hidden)};
  const std::string maps = process_file(pid, "maps");
  for (const auto line : split(maps, '\n')) {
    const auto path = line.find(" /");
    const bool is_code = path != std::string_view::npos && contains(line.substr(0, path), " r-xp ");
    if (is_code) code.files.emplace(line.substr(path + 1));
  }
  return code;
}

std::vector<ListeningSocket> listening_sockets(std::uint16_t port) {
  enum Column : std::size_t { kAddress = 1, kState = 3, kUser = 7, kInode = 9 };
  constexpr std::string_view kListening = "0A";
  const std::string address_ending = port == 0 ? "" : fmt::format(":{:04X}", port);
  std::vector<ListeningSocket> sockets;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    const std::string text = read_if_present(table).value_or("");
    for (const auto line : split(text, '\n')) {
      const auto cells = words_of(line);
      if (cells.size() <= kInode || cells[kState] != kListening || !cells[kAddress].ends_with(address_ending)) continue;
      sockets.push_back({.id = fmt::format("socket:[{}]", cells[kInode]),
                         .user = std::string(cells[kUser]),
                         .belongs_to_root = cells[kUser] == "0"});
    }
  }
  return sockets;
}

bool holds_any(int pid, const std::vector<ListeningSocket>& sockets) {
  return std::ranges::any_of(list_folder(process_path(pid, "fd")), [&](const Path& descriptor) {
    std::error_code gone;
    return std::ranges::contains(sockets, fs::read_symlink(descriptor, gone).string(), &ListeningSocket::id);
  });
}

}  // namespace tokdyno
