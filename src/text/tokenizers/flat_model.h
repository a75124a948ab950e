#pragma once

#include "core/spending.h"
#include "core/tensor.h"
#include "text/tokenizers/models_generated.h"

namespace thaw::tokenizers {

inline void require_sound_model(bool condition) { require(condition, "the tokenizer's model is damaged"); }

/// A table of models.fbs, read in place once its offsets and lengths are verified. The indices in it are not.
template <class Root>
class FlatModel {
 public:
  explicit FlatModel(const Tensor& bytes)
      : bytes_(reinterpret_cast<std::uintptr_t>(bytes.bytes().data()) % alignof(std::uint64_t) == 0 ? bytes
                                                                                                    : bytes.clone()) {
    const auto all = bytes_.values<std::uint8_t>();
    require_sound_model(all.size() < FLATBUFFERS_MAX_BUFFER_SIZE &&
                        flatbuffers::Verifier(all.data(), all.size()).template VerifyBuffer<Root>(nullptr));
  }

  const Root& operator*() const { return *flatbuffers::GetRoot<Root>(bytes_.data<std::uint8_t>()); }
  const Root* operator->() const { return &**this; }

 private:
  Tensor bytes_;
};

template <class T>
std::span<const T> span_of(const flatbuffers::Vector<T>* items) {
  return items ? std::span(items->data(), items->size()) : std::span<const T>();
}

inline std::string_view view_of(const flatbuffers::String* text) { return {text->data(), text->size()}; }

inline std::string_view view_of(const flatbuffers::Vector<std::uint8_t>* bytes) {
  return bytes ? std::string_view(reinterpret_cast<const char*>(bytes->data()), bytes->size()) : std::string_view();
}

/// For text that a model can make much longer than its input. It heeds the limits on memory.
inline void append_text(std::string& text, std::string_view more) {
  if (text.size() + more.size() > text.capacity()) require_room(text.size() + more.size());
  text += more;
}

}  // namespace thaw::tokenizers
