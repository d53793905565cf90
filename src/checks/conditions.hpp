#pragma once

#include "figures/energy.hpp"

namespace tokdyno {

// What the checks on energy need of a row of any kind.
struct RowEnergy {
  std::string_view name;
  const Efficiency* figures;
  bool was_measured = true;
};

template <class Row>
std::vector<RowEnergy> energy_by_row(const std::vector<Row>& rows) {
  std::vector<RowEnergy> energy;
  for (const Row& row : rows) {
    energy.push_back({row.name, &row});
    if constexpr (requires { row.requests; }) energy.back().was_measured = row.requests != 0;
  }
  return energy;
}

// Derives what every measured run has, whatever its protocol: the telemetry summary, `throttled`, the reasons for
// unknown figures, and the checks on the launch and the machine.
void derive_conditions(Run& run, const Raw& raw, const Traces& traces, const Windows& timed,
                       const std::vector<RowEnergy>& rows);

// Adds two checks: that the engine ran with the config's settings, and that it had a clean start.
void check_launch(const Launch& launch, std::vector<Check>& checks);
Check check_clean_start(const Launch& launch);

}  // namespace tokdyno
