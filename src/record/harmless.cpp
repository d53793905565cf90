#include "record/harmless.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/pattern.hpp"
#include "base/text.hpp"
#include "embedded.hpp"

namespace tokdyno {
namespace {

using Vocabulary = std::set<std::string_view, std::less<>>;

// More changes between letters and digits than in "e4m3" make a key or an id.
constexpr int kMostPiecesInAWord = 4;
constexpr std::size_t kMostDigitsInAValue = 12;
constexpr std::size_t kMostDigitsInAMessage = 7;
constexpr std::size_t kLongestText = 4096;

Vocabulary vocabulary_of(std::initializer_list<std::string_view> lists) {
  Vocabulary words;
  for (const std::string_view list : lists) words.insert_range(words_of(list));
  return words;
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The runs of letters and digits, in lower case. A byte outside ASCII counts as a letter.
Strings words_in(std::string_view text) {
  Strings words(1);
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0 || c >= 0x80) {
      words.back() += static_cast<char>(std::tolower(c));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

// A word is known if each run of letters or of digits in it is. For example, "iq4" has the pieces "iq" and "4".
bool is_known_word(std::string_view word, const Vocabulary& vocabulary, std::size_t most_digits) {
  for (int pieces = 1; !word.empty(); ++pieces) {
    const bool digits = is_digit(word.front());
    const std::string_view piece(word.begin(),
                                 std::ranges::find_if(word, [&](char c) { return is_digit(c) != digits; }));
    const bool known = digits ? piece.size() <= most_digits : (piece.size() == 1 || vocabulary.contains(piece));
    if (!known || pieces > kMostPiecesInAWord) return false;
    word.remove_prefix(piece.size());
  }
  return true;
}

// A broken GPU kernel makes a model write such a text: "GGGGGGGG".
bool is_one_letter_repeated(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && text.find_first_not_of(text.front()) == std::string_view::npos;
}

bool is_made_of(std::string_view text, const Vocabulary& vocabulary, std::size_t most_digits) {
  // Matches a variable, one of our own marks, or a loopback address: "${MODELS}", "<key>", "http://localhost:8080".
  static const Pattern ours(R"(\$\{\w+\}|<(?:key|private|name|host|address|uuid)>|)"
                            R"((?:http://)?(?:\b127\.0\.0\.1\b|\b0\.0\.0\.0\b|\blocalhost\b|\[::1?\])(?::\d+)?)");
  // Matches an IPv4, IPv6 or MAC address, HOST:PORT, USER@HOST, a URL or a home folder.
  static const Pattern address(
      R"((?i)\d+\.\d+\.\d+\.\d+|::|(?:[0-9a-f]+:){5}|(?:[0-9a-f]{2}-){5}|)"
      R"((?<![\w.-])(?!(?:int|float)\b)[a-z][\w.-]*:\d{2,5}(?![\w.])|\w@\w|://|/(?:home|users)/)");
  if (is_one_letter_repeated(text)) return true;
  if (text.size() > kLongestText) return false;
  const std::string foreign = ours.replace(std::string(text), " ");
  const auto is_known = [&](const std::string& word) { return is_known_word(word, vocabulary, most_digits); };
  return std::ranges::all_of(words_in(foreign), is_known) && !address.find(foreign);
}

const Vocabulary& option_words() {
  static const Vocabulary words = vocabulary_of({embedded::options_txt});
  return words;
}

// Whether the name's last word, less any number, is one of `endings`. API_KEYS_2 ends in "keys".
bool ends_in_one_of(std::string_view name, const Vocabulary& endings) {
  Strings words = words_in(name);
  if (words.size() > 1 && is_digit(words.back().front())) words.pop_back();
  return !words.empty() && endings.contains(words.back());
}

bool names_a_quantity(std::string_view name) {
  static const Vocabulary quantities = vocabulary_of(
      {"base batch blocks bytes cache chunk context count ctx depth duration freq keep kb len length limit max mb mem "
       "memory mib min ms n ns num params port predict ram rate scale seconds seed size steps time timeout tokens "
       "ubatch us window"});
  return std::ranges::any_of(words_in(name), [](const std::string& word) { return quantities.contains(word); });
}

}  // namespace

bool is_harmless_value(std::string_view text) { return is_made_of(text, option_words(), kMostDigitsInAValue); }

bool is_harmless_clause(std::string_view text) {
  static const Vocabulary words = vocabulary_of({embedded::options_txt, embedded::messages_txt});
  return is_made_of(text, words, kMostDigitsInAMessage);
}

bool is_harmless_version(std::string_view text) {
  // Matches the parts of a version that would pass for a key or an address: "g1a2b3c4", "0.10.1.1", "sha256:".
  static const Pattern commit(R"((?<![A-Za-z0-9])g?[0-9a-f]{7,64}(?![A-Za-z0-9])|\A\d\.\d+\.\d+\.\d+|\Asha256:)");
  return is_harmless_value(commit.replace(std::string(text), ""));
}

bool is_option_name(std::string_view text) {
  // One dash and many letters may be a flag with its value attached, as in -pPASSWORD.
  // The shapes are those of "-c", "-ngl", "--cache-type-k" and "OMP_NUM_THREADS".
  static const Pattern shape(R"(\A(?:-[a-zA-Z]|-[a-z0-9]{1,6}|(?:--)?[a-z][a-z0-9_. /-]*|[A-Z_][A-Z0-9_]*)\z)");
  const auto is_plain = [](const std::string& word) {
    const bool letters_only = word.size() <= 16 && std::ranges::none_of(word, is_digit);
    return letters_only || is_known_word(word, option_words(), 4);
  };
  return text.size() <= 64 && shape.find(text) && std::ranges::all_of(words_in(text), is_plain);
}

bool names_a_key(std::string_view name) {
  static const Vocabulary endings = vocabulary_of(
      {"key keys apikey apikeys token secret secrets password passwd pass passphrase pwd pin auth authorization "
       "credential credentials cookie bearer hft pw passcode otp"});
  return ends_in_one_of(name, endings);
}

bool names_a_place_or_person(std::string_view name) {
  static const Vocabulary endings = vocabulary_of(
      {"host hosts hostname rpc url urls uri addr address ip endpoint proxy server servers node name user username "
       "email account org organization project serial uid userid"});
  // The field user_id names a person, as the field user does.
  static const Pattern id_suffix(R"((?i)[-_.]ids?\z)");
  return ends_in_one_of(id_suffix.replace(std::string(name), ""), endings);
}

bool may_be_a_code(std::string_view text, std::string_view name) {
  constexpr std::int64_t kLeastCode = 10'000;
  const Count number = to_integer(text);
  if (!number || *number < kLeastCode) return false;
  const bool is_round = *number % 1000 == 0 || *number % 1024 == 0;
  // A flag of one letter, such as -c, says nothing of its value either way.
  const bool has_a_telling_name =
      std::ranges::any_of(words_in(name), [](const std::string& word) { return word.size() > 1; });
  return !is_round && has_a_telling_name && !names_a_quantity(name);
}

}  // namespace tokdyno
