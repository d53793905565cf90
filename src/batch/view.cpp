#include "batch/view.hpp"

#include "across/scoreboard.hpp"
#include "kinds/chat/kind.hpp"
#include "kinds/chat/results.hpp"
#include "kinds/depth/kind.hpp"
#include "kinds/eval/view.hpp"
#include "view/style.hpp"

namespace tokdyno {
namespace {

const Run* counted_chat_run(const ConfigResult& config) {
  const auto found = std::ranges::find_if(
      config.runs, [](const Run& run) { return is_of_kind(run, kChat) && counts_for_headlines(run); });
  return found != config.runs.end() ? &*found : nullptr;
}

// Returns the rows of the config's depth ladder. The served ladder is preferred, since that is what a user of the
// server gets.
std::vector<DepthRow> ladder_of(const ConfigResult& config) {
  std::vector<DepthRow> tests;
  for (const Run& run : config.runs) {
    if (!is_of_kind(run, kDepth) || !counts_for_headlines(run)) continue;
    if (tests.empty() || family_of(run) == kServedLadder) tests = rows_of<DepthRow>(run);
  }
  return tests;
}

std::string status_of_config(const ConfigResult& config) {
  Strings words;
  const auto add = [&](const std::string& word) {
    if (!std::ranges::contains(words, word)) words.push_back(word);
  };
  const bool all_valid = std::ranges::all_of(config.runs, [](const Run& run) { return run.status == Status::valid; });
  if (!config.errors.empty()) {
    add("failed");
  } else if (all_valid) {
    add(config.runs.empty() ? "not run" : "valid");
  }
  for (const Run& run : config.runs) {
    if (run.status == Status::valid) {
      std::ranges::for_each(run.tags, add);
    } else {
      add(fmt::format("{} {}", run.kind, name_of(run.status)));
    }
  }
  return join(words, ", ");
}

std::vector<TitledCell> line_of_config(const ConfigResult& config) {
  const Run* chat = counted_chat_run(config);
  const ChatRow* found_pass = chat != nullptr ? find_pass(*chat, kDefaultPass) : nullptr;
  const ChatRow pass = found_pass != nullptr ? *found_pass : ChatRow();
  const Count vram = chat != nullptr && chat->telemetry ? chat->telemetry->peak_vram_bytes : std::nullopt;

  Figure prompt_tok_s;
  MaybeText deepest;
  if (const std::vector<DepthRow> ladder = ladder_of(config); !ladder.empty()) {
    prompt_tok_s = ladder.front().tok_s;
    deepest = fmt::format("{} @ d{}", format_figure(ladder.back().tok_s), ladder.back().depth);
  }
  Scorecard scores;
  for (const Run& run : config.runs) scores.add(run, false);

  return {{"Config", config.name},
          {"Status", status_of_config(config)},
          {"Chat tok/s", format_figure(pass.decode_tok_s)},
          {"First token ms", format_figure(median_of(pass.ttft_ms))},
          {"Prompt tok/s", format_figure(prompt_tok_s)},
          {"Deepest tok/s", format_text(deepest)},
          {"GPU W", format_figure(pass.power_w)},
          {"tok/J", format_figure(pass.tokens_per_joule)},
          {"Peak VRAM", format_size(vram)},
          {"Quick tier", format_score(scores.quick_score)},
          {"Coding work", format_score(scores.coding_work_score)}};
}

}  // namespace

std::string render_batch(const std::vector<ConfigResult>& configs) {
  Table table{.text_columns = 2};
  std::string problems;
  for (const ConfigResult& config : configs) {
    table.add_row(line_of_config(config));
    Strings causes = config.errors;
    for (const Run& run : config.runs) {
      const Check* failed = first_failure(run);
      if (failed != nullptr) causes.push_back(fmt::format("{} ({}): {}", run.kind, run.id, failed->detail));
    }
    for (const std::string& cause : causes)
      problems += paragraph(styled(printable(config.name) + ": ", Style::bad), 2, cause);
  }
  table.drop_empty_columns();
  return table.plain() + (problems.empty() ? "" : "\n" + problems);
}

}  // namespace tokdyno
