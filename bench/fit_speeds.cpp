// Fits the calculator's constants, and measures its error on GPUs that the fit has not seen.
// Usage: fit_speeds SPEEDS_CSV CALIBRATION_JSON. It writes the second, and prints the tables of docs/estimate.md.
#include <algorithm>
#include <cmath>

#include "calculator/estimate.hpp"
#include "figures/stats.hpp"
#include "formats/rows.hpp"
#include "os/files.hpp"
#include "os/parallel.hpp"

namespace tokdyno {
namespace {

struct Measured {
  const GpuSpec* gpu;
  std::int64_t cards;
  ModelShape model;
  double tok_s;
  double weight = 1;
  double miss = 0;  // the logarithm of measured ÷ estimated, by a fit without this GPU
};
using Rows = std::vector<Measured>;

struct Formula {
  const char* name;
  const char* test;
  decltype(&decode_formula) speed;
  Constants shared;  // starting values
  Constants of_each_family;
};

Rows read_speeds(const Path& file, std::string_view test) {
  Rows rows;
  for_each_csv_row(read_utf8(file, 16 * kMiB), file, [&](const json::value& row) {
    const auto number = [&](const char* key) { return to_number(text_at(row, key)).value(); };
    if (text_at(row, "test") != test || number("depth") != 0) return;
    const GpuSpec* spec = find_gpu(text_at(row, "gpu"));
    if (spec == nullptr) refuse("gpus.csv lacks {}", text_at(row, "gpu"));
    rows.push_back({spec,
                    std::llround(number("gpu_count")),
                    {number("model_size_gib"), number("total_params_b"), number("active_params_b")},
                    number("tokens_per_s")});
  });
  // The figure that the leaderboard's own calculator is calibrated on.
  if (test == "tg") rows.push_back({find_gpu("RTX A4500"), 2, {20.61, 34.66, 3}, 110, 3});
  // A few GPUs have most of the rows, and must not speak for all.
  for (Measured& row : rows) row.weight /= std::sqrt(std::ranges::count(rows, row.gpu, &Measured::gpu));
  return rows;
}

// A search along each constant in turn, for the least absolute error of the logarithms. A slight pull towards the
// starting values holds those that few rows speak of.
Constants fit(const Formula& formula, const Rows& rows) {
  Constants start = formula.shared;
  for (const GpuSpec& gpu : gpu_specs()) {
    for (const auto& [name, value] : formula.of_each_family) start[gpu.family + "." + name] = value;
  }
  Constants constants = start;
  const auto cost = [&](const std::string& name) {
    double sum = 0.05 * std::pow(std::log(constants[name] / start[name]), 2);
    for (const Measured& row : rows) {
      if (!contains(name, ".") || name.starts_with(row.gpu->family))
        sum += row.weight *
               std::hypot(std::log(row.tok_s / formula.speed(constants, *row.gpu, row.cards, row.model)), 0.02);
    }
    return sum;
  };
  for (int round = 0; round < 120; ++round) {
    const double step = 1 + 0.2 * std::pow(0.96, round);
    for (auto& [name, value] : constants) {
      const double before = cost(name);
      const double kept = value;
      value = kept * step;
      if (cost(name) >= before || (name.ends_with("efficiency") && value > 1)) value = kept / step;
      if (cost(name) >= before) value = kept;
    }
  }
  return constants;
}

double quantile(Values values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(std::lround(share * static_cast<double>(values.size() - 1)))];
}

// The factors that hold most misses of the family and kind, or of the whole kind where the family has few.
Interval range_for(const Rows& rows, const GpuSpec& gpu, bool moe, const GpuSpec* without = nullptr) {
  Values own;
  Values all;
  for (const Measured& row : rows) {
    if (row.model.is_moe() != moe || row.gpu == without) continue;
    all.push_back(row.miss);
    if (row.gpu->family == gpu.family) own.push_back(row.miss);
  }
  const Values& misses = own.size() >= 8 ? own : all;
  return {std::exp(std::min(quantile(misses, 0.05), -0.09)), std::exp(std::max(quantile(misses, 0.95), 0.09))};
}

bool is_consumer(const GpuSpec& gpu) {
  return (gpu.name.starts_with("RTX ") && std::isdigit(gpu.name[4]) != 0 && !gpu.name.ends_with("Ada")) ||
         gpu.name.starts_with("GTX") || gpu.name.starts_with("RX ") || gpu.name.starts_with("Radeon") ||
         gpu.family == "apple";
}

void report(const Formula& formula, const Rows& rows) {
  fmt::print(
      "| {} | Measurements | Median error, % | 90th percentile, % | Inside the range, % |\n| --- | --- | --- | --- | "
      "--- |\n",
      formula.name);
  for (const auto& [title, consumer, kinds] : {std::tuple{"GeForce, Radeon and Apple", true, "dense moe"},
                                               {"Of those, dense", true, "dense"},
                                               {"Of those, MoE", true, "moe"},
                                               {"Workstation, data centre and Intel", false, "dense moe"}}) {
    Values errors;
    double inside = 0;
    for (const Measured& row : rows) {
      if (is_consumer(*row.gpu) != consumer || !contains(kinds, row.model.is_moe() ? "moe" : "dense")) continue;
      errors.push_back(100 * std::abs(std::exp(-row.miss) - 1));
      const Interval range = range_for(rows, *row.gpu, row.model.is_moe(), row.gpu);
      inside += range.low <= std::exp(row.miss) && std::exp(row.miss) <= range.high ? 100 : 0;
    }
    fmt::print("| {} | {} | {:.1f} | {:.1f} | {:.0f} |\n", title, errors.size(), quantile(errors, 0.5),
               quantile(errors, 0.9), *divide(inside, errors.size()));
  }
  fmt::print("\n");
}

Constants calibrate(const Formula& formula, Rows rows) {
  const Rows all = rows;
  for_each_in_parallel(gpu_specs().size(), [&](std::size_t index) {
    const GpuSpec* unseen = &gpu_specs()[index];
    Rows others = all;
    if (std::erase_if(others, [&](const Measured& row) { return row.gpu == unseen; }) == 0) return;
    const Constants constants = fit(formula, others);
    for (Measured& row : rows) {
      if (row.gpu == unseen) row.miss = std::log(row.tok_s / formula.speed(constants, *unseen, row.cards, row.model));
    }
  });
  report(formula, rows);
  Constants constants = fit(formula, rows);
  for (const GpuSpec& gpu : gpu_specs()) {
    for (const ModelShape& kind : {ModelShape{1, 1, 1}, ModelShape{1, 10, 1}}) {
      const Interval range = range_for(rows, gpu, kind.is_moe());
      constants[range_name(formula.name, gpu, kind) + ".low"] = range.low;
      constants[range_name(formula.name, gpu, kind) + ".high"] = range.high;
    }
  }
  return constants;
}

}  // namespace
}  // namespace tokdyno

int main(int argc, char** argv) try {
  using namespace tokdyno;
  if (argc != 3) refuse("usage: fit_speeds SPEEDS_CSV CALIBRATION_JSON");
  Constants constants;
  for (const Formula& formula : {Formula{"decode",
                                         "tg",
                                         decode_formula,
                                         {{"moe_bytes", 1.2},
                                          {"dense_depth_power", 0.5},
                                          {"moe_depth_power", 0.5},
                                          {"dense_split_ms", 0.5},
                                          {"moe_split_ms", 1.5}},
                                         {{"efficiency", 0.85}, {"dense_ms", 2}, {"moe_ms", 4}, {"size_power", 0.2}}},
                                 Formula{"prompt",
                                         "pp",
                                         prompt_formula,
                                         {},
                                         {{"prompt_tflops", 30},
                                          {"compute_power", 0.9},
                                          {"moe_prompt_share", 0.5},
                                          {"compute_per_bandwidth", 0.06}}}}) {
    constants.merge(calibrate(formula, read_speeds(argv[1], formula.test)));
  }
  for (auto& [name, value] : constants) value = *to_number(fmt::format("{:.4g}", value));
  write_atomically(argv[2], dump_pretty(encode(constants)));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
