#include "setup/init.hpp"
#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "measure/target.hpp"
#include "os/console.hpp"
#include "os/files.hpp"

namespace tokdyno {

Action define_init(CLI::App& app) {
  struct Flags : LabFlags {
    Strings words;
    InitOptions init;
  };
  const auto flags = std::make_shared<Flags>();
  InitOptions& init = flags->init;
  app.add_option("source", flags->words,
                 "A GGUF file, a Hugging Face name (OWNER/NAME:QUANT), or -- and a launch command")
      ->type_name("");
  flags->add_to(app);
  app.add_option("--engine", init.engine, "llama.cpp (the default), ollama or vllm")->type_name("NAME");
  app.add_option("--name", init.name, "The config's name; the model's by default")->type_name("NAME");
  app.add_option("--out,-o", init.out, "The file to write, in place of configs/NAME.toml in the lab")
      ->type_name("FILE");
  app.add_option("--url", init.url, "Where a launch command's server listens")->type_name("URL");
  app.add_option("--stop", init.stop, "A shell command that stops that server")->type_name("COMMAND");
  app.add_flag("--force", init.force, "Replace the config if it exists");
  return [flags] {
    const Lab lab = Lab::locate(flags->lab);
    if (flags->words.empty())
      refuse("give a GGUF file, a Hugging Face name, or a launch command: tokdyno init -- llama-server -m model.gguf");
    if (flags->words.size() == 1 && flags->init.url.empty()) {
      flags->init.source = flags->words.front();
    } else {
      flags->init.command = flags->words;
    }
    const Path file = write_config(lab, flags->init);
    const Target target = config_target(read_config(file, read_user_settings()));
    if (flags->json) {
      print(dump_pretty(json::object{{"config", file.string()}, {"config_hash", target.lock.hash}}));
    } else {
      say(read_if_present(file).value_or(""));
      print(file.string() + "\n");
    }
    say(fmt::format("Config {}. Measure it with: {}", target.lock.hash, lab.command({"bench", file.string()})));
    return 0;
  };
}

}  // namespace tokdyno
