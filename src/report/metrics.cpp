#include "report/metrics.hpp"

#include <algorithm>

#include "analysis/derive.hpp"
#include "analysis/stats.hpp"
#include "report/style.hpp"

namespace tokdyno {
namespace {

using enum Metric::Form;

constexpr std::array kChatMetrics{
    Metric{"decode_tok_s", "Decode, tok/s", figure, +1},
    Metric{"tpot_ms", "  request range", inverse_range},
    Metric{"decode_interval", "  95% interval, run to run", interval},
    Metric{"ttft_ms.median", "First token, median ms", figure, -1},
    Metric{"ttft_ms", "  request range", range},
    Metric{"e2e_tok_s", "End-to-end, tok/s", figure, +1},
    Metric{"prompt_tok_s", "Prompt reading, tok/s", figure, +1},
    Metric{"accepted_per_step", "Accepted per step", figure, +1},
    Metric{"power_w", "GPU power, W", figure, -1},
    Metric{"tokens_per_joule", "Tokens per joule", figure, +1},
    Metric{"cpu_power_w", "CPU power, W", figure, -1},
};

constexpr std::array kDepthMetrics{
    Metric{"tok_s", "tok/s", figure, +1},
    Metric{"tok_s_sd", "± SD"},
    Metric{"accepted_per_step", "Accepted per step"},
    Metric{"power_w", "GPU W", figure, -1},
    Metric{"tokens_per_joule", "tok/J", figure, +1},
    Metric{"cpu_power_w", "CPU W"},
};

std::string between(const Figure& low, const Figure& high) {
  return low && high ? fmt::format("{}–{}", format_figure(low), format_figure(high)) : std::string(kUnknownCell);
}

}  // namespace

std::span<const Metric> metrics_of(std::string_view kind) {
  if (kind == "chat") return kChatMetrics;
  return kDepthMetrics;
}

std::string format_cell(const json::value& row, const Metric& metric) {
  const json::value& value = at(row, metric.path);
  if (value.is_null()) return std::string(kUnknownCell);
  switch (metric.form) {
    case whole:
      return fmt::format("{:.0f}", number_at(value, "").value_or(0));
    case bytes:
      return format_bytes(integer_at(value, "").value_or(0));
    case range:
      return between(number_at(value, "min"), number_at(value, "max"));
    case inverse_range:
      return between(divide(1000, number_at(value, "max")), divide(1000, number_at(value, "min")));
    case interval:
      return between(number_at(value, "low"), number_at(value, "high"));
    case successes:
      return fmt::format("{}/{}", plain_text(value), plain_text(at(row, "requests")));
    default:
      return format_figure(number_at(value, ""));
  }
}

Table figures_table(const Run& run) {
  Table table{.header = {""}};
  for (const Metric& metric : metrics_of(run.kind)) table.header.emplace_back(metric.label);
  for (const json::value& row : run.results) {
    const std::string name(text_at(row, "name"));
    Strings& cells = table.rows.emplace_back(Strings{name == "default" ? "default sampling" : name});
    for (const Metric& metric : metrics_of(run.kind)) cells.push_back(format_cell(row, metric));
  }
  table.drop_empty_columns();
  return table;
}

std::string headline_of(const Run& run) {
  if (!counts_for_headlines(run) && run.kind != "import") return "";
  const auto* generation =
      std::ranges::find_if(run.results, [](const json::value& row) { return text_at(row, "name").starts_with("tg"); });
  if (run.results.empty()) return "";
  const json::value& row = generation != run.results.end() ? *generation
                           : run.kind == "chat"            ? run.results.front()
                                                           : run.results.back();
  for (const char* path : {"tok_s", "decode_tok_s"}) {
    const Figure speed = number_at(row, path);
    if (speed)
      return fmt::format("{} tok/s{}", format_figure(speed),
                         run.kind == "chat" ? "" : fmt::format(" ({})", text_at(row, "name")));
  }
  return "";
}

}  // namespace tokdyno
