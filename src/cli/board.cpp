#include "base/subcommand.hpp"
#include "board/server.hpp"
#include "board/store.hpp"
#include "command/flags.hpp"
#include "os/console.hpp"

namespace tokdyno {

Action define_board(CLI::App& app) {
  struct Flags {
    BoardOptions board;
    std::int64_t run = 0;
    std::string backup;
  };
  const auto flags = std::make_shared<Flags>();
  BoardOptions& board = flags->board;
  const auto add = [&](const char* name, const char* job) {
    CLI::App* command = app.add_subcommand(name, job);
    command->add_option("--db", board.database, "The board's database")->type_name("FILE")->required();
    return command;
  };
  CLI::App* serve = add("serve", "Serve the leaderboard");
  serve->add_option("--port", board.port, "8780 by default; 0 takes a free one")
      ->type_name("N")
      ->check(between(0, 65535));
  serve->add_option("--host", board.host, "The address to listen on (127.0.0.1)")->type_name("ADDRESS");
  serve->add_option("--public-url", board.public_url, "The address that visitors use, for the links")->type_name("URL");
  serve->add_option("--trusted-proxy", board.trusted_proxies, "A proxy whose X-Forwarded-For is believed")
      ->type_name("ADDRESS")
      ->delimiter(',');
  serve->add_option("--links-per-hour", board.links_per_hour, "For each client (30)")
      ->type_name("N")
      ->check(between(1, 1e9));
  serve->add_option("--tests", board.tests_file, "Further tests, as JSON")->type_name("FILE");
  serve->add_option("--title", board.title, "The board's name")->type_name("TEXT");
  for (const auto& [name, job] : {std::pair{"hide", "Take a run off the board, and keep it"},
                                  {"unhide", "Put a hidden run back"},
                                  {"delete", "Delete a run for good"}})
    add(name, job)
        ->add_option("number", flags->run, "The number in its page's address")
        ->type_name("")
        ->required()
        ->check(between(1, 1e15));
  add("backup", "Copy the database, even while it is served")
      ->add_option("to", flags->backup, "A new file")
      ->type_name("")
      ->required();
  return [flags, &app] {
    if (app.get_subcommands().empty())
      refuse("say what to do: serve, hide, unhide, delete or backup. See `tokdyno board --help`.");
    const std::string job = app.get_subcommands().front()->get_name();
    if (job == "serve") {
      serve_board(flags->board);
      return 0;
    }
    Store store(flags->board.database, false);
    if (job == "backup") {
      store.back_up(flags->backup);
    } else {
      const bool found = job == "delete" ? store.remove(flags->run) : store.set_hidden(flags->run, job == "hide");
      if (!found) refuse("the board has no run {}", flags->run);
    }
    say("Done.");
    return 0;
  };
}

}  // namespace tokdyno
