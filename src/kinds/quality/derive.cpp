#include "base/pattern.hpp"
#include "checks/conditions.hpp"
#include "kinds/quality/kind.hpp"
#include "kinds/quality/results.hpp"

namespace tokdyno {

void derive_quality(Run& run, const Raw& raw) {
  QualityRow row;
  const auto read = [&](const char* label, Figure& value, Figure& error) {
    // This matches a line such as "Mean    KLD:   0.0123 ±   0.0004".
    const Pattern pattern(fmt::format(R"((?:{}) *(\S+) +(?:±|\+/-) +(\S+))", label));
    for (const PrintedLine& line : raw.printed) {
      const auto found = pattern.find(line.text);
      if (!found) continue;
      value = to_number((*found)[1]);
      error = to_number((*found)[2]);
    }
  };
  // llama-perplexity's own ratio of perplexities is not read. It takes the baseline's perplexity from the saved
  // predictions, which are clipped.
  read(R"(Final estimate: PPL =|Mean PPL\(Q\) +:)", row.perplexity, row.perplexity_se);
  read("Mean +KLD:", row.kl_divergence, row.kl_divergence_se);
  read("Same top p:", row.top_token_percent, row.top_token_percent_se);
  const bool compared = decode<QualitySettings>(run.settings).baseline.has_value();
  const bool sound = row.perplexity && (!compared || row.kl_divergence);
  run.results.set(std::vector{row});
  if (sound) {
    run.checks = {Check{"figures", Verdict::pass, "llama-perplexity gave every figure."}};
  } else {
    run.checks = {Check{"figures", Verdict::fail,
                        "llama-perplexity gave no finite figure. The model or a setting may be broken: see "
                        "private/llama-perplexity.log."}};
  }
  if (!compared) run.unknown["kl_divergence"] = "this is the baseline";
  if (run.launch) run.checks.push_back(check_clean_start(*run.launch));
}

}  // namespace tokdyno
