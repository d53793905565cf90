#pragma once

#include <string_view>

// The kinds of outside text that are known to tell nothing of a person or a machine. All other text is private.
namespace tokdyno {

// Numbers, ${NAME}, and the words of data/harmless/options.txt, with any punctuation between them: "q8_0", "3,1",
// "blk\.1\.ffn_up=CPU", "${MODELS}:/models". An address is not, unless it is this machine's own.
bool is_harmless_value(std::string_view text);
// A clause may also use the words of data/harmless/messages.txt: "the server answered HTTP 500".
bool is_harmless_clause(std::string_view text);
// A harmless value that may hold commit ids: "b9222-3c585b3", "0.6.1.dev1+g1a2b3c4".
bool is_harmless_version(std::string_view text);
// The name of a flag, a variable or a JSON field, made of plain words in one case: "--cache-type-k", "OMP_NUM_THREADS".
bool is_option_name(std::string_view text);

// What the name of a flag, variable or field says of its value.
bool names_a_key(std::string_view name);
bool names_a_place_or_person(std::string_view name);

// Whether `text` is a number that may be a password or an id, as in "--door 77123456". That is a whole number of five
// digits or more which is not round, where `name` does not say that it is a quantity, as --seed and --ctx-size do.
bool may_be_a_code(std::string_view text, std::string_view name);

}  // namespace tokdyno
