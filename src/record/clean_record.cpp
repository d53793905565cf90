#include "record/clean_record.hpp"

#include "record/harmless.hpp"
#include "record/scrub.hpp"

namespace tokdyno {
namespace {

using Texts = std::map<std::string, std::string>;

Texts with_published_names(const Texts& files) {
  Texts published;
  for (const auto& [name, digest] : files) published[published_name(name)] = digest;
  return published;
}

// A thousand streams fail alike, and a thousand rows name one model. So each text is cleaned once.
template <class Clean>
std::string cleaned_once(Texts& known, const std::string& text, Clean clean) {
  const auto [entry, fresh] = known.try_emplace(text);
  if (fresh) entry->second = clean(text);
  return entry->second;
}

// Decodes a part of the settings, cleans it, and puts it back if that changed it.
template <class Part, class Clean>
void clean_as(json::value& value, Clean clean) {
  const auto stored = decode<Part>(value);
  Part cleaned = stored;
  clean(cleaned);
  if (encode(cleaned) != encode(stored)) value = encode(cleaned);
}

class RecordCleaner {
 public:
  explicit RecordCleaner(Redactor redactor) : redactor_(std::move(redactor)) {}

  bool must_derive = false;

  void clean(Run& run) {
    allow_names_of(run);
    const MaybeText build = describe_build(run);
    clean_server(run);
    if (run.launch) clean_launch(*run.launch);
    if (run.engine_build && describe_build(run) != build) run.engine_build = describe_build(run);
    if (run.abandoned_for) clean_message(*run.abandoned_for);
    for (std::string& change : run.changes) replace(change, scrub_name(change));
    clean_departures(run.departures);
    for (auto& field : run.settings) clean_setting(field.key(), field.value());
  }

  void clean(Raw& raw) {
    for (TuneTrial& trial : raw.trials) clean_fields(trial.settings);
    for (LoadLevel& level : raw.levels) {
      if (level.problem) clean_message(*level.problem);
    }
    for (ImportedTest& test : raw.imported) {
      replace(test.model, cleaned_once(names_, test.model, published_name));
      clean_fields(test.settings);
    }
    const auto clean_reason = [this](const std::string& reason) { return redactor_.value(reason, ""); };
    for (Request& request : raw.requests) {
      clean_message(request.error);
      if (!request.sample.empty() && !is_harmless_value(request.sample)) replace(request.sample, {});
      replace(request.finish_reason, cleaned_once(reasons_, request.finish_reason, clean_reason));
    }
  }

 private:
  // Replaces a text that a check or a row may quote, and notes whether the run must therefore be derived again.
  template <class Text>
  void replace(Text& text, Text cleaned) {
    if (text != cleaned) must_derive = true;
    text = std::move(cleaned);
  }

  void clean_message(std::string& text) {
    replace(text, cleaned_once(messages_, text, [this](const std::string& whole) { return redactor_.message(whole); }));
  }

  void clean_fields(json::object& fields) {
    if (fields.empty()) return;
    const auto [known, fresh] = objects_.try_emplace(dump(fields));
    if (fresh) known->second = redactor_.fields(fields).as_object();
    replace(fields, known->second);
  }

  void allow_names_of(const Run& run) {
    redactor_.allow_name(run.server.model);
    if (!run.launch) return;
    for (const auto& [name, digest] : run.launch->files) redactor_.allow_name(name);
    if (!run.launch->command.empty()) redactor_.allow_name(run.launch->command.front());
  }

  void clean_server(Run& run) {
    ServerInfo& server = run.server;
    // An A/B run's title is made of two names, each of which has lost its folders already.
    server.model = run.settings.contains("sides") ? scrub_name(server.model) : published_name(server.model);
    for (MaybeText* version : {&server.version, &server.digest}) {
      if (*version) replace(**version, published_version(**version));
    }
    if (server.quantisation) server.quantisation = redactor_.value(*server.quantisation, "");
    server.sampling = redactor_.fields(server.sampling).as_object();
  }

  void clean_launch(Launch& launch) {
    launch.config = scrub_name(launch.config);
    launch.settings = redactor_.fields(launch.settings).as_object();
    launch.request_fields = redactor_.fields(launch.request_fields).as_object();
    launch.args = redactor_.words(launch.args);
    launch.command = redactor_.words(launch.command);
    launch.env = decode<Texts>(redactor_.fields(encode(launch.env)));
    std::erase_if(launch.cleared_env, std::not_fn(is_option_name));
    launch.files = with_published_names(launch.files);
    launch.build_files = with_published_names(launch.build_files);
    if (launch.image_digest) launch.image_digest = published_version(*launch.image_digest);
    for (std::string& flag : launch.untranslated)
      replace(flag, is_option_name(flag) ? flag : std::string(kPrivateText));
    for (std::string& mismatch : launch.mismatches) replace(mismatch, scrub_name(mismatch));
  }

  // Departures are in our own words, so only a model's name in them needs cleaning.
  void clean_departures(Strings& departures) {
    constexpr std::string_view kModel = "the model ";
    for (std::string& departure : departures) {
      if (departure.starts_with(kModel))
        replace(departure, std::string(kModel) + published_name(departure.substr(kModel.size())));
    }
  }

  void clean_baseline(json::object& baseline) {
    for (const auto& file : object_at(baseline, "files")) redactor_.allow_name(file.key());
    for (auto& field : baseline) {
      json::value& value = field.value();
      if (field.key() == "config") value = scrub_name(plain_text(value));
      if (field.key() == "files") value = encode(with_published_names(decode<Texts>(value)));
      if (field.key() == "args") value = encode(redactor_.words(decode<Strings>(value)));
      if (field.key() == "settings") value = redactor_.fields(value);
    }
  }

  // Only the settings that are named here can hold outside text. The rest of a protocol's settings are our own.
  void clean_setting(std::string_view key, json::value& value) {
    if (key == "extra_body" || key == "source" || key == "space") value = redactor_.fields(value);
    if (key == "baseline" && value.is_object()) clean_baseline(value.get_object());
    if (!value.is_array()) return;
    for (json::value& item : value.get_array()) {
      if (key == "sides") clean_as<Run>(item, [this](Run& side) { clean(side); });
      if (key == "benchmarks" && at(item, "departures").is_array())
        clean_as<Strings>(item.get_object()["departures"], [this](Strings& list) { clean_departures(list); });
    }
  }

  Redactor redactor_;
  Texts messages_;
  Texts names_;
  Texts reasons_;
  std::map<std::string, json::object> objects_;
};

void mask_all(json::value& value) {
  if (value.is_string()) value = json::string(mask_keys(plain_text(value)));
  if (value.is_array()) std::ranges::for_each(value.get_array(), mask_all);
  if (!value.is_object()) return;
  for (auto& field : value.get_object()) mask_all(field.value());
}

}  // namespace

bool clean_record(Run& run, Raw& raw, Redactor redactor) {
  RecordCleaner cleaner(std::move(redactor));
  cleaner.clean(run);
  cleaner.clean(raw);
  return cleaner.must_derive;
}

Run with_keys_masked(const Run& run) {
  Run masked = run;
  if (masked.launch) {
    json::value launch = encode(*masked.launch);
    mask_all(launch);
    masked.launch = decode<Launch>(launch);
  }
  if (masked.abandoned_for) masked.abandoned_for = mask_keys(*masked.abandoned_for);
  for (auto& field : masked.settings) mask_all(field.value());
  for (Check& check : masked.checks) {
    if (check.result != Verdict::pass) check.detail = mask_keys(check.detail);
  }
  return masked;
}

}  // namespace tokdyno
