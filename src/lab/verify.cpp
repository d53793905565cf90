#include "lab/verify.hpp"

#include "kinds/run_kind.hpp"

namespace tokdyno {
namespace {

constexpr double kTolerance = 1e-9;

bool nearly_equal(double stored, double fresh) {
  constexpr double kSmallestScale = 1e-3;
  const double scale = std::max({std::abs(stored), std::abs(fresh), kSmallestScale});
  return std::abs(stored - fresh) <= kTolerance * scale;
}

// Adds each difference between a stored value and the one derived afresh to `result`. `field` is the value's path.
void compare_values(const std::string& field, const json::value& stored, const json::value& fresh,
                    Verification& result) {
  if (stored.is_object() && fresh.is_object()) {
    // A later tokdyno may derive more than this run stored. What is stored must all be accounted for.
    for (const auto& [key, value] : stored.get_object()) {
      const json::value* fresh_value = fresh.get_object().if_contains(key);
      const std::string path = fmt::format("{}.{}", field, std::string_view(key));
      compare_values(path, value, fresh_value != nullptr ? *fresh_value : nullptr, result);
    }
  } else if (stored.is_array() && fresh.is_array()) {
    for (std::size_t i = 0; i < std::max(stored.get_array().size(), fresh.get_array().size()); ++i) {
      const json::value& item = at(fresh, std::to_string(i));
      const std::string_view name = text_at(item, "name");
      compare_values(fmt::format("{}[{}]", field, name.empty() ? std::to_string(i) : name),
                     at(stored, std::to_string(i)), item, result);
    }
  } else {
    const Figure stored_number = number_at(stored, "");
    const Figure fresh_number = number_at(fresh, "");
    if (fresh_number) ++result.figures;
    const bool same = stored_number && fresh_number ? nearly_equal(*stored_number, *fresh_number) : stored == fresh;
    if (!same) result.differences.push_back({field, stored, fresh});
  }
}

// Checks are compared by name, so that one check more or less is one difference, and does not shift all the rest.
json::object checks_by_name(const json::value& run) {
  json::object verdicts;
  for (const json::value& check : list_at(run, "checks")) verdicts[text_at(check, "name")] = at(check, "result");
  return verdicts;
}

void compare_checks(const json::value& stored, const json::value& fresh, Verification& result) {
  const json::object stored_checks = checks_by_name(stored);
  const json::object fresh_checks = checks_by_name(fresh);
  json::object all = stored_checks;
  merge(all, fresh_checks);
  for (const auto& check : all) {
    const std::string_view name = check.key();
    compare_values(fmt::format("checks[{}].result", name), at(stored_checks, name), at(fresh_checks, name), result);
  }
}

}  // namespace

Verification verify_run(const std::string& name, const FileLoader& files) {
  Verification result{.id = name};
  try {
    const json::value stored = parse_json(files("run.json").value_or(""), "run.json");
    Run run = read_run(stored);
    derive(run, read_raw(files));
    const json::value fresh = run_to_json(run);
    for (const char* field : {"status", "throttled", "tags", "results", "findings", "telemetry"}) {
      compare_values(field, at(stored, field), at(fresh, field), result);
    }
    compare_checks(stored, fresh, result);
    if (run.hardware) compare_values("machine", at(stored, "machine"), encode(machine_hash(*run.hardware)), result);
    result.ok = result.differences.empty();
  } catch (const BadInput& error) {
    result.error = error.what();
  }
  return result;
}

}  // namespace tokdyno
