#pragma once

#include <memory>

#include "formats/codec.hpp"

namespace tokdyno {

// A part of a run whose type only the run's kind knows, such as the std::vector<ChatRow> of a chat run. `Json` is what
// it is on the disk. The part of a run of an unknown kind stays in that form.
template <class Json>
class KindData {
 public:
  template <class T>
  void set(T value) {
    holder_ = std::make_shared<const Holder<T>>(std::move(value));
  }

  // A part that was never set is an empty T.
  template <class T>
  [[nodiscard]] const T& get() const {
    static const T empty{};
    if (holder_ == nullptr) return empty;
    const auto* typed = dynamic_cast<const Holder<T>*>(holder_.get());
    if (typed == nullptr) fail("a run's results are not those of its protocol");
    return typed->value;
  }

  [[nodiscard]] json::value to_json() const { return holder_ != nullptr ? holder_->to_json() : Json(); }

  static KindData from_json(const json::value& source) {
    KindData data;
    if (auto stored = decode<Json>(source, "a run's results"); !stored.empty()) data.set(std::move(stored));
    return data;
  }

  template <class Writer>
  static json::object schema(Writer& writer) {
    return writer.template of<Json>();
  }

 private:
  struct AnyHolder {
    virtual ~AnyHolder() = default;
    [[nodiscard]] virtual json::value to_json() const = 0;
  };

  template <class T>
  struct Holder final : AnyHolder {
    explicit Holder(T given) : value(std::move(given)) {}
    [[nodiscard]] json::value to_json() const override { return encode(value); }
    T value;
  };

  // The held value is never changed, so the copies of a run share it.
  std::shared_ptr<const AnyHolder> holder_;
};

}  // namespace tokdyno
