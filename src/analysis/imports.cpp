#include "analysis/imports.hpp"

#include "analysis/depth.hpp"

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
  std::int64_t failed = 0;
  for (const ImportedTest& test : raw.imported) {
    const SpeedFigures speed = imported_speed(test);
    json::object row = encode(speed).as_object();
    merge(row, {{"model", test.model}, {"settings", test.settings}});
    merge(row, test.figures);
    run.results.push_back(std::move(row));
    if (!speed.tok_s)
      run.unknown[test.name] =
          test.tok_s > 0 || !test.samples_ns.empty() ? "one token gives no rate" : "the file has no speed for it";
    failed += integer_at(test.figures, "requests").value_or(0) - integer_at(test.figures, "ok").value_or(0);
  }
  if (failed > 0) {
    run.tags.emplace_back("failed requests");
    run.checks.push_back(
        {"requests_ok", Verdict::warn, counted(failed, "request") + " failed, and the figures are of the rest."});
  }
  if (const Count cut = integer_at(run.settings, "incomplete"); cut > 0) {
    run.checks.push_back(
        {"complete", Verdict::warn, fmt::format("Left out: {} cut off in the file.", counted(*cut, "result"))});
  }
}

}  // namespace tokdyno
