#include "report/export.hpp"

#include "report/presentation.hpp"

namespace tokdyno {

std::string run_as_markdown(const Run& run) {
  const Presentation shown = present(run);
  std::string out = fmt::format("**{}**\n\n{}\n", markdown_text(shown.heading),
                                markdown_text(fmt::format("{}: {}", run.protocol, status_with_tags(run))));
  for (const Table& table : shown.tables) out += "\n" + table.markdown();
  Strings notes = shown.notes;
  for (const Check& check : run.checks) {
    if (check.result == Verdict::fail || check.result == Verdict::warn)
      notes.push_back((check.result == Verdict::fail ? "Failed: " : "Warning: ") + check.detail);
  }
  notes.push_back(fmt::format("tokdyno {}, run {}", run.tool_version, run.id));
  out += "\n";
  for (const std::string& note : notes) out += "- " + markdown_text(note) + "\n";
  return out;
}

void CsvSheet::put(std::string& column, const json::value& value) {
  const std::size_t stem = column.size();
  for (const auto& [key, inner] : object_at(value, "")) {
    if (stem > 0) column += '.';
    column += key;
    put(column, inner);
    column.resize(stem);
  }
  if (value.is_structured() || value.is_null()) return;
  const auto [entry, is_new_column] = places_.try_emplace(column, places_.size());
  if (is_new_column) header_.push_back(csv_text(column));
  const std::size_t place = entry->second;
  cells_.resize(header_.size());
  cells_[place] = value.is_string() ? csv_text(value.get_string()) : dump(value);
}

void CsvSheet::add_line(const json::value& about, const json::value& row) {
  std::string column;
  cells_.assign(header_.size(), "");
  put(column, about);
  put(column, row);
  lines_.emplace_back(join(cells_, ","), cells_.size());
}

void CsvSheet::add(const Run& run) {
  const json::value about{{"id", run.id},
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
  const json::value rows = run.results.to_json();
  for (const json::value& row : rows.get_array()) add_line(about, row);
  if (rows.get_array().empty()) add_line(about, nullptr);
}

void CsvSheet::write(const TextSink& sink) const {
  std::string text = join(header_, ",") + "\n";
  for (const auto& [line, columns] : lines_) {
    text += line;
    text.append(header_.size() - columns, ',');
    text += '\n';
    if (std::ssize(text) > kMiB) {
      sink(text);
      text.clear();
    }
  }
  sink(text);
}

}  // namespace tokdyno
