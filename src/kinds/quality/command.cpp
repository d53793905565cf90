#include "command/flags.hpp"
#include "command/reporter.hpp"
#include "kinds/quality/kind.hpp"
#include "kinds/quality/measure.hpp"
#include "measure/prompts.hpp"
#include "os/files.hpp"

namespace tokdyno {

Action define_quality(CLI::App& app) {
  struct Flags : MeasureFlags {
    Strings targets;
    std::string baseline;
    std::string text;
    QualityOptions quality;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("target", flags->targets, "GGUF files or llama.cpp configs, of one model")->type_name("")->required();
  app.add_option("--baseline", flags->baseline, "What they are set against; by default the largest")
      ->type_name("TARGET");
  app.add_option("--text", flags->text, "Your own text")->type_name("FILE");
  app.add_option("--chunks", flags->quality.chunks, "At most this many chunks of 512 tokens (40)")
      ->type_name("N")
      ->check(between(1, 1e5));
  flags->add_set(app);
  flags->add_to(app);
  for (const char* of_a_server : {"--engine", "--max-tokens", "--warmup", "--api-key-file", "--extra-body"})
    app.remove_option(app.get_option(of_a_server));
  return [flags] {
    if (!flags->text.empty()) flags->quality.text = read_utf8(flags->text, kLargestPromptFile);
    if (flags->quality.text && flags->quality.text->size() < 1024)
      refuse("{} is too short: it must have at least 1024 tokens, which is about 5 KB of English", flags->text);
    Guard guard(flags->settle());
    const auto resolve = [&](const std::string& typed) { return guard.resolve(typed, {.context = kDefaultContext}); };
    std::vector<Target> targets;
    for (const std::string& typed : flags->targets) targets.push_back(resolve(typed));
    const auto baseline = flags->baseline.empty() ? std::nullopt : std::optional(resolve(flags->baseline));
    Reporter reporter(guard, flags->json, /*several=*/true);
    const int status = reporter.report(plan_quality(guard, std::move(targets), baseline, flags->quality));
    if (!flags->json && reporter.runs().size() > 1) print("\n" + quality_table(reporter.runs()).plain());
    return status;
  };
}

}  // namespace tokdyno
