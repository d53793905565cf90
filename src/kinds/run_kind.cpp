#include "kinds/run_kind.hpp"

namespace tokdyno {
namespace {

const RunKind& unknown_kind() {
  static const RunKind kind{
      .subject = Subject::another_tools_work,
      .format = result_format<json::value>(),
      .derive = [](Run& run,
                   const Raw& /*raw*/) { refuse("this tokdyno does not know runs of kind '{}'", excerpt(run.kind)); },
      .view =
          [](const Run& run) {
            return RunView{.notes = {fmt::format("This tokdyno does not know runs of kind '{}'. Upgrade to see their "
                                                 "figures.",
                                                 excerpt(run.kind))}};
          },
      .headline = [](const Run& /*run*/) { return std::string(); }};
  return kind;
}

// Takes a field's value out of a run's JSON, and leaves an empty one.
template <class Json>
json::value take_out(json::value& source, std::string_view field) {
  json::value* stored = source.is_object() ? source.get_object().if_contains(field) : nullptr;
  if (stored == nullptr) return Json();
  json::value taken = std::move(*stored);
  *stored = Json();
  return taken;
}

Status status_of(const Run& run) {
  if (run.interrupted_by) return Status::interrupted;
  return first_failure(run) != nullptr ? Status::invalid : Status::valid;
}

}  // namespace

Strings run_kind_names() {
  Strings names;
  for (const RunKind* kind : run_kinds()) {
    if (kind->only_protocol.empty()) names.emplace_back(kind->name);
  }
  return names;
}

const RunKind& kind_of(const Run& run) {
  const RunKind* found = &unknown_kind();
  for (const RunKind* kind : run_kinds()) {
    if (kind->name != run.kind) continue;
    if (kind->only_protocol.empty()) {
      found = kind;
    } else if (run.protocol.starts_with(kind->only_protocol)) {
      return *kind;
    }
  }
  return *found;
}

Run read_run(json::value source) {
  // The results and findings are taken out first, so that they are not copied as JSON and then decoded as well.
  const json::value results = take_out<json::array>(source, "results");
  const json::value findings = take_out<json::object>(source, "findings");
  Run run = run_from_json(source);
  kind_of(run).format.read(results, findings, run);
  return run;
}

void derive(Run& run, const Raw& raw) {
  if (run.method > kMethod) refuse("it was derived by method {}, of a newer tokdyno. Upgrade to derive it", run.method);
  run.results = {};
  run.findings = {};
  run.checks.clear();
  run.tags.clear();
  run.unknown.clear();
  run.throttled.reset();
  run.telemetry.reset();

  kind_of(run).derive(run, raw);

  if (!run.changes.empty()) {
    run.checks.insert(run.checks.begin(),
                      {"unchanged", Verdict::fail,
                       fmt::format("During the run {}, so the figures are not of one setup. Run again.",
                                   join(run.changes, ", and "))});
  }
  if (run.abandoned_for) run.checks.insert(run.checks.begin(), {"completed", Verdict::fail, *run.abandoned_for});
  if (!run.departures.empty()) run.tags.emplace_back("non-standard");
  run.status = status_of(run);
}

bool counts_for_headlines(const Run& run) {
  return run.status == Status::valid && run.throttled != true && was_measured_by_tokdyno(run);
}

}  // namespace tokdyno
