#include "record/redact.hpp"

#include "record/clean_record.hpp"
#include "record/raw_files.hpp"
#include "record/scrub.hpp"
#include "support.hpp"

namespace tokdyno {
namespace {

std::string published_line(std::string_view line) {
  return join(Redactor().words(std::ranges::to<Strings>(words_of(line))), " ");
}

}  // namespace

TEST(Redactor, LeavesALaunchCommandUseful) {
  for (const char* line :
       {"llama-server -m Qwen3-8B-Q4_K_M.gguf -c 20480 -ngl 999 -fa on -ctk q8_0 -ts 3,1 -dev CUDA0,CUDA1 --temp 0.7",
        R"(llama-server -ot blk\.(\d|1\d)\.ffn_.*_exps\.=CPU --rope-scaling yarn --a-future-flag 5 --host 127.0.0.1)",
        "llama-server -hf unsloth/Qwen3-8B-GGUF:Q4_K_M --override-kv qwen3moe.expert_used_count=int:12 --seed -1",
        "vllm serve --model Qwen/Qwen3-8B --kv-cache-dtype=fp8_e4m3 --tool-call-parser qwen3_coder --max-tokens 100",
        R"(vllm serve --speculative-config {"method":"ngram","num_speculative_tokens":3})",
        "docker run --gpus all -p 8000:8000 -v ${MODELS}:/models:ro ghcr.io/ggml-org/llama.cpp:server-cuda",
        "docker run -e OMP_NUM_THREADS=8 ghcr.io/ggml-org/llama.cpp:server-cuda",
        "llama-server --rpc ${WORKER}:50052 --api-key ${API_KEY} -m ${MODELS}/a.gguf"}) {
    EXPECT_EQ(published_line(line), line);
  }
}

TEST(Redactor, KeepsBackWhatItDoesNotKnow) {
  for (const auto& [line, left] : std::vector<std::pair<const char*, const char*>>{
           {"-m /home/someone/models/a.gguf", "-m a.gguf"},
           {R"(--model=C:\Users\someone\a.gguf)", "--model=a.gguf"},
           {"--api-key first second -c 1", "--api-key <key> <key> -c 1"},
           {"--api-key -dashed --auth 123456", "--api-key <key> --auth <key>"},
           {"--rpc gpu7:50052 --peer gpu7:50052 --peer 10.0.0.2", "--rpc <private> --peer <private> --peer <private>"},
           {"-v /srv/someone:/models", "-v <private>:/models"},
           {"--mount type=bind,src=/srv/someone,dst=/models", "--mount type=bind,src=<private>,dst=/models"},
           {"-e API_KEYS=abc -e NOTE=mine -pHunter2 c2VjcmV0==",
            "-e API_KEYS=<key> -e NOTE=<private> <private> <private>"},
           {"--model-url https://files.example/m.gguf?token=abc", "--model-url <private>"},
           {"--device GPU-8f3c2a10-1b2c-4d5e-9f00-0123456789ab", "--device <private>"},
           {R"(--extra {"owner":"someone","top_k":5})", R"(--extra {"owner":"<private>","top_k":5})"}}) {
    EXPECT_EQ(published_line(line), left);
    EXPECT_EQ(published_line(left), left);
  }
}

TEST(Redactor, NamesAModelWithoutItsFolders) {
  for (const auto& [given, name] : std::vector<std::pair<const char*, const char*>>{
           {"/models/Qwen3-32B/", "Qwen3-32B"},
           {"/mnt/big disk/a.gguf", "a.gguf"},
           {"client/a.gguf", "a.gguf"},
           {"/home/someone", "<name>"},
           {"registry.example.com/team/model:8b", "model:8b"},
           {"/x/hub/models--Qwen--Qwen3-8B/snapshots/b968826d", "Qwen/Qwen3-8B"},
           {"hf.co/unsloth/Qwen3-8B-GGUF:Q4_K_M", "hf.co/unsloth/Qwen3-8B-GGUF:Q4_K_M"},
           {"model@q4_k_m", "model@q4_k_m"},
           {"10.0.1.1", "<address>"}}) {
    EXPECT_EQ(published_name(given), name);
  }
}

TEST(Redactor, PublishesAnErrorAsFarAsItIsKnown) {
  const Redactor redactor;
  const std::string known = "the server answered HTTP 400: the request exceeds the available context size";
  EXPECT_EQ(redactor.message(known), known);
  const std::string cut = redactor.message("the server answered HTTP 500: upstream gpu7.example.com refused");
  EXPECT_EQ(cut, "the server answered HTTP 500 (the rest is in the run's private folder)");
  EXPECT_EQ(redactor.message(cut), cut);
  EXPECT_THAT(redactor.message("the server answered HTTP 400: context of someone's"), HasSubstr("about the context"));
}

TEST(Redactor, TellsAVersionFromOtherText) {
  for (const char* version : {"0.10.1.1", "b9222-3c585b3", "b0-unknown", "0.6.1.dev12+g1a2b3c4d5.d20250101.cu128"})
    EXPECT_EQ(published_version(version), version);
  EXPECT_THAT(published_version("0.6.1+someone"), testing::StartsWith("unknown-"));
  EXPECT_NE(published_version("0.6.1+someone"), published_version("0.6.1+another"));
}

TEST(Redactor, NoRandomWordSurvivesInAnyPlaceOfARecord) {
  EXPECT_TRUE(holds_always([] {
    const auto letters = rc::gen::elementOf(std::string("bcdfghjklmnpqrstvwxzBCDFGHJKLMNPQRSTVWXZ0123456789"));
    const std::string marker = "zQ" + *rc::gen::container<std::string>(*rc::gen::inRange(4, 40), letters);
    const auto around =
        rc::gen::element<std::string>("", " ", "/", "=", ":", ": ", ". ", "-", "--", "q8_0,", "${A}", "@");
    const std::string text = *around + marker + *around;
    const std::string flag =
        *rc::gen::element<std::string>("--note", "-v", "-e", "-c", "--mount", "--rpc", "--api-key");
    const json::object fields{{"note", text}, {text, json::array{text}}};
    const Launch launch{.settings = fields,
                        .args = {flag, text},
                        .command = {"engine", text, flag + "=" + text},
                        .env = {{"NOTE", text}},
                        .request_fields = fields,
                        .image_digest = text};
    const tokdyno::Run side{.server = {.version = text, .quantisation = text, .digest = text, .sampling = fields},
                            .launch = launch};
    tokdyno::Run run = side;
    run.abandoned_for = "The engine failed: " + text;
    run.settings = {{"extra_body", fields},
                    {"sides", json::array{run_to_json(side)}},
                    {"baseline", json::object{{"args", encode(launch.args)}}}};
    Raw raw{.requests = {{.finish_reason = text, .error = text, .sample = text}},
            .levels = {{.problem = text}},
            .imported = {{.settings = fields}},
            .trials = {{.settings = fields}}};
    clean_record(run, raw, {});
    std::string published = dump(run_to_json(run));
    for (const auto& [name, lines] : raw_file_texts(raw)) published += lines;
    RC_ASSERT(!published.contains(marker));
    RC_ASSERT(!clean_record(run, raw, {}));
  }));
}

TEST(Scrub, RemovesWhatIsPrivateFromAName) {
  for (const auto& [text, left] : std::vector<std::pair<const char*, const char*>>{
           {"failed to open /mnt/big disk/my models/a.gguf: no such file", "failed to open a.gguf: no such file"},
           {"GPU-8f3c2a10-1b2c-4d5e-9f00-0123456789ab", "<uuid>"},
           {"upstream 192.168.1.20:8080 and fe80::1c2:3d4 failed", "upstream <address>:8080 and <address> failed"},
           {"on nas.local, by someone@example.org", "on <host>, by <address>"}}) {
    EXPECT_EQ(scrub_name(text), left);
  }
}

TEST(Scrub, TheTerminalLosesOnlyKeys) {
  EXPECT_EQ(mask_keys("socks5://user:pass@proxy:1080 /home/someone?token=abc Bearer abc123 sk-abcdefghijkl"),
            "socks5://user:<key>@proxy:1080 /home/someone?token=<key> Bearer <key> <key>");
}

TEST(Redact, ANumberThatMayBeAPasswordOrAnIdIsPrivate) {
  const Redactor redactor;
  const auto hidden = parse_json(R"({"pw": 4711, "door": 77123456, "user_id": 42, "user": {"id": 42}})", "the test");
  EXPECT_THAT(dump(redactor.fields(hidden)), testing::Not(testing::ContainsRegex("[0-9]")));
  EXPECT_EQ(redactor.words({"--door", "77123456", "DB_LOGIN=90817263"}),
            (Strings{"--door", "<private>", "DB_LOGIN=<private>"}));
  const Strings kept{"--seed", "77123456", "-c", "12345", "--new-flag", "131072", "--base-gpu-id", "10"};
  EXPECT_EQ(redactor.words(kept), kept);
}

}  // namespace tokdyno
