#include "kinds/rig/board_result.hpp"

#include "figures/stats.hpp"

namespace tokdyno {

void put_at(json::object& root, std::string_view path, json::value value) {
  json::object* parent = &root;
  for (auto dot = path.find('.'); dot != std::string_view::npos; dot = path.find('.')) {
    json::value& child = (*parent)[path.substr(0, dot)];
    if (!child.is_object()) child.emplace_object();
    parent = &child.get_object();
    path.remove_prefix(dot + 1);
  }
  (*parent)[path] = std::move(value);
}

void derive_joules(json::object& result) {
  const Figure watts = number_at(result, "telemetry.power_w.avg");
  put_at(result, "derived.joules_per_token",
         encode(divide(watts > 0 ? watts : std::nullopt, number_at(result, "test.decode_tps"))));
}

}  // namespace tokdyno
