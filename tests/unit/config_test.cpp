#include "base/hash.hpp"
#include "engine/launch.hpp"
#include "record/config_hash.hpp"
#include "support.hpp"

namespace tokdyno {
namespace {

// A header with no entries; what follows stands for the weights.
std::string fake_model(std::string_view weights) {
  return std::string("GGUF\3") + std::string(19, '\0') + std::string(weights);
}

}  // namespace

class Configs : public testing::Test {
 protected:
  Configs() {
    setenv("XDG_CACHE_HOME", folder.path.c_str(), 1);
    for (const auto& [name, value] : environment()) {
      if (name.starts_with("OMP_") || name.starts_with("MKL_") || name.starts_with("GGML_") ||
          contains(name, "_DEVICE"))
        unsetenv(name.c_str());
    }
    folder.write("a.gguf", fake_model("a"));
  }

  ConfigLock lock(const std::string& text) {
    Config config =
        read_config(folder.write("config.toml", text), {.variables = {{"DIR", folder.path}, {"MY_KEY", "hunter2"}}});
    pin_config(config);
    return lock_config(config);
  }
  std::string hash(const std::string& text) { return lock(text).hash; }
  std::string refusal(const std::string& text) {
    return refusal_of([&] { lock(text); });
  }

  const TempFolder folder;
  const std::string base = "model = 'a.gguf'\n[settings]\nthreads = 4\n";
};

// Stored runs are filed under these hashes. A change needs a new version of the canonical text.
TEST_F(Configs, HaveGoldenHashes) {
  EXPECT_EQ(lock(base).canonical,
            "tokdyno config 1\nengine=\"llama.cpp\"\nmodel=\"sha256:" + sha256(fake_model("a")) +
                "\"\nsettings.batch=2048\nsettings.batch_threads=4\nsettings.cache_ram=0\nsettings.context=20480\n"
                "settings.cpu_moe_layers=0\nsettings.flash_attention=true\nsettings.gpu_layers=\"all\"\nsettings.kv_"
                "type_k=\"f16\"\n"
                "settings.kv_type_v=\"f16\"\nsettings.load_mode=\"mmap\"\nsettings.micro_batch=512\nsettings.slots="
                "1\nsettings.threads=4\n");
  EXPECT_EQ(hash(base), "04c88586b559");
  EXPECT_EQ(hash("engine = 'ollama'\n" + base), "4e996a6a6bd8");
  folder.write("weights/config.json", "{}");
  EXPECT_EQ(hash("engine = 'vllm'\nmodel = 'weights'"), "cc01e514b473");
  EXPECT_EQ(hash("command = ['server', '-m', 'a.gguf', '--port', '${PORT}']"), "5181d5d0488e");
}

TEST_F(Configs, HashLeavesOutNamesPathsPortsAndKeys) {
  folder.write("elsewhere/b.gguf", fake_model("a"));
  EXPECT_EQ(hash("# a comment\nname = 'x'\nbenchmarks = ['chat']\nmodel = '${DIR}/elsewhere/b.gguf'\n[settings]\nslots "
                 "= 1\nthreads = 4"),
            hash(base));
  EXPECT_EQ(
      hash("command = ['/opt/a/run', '-p', '8001:80', '--model=a.gguf', '--api-key', '${MY_KEY}']\nurl = "
           "'localhost:8001'"),
      hash("command = ['run', '-p', '9002:80', '--model=elsewhere/b.gguf']\nurl = 'localhost:9002'\nstop = 'true'"));
}

TEST_F(Configs, HashLeavesOutWhatTheEngineWrites) {
  const std::string config = "command = ['sh', '-c', 'serve --port ${PORT} > ${DIR}/engine.log']";
  const std::string before = hash(config);
  folder.write("engine.log", "a line");
  EXPECT_EQ(hash(config), before);
}

TEST_F(Configs, HashChangesWithAnySettingOrFile) {
  folder.write("t.jinja", "one");
  std::set<std::string> seen{hash(base)};
  const auto is_new = [&](const std::string& text) { return seen.insert(hash(text)).second; };
  for (const std::string& text :
       {base + "context = 4096", base + "kv_type_k = 'q8_0'", base + "draft_model = 'a.gguf'",
        base + "chat_template_file = 't.jinja'", base + "[env]\nGGML_X = 1", "args = ['--swa-full']\n" + base,
        "args = ['--lora', 't.jinja']\n" + base, "gpus = [0]\n" + base}) {
    EXPECT_TRUE(is_new(text)) << text;
  }
  folder.write("t.jinja", "two");
  EXPECT_TRUE(is_new(base + "chat_template_file = 't.jinja'"));
  EXPECT_TRUE(is_new("args = ['--lora', 't.jinja']\n" + base));
  folder.write("a.gguf", fake_model("b"));
  EXPECT_TRUE(is_new(base));

  for (const char* services : {"one", "two"}) {
    folder.write("compose.yaml", services);
    EXPECT_TRUE(is_new("command = ['docker', 'compose', 'up']\nurl = ':8000'\nstop = 'true'"));
  }

  folder.write("s-00001-of-00002.gguf", fake_model("1"));
  EXPECT_THAT(refusal("model = 's-00001-of-00002.gguf'"), HasSubstr("no model file"));
  for (const char* second : {"2", "changed"}) {
    folder.write("s-00002-of-00002.gguf", fake_model(second));
    EXPECT_TRUE(is_new("model = 's-00001-of-00002.gguf'"));
  }
}

TEST_F(Configs, ExtendOneAnother) {
  folder.write("shared/base.toml", "model = '../a.gguf'\n[settings]\nthreads = 4\ncontext = 1024");
  EXPECT_EQ(hash("extends = 'shared/base.toml'\n[settings]\ncontext = 2048"), hash(base + "context = 2048"));
  EXPECT_THAT(refusal("extends = 'config.toml'"), HasSubstr("circle"));
}

TEST_F(Configs, NameTheFileLineAndFix) {
  EXPECT_THAT(refusal(base + "contxt = 1"), HasSubstr("config.toml:4: unknown key 'contxt'. Did you mean 'context'?"));
  EXPECT_THAT(refusal("\nmodle = 'a.gguf'"), HasSubstr("config.toml:2: unknown key 'modle'. Did you mean 'model'?"));
  EXPECT_THAT(refusal(base + "context = '8k'"), HasSubstr("config.toml:4: 'context' must be a whole number"));
  EXPECT_THAT(refusal("engine = 'olama'\n" + base),
              HasSubstr("config.toml:1: unknown engine 'olama'. Did you mean 'ollama'?"));
  EXPECT_THAT(refusal("model = '${NOT_SET_ANYWHERE}/a.gguf'"),
              HasSubstr("config.toml:1: the variable NOT_SET_ANYWHERE is not set"));
  EXPECT_THAT(refusal("args = ['-c', 4096]\n" + base), HasSubstr("Set 'context' under [settings]"));
  EXPECT_THAT(refusal("model = a.gguf"), HasSubstr("config.toml:1:"));
  EXPECT_THAT(refusal("engine = 'ollama'\n" + base + "[env]\nOLLAMA_KV_CACHE_TYPE = 'q8_0'"),
              HasSubstr("Set 'kv_type'"));
  folder.write("parent.toml", base + "slotts = 2");
  EXPECT_THAT(refusal("extends = 'parent.toml'"), HasSubstr("parent.toml:4: unknown key 'slotts'"));
}

}  // namespace tokdyno
