#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>

#include "api/session_pool.h"
#include "frontends/importer.h"

namespace thaw::serve {

namespace proto {
class SignatureDef;
}

constexpr std::string_view kDefaultSignature = "serving_default";
constexpr std::string_view kPredictMethod = "tensorflow/serving/predict";
constexpr std::string_view kClassifyMethod = "tensorflow/serving/classify";
constexpr std::string_view kRegressMethod = "tensorflow/serving/regress";

/// One way to call a version of a model. Any thread may run it.
class Signature {
 public:
  struct Input {
    /// Absent where no output depends on it. It may then be sent or not.
    std::optional<TensorInfo> needed;
    Tensor default_value;
  };

  /// `keys` are the signature's, or empty for a model that has none.
  Signature(std::string name, const Model& model, const proto::SignatureDef& definition,
            const frontends::Signature& keys, const SessionOptions& options, RandomState& random);

  const std::string& name() const { return name_; }
  const std::string& method() const { return method_; }
  const Model& model() const { return pool_.model(); }
  bool has_state() const { return pool_.has_state(); }
  const std::map<std::string, Input>& inputs() const { return inputs_; }
  /// Refuses an unknown key.
  const Input& input(const std::string& key) const;
  /// The number of the DataType of each output, by its key.
  const std::map<std::string, int>& outputs() const { return outputs_; }

  /// Adds the defaults, and refuses feeds that are missing or do not fit.
  void complete(Tensors& feeds) const;
  /// `demand` is as for a SessionPool. Errors do not name the server's files.
  Tensors run(const Tensors& feeds, const RunOptions& options, int demand);

  /// Whether requests may be joined along their first axis. It ends with the first result that cannot be split.
  bool can_batch() const { return can_batch_; }
  /// Whether the outputs have had the inputs' rows for two different counts. For one, it may be chance.
  bool follows_rows() const { return can_batch_ && has_second_count_; }
  /// True only the first time.
  bool should_explain() { return !has_explained_.exchange(true); }

 private:
  void observe_rows(const Tensors& feeds, const Tensors& results);

  std::string name_;
  std::string method_;
  std::map<std::string, Input> inputs_;
  std::map<std::string, int> outputs_;
  SessionPool pool_;
  RandomState& random_;
  std::atomic<bool> can_batch_;
  std::atomic<std::int64_t> first_count_ = 0;
  std::atomic<bool> has_second_count_ = false;
  std::atomic<bool> has_explained_ = false;
};

/// The size of the first axis that all have in common, or 0.
std::int64_t count_rows(const Tensors& tensors);

/// What a SignatureDef would say of a model that has none.
void describe_signature(const Model& model, proto::SignatureDef& definition);

}  // namespace thaw::serve
