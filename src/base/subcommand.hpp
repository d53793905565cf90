#pragma once

#include <functional>

namespace CLI {
class App;
}

namespace tokdyno {

// What to run once a command's flags are parsed. It returns the exit status.
using Action = std::function<int()>;
// Adds a command's flags to `app`.
using Definition = Action(CLI::App& app);

// The headings of `tokdyno --help`, in their order.
enum class CommandGroup { speed, answers, deciding, results, publishing, set_up, tools };

struct Subcommand {
  const char* name;
  CommandGroup group;
  const char* job;
  Definition* define;
};

}  // namespace tokdyno
