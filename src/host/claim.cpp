#include "host/claim.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/console.hpp"
#include "base/interrupt.hpp"
#include "host/processes.hpp"

namespace tokdyno {
namespace {

Descriptor open_lock_file() {
  const Path file = Path(env("TOKDYNO_LOCK_DIR").value_or("/tmp")) / "tokdyno.lock";
  // In a shared folder, O_CREAT is refused for a file that another user owns.
  Descriptor lock(open(file.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (lock) fchmod(lock.get(), 0666);
  if (!lock) lock = Descriptor(open(file.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC));
  if (!lock) refuse("cannot open the lock {}: {}. TOKDYNO_LOCK_DIR names another folder.", file.string(), last_error());
  return lock;
}

// GPU n is byte n of the file, and a length of 0 is all of it. The lock belongs to the open file, so it lasts until
// the last janitor that holds the descriptor has gone.
void lock_bytes(const Descriptor& lock, std::int64_t start, std::int64_t length) {
  struct flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
  for (bool told = false; fcntl(lock.get(), F_OFD_SETLK, &range) != 0; told = true) {
    if (errno != EAGAIN && errno != EACCES) refuse("cannot take the lock: {}", last_error());
    if (!told) say("Waiting for another tokdyno to finish with this machine.");
    wait_for(100 * kMillisecond);
  }
}

// The start command is not tried until hours later, when sudo has forgotten any password that was typed.
void require_start_without_password(const std::string& start) {
  const auto words = words_of(start);
  if (words.empty() || words[0] != "sudo") return;
  Strings question{"sudo", "-k", "-n", "-l"};
  std::ranges::for_each(std::span(words).subspan(1), [&](std::string_view word) {
    if (word != "-n") question.emplace_back(word);
  });
  if (run_captured({.words = question}).status != 0) {
    refuse(
        "`{}` would need a password, so the hosted model could not be started again. Give it a NOPASSWD rule in "
        "sudoers.",
        start);
  }
}

Path hosted_log() { return cache_folder() / "hosted.log"; }

// The model must come back even where its log cannot be written.
std::string restart_script(const std::string& start, Nanos patience) {
  return fmt::format(
      "log={0}; mkdir -p {1}; true >\"$log\" || log=/dev/null\n"
      "{{ sh -c {2} || echo \"tokdyno: the start command exited with status $?\"; }} >\"$log\" 2>&1 &\n"
      "{3} {4} $! {5} || sleep 10",
      shell_quote(hosted_log().string()), shell_quote(cache_folder().string()), shell_quote(start),
      shell_quote(own_program().string()), kAwaitStartCommand, to_seconds(patience));
}

bool runs_a_container_client(int pid) {
  return std::ranges::any_of(process_tree(pid), [](int member) {
    const std::string name = process_name(member).value_or("");
    return name.starts_with("docker") || name.starts_with("podman");
  });
}

}  // namespace

void await_start(int pid, Nanos patience) {
  const Nanos began = now();
  const auto is_running = [&] {
    const Strings fields = stat_fields(pid);
    return !fields.empty() && fields[0] != "Z";
  };
  for (Nanos look_at = began + kSecond; is_running() && now() - began < patience; sleep_for(20 * kMillisecond)) {
    if (now() < look_at) continue;
    look_at = now() + kSecond;
    // A container's server is no descendant of its client, so that gets the time that a container takes to begin.
    if (is_listening(pid) || (now() - began > 10 * kSecond && runs_a_container_client(pid))) return;
  }
}

Claim::Claim(const GpuChoice& gpus, const std::optional<HostedModel>& hosted, Nanos patience)
    : lock_(open_lock_file()) {
  // A run that ends restarts the hosted model, so none may be running beside it.
  if (!gpus || gpus->empty() || hosted) {
    lock_bytes(lock_, 0, 0);
  } else {
    auto in_order = *gpus;  // so that two runs cannot each wait for the other
    std::ranges::sort(in_order);
    for (const std::int64_t gpu : in_order) lock_bytes(lock_, gpu, 1);
  }
  if (!hosted) return;

  require_start_without_password(hosted->start);
  restart_.emplace(restart_script(hosted->start, patience), lock_.get(), std::nullopt, Janitor::Wait::ten_seconds);
  say("Stopping the hosted model.");
  Output stopped;
  try {
    // With no terminal, a command that wants a password fails now, and not hours later when the model should return.
    stopped =
        run_captured({.words = {"/bin/sh", "-c", hosted->stop}, .holds = token(), .time_limit = patience}, patience);
  } catch (const Failure& error) {
    fail("the command that stops the hosted model {}. If it is only slow, raise timeout_s under [clean_start] in {}.",
         replace_all(error.what(), "/bin/sh ", ""), user_settings_file().string());
  }
  if (stopped.status != 0) {
    refuse(
        "the command that stops the hosted model {}: {}\nIt must work without a password, and when the model is not "
        "running. See [hosted] in {}.",
        describe_status(stopped.status), excerpt(stopped.text, 400), user_settings_file().string());
  }
}

Claim::~Claim() {
  if (!restart_) return;
  say("Starting the hosted model again.");
  restart_.reset();
  const std::string log = read_if_present(hosted_log()).value_or("");
  if (contains(log, "tokdyno: the start command exited"))
    say("The hosted model did not start:\n" + log.substr(0, 2000));
}

}  // namespace tokdyno
