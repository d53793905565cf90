#include "report/metrics.hpp"

#include <algorithm>

#include "analysis/derive.hpp"
#include "analysis/stats.hpp"
#include "report/decisions.hpp"
#include "report/scores.hpp"
#include "report/style.hpp"

namespace tokdyno {
namespace {

using enum Metric::Form;

constexpr std::array kChatMetrics{
    Metric{"decode_tok_s", "Decode, tok/s", figure, true},
    Metric{"tpot_ms", "  request range", inverse_range},
    Metric{"decode_interval", "  95% interval, run to run", interval},
    Metric{"ttft_ms.median", "First token, median ms", figure, true},
    Metric{"ttft_ms", "  request range", range},
    Metric{"e2e_tok_s", "End-to-end, tok/s", figure, true},
    Metric{"prompt_tok_s", "Prompt reading, tok/s", figure, true},
    Metric{"accepted_per_step", "Accepted per step", figure, true},
    Metric{"power_w", "GPU power, W", figure, true},
    Metric{"tokens_per_joule", "Tokens per joule", figure, true},
    Metric{"cpu_power_w", "CPU power, W", figure, true},
};

constexpr std::array kDepthMetrics{
    Metric{"tok_s", "tok/s", figure, true},
    Metric{"tok_s_sd", "± SD"},
    Metric{"accepted_per_step", "Accepted per step"},
    Metric{"power_w", "GPU W", figure, true},
    Metric{"tokens_per_joule", "tok/J", figure, true},
    Metric{"cpu_power_w", "CPU W"},
};

constexpr std::array kLatencyMetrics{
    Metric{"ok", "Succeeded", successes},
    Metric{"ttfc_s", "First content, s", median, true},
    Metric{"first_thinking_s", "First thinking, s", median, true},
    Metric{"client_total_s", "Total, s", median, true},
    Metric{"load_s.median", "  loading, by the server"},
    Metric{"prompt_s.median", "  prompt, by the server"},
    Metric{"generation_tokens_s", "Generation by the server, tok/s", median, true},
    Metric{"stream_tok_s", "Generation as received, tok/s", median, true},
    Metric{"characters_s", "Characters a second", median, true},
    Metric{"prompt_tokens.median", "Tokens in", whole},
    Metric{"cached_tokens.median", "  of them cached", whole},
    Metric{"completion_tokens.median", "Tokens out", whole},
    Metric{"idle_memory.heap_bytes", "Engine heap, idle", bytes},
    Metric{"generating_memory.heap_bytes", "  generating", bytes},
    Metric{"idle_memory.mapped_bytes", "Mapped files, idle", bytes},
    Metric{"generating_memory.mapped_bytes", "  generating", bytes},
    Metric{"idle_memory.page_cache_bytes", "System page cache, idle", bytes},
    Metric{"generating_memory.page_cache_bytes", "  generating", bytes},
    Metric{"idle_memory.gpu_bytes", "GPU memory, idle", bytes},
    Metric{"generating_memory.gpu_bytes", "  generating", bytes},
    Metric{"resident_bytes", "Size that the server lists", bytes},
    Metric{"resident_gpu_bytes", "  of it on the GPU", bytes},
};

constexpr std::array kLoadMetrics{
    Metric{"ok", "OK", successes},
    Metric{"total_tok_s", "Total tok/s", figure, true},
    Metric{"decode_tok_s", "Each, tok/s", figure, true},
    Metric{"ttft_ms.median", "TTFT, ms", figure, true},
    Metric{"ttft_ms.p90", "p90"},
    Metric{"ttft_ms.p99", "p99"},
    Metric{"ttft_ms.max", "worst"},
    Metric{"latency_ms.median", "Answer, ms"},
    Metric{"tokens_per_joule", "tok/J", figure, true},
    Metric{"meets_goal", "In goal", yes_no},
};

constexpr std::array kAgentMetrics{
    Metric{"wait_ms", "Wait, ms", figure, true},
    Metric{"prompt_tokens", "Prompt tokens", whole},
    Metric{"new_tokens", "New", whole},
    Metric{"cached_tokens", "Reused", whole},
    Metric{"reused_percent", "Reused, %", whole, true},
    Metric{"decode_tok_s", "Decode, tok/s", figure, true},
};

constexpr std::array kImportMetrics{
    Metric{"tok_s", "tok/s", figure, true},
    Metric{"tok_s_sd", "± SD"},
    Metric{"stream_tok_s", "Each, tok/s"},
    Metric{"prompt_tok_s", "Prompt, tok/s"},
    Metric{"ok", "OK", successes},
    Metric{"mean_ttft_ms", "First token, mean ms", figure, true},
    Metric{"mean_tpot_ms", "Per token, mean ms", figure, true},
    Metric{"load_s", "Load, s"},
    Metric{"total_s", "Total, s"},
};

constexpr std::array kEvalMetrics{
    Metric{"score", "Score, %", score},
    Metric{"tasks", "Tasks", whole},
    Metric{"solved", "Solved", whole},
    Metric{"wrong", "Wrong", whole},
    Metric{"out_of_budget", "Out of budget", whole},
    Metric{"faults", "Faults", unless_zero},
    Metric{"excluded", "Excluded", unless_zero},
    Metric{"mean_output_tokens", "Mean tokens", whole},
    Metric{"issues_per_night", "Issues a night"},
    Metric{"mode", "Tools", text},
};

constexpr std::array kQualityMetrics{Metric{"perplexity", "Perplexity", figure, true},
                                     Metric{"kl_divergence", "KL divergence", figure, true}};

// What sets an imported row apart from the others of its file.
std::string variant_of(const Run& run, const json::value& row) {
  Strings parts;
  if (text_at(row, "model") != run.server.model) parts.emplace_back(text_at(row, "model"));
  for (const auto& [key, value] : object_at(row, "settings")) {
    const bool follows_model = key.starts_with("model_") || key == "size" || key == "params";
    if (!follows_model && key != "test_time")
      parts.push_back(fmt::format("{}={}", std::string_view(key), plain_text(value)));
  }
  return excerpt(join(parts, ", "), 90);
}

std::string between(const Figure& low, const Figure& high) {
  return low && high ? fmt::format("{}–{}", format_figure(low), format_figure(high)) : std::string(kUnknownCell);
}

}  // namespace

std::span<const Metric> metrics_of(const Run& run) {
  if (run.kind == "chat") return kChatMetrics;
  if (run.kind == "latency") return kLatencyMetrics;
  if (run.kind == "import") return kImportMetrics;
  if (run.kind == "eval") return kEvalMetrics;
  if (run.kind == "quality") return kQualityMetrics;
  if (run.protocol.starts_with("agent/")) return kAgentMetrics;
  if (run.kind == "load") return kLoadMetrics;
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
    case median:
      return fmt::format("{} ({})", format_figure(number_at(value, "median")),
                         between(number_at(value, "min"), number_at(value, "max")));
    case score:
      return format_score(decode<Score>(row));
    case text:
      return plain_text(value);
    case unless_zero:
      return value == 0 ? std::string(kUnknownCell) : plain_text(value);
    case yes_no:
      return value == true ? "yes" : "no";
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
  const bool has_variants = run.kind == "import" && std::ranges::any_of(run.results, [&](const json::value& row) {
                              return !variant_of(run, row).empty();
                            });
  Table table{.header = Strings(has_variants ? 2 : 1), .text_columns = has_variants ? 2U : 1U};
  for (const Metric& metric : metrics_of(run)) table.header.emplace_back(metric.label);
  for (const json::value& row : run.results) {
    if (at(row, "skipped").is_string() && at(row, "requests") == 0) continue;
    const std::string name(text_at(row, "name"));
    Strings& cells = table.rows.emplace_back(Strings{name == "default"           ? "default sampling"
                                                     : at(row, "valid") == false ? name + " FAILED"
                                                                                 : name});
    if (has_variants) cells.push_back(variant_of(run, row));
    for (const Metric& metric : metrics_of(run)) cells.push_back(format_cell(row, metric));
  }
  table.drop_empty_columns();
  return table;
}

std::string headline_of(const Run& run) {
  if (run.kind == "import") return counted(std::ssize(run.results), "test");
  if (!counts_for_headlines(run)) return "";
  if (is_decision(run)) return decision_headline(run);
  if (run.kind == "eval") return eval_headline(run);
  const auto named = [](const json::value& row, const char* path, std::string_view unit) {
    const Figure value = number_at(row, path);
    return value ? fmt::format("{} {} ({})", format_figure(value), unit, text_at(row, "name")) : "";
  };
  std::string headline;
  for (const json::value& row : run.results) {
    const std::string_view name = text_at(row, "name");
    if (name == "default") return format_figure(number_at(row, "decode_tok_s")) + " tok/s";
    if (name == "new-prompt") return named(row, "ttfc_s.median", "s to first content");
    if (name.starts_with("tg")) return named(row, "tok_s", "tok/s");
    if (name.starts_with("turn")) headline = named(row, "wait_ms", "ms wait");
    if (at(row, "valid") == true) headline = named(row, "total_tok_s", "tok/s in all");
  }
  return headline;
}

}  // namespace tokdyno
