#include "formats/imported.hpp"
#include "kinds/import/results.hpp"
#include "kinds/run_kind.hpp"
#include "support.hpp"

using namespace tokdyno;

// Every test that is found becomes a row, whose speed is above zero or unknown.
FUZZ(bytes) {
  allowing_refusal([&] {
    const Import found = read_results(read_text(as_file(bytes), kMiB), "the input");
    Run run{.kind = "import"};
    derive(run, {.imported = {found.tests.begin(), found.tests.end()}});
    require(rows_of<ImportRow>(run).size() == found.tests.size());
    for (const ImportRow& row : rows_of<ImportRow>(run)) require(row.tok_s.value_or(1) > 0);
    require(try_parse_json(dump(run_to_json(run))).has_value());
  });
}
