#include "base/subcommand.hpp"
#include "command/flags.hpp"
#include "net/url.hpp"
#include "os/console.hpp"
#include "os/user.hpp"
#include "sim/scripted_server.hpp"

namespace tokdyno {

Action define_simulate(CLI::App& app) {
  struct Flags {
    std::string script = "{}";
    std::string host = "127.0.0.1";
    std::uint16_t port = 0;
  };
  const auto flags = std::make_shared<Flags>();
  app.add_option("script", flags->script, "What to do, as a JSON object; `tokdyno schema script` has its fields")
      ->type_name("");
  app.add_option("--host", flags->host, "The address to listen on (127.0.0.1)")->type_name("ADDRESS");
  app.add_option("--port", flags->port, "The port; a free one by default")->type_name("N")->check(between(0, 65535));
  app.footer("Prints its URL, then a JSON line for each request, with the true timings.");
  return [flags] {
    const json::value script = parse_json(flags->script, "the script");
    refuse_unknown_fields<Script>(script, "a script");
    raise_open_file_limit();
    Loop loop;
    const auto port = start_scripted_server(loop, flags->host, flags->port, decode<Script>(script),
                                            [](Served&& served) { print(dump(encode(served)) + '\n'); });
    print(Url{.host = flags->host, .port = port}.text() + '\n');
    loop.run();
    return 0;
  };
}

}  // namespace tokdyno
