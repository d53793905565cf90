#pragma once

#include "base/files.hpp"
#include "record/raw.hpp"

namespace tokdyno {

// Raw data on disk: requests and tests as JSON lines, samples as CSV. An empty list has no file.
void write_raw(const Path& folder, const Raw& raw);

// `load` gives a file's text by its name, or nothing where there is no such file.
using FileLoader = std::function<std::optional<std::string>(const std::string& name)>;
Raw read_raw(const FileLoader& load);

// All that a run's folder publishes, run.json first.
const std::vector<std::string>& public_file_names();

}  // namespace tokdyno
