#pragma once

#include "analysis/entries.hpp"
#include "record/lab.hpp"

namespace tokdyno {

std::string export_markdown(const std::vector<Run>& runs);
// A line for each result row, with a column for each figure.
std::string export_csv(const std::vector<Run>& runs);

// A line for each config on each machine.
std::string export_entries_csv(const std::vector<Entry>& entries);

// A bundle is JSON lines: a header, then a line for each run with the text of its public files.
std::string bundle_header();
std::string bundle_line(const Lab& lab, const std::string& id);
bool is_bundle(std::string_view text);
void for_each_bundled(std::string_view text, const std::string& source,
                      const std::function<void(const std::string& id, const FileLoader&)>& use);

}  // namespace tokdyno
