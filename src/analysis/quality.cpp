#include "analysis/conditions.hpp"
#include "analysis/trials.hpp"
#include "base/pattern.hpp"

namespace tokdyno {

void derive_quality(Run& run, const Raw& raw) {
  // Not its ratio of perplexities: that takes the baseline's from the saved predictions, which are clipped.
  constexpr std::array kStatistics{std::pair{"perplexity", R"(Final estimate: PPL =|Mean PPL\(Q\) +:)"},
                                   std::pair{"kl_divergence", "Mean +KLD:"},
                                   std::pair{"top_token_percent", "Same top p:"}};
  json::object row{{"name", "quality"}};
  for (const auto& [name, label] : kStatistics) {
    const Pattern pattern(fmt::format(R"((?:{}) *(\S+) +(?:±|\+/-) +(\S+))", label));
    row[name] = row[std::string(name) + "_se"] = nullptr;
    for (const PrintedLine& line : raw.printed) {
      if (const auto found = pattern.find(line.text)) {
        row[name] = encode(to_number((*found)[1]));
        row[std::string(name) + "_se"] = encode(to_number((*found)[2]));
      }
    }
  }
  const bool compared = at(run.settings, "baseline").is_object();
  const bool sound = row["perplexity"].is_number() && (!compared || row["kl_divergence"].is_number());
  run.results = {row};
  run.checks = {sound ? Check{"figures", Verdict::pass, "llama-perplexity gave every figure."}
                      : Check{"figures", Verdict::fail,
                              "llama-perplexity gave no finite figure. The model or a setting may be broken: see "
                              "private/llama-perplexity.log."}};
  if (!compared) run.unknown["kl_divergence"] = "this is the baseline";
  if (run.launch) run.checks.push_back(check_clean_start(*run.launch));
}

}  // namespace tokdyno
