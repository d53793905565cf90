#include "formats/gguf.hpp"
#include "measure/prompts.hpp"
#include "net/url.hpp"
#include "support.hpp"
#include "view/table.hpp"

namespace tokdyno {

TEST(Json, WhatIsWrittenCanBeReadAgain) {
  EXPECT_EQ(dump(json::array{std::nan(""), 0.95, 150.0, "a\xFF\"b"}), R"([null,0.95,150,"a\"b"])");
  EXPECT_TRUE(holds_always([](const std::string& text, double number) {
    const std::string once = dump_pretty(json::object{{text, json::array{number, text}}});
    RC_ASSERT(dump_pretty(parse_json(once, "")) == once || number == 0);
  }));
}

TEST(Json, RefusesDeepNestingAndNamesTheLine) {
  EXPECT_THAT(refusal_of([] { parse_json(std::string(100'000, '['), "deep"); }), HasSubstr("too deep"));
  EXPECT_THAT(refusal_of([] { parse_json("{\n\"a\": 1,\n}", "file"); }), HasSubstr("file:3:"));
}

TEST(Codec, DefaultsMissingFieldsAndIgnoresUnknownOnes) {
  const auto check = decode<Check>(parse_json(R"({"name":"x","later":1})", ""));
  EXPECT_EQ(check.name, "x");
  EXPECT_EQ(check.result, Verdict::unknown);
  EXPECT_THAT(refusal_of([] { decode<Check>(parse_json(R"({"name":1})", "")); }), HasSubstr("'name' must be text"));
  EXPECT_THAT(refusal_of([] { run_from_json(parse_json(R"({"format":2})", "")); }), HasSubstr("newer tokdyno"));
}

TEST(Urls, AreTakenAsPeopleTypeThem) {
  for (const auto& [typed, meant] :
       std::vector<std::pair<const char*, const char*>>{{"localhost:8080", "http://localhost:8080"},
                                                        {" HTTP://box:8080/v1/ ", "http://box:8080"},
                                                        {"https://box/llm/v1/chat/completions", "https://box/llm"},
                                                        {"box:443", "https://box"},
                                                        {"[::1]:8080/v1", "http://[::1]:8080"},
                                                        {":11434/api/chat", "http://127.0.0.1:11434"},
                                                        {"8080", "http://127.0.0.1:8080"},
                                                        {"0.0.0.0:8000/", "http://127.0.0.1:8000"}}) {
    EXPECT_EQ(parse_url(typed).text(), meant);
  }
  for (const char* bad : {"ftp://box", "box:99999", "http://", "a b", "box/a\r\nX: y", "box?key=1"})
    EXPECT_THROW(parse_url(bad), BadInput) << bad;
  EXPECT_THAT(refusal_of([] { parse_url("http://me:hunter2@box"); }), Not(HasSubstr("hunter2")));
}

TEST(Gguf, EveryCutOfAHeaderIsRefused) {
  using namespace std::string_literals;
  const auto text = [](const std::string& word) {
    return static_cast<char>(word.size()) + std::string(7, '\0') + word;
  };
  const std::string header = "GGUF\3\0\0\0"s + std::string(8, '\0') + "\4" + std::string(7, '\0') +  //
                             text("general.architecture") + "\x08\0\0\0"s + text("llama") +          //
                             text("tokens") + "\x09\0\0\0\x08\0\0\0\1"s + std::string(7, '\0') + text("a") +
                             text("llama.context_length") + "\4\0\0\0\0\x10\0\0"s + text("general.file_type") +
                             "\4\0\0\0\x0F\0\0\0"s;
  const TempFolder folder;
  const GgufHeader read = read_gguf_header(folder.write("whole", header));
  EXPECT_EQ(read.trained_context, 4096);
  EXPECT_EQ(read.quantisation, "Q4_K_M");
  for (std::size_t size = 0; size < header.size(); ++size)
    EXPECT_THROW(read_gguf_header(folder.write("cut", header.substr(0, size))), BadInput);
}

TEST(Prompts, TheStandardSetIsFrozen) {
  // A change here needs a new protocol version.
  EXPECT_EQ(prompts_hash(standard_prompts()), "08aa584c0eb41a98311645f3c198a69cd21d7e3e45cb5fb2127e44287c10bc82");
}

TEST(Prompts, AreTheSameHoweverTheFileWasSaved) {
  using namespace std::string_literals;
  const TempFolder folder;
  const std::string clean = prompts_hash(read_prompts(folder.write("a.txt", "é one\ntwo\n")));
  for (const auto& [name, bytes] : std::vector<std::pair<std::string, std::string>>{
           {"bom.txt", "\xEF\xBB\xBFé one\r\n\r\ntwo"},
           {"utf16.txt", "\xFF\xFE\xE9\0 \0o\0n\0e\0\r\0\n\0t\0w\0o\0"s},
           {"ruled.md", "é one\n---\n\ntwo\n"},
           {"lines.txt",
            "{\"prompt\": \"é one\"}\n\n{\"messages\": [{\"role\": \"user\", \"content\": [{\"text\": \"two\"}]}]}\n"},
           {"list.json", "[\n \"é one\",\n {\"prompt\": \"two\"}\n]"}}) {
    EXPECT_EQ(prompts_hash(read_prompts(folder.write(name, bytes))), clean) << name;
  }
  EXPECT_THAT(refusal_of([&] { read_prompts(folder.write("b.txt", "one\ncaf\xE9 x\n")); }),
              HasSubstr("b.txt:2: the text is not UTF-8"));
  EXPECT_THAT(refusal_of([&] { read_prompts(folder.write("c.jsonl", "\"one\"\n{\"promt\": 1}\n")); }),
              HasSubstr("c.jsonl:2: expected"));
  EXPECT_THAT(refusal_of([&] { read_prompts(folder.write("d", "a\0b"s)); }), HasSubstr("binary"));
  EXPECT_THAT(refusal_of([] { read_prompts("/dev/zero"); }), HasSubstr("larger than the limit"));
}

TEST(Tables, FoldToTheTerminal) {
  const Table table{.header = {"", "one", "two"}, .rows = {{"a", "1", "2"}}};
  EXPECT_EQ(table.plain(13), "    one   two\na     1     2\n");
  EXPECT_EQ(table.plain(12), "    one\na     1\n\n    two\na     2\n");
}

TEST(Tables, KeepTextAsText) {
  EXPECT_EQ(csv_text("=1+1"), "'=1+1");
  EXPECT_EQ(csv_text("a,\"b\"\nc"), "\"a,\"\"b\"\" c\"");
  EXPECT_EQ(markdown_text("Q4_K_M <b>|*x*"), "Q4_K_M &lt;b&gt;\\|\\*x\\*");
  EXPECT_THAT((Table{.header = {"name"}, .rows = {{"\x1b[2J\xC2\x9Bx"}}}).plain(), HasSubstr(" [2J x"));
}

}  // namespace tokdyno
