#pragma once

#include "cli/flags.hpp"
#include "cli/reporter.hpp"

namespace tokdyno {

// A command adds its flags to `app`, and returns what to run once they are parsed. That returns the exit status.
using Action = std::function<int()>;
using Definition = Action(CLI::App& app);

Definition define_chat, define_depth, define_latency, define_load, define_compare, define_import, define_export,
    define_verify, define_run, define_list, define_show, define_init, define_doctor, define_calibrate, define_simulate,
    define_eval, define_meter, define_rank, define_site, define_rig, define_board, define_estimate, define_ab,
    define_quality, define_tune, define_pick, define_schema, define_completions, define_man;

// Adds every command to `app`, and the flags of the one that is named, whose action it returns.
Action define_commands(CLI::App& app, std::string_view named);

// Prints what the last of these words could become. Returns whether a file's name will do as well.
bool complete(Strings words);

}  // namespace tokdyno
