#pragma once

#include "formats/json.hpp"

namespace tokdyno {

// Readers of a file of records. Where `use` refuses a row, the message gets the row's place in `source`.
using RowUser = std::function<void(const json::value& row)>;

// Reads JSON lines, or one JSON list.
void for_each_json_row(std::string_view text, const std::string& source, const RowUser& use);
// Each row is an object of texts, by the names in the first line. A quoted cell may span lines.
void for_each_csv_row(std::string_view text, const std::string& source, const RowUser& use);

}  // namespace tokdyno
