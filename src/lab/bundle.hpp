#pragma once

#include "lab/lab.hpp"

namespace tokdyno {

// A bundle is JSON lines: a header, then a line for each run with the text of its public files.
std::string bundle_header();
std::string bundle_line(const Lab& lab, const std::string& id);
bool is_bundle(std::string_view text);
void for_each_bundled(std::string_view text, const std::string& source,
                      const std::function<void(const std::string& id, const FileLoader&)>& use);

}  // namespace tokdyno
