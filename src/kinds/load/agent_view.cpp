#include "kinds/load/kind.hpp"
#include "kinds/load/results.hpp"

namespace tokdyno {

RunView view_agent(const Run& run) {
  const std::vector<TurnRow>& turns = rows_of<TurnRow>(run);
  Table table;
  Chart waits{"Wait at each turn", "Milliseconds. Lower is better."};
  for (const TurnRow& turn : turns) {
    table.add_row({{"", turn.name},
                   {"Wait, ms", format_figure(turn.wait_ms)},
                   {"Prompt tokens", format_whole(turn.prompt_tokens)},
                   {"New", format_whole(turn.new_tokens)},
                   {"Reused", format_whole(turn.cached_tokens)},
                   {"Reused, %", format_whole(turn.reused_percent)},
                   {"Decode, tok/s", format_figure(turn.decode_tok_s)}});
    waits.add_bar(turn.name, turn.wait_ms);
  }
  RunView view{.facts = {count_requests(turns)}, .charts = {std::move(waits)}, .uses_the_cache = true};
  view.add_figures(std::move(table));
  return view;
}

std::string agent_headline(const Run& run) {
  const std::vector<TurnRow>& turns = rows_of<TurnRow>(run);
  return turns.empty() ? "" : headline_figure(turns.back().wait_ms, "ms wait", turns.back().name);
}

ComparedRows agent_compared(const Run& run) {
  ComparedRows compared;
  for (const TurnRow& turn : rows_of<TurnRow>(run)) {
    compared.push_back({.name = turn.name,
                        .figures = {{"wait_ms", "Wait, ms", turn.wait_ms},
                                    {"reused_percent", "Reused, %", turn.reused_percent},
                                    {"decode_tok_s", "Decode, tok/s", turn.decode_tok_s}},
                        .gpu_energy = turn.gpu_energy});
  }
  return compared;
}

}  // namespace tokdyno
