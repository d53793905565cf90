#pragma once

#include <mutex>

#include "os/files.hpp"
#include "record/raw.hpp"

namespace tokdyno {

// An attempt whose generation has ended. It is graded once `record.passed` is set, or where there is nothing to grade.
struct Attempt {
  TaskRecord record;
  json::value answer;
};
BOOST_DESCRIBE_STRUCT(Attempt, (), (record, answer))

// By attempt, then by place in the subset.
using Attempts = std::map<std::pair<int, std::int64_t>, Attempt>;

// Reads a file of attempts. Where a line repeats an attempt, the later one holds.
Attempts read_attempts(const Path& file);
// The name of a benchmark's file of attempts, in a run's private folder.
std::string answers_file_name(const std::string& benchmark);

// One benchmark's attempts and transcripts, on the disk from the moment each ends. Any thread may add to it.
class SavedWork {
 public:
  // The name of `folder` is a hash of all that the answers depend on.
  SavedWork(Path folder, const std::string& benchmark);

  static bool holds_answers(const Path& folder);
  // The tool mode that the work began with, which `find` gives the first time.
  [[nodiscard]] std::string tool_mode(const std::function<std::string()>& find) const;
  [[nodiscard]] Attempts attempts() const { return read_attempts(answers_); }
  void save(const Attempt& attempt);
  void transcribe(const json::object& entry);
  void copy_to(const Path& private_folder) const;
  void discard() const;

 private:
  Path folder_;
  Path answers_;
  Path transcript_;
  std::mutex mutex_;
  LineLog answers_log_;
  LineLog transcript_log_;
};

}  // namespace tokdyno
