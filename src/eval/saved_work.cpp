#include "eval/saved_work.hpp"

#include "base/hash.hpp"
#include "formats/rows.hpp"

namespace tokdyno {

Attempts read_attempts(const Path& file) {
  Attempts attempts;
  for_each_json_row(read_file(file, 2048 * kMiB), file, [&](const json::value& line) {
    auto attempt = decode<Attempt>(line);
    const std::pair key(attempt.record.attempt, attempt.record.place);
    attempts[key] = std::move(attempt);
  });
  return attempts;
}

std::string answers_file_name(const std::string& benchmark) { return benchmark + ".answers.jsonl"; }

SavedWork::SavedWork(const Path& folder, const BenchmarkPlan& plan)
    : benchmark_(plan.name),
      answers_(folder / answers_file_name(fmt::format("{}-{}", plan.name, short_hash(dump(encode(plan)))))),
      transcript_(answers_.string() + ".transcript"),
      answers_log_(answers_),
      transcript_log_(transcript_) {}

void SavedWork::save(const Attempt& attempt) {
  const std::lock_guard lock(mutex_);
  answers_log_.add(dump(encode(attempt)));
}

void SavedWork::transcribe(const json::object& entry) {
  const std::lock_guard lock(mutex_);
  transcript_log_.add(dump(entry));
}

void SavedWork::copy_to(const Path& private_folder) const {
  fs::copy_file(answers_, private_folder / answers_file_name(benchmark_));
  fs::copy_file(transcript_, private_folder / (benchmark_ + ".transcript.jsonl"));
}

void SavedWork::discard() const {
  for (const Path& file : {answers_, transcript_}) fs::remove(file);
}

}  // namespace tokdyno
