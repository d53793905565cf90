#include "cli/command_line.hpp"

int main(int argc, char** argv) { return tokdyno::run_command_line({argv + 1, argv + argc}); }
