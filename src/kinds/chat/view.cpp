#include "kinds/chat/kind.hpp"
#include "kinds/chat/results.hpp"

namespace tokdyno {
namespace {

Table passes_table(const std::vector<ChatRow>& passes) {
  Table table;
  for (const ChatRow& pass : passes) {
    // The longest time per token is the lowest speed.
    const Figure slowest = divide(1000, greatest_of(pass.tpot_ms));
    const Figure fastest = divide(1000, least_of(pass.tpot_ms));
    const auto& interval = pass.decode_interval;
    table.add_row(
        {{"", pass.name == kDefaultPass ? "default sampling" : pass.name},
         {"Decode, tok/s", format_figure(pass.decode_tok_s)},
         {"  request range", format_range(slowest, fastest)},
         {"  95% interval, run to run", interval ? format_range(interval->low, interval->high) : format_text({})},
         {"First token, median ms", format_figure(median_of(pass.ttft_ms))},
         {"  request range", format_range(least_of(pass.ttft_ms), greatest_of(pass.ttft_ms))},
         {"End-to-end, tok/s", format_figure(pass.e2e_tok_s)},
         {"Prompt reading, tok/s", format_figure(pass.prompt_tok_s)},
         {"Accepted per step", format_figure(pass.accepted_per_step)},
         {"GPU power, W", format_figure(pass.power_w)},
         {"Tokens per joule", format_figure(pass.tokens_per_joule)},
         {"CPU power, W", format_figure(pass.cpu_power_w)}});
  }
  return table;
}

Table prompts_table(const ChatRow& sampled, const ChatRow& greedy) {
  Table table;
  for (std::size_t i = 0; i < sampled.by_kind.size(); ++i) {
    const StreamFigures& prompt = sampled.by_kind[i];
    const Figure greedy_tok_s = i < greedy.by_kind.size() ? greedy.by_kind[i].decode_tok_s : std::nullopt;
    table.add_row({{"Decode by prompt, tok/s", "  " + prompt.name},
                   {"default sampling", format_figure(prompt.decode_tok_s)},
                   {"greedy", format_figure(greedy_tok_s)},
                   {"accepted per step", format_figure(prompt.accepted_per_step)}});
  }
  return table;
}

}  // namespace

RunView view_chat(const Run& run) {
  const std::vector<ChatRow>& passes = rows_of<ChatRow>(run);
  const bool timed_nothing = std::ranges::all_of(passes, [](const ChatRow& pass) { return pass.requests == 0; });
  RunView view{.facts = {timed_nothing ? "no timed request" : count_requests(passes)}};
  view.add_figures_in_columns(passes_table(passes));
  if (passes.size() == 2 && passes[0].by_kind.size() > 1) view.add_figures(prompts_table(passes[0], passes[1]));
  return view;
}

std::string chat_headline(const Run& run) {
  const ChatRow* pass = find_pass(run, kDefaultPass);
  return pass != nullptr ? format_figure(pass->decode_tok_s) + " tok/s" : "";
}

ComparedRows chat_compared(const Run& run) {
  ComparedRows compared;
  for (const ChatRow& pass : rows_of<ChatRow>(run)) {
    compared.push_back({.name = pass.name,
                        .figures = {{"decode_tok_s", "Decode, tok/s", pass.decode_tok_s, pass.rounds_tok_s},
                                    {"ttft_ms.median", "First token, median ms", median_of(pass.ttft_ms)},
                                    {"e2e_tok_s", "End-to-end, tok/s", pass.e2e_tok_s},
                                    {"prompt_tok_s", "Prompt reading, tok/s", pass.prompt_tok_s},
                                    {"accepted_per_step", "Accepted per step", pass.accepted_per_step},
                                    {"power_w", "GPU power, W", pass.power_w},
                                    {"tokens_per_joule", "Tokens per joule", pass.tokens_per_joule},
                                    {"cpu_power_w", "CPU power, W", pass.cpu_power_w}},
                        .gpu_energy = pass.gpu_energy});
  }
  return compared;
}

}  // namespace tokdyno
