#include "report/export.hpp"

#include "report/summary.hpp"

namespace tokdyno {
namespace {

// Columns appear in the order in which they are first met.
class CsvSheet {
 public:
  void new_line() { lines_.emplace_back(); }

  void put(const std::string& column, const json::value& value) {
    for (const auto& [key, inner] : object_at(value, ""))
      put(fmt::format("{}{}{}", column, column.empty() ? "" : ".", std::string_view(key)), inner);
    if (value.is_structured() || value.is_null()) return;
    const std::size_t place = places_.try_emplace(column, places_.size()).first->second;
    if (place == header_.size()) header_.push_back(csv_text(column));
    lines_.back().resize(std::max(lines_.back().size(), place + 1));
    lines_.back()[place] = value.is_string() ? csv_text(plain_text(value)) : dump(value);
  }

  std::string text() {
    std::string out = join(header_, ",") + "\n";
    for (Strings& line : lines_) {
      line.resize(header_.size());
      out += join(line, ",") + "\n";
    }
    return out;
  }

 private:
  std::map<std::string, std::size_t> places_;
  Strings header_;
  std::vector<Strings> lines_;
};

}  // namespace

std::string export_markdown(const std::vector<Run>& runs) {
  Strings sections;
  for (const Run& run : runs) {
    std::string out = fmt::format("**{}**\n\n{}\n", markdown_text(heading_of(run)),
                                  markdown_text(fmt::format("{}: {}", run.protocol, status_with_tags(run))));
    for (const Table& table : tables_of(run)) out += "\n" + table.markdown();
    Strings notes = notes_of(run);
    for (const Check& check : run.checks) {
      if (check.result == Verdict::fail || check.result == Verdict::warn)
        notes.push_back((check.result == Verdict::fail ? "Failed: " : "Warning: ") + check.detail);
    }
    notes.push_back(fmt::format("tokdyno {}, run {}", run.tool_version, run.id));
    out += "\n";
    for (const std::string& note : notes) out += "- " + markdown_text(note) + "\n";
    sections.push_back(std::move(out));
  }
  return join(sections, "\n");
}

std::string export_csv(const std::vector<Run>& runs) {
  CsvSheet sheet;
  for (const Run& run : runs) {
    const json::object about{{"id", run.id},
                             {"kind", run.kind},
                             {"status", encode(run.status)},
                             {"tags", join(run.tags, "; ")},
                             {"started", run.started},
                             {"config", run.launch ? run.launch->config : ""},
                             {"model", run.server.model},
                             {"quantisation", run.server.quantisation.value_or("")},
                             {"engine_build", run.engine_build.value_or(run.server.engine)},
                             {"protocol", run.protocol},
                             {"config_hash", run.config_hash.value_or("")},
                             {"machine", run.machine.value_or("")}};
    // A run that has no rows still has its line.
    for (const json::value& row : run.results.empty() ? json::array(1, nullptr) : run.results) {
      sheet.new_line();
      sheet.put("", about);
      sheet.put("", row);
    }
  }
  return sheet.text();
}

std::string export_entries_csv(const std::vector<Entry>& entries) {
  CsvSheet sheet;
  for (const Entry& entry : entries) {
    sheet.new_line();
    json::value line = encode(entry);
    line.get_object()["tags"] = join(entry.tags, "; ");
    sheet.put("", line);
  }
  return sheet.text();
}

std::string bundle_header() { return dump(json::object{{"tokdyno_bundle", 1}}) + "\n"; }

std::string bundle_line(const Lab& lab, const std::string& id) {
  json::object files;
  const FileLoader load = lab.files_of(id);
  for (const std::string& name : public_file_names()) {
    if (const MaybeText text = load(name)) files[name] = *text;
  }
  return dump(json::object{{"id", id}, {"files", std::move(files)}}) + "\n";
}

bool is_bundle(std::string_view text) { return contains(text.substr(0, 64), "\"tokdyno_bundle\""); }

void for_each_bundled(std::string_view text, const std::string& source,
                      const std::function<void(const std::string&, const FileLoader&)>& use) {
  std::int64_t number = 0;
  for (const auto line : split(text, '\n')) {
    ++number;
    if (trim(line).empty()) continue;
    const json::value entry = parse_json(line, source, number);
    if (integer_at(entry, "tokdyno_bundle") > 1)
      refuse("{} is a bundle from a newer tokdyno. Upgrade to read it.", source);
    if (!at(entry, "tokdyno_bundle").is_null()) continue;
    use(excerpt(text_at(entry, "id")), [&](const std::string& name) {
      const json::value* file = object_at(entry, "files").if_contains(name);
      return file != nullptr ? MaybeText(plain_text(*file)) : std::nullopt;
    });
  }
}

}  // namespace tokdyno
