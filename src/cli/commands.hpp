#pragma once

#include "base/subcommand.hpp"
#include "base/values.hpp"

namespace tokdyno {

// The commands that make no kind of run of their own. Each has a file in this folder.
Definition define_run, define_pick, define_list, define_show, define_compare, define_rank, define_export, define_verify,
    define_site, define_board, define_estimate, define_init, define_doctor, define_calibrate, define_simulate,
    define_schema, define_completions, define_man, define_serve, define_rm, define_withhold;

// Adds every command to `app`, and the flags of the one that is named, whose action it returns.
Action define_commands(CLI::App& app, std::string_view named);

// Prints what the last of these words could become. Returns whether a file's name will do as well.
bool complete(Strings words);

}  // namespace tokdyno
