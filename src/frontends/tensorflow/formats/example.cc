#include "frontends/tensorflow/formats/example.h"

#include "frontends/tensorflow/formats/example.pb.h"

namespace thaw::tf {
namespace {

using Feature = proto::Example::Feature;

/// The last entry of a key counts. Null if there is none, or it is of no kind.
const Feature* find_feature(const proto::Example& example, const std::string& key) {
  const Feature* found = nullptr;
  for (const auto& entry : example.features().feature()) found = entry.key() == key ? &entry.value() : found;
  return found && found->kind_case() != Feature::KIND_NOT_SET ? found : nullptr;
}

template <class T>
const auto& values_of(const Feature& feature, const std::string& key) {
  const auto expect = [&](bool is_right) { require(is_right, "the feature '{}' must be {}", key, dtype_of<T>()); };
  if constexpr (std::is_same_v<T, float>) {
    return expect(feature.has_float_list()), feature.float_list().value();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return expect(feature.has_int64_list()), feature.int64_list().value();
  } else {
    return expect(feature.has_bytes_list()), feature.bytes_list().value();
  }
}

}  // namespace

OutputTypes ReadFeatures::infer(const Operands& in) const {
  OutputTypes types;
  for (const DType dtype : dtypes)
    types.insert(types.end(), {{dtype, unknown_dims(1)}, {DType::Int64, in[0].dims_of_rank(1)}});
  return types;
}

void ReadFeatures::evaluate(Inputs in, Outputs out) const {
  std::vector<proto::Example> examples;
  for (const std::string& serialized : in[0].values<std::string>()) {
    const bool parsed = examples.emplace_back().ParseFromString(serialized);
    require(parsed, "string {} is no tf.Example", examples.size() - 1);
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    dispatch(Types<float, int64_t, std::string>{}, dtypes[i], [&]<class T>() {
      std::vector<T> all;
      auto* count = out[2 * i + 1].data<int64_t>();
      for (const proto::Example& example : examples) {
        const Feature* feature = find_feature(example, keys[i]);
        *count++ = feature ? values_of<T>(*feature, keys[i]).size() : -1;
        if (feature)
          all.insert(all.end(), values_of<T>(*feature, keys[i]).begin(), values_of<T>(*feature, keys[i]).end());
      }
      out[2 * i] = vector_tensor(all);
    });
  }
}

}  // namespace thaw::tf
