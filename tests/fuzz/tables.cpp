#include "formats/power_log.hpp"
#include "formats/rows.hpp"
#include "support.hpp"

using namespace tokdyno;

// The readers of data sets and of a wall meter's log.
FUZZ(text) {
  allowing_refusal(
      [&] { for_each_csv_row(text, "the input", [](const json::value& row) { require(row.is_object()); }); });
  allowing_refusal([&] { for_each_json_row(text, "the input", [](const json::value& /*row*/) {}); });
  allowing_refusal([&] {
    for (const PowerReading& reading : read_power_log(as_file(text))) require(reading.wall > 0 && reading.watts >= 0);
  });
}
