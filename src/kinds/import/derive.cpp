#include "kinds/import/kind.hpp"
#include "kinds/import/results.hpp"

namespace tokdyno {
namespace {

SpeedFigures imported_speed(const ImportedTest& test) {
  const bool one_token = test.name == "tg1" || test.name.starts_with("tg1 ");
  if (one_token) return {test.name};
  Values rates = collect(test.samples_ns, [&](Nanos time) { return per_second(test.tokens, time); });
  if (rates.empty()) rates = test.samples_tok_s;
  if (!rates.empty()) return speed_figures(test.name, std::move(rates));
  return test.tok_s > 0 ? SpeedFigures{test.name, test.tok_s, test.tok_s_sd} : SpeedFigures{test.name};
}

}  // namespace

void derive_import(Run& run, const Raw& raw) {
  run.tags.emplace_back("imported");
  run.checks = {
      {"conditions", Verdict::unknown, "Another tool measured this, so none of tokdyno's checks could be made."}};
  std::vector<ImportRow> rows;
  std::int64_t failed = 0;
  for (const ImportedTest& test : raw.imported) {
    const ImportRow& row = rows.emplace_back(imported_speed(test), test.model, test.settings, test.figures);
    if (!row.tok_s)
      run.unknown[test.name] =
          test.tok_s > 0 || !test.samples_ns.empty() ? "one token gives no rate" : "the file has no speed for it";
    const auto figures = decode<ShownFigures>(test.figures);
    failed += std::llround(figures.requests.value_or(0) - figures.ok.value_or(0));
  }
  run.results.set(std::move(rows));
  if (failed > 0) {
    run.tags.emplace_back("failed requests");
    run.checks.push_back(
        {"requests_ok", Verdict::warn, counted(failed, "request") + " failed, and the figures are of the rest."});
  }
  const auto settings = decode<ImportSettings>(run.settings);
  Strings left_out;
  if (settings.incomplete > 0) left_out.push_back(counted(settings.incomplete, "result") + " cut off in the file");
  if (settings.unread > 0)
    left_out.push_back(counted(settings.unread, "row") + " with a speed, but no test's name such as pp512 or tg128");
  if (!left_out.empty()) run.checks.push_back({"complete", Verdict::warn, "Left out: " + join(left_out, "; ") + "."});
}

}  // namespace tokdyno
