#include "setup/serve.hpp"

#include "base/subcommand.hpp"
#include "command/flags.hpp"

namespace tokdyno {

Action define_serve(CLI::App& app) {
  struct Flags : MeasureFlags {
    std::uint16_t port = 8080;
    std::string host = "127.0.0.1";
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("config", flags->target, "A config, a model file, or a name that `list` or `pick` prints")
      ->type_name("")
      ->required();
  app.add_option("--port", flags->port, "The port (8080)")->type_name("N")->check(between(1, 65535));
  app.add_option("--host", flags->host, "The address to listen on (127.0.0.1); the server has no key")
      ->type_name("ADDRESS");
  flags->add_set(app);
  app.add_option("--lab", flags->lab, "The lab folder")->type_name("DIR");
  return [flags] {
    Guard guard(flags->settle());
    const Config config = config_to_serve(guard, guard.origin_of(flags->target));
    serve_config(guard, config, {.host = flags->host, .port = flags->port});
    return 0;
  };
}

}  // namespace tokdyno
