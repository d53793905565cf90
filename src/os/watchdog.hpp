#pragma once

#include "os/process.hpp"

namespace tokdyno {

// Work that must be done however tokdyno ends, even by `kill -9`: ending an engine, or starting the hosted model again.
struct CleanupJob {
  std::string_view name;
  // Returns whether it succeeded.
  bool (*run)(const Strings& arguments);
};

// A second tokdyno process that waits to do one job. It reads a pipe whose other end this object holds. When this
// object is destroyed or this process dies, the pipe closes and the watchdog does its job.
class Watchdog {
 public:
  struct Options {
    // A descriptor that stays open until the job is done. With a lock, that keeps the lock taken. With another
    // watchdog's pipe(), it makes that watchdog go second.
    int holds = -1;
    std::optional<Environment> variables;  // ours by default
    // How long finish() waits; by default, to the end. A watchdog that may outlive this process has no standard error.
    std::optional<Nanos> patience;
  };

  Watchdog(const CleanupJob& job, const Strings& arguments, const Options& options);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() { finish(); }

  // A text that is written here, with a NUL after it, becomes one more argument of the job.
  [[nodiscard]] int pipe() const { return pipe_.get(); }
  void start_job() { pipe_ = Descriptor(); }
  bool has_ended() { return process_->status().has_value(); }
  // Starts the job and waits for it. Returns whether it succeeded, or null if it is still at work.
  std::optional<bool> finish();

 private:
  Descriptor pipe_;
  std::optional<Process> process_;
  std::optional<Nanos> patience_;
};

// For main(). If the command line is a watchdog's, this waits, does the job and returns the exit status.
std::optional<int> run_if_watchdog(const Strings& words, std::span<const CleanupJob* const> jobs);

}  // namespace tokdyno
