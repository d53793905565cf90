#include <memory>

#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "setup/calibrate.hpp"
#include "view/cells.hpp"
#include "view/style.hpp"
#include "view/table.hpp"

namespace tokdyno {

Action define_calibrate(CLI::App& app) {
  struct Flags : LabFlags {
    std::int64_t streams = 1;
  };
  const auto flags = std::make_shared<Flags>();
  flags->add_to(app);
  app.add_option("--streams", flags->streams, "Streams at once (1)")->type_name("N")->check(between(1, 4096));
  return [flags] {
    const Calibration result = calibrate(flags->streams);
    if (flags->json) {
      print(dump_pretty(encode(result)));
      return 0;
    }
    Table table{.header = {"Timing error", "mean", "median", "worst"}};
    for (const auto& [label, spread] : {std::pair{"First token (TTFT), ms", *result.ttft_error_ms},
                                        {"Time per token (TPOT), %", *result.tpot_error_percent}}) {
      table.rows.push_back(
          {label, format_figure(spread.mean), format_figure(spread.median), format_figure(spread.max)});
    }
    print(
        table.plain() + "\n" +
        paragraph(
            "", 0,
            fmt::format(
                "{} at {}, against a scripted server that logs when it really sent each token. {} CPU: {} µs a token.",
                counted(result.requests, "request"), counted(result.streams, "stream"),
                result.kernel_stamps ? "Arrival times are the kernel's." : "The kernel did not stamp every packet.",
                format_figure(result.cpu_us_per_token))));
    return 0;
  };
}

}  // namespace tokdyno
