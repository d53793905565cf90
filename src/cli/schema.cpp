#include <memory>

#include "base/subcommand.hpp"
#include "cli/schemas.hpp"
#include "command/flags.hpp"
#include "os/console.hpp"

namespace tokdyno {

Action define_schema(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  app.add_option("format", *name, "The file, or a line of it")
      ->type_name("")
      ->required()
      ->check(one_of(schema_names()));
  return [name] {
    print(dump_pretty(schema_named(*name)));
    return 0;
  };
}

}  // namespace tokdyno
