#include "kinds/eval/sandbox/containers.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"
#include "kinds/eval/sandbox/python.hpp"
#include "os/child.hpp"
#include "os/console.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "os/time.hpp"

namespace tokdyno {
namespace {

constexpr std::int64_t kRoomForContainers = 2048 * kMiB;

Output docker(Strings words) {
  words.insert(words.begin(), "docker");
  return run_captured({.words = std::move(words)});
}

// Removes the containers, networks or volumes that have `owner` in their names. False where Docker did not confirm it.
bool remove_all_of(const std::string& type, const std::string& owner) {
  const bool is_container = type == "container";
  Strings list{"docker", type, "ls"};
  if (is_container) list.emplace_back("--all");
  append(list, {"--quiet", "--filter", "name=" + owner});
  Strings remove{"docker", type, "rm"};
  if (is_container) append(remove, {"--force", "--volumes"});
  try {
    const Output listed = run_captured({.words = list, .time_limit = 60 * kSecond});
    if (listed.status != 0) return false;
    const std::size_t words_without_ids = remove.size();
    for (const std::string_view line : split(listed.text, '\n')) {
      // Any other line is a warning of Docker's.
      if (words_of(line).size() == 1) remove.emplace_back(trim(line));
    }
    return remove.size() == words_without_ids ||
           run_captured({.words = remove, .time_limit = 120 * kSecond}).status == 0;
  } catch (const std::runtime_error&) {
    return false;
  }
}

bool remove_all_owned_by(const std::string& owner) {
  bool removed = true;
  for (const char* type : {"container", "network", "volume"}) removed &= remove_all_of(type, owner);
  return removed;
}

// The argument is the owner's folder, which has the owner's name. It stays until Docker has confirmed that nothing is
// left, so that a later run can try again.
bool remove_containers(const Strings& arguments) {
  const Path folder = arguments.at(0);
  remove_all_owned_by(folder.filename());
  // A second pass takes a container whose making was under way.
  sleep_for(300 * kMillisecond);
  if (!remove_all_owned_by(folder.filename())) return false;
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  return true;
}

// Returns null where Docker's disk cannot be seen from here.
std::optional<std::int64_t> free_bytes_of_docker() {
  const Output about = docker({"info", "--format", "{{.Name}}\t{{.DockerRootDir}}"});
  const std::string line = std::string(trim(about.text));
  const auto fields = split(line, '\t');
  if (fields.size() != 2 || std::ranges::count(host_names(), fields[0]) == 0) return std::nullopt;
  std::error_code hidden;
  const fs::space_info space = fs::space(fields[1], hidden);
  return hidden ? std::nullopt : std::optional(static_cast<std::int64_t>(space.available));
}

void pull_image(const std::string& image, std::string_view benchmark) {
  std::string last_line;
  const auto show_line = [&](std::string_view line, Nanos /*arrived*/) {
    last_line = line;
    show_progress(fmt::format("{}: {}", image, line));
  };
  const int status = run_lines({.words = {"docker", "pull", image}}, 1800 * kSecond, show_line);
  show_progress("");
  if (status != 0)
    refuse(
        "{} needs the image {}, which is not here and cannot be pulled: {}\nCheck the network, or bring it with "
        "`docker load`.",
        benchmark, image, excerpt(last_line, 300));
}

}  // namespace

const CleanupJob kRemoveContainers{"remove-containers", remove_containers};

Environment docker_variables() {
  Environment variables = environment();
  std::erase_if(variables, [](const auto& variable) {
    const std::string& name = variable.first;
    return !name.starts_with("DOCKER_") && !contains(" PATH HOME SSH_AUTH_SOCK XDG_RUNTIME_DIR ", " " + name + " ");
  });
  return variables;
}

std::optional<std::string> docker_problem() {
  const Output reply = docker({"version", "--format", "{{.Server.Version}}"});
  return reply.status == 0 ? std::nullopt : std::optional(last_lines(reply.text, 1));
}

void require_docker(std::string_view benchmark, bool with_compose) {
  if (!find_program("docker"))
    refuse("{} runs in containers, and there is no docker program. Install Docker.", benchmark);
  if (const auto problem = docker_problem())
    refuse(
        "{} runs in containers, and Docker does not answer: {}\nStart it, join the docker group, or set DOCKER_HOST.",
        benchmark, *problem);
  if (with_compose && docker({"compose", "version"}).status != 0)
    refuse("{} needs `docker compose`, version 2 or later. Install Docker's Compose plugin.", benchmark);
}

void require_images(std::string_view benchmark, const Strings& images, std::int64_t bytes_each) {
  Strings missing;
  for (const std::string& image : images) {
    if (image.starts_with('-')) refuse("'{}' is not the name of an image", excerpt(image));
    if (std::ranges::count(missing, image) == 0 &&
        docker({"image", "inspect", "--format", "{{.Id}}", image}).status != 0)
      missing.push_back(image);
  }
  const std::int64_t download = std::ssize(missing) * bytes_each;
  const auto free = free_bytes_of_docker();
  if (free && *free < download + kRoomForContainers) {
    refuse("{} needs about {} for {} and its containers, and Docker's disk has {} free", benchmark,
           format_bytes(download + kRoomForContainers), counted(std::ssize(missing), "image"), format_bytes(*free));
  }
  if (missing.empty()) return;
  say(fmt::format(
      "{} needs {} that Docker lacks, of perhaps {} in all. {}\n  {}", benchmark, counted(std::ssize(missing), "image"),
      format_bytes(download),
      free ? fmt::format("Its disk has {} free.", format_bytes(*free)) : "Its disk cannot be seen from here.",
      join(missing, "\n  ")));
  for (const std::string& image : missing) pull_image(image, benchmark);
}

ContainerOwner::ContainerOwner() : name_("tokdyno-" + random_hex(16)), scratch_(evals_folder() / "containers" / name_) {
  const Descriptor turn = lock_file(evals_folder() / "containers.lock");
  for (const Path& folder : list_folder(scratch_.parent_path())) {
    const Descriptor abandoned = try_lock_folder(folder);
    if (abandoned && Pattern(R"(\Atokdyno-[0-9a-f]{16}\z)").find(folder.filename().string()))
      Watchdog(kRemoveContainers, {folder}, {.holds = abandoned.get()}).finish();
  }
  make_folder(scratch_);
  const Descriptor in_use = try_lock_folder(scratch_);
  watchdog_.emplace(kRemoveContainers, Strings{scratch_}, Watchdog::Options{.holds = in_use.get()});
}

}  // namespace tokdyno
