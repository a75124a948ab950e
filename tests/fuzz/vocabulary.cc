// Reads changed vocabularies, and the strings that stand for ragged variants. Only an Error may come of it.

#include "frontends/tensorflow/loading/vocabulary.h"

#include "core/budget.h"
#include "harness.h"
#include "ops/ragged.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace thaw;
  using Field = tf::VocabularyFormat::Field;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  const auto attempt = [](const auto& read) { fuzz::succeeds([&] { Budget(fuzz::kLimits).govern(read); }); };
  for (const Field key : {Field{}, Field{0}, Field{1, DType::Int64}}) {
    for (const Field value :
         {Field{Field::kLineNumber, DType::Int64}, Field{1, DType::Int32}, Field{2, DType::Float32}})
      attempt(
          [&] { return tf::parse_vocabulary(bytes, {.key = key, .value = value, .offset = 5, .delimiter = "\t"}); });
  }
  for (const DType dtype : {DType::Float32, DType::String}) {
    attempt([&] { return Op(ops::UnpackRagged{dtype, 1})({scalar_tensor(bytes)}); });
    attempt([&] { return Op(ops::UnpackRagged{dtype, 2})({vector_tensor(std::vector{bytes, bytes})}); });
  }
  return 0;
}
