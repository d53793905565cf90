#pragma once

#include "os/descriptor.hpp"
#include "record/raw.hpp"

namespace tokdyno {

inline constexpr std::int64_t kLargestRunFile = 2 * kGiB;

// Writes a run's raw data: samples as CSV, and all else as JSON lines. An empty list has no file.
void write_raw(const Path& folder, const Raw& raw);
// Returns the text of each file that write_raw() would write, by the file's name.
std::map<std::string, std::string> raw_file_texts(const Raw& raw);

// A FileLoader gives a file's text by its name, or null where there is no such file.
using FileLoader = std::function<std::optional<std::string>(const std::string& name)>;
FileLoader files_in(const Path& folder);
Raw read_raw(const FileLoader& load);

// Returns the names of all the files that a run's folder publishes, run.json first.
const std::vector<std::string>& public_file_names();

}  // namespace tokdyno
