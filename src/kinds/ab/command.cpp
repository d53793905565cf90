#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "kinds/ab/kind.hpp"
#include "kinds/ab/measure.hpp"
#include "kinds/ab/results.hpp"

namespace tokdyno {

Action define_ab(CLI::App& app) {
  struct Flags : MeasureFlags {
    std::string b;
    AbOptions ab;
    double precision_percent = 1;
    Figure fail_percent;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("a", flags->target, "A URL, a config or a model file")->type_name("")->required();
  app.add_option("b", flags->b, "A second target, to set against the first")->type_name("")->required();
  app.add_option("--precision", flags->precision_percent, "Stop when the ratio is known this well (1)")
      ->type_name("PERCENT")
      ->transform([](const std::string& text) { return replace_all(text, "%", ""); })
      ->check(between(0.2, 100));
  app.add_option("--fail-if-slower", flags->fail_percent,
                 "Exit with 1 unless B is shown to be at most this much slower")
      ->type_name("PERCENT")
      ->check(between(0, 100));
  app.add_option("--prompt-tokens", flags->ab.prompt_tokens,
                 "Prompts of about this length, in place of the chat prompts")
      ->type_name("N")
      ->transform(tokens_between(16, 1e6));
  app.add_option("--model", flags->options.model, "The model, where a server has several")->type_name("NAME");
  app.add_option("--model-b", flags->ab.model_b, "B's, where it differs")->type_name("NAME");
  flags->add_set(app);
  flags->add_to(app);
  return [flags] {
    flags->ab.precision = flags->precision_percent / 100;
    flags->ab.seconds = flags->take_max_time().value_or(flags->ab.seconds);
    if (flags->fail_percent) flags->ab.least_ratio = 1 - *flags->fail_percent / 100;
    Guard guard(flags->settle());
    const Room room{.context = 4096 + 2 * flags->ab.prompt_tokens.value_or(0) + guard.options.max_tokens.value_or(0)};
    const Target a = guard.resolve(flags->target, room);
    const Target b = guard.resolve(flags->b, room);
    Reporter reporter(guard, flags->json, /*several=*/false);
    const int status = reporter.report({[&] { return measure_ab(guard, a, b, flags->ab); }});
    if (status != 0 || !flags->fail_percent) return status;
    const AbRatio& ratio = rows_of<AbRow>(reporter.runs().front()).front().ratio;
    if (ratio.low >= flags->ab.least_ratio) return 0;
    const auto percent_slower = [](const Figure& b_over_a) { return 100 * (1 - b_over_a.value()); };
    if (ratio.high < flags->ab.least_ratio) {
      say(fmt::format("tokdyno: B is {:.1f}% slower than A, and the limit is {:g}%.", percent_slower(ratio.estimate),
                      *flags->fail_percent));
    } else {
      say(fmt::format(
          "tokdyno: B may be up to {:.1f}% slower than A, and the limit is {:g}%. A longer --max-time may settle it.",
          percent_slower(ratio.low), *flags->fail_percent));
    }
    return 1;
  };
}

}  // namespace tokdyno
