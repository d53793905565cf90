#pragma once

#include "base/hash.hpp"
#include "lab/lab.hpp"
#include "os/files.hpp"
#include "os/user.hpp"

namespace tokdyno {

// Holds the id of an unfinished batch of runs, and is removed when the batch ends. `batch` is a text that is the same
// whenever the same work is asked for.
class Journal {
 public:
  Journal(const Lab& lab, const std::string& batch, bool fresh)
      : file_(lab.work_folder() / ("batch-" + short_hash(batch))) {
    if (!fresh) id_ = trim(read_if_present(file_).value_or(""));
    if (!id_.empty()) return;
    id_ = random_hex(12);
    write_atomically(file_, id_);
  }

  // The lab itself says what is done, so a kill between storing a run and noting it loses nothing.
  [[nodiscard]] bool holds(const Run& run) const { return run.batch == id_ && run.status != Status::interrupted; }
  [[nodiscard]] const std::string& id() const { return id_; }
  void close() const { fs::remove(file_); }

 private:
  Path file_;
  std::string id_;
};

}  // namespace tokdyno
