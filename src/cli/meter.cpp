#include "base/console.hpp"
#include "base/interrupt.hpp"
#include "cli/command.hpp"
#include "eval/proxy.hpp"

namespace tokdyno {

Action define_meter(CLI::App& app) {
  struct Flags : MeterFlags {
    double task_time_s = 300;
    std::uint16_t port = 0;
  };
  const auto flags = std::make_shared<Flags>();
  flags->add_all(app);
  app.add_option("--task-time", flags->task_time_s, "The time that buys each allowance (300)")
      ->type_name("SECONDS")
      ->check(between(0.001, 1e5));
  app.add_option("--port", flags->port, "A free one by default")->type_name("N")->check(between(0, 65535));
  return [flags] {
    Guard guard(flags->settle());
    const Target target = guard.resolve(flags->target, room_for_eval(flags->stage));
    Stage stage(guard, target, flags->stage);
    std::map<std::string, Meter> meters;
    Loop loop;
    const std::string url = serve_meters(
        loop, flags->port,
        [&](const std::string& task) -> Meter& {
          return meters.try_emplace(task, stage.metering(), flags->task_time_s).first->second;
        },
        [&](const TaskFault& fault) {
          say(fault.what());
          stage.recover();
        });
    print(url + "\n");
    say("Give each task the base URL above with /TASK/v1 after it. Ctrl-C prints the ledgers.");
    try {
      loop.run();
    } catch (const Interrupted&) {
      for (const auto& [task, meter] : meters)
        print(dump(json::object{{"task", task},
                                {"spent", meter.spent()},
                                {"seconds_left", meter.seconds_left()},
                                {"steps", encode(meter.steps())}}) +
              "\n");
    }
    return 0;
  };
}

}  // namespace tokdyno
