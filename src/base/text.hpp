#pragma once

#include <span>

#include "base/values.hpp"

namespace tokdyno {

std::string_view trim(std::string_view text);
std::string_view tail_of(std::string_view text, std::size_t bytes);
void append(Strings& words, const Strings& more);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool contains(std::string_view text, std::string_view part);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
std::vector<std::string_view> split(std::string_view text, char separator);
// Cuts the first line off `rest`, and returns it. Use it for a long text, of which split() could take sixteen times the
// size.
std::string_view take_line(std::string_view& rest);
std::vector<std::string_view> words_of(std::string_view text);
std::string join(std::span<const std::string> parts, std::string_view separator);

// These return null unless the whole text, less surrounding space, is a number.
std::optional<std::int64_t> to_integer(std::string_view text);
std::optional<double> to_number(std::string_view text);

std::int64_t count_characters(std::string_view utf8);
// Drops the bytes that are not UTF-8.
std::string valid_utf8(std::string_view text);
// Control characters become spaces, so that foreign text cannot steer a terminal.
std::string printable(std::string_view text);
// Makes one printable line of at most `limit` bytes and an ellipsis, with no key in it.
std::string excerpt(std::string_view text, std::size_t limit = 200);

// Returns the last lines that are not blank, each cut to an excerpt.
std::string last_lines(std::string_view text, std::size_t count);
// Puts a noun after its count: "1 request", "2 requests".
std::string counted(std::int64_t count, std::string_view noun);
std::string format_duration(double seconds);
std::string format_bytes(std::int64_t bytes);

// Returns " Did you mean 'x'?" where one of the choices is close to `word`, and otherwise "".
std::string suggestion(std::string_view word, std::span<const std::string> choices);

std::string shell_quote(std::string_view word);
std::string shell_line(std::span<const std::string> words);

}  // namespace tokdyno
