#include <set>

#include "kinds/eval/kind.hpp"
#include "kinds/eval/view.hpp"
#include "site/views.hpp"

namespace tokdyno {

Page method_page(const LabView& lab) {
  Page page{.path = "method.html",
            .title = "Method",
            .lead = "How these numbers were made, and what they do not show.",
            .part = "method"};
  json::object& data = page.data;
  // Each protocol is described as its latest run had it; a standard run, where there is one.
  std::map<std::string, const Run*> examples;
  std::set<std::string> builds;
  std::map<std::string, const EvalRow*> benchmarks;
  for (const Run& run : lab.runs) {
    const Run*& example = examples[family_of(run)];
    if (example == nullptr || run.departures.empty() || !example->departures.empty()) example = &run;
    if (was_measured_by_tokdyno(run)) builds.insert(run.engine_build.value_or(run.server.engine));
    if (run.launch) data["launched"] = true;
    if (run.telemetry && !run.telemetry->gpus_used.empty()) data["gpu"] = true;
    if (!is_of_kind(run, kEval)) continue;
    for (const EvalRow& row : rows_of<EvalRow>(run)) {
      const EvalRow*& known = benchmarks[score_title(row.name)];
      if (known == nullptr || row.departures.empty()) known = &row;
    }
  }
  for (const auto& [family, run] : examples) {
    json::object settings = run->settings;
    merge(settings, {{"shown", true}, {"departures", join(run->departures, "; ")}});
    Strings depths;
    for (const json::value& depth : list_at(settings, "depths")) depths.push_back(plain_text(depth));
    settings["depths"] = join(depths, ", ");
    data[family.starts_with("depth") ? "depth" : family] = std::move(settings);
  }
  json::array rows;
  for (const auto& [title, row] : benchmarks)
    rows.push_back({{"title", title},
                    {"tasks", row->subset_tasks},
                    {"attempts", row->attempts},
                    {"seconds", row->task_time_s},
                    {"grader", row->grader}});
  json::array machines;
  for (const MachineView& machine : lab.machines) {
    if (machine.latest->hardware)
      machines.push_back({{"title", machine.name}, {"fields", encode(machine_fields(*machine.latest->hardware))}});
  }
  data["scored"] = std::move(rows);
  data["machines"] = std::move(machines);
  data["builds"] = join(Strings(builds.begin(), builds.end()), "; ");
  return page;
}

}  // namespace tokdyno
