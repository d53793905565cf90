#include "view/speed_table.hpp"

#include <ranges>
#include <set>

namespace tokdyno {

std::string format_estimated(const Estimated& figure) {
  if (!figure.value || !figure.interval) return format_figure(figure.value);
  const double margin_percent = 100 * (figure.interval->high - *figure.value) / *figure.value;
  return fmt::format("{} ±{:.0f}%", format_figure(figure.value), std::max(1.0, std::ceil(margin_percent - 0.01)));
}

std::string format_depth(std::int64_t depth) {
  return depth > 0 && depth % 1024 == 0 ? fmt::format("{}k", depth / 1024) : std::to_string(depth);
}

Table speed_table(const std::vector<SpeedLine>& lines) {
  Strings keys;
  std::set<std::int64_t> depths;
  for (const SpeedLine& line : lines) {
    for (const auto& setting : line.settings) {
      if (!std::ranges::contains(keys, std::string_view(setting.key()))) keys.emplace_back(setting.key());
    }
    depths.insert_range(line.decode_tok_s | std::views::keys);
  }
  const bool has_names = std::ranges::any_of(lines, [](const SpeedLine& line) { return !line.name.empty(); });
  const bool has_remarks = std::ranges::any_of(lines, [](const SpeedLine& line) { return !line.remark.empty(); });

  Table table;
  if (has_names) table.header.emplace_back("Model");
  append(table.header, keys);
  if (has_remarks) table.header.emplace_back("Note");
  table.text_columns = table.header.size();
  for (const char* speed : {"Decode", "Prompt"}) {
    for (const std::int64_t depth : depths)
      table.header.push_back(depth == 0 ? std::string(speed) : fmt::format("{} {}", speed, format_depth(depth)));
  }
  append(table.header, {"First, ms", "VRAM", "RAM", "tok/J", "Load, s"});

  for (const SpeedLine& line : lines) {
    Strings& cells = table.rows.emplace_back();
    if (has_names) cells.push_back(line.name);
    for (const std::string& key : keys)
      cells.push_back(line.settings.contains(key) ? excerpt(plain_text(line.settings.at(key)), 40)
                                                  : std::string(kUnknownCell));
    if (has_remarks) cells.push_back(line.remark);
    for (const auto* speeds : {&line.decode_tok_s, &line.prompt_tok_s}) {
      for (const std::int64_t depth : depths)
        cells.push_back(format_estimated(speeds->contains(depth) ? speeds->at(depth) : Estimated()));
    }
    append(cells, {format_estimated(line.first_token_ms), format_size(line.vram_bytes), format_size(line.ram_bytes),
                   format_figure(line.tokens_per_joule), format_figure(line.load_s)});
  }
  table.drop_empty_columns();
  return table;
}

}  // namespace tokdyno
