#pragma once

// Classify and Regress, which feed a signature with serialized tf.Examples and know its outputs by their keys.

#include "protocol/inference.h"

namespace thaw::serve {

namespace proto {
class ClassificationResult;
class Input;
class RegressionResult;
}  // namespace proto

/// `method` is kClassifyMethod or kRegressMethod.
Inference::Run run_on_examples(Servable& servable, const std::string& signature, std::string_view method,
                               const proto::Input& input);

std::int64_t count_examples(const Inference::Run& run);

proto::ClassificationResult classification_of(const Tensors& results, std::int64_t examples);
proto::RegressionResult regression_of(const Tensors& results, std::int64_t examples);

}  // namespace thaw::serve
