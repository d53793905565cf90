#include "across/scoreboard_view.hpp"
#include "command/flags.hpp"
#include "kinds/eval/kind.hpp"
#include "lab/lab.hpp"
#include "report/conditions.hpp"

namespace tokdyno {

Action define_rank(CLI::App& app) {
  const auto flags = std::make_shared<LabFlags>();
  flags->add_to(app);
  return [flags] {
    const Lab lab = Lab::existing(flags->lab);
    Scoreboard board;
    std::map<MaybeText, std::string> machines;
    lab.for_each_run([&](Run&& run) {
      board.add(run);
      if (is_of_kind(run, kEval)) machines[run.machine] = machine_of(run);
    });
    const std::vector<Scorecard> cards = board.cards();
    if (flags->json) {
      print(dump_pretty(encode(cards)));
    } else if (cards.empty()) {
      say(fmt::format("{} has no complete, standard eval. `tokdyno eval` makes one; a reduced run is never ranked.",
                      lab.root().string()));
    } else {
      print(render_scoreboard(cards, machines));
    }
    return 0;
  };
}

}  // namespace tokdyno
