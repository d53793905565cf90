#include "kinds/eval/saved_work.hpp"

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

SavedWork::SavedWork(Path folder, const std::string& benchmark)
    : folder_(std::move(folder)),
      answers_(folder_ / answers_file_name(benchmark)),
      transcript_(folder_ / (benchmark + ".transcript.jsonl")),
      answers_log_(answers_),
      transcript_log_(transcript_) {}

bool SavedWork::holds_answers(const Path& folder) {
  return std::ranges::any_of(list_folder(folder), [](const Path& file) {
    return file.string().ends_with(answers_file_name("")) && fs::file_size(file) > 0;
  });
}

std::string SavedWork::tool_mode(const std::function<std::string()>& find) const {
  const Path file = folder_ / "tool-mode";
  if (!is_file(file)) write_atomically(file, find());
  return read_file(file, kMiB);
}

void SavedWork::save(const Attempt& attempt) {
  const std::lock_guard lock(mutex_);
  answers_log_.add(dump(encode(attempt)));
}

void SavedWork::transcribe(const json::object& entry) {
  const std::lock_guard lock(mutex_);
  transcript_log_.add(dump(entry));
}

void SavedWork::copy_to(const Path& private_folder) const {
  for (const Path& file : {answers_, transcript_}) fs::copy_file(file, private_folder / file.filename());
}

void SavedWork::discard() const { fs::remove_all(folder_); }

}  // namespace tokdyno
