#include "kinds/eval/flags.hpp"
#include "kinds/eval/kind.hpp"
#include "kinds/eval/proxy.hpp"
#include "os/interrupt.hpp"

namespace tokdyno {

void MeterFlags::add_all(CLI::App& app) {
  add_with_target(app);
  ladder_.add_to(app);
  app.add_option("--speed-run", metering.speed_run, "The depth or chat run whose speeds buy the allowances")
      ->type_name("ID");
  app.add_option("--context", metering.context, "The context of a model file (32768), or of a server that does not say")
      ->type_name("N")
      ->transform(tokens_between(64, 1e8));
}

Options MeterFlags::settle() {
  metering.ladder = ladder_.depth;
  // It caps the tasks' answers, and not those of a speed run that is measured first.
  metering.max_tokens = std::exchange(options.max_tokens, std::nullopt);
  return MeasureFlags::settle();
}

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
    const Target target = guard.resolve(flags->target, room_for_eval(flags->metering));
    MeteredEngine engine(guard, target, flags->metering);
    std::map<std::string, Meter> meters;
    Loop loop;
    const std::string url = serve_meters(
        loop, flags->port,
        [&](const std::string& task) -> Meter& {
          return meters.try_emplace(task, engine.metering(), flags->task_time_s).first->second;
        },
        [&](const TaskFault& fault) {
          say(fault.what());
          engine.recover();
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
