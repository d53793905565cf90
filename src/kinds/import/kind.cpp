#include "kinds/import/kind.hpp"

#include "kinds/import/results.hpp"

namespace tokdyno {

const RunKind kImport{
    .name = "import",
    .subject = Subject::another_tools_work,
    .format = result_format<ImportRow>(),
    .derive = derive_import,
    .view = view_import,
    .headline = import_headline,
    .compared = import_compared,
    .rows_are_speed_tests = true,
    .commands = {{"import", CommandGroup::results, "Store other tools' results as runs", define_import}}};

}  // namespace tokdyno
