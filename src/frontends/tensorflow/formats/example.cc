#include "frontends/tensorflow/formats/example.h"

#include <algorithm>

#include "core/spending.h"
#include "frontends/tensorflow/formats/example.pb.h"

namespace thaw::tf {
namespace {

using Feature = proto::Example::Feature;

bool has_kind(const Feature& feature) { return feature.kind_case() != Feature::KIND_NOT_SET; }

/// The last entry of a key counts. Null if there is none.
const Feature* find_feature(const proto::Example& example, const std::string& key, bool skips_kindless) {
  const Feature* found = nullptr;
  for (const auto& entry : example.features().feature()) {
    if (entry.key() == key && (!skips_kindless || has_kind(entry.value()))) found = &entry.value();
  }
  return found;
}

template <class T>
const auto& values_of(const Feature& feature, const std::string& key) {
  const auto expect = [&](bool is_right) {
    require(is_right || !has_kind(feature), "the feature '{}' must be {}", key, dtype_of<T>());
  };
  if constexpr (std::is_same_v<T, float>) {
    return expect(feature.has_float_list()), feature.float_list().value();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return expect(feature.has_int64_list()), feature.int64_list().value();
  } else {
    return expect(feature.has_bytes_list()), feature.bytes_list().value();
  }
}

template <class Message>
std::vector<Message> parse_all(const Tensor& serialized, std::string_view what) {
  std::vector<Message> messages;
  for (const std::string& bytes : serialized.values<std::string>()) {
    const bool parsed = messages.emplace_back().ParseFromString(bytes);
    require(parsed, "string {} is no {}", messages.size() - 1, what);
  }
  return messages;
}

/// All the values of the features, and the number that each has: -1 for a null one.
std::pair<Tensor, Ints> gather_values(const std::vector<const Feature*>& features, const std::string& key,
                                      DType dtype) {
  count_work(std::ssize(features));
  Tensor values;
  Ints counts;
  dispatch(Types<float, int64_t, std::string>{}, dtype, [&]<class T>() {
    std::vector<T> all;
    for (const Feature* feature : features) {
      counts.push_back(feature ? values_of<T>(*feature, key).size() : -1);
      if (feature) all.insert(all.end(), values_of<T>(*feature, key).begin(), values_of<T>(*feature, key).end());
    }
    values = vector_tensor(all);
  });
  return {values, counts};
}

}  // namespace

OutputTypes ReadFeatures::infer(const Operands& in) const {
  OutputTypes types;
  for (const DType dtype : dtypes)
    types.insert(types.end(), {{dtype, unknown_dims(1)}, {DType::Int64, in[0].dims_of_rank(1)}});
  return types;
}

void ReadFeatures::evaluate(Inputs in, Outputs out) const {
  const auto examples = parse_all<proto::Example>(in[0], "tf.Example");
  for (size_t i = 0; i < keys.size(); ++i) {
    std::vector<const Feature*> features;
    features.reserve(examples.size());
    for (const proto::Example& example : examples)
      features.push_back(find_feature(example, keys[i], skips_kindless[i]));
    const auto [values, counts] = gather_values(features, keys[i], dtypes[i]);
    out[2 * i] = values;
    std::ranges::copy(counts, out[2 * i + 1].data<int64_t>());
  }
}

OutputTypes ReadFeatureLists::infer(const Operands& in) const {
  OutputTypes types;
  for (const DType dtype : dtypes) {
    types.insert(types.end(),
                 {{dtype, unknown_dims(1)}, {DType::Int64, unknown_dims(1)}, {DType::Int64, in[0].dims_of_rank(1)}});
  }
  return types;
}

void ReadFeatureLists::evaluate(Inputs in, Outputs out) const {
  const auto examples = parse_all<proto::SequenceExample>(in[0], "tf.SequenceExample");
  for (size_t i = 0; i < keys.size(); ++i) {
    std::vector<const Feature*> features;
    auto* step_count = out[3 * i + 2].data<int64_t>();
    for (const proto::SequenceExample& example : examples) {
      const proto::SequenceExample::Steps* steps = nullptr;
      for (const auto& entry : example.feature_lists().feature_list())
        steps = entry.key() == keys[i] ? &entry.value() : steps;
      *step_count++ = steps ? steps->feature_size() : -1;
      if (!steps) continue;
      for (const Feature& step : steps->feature()) features.push_back(&step);
    }
    const auto [values, counts] = gather_values(features, keys[i], dtypes[i]);
    out[3 * i] = values;
    out[3 * i + 1] = vector_tensor(counts);
  }
}

}  // namespace thaw::tf
