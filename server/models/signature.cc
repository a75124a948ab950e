#include "models/signature.h"

#include <algorithm>

#include "api/feed.h"
#include "api/model_impl.h"
#include "base/status.h"
#include "core/nearest.h"
#include "frontends/tensorflow/formats/tensor_proto.h"
#include "protocol/serving.pb.h"
#include "protocol/tensor_message.h"

namespace thaw::serve {
namespace {

/// A large one has been left in the file, and so must be sent.
Tensor default_for(const std::string& key, const proto::SignatureDef& definition) {
  const auto found = definition.defaults().find(key);
  if (found == definition.defaults().end() || found->second.content_size() > 0) return {};
  return decode_tensor(found->second);
}

/// The signature may know that an integer is a quantized type.
int data_type_of(const TensorInfo& output, const proto::SignatureDef& definition) {
  const auto found = definition.outputs().find(output.name);
  const int declared = found != definition.outputs().end() ? found->second.dtype() : 0;
  const bool is_quantized = tf::proto::DataType_Name(declared).starts_with("DT_Q");
  return is_quantized && tf::decode_dtype(declared) == output.dtype ? declared : tf::encode_dtype(output.dtype);
}

bool has_open_rows(const TensorInfo& info) { return !info.shape || (!info.shape->empty() && (*info.shape)[0] < 0); }

void describe_tensor(const TensorInfo& tensor, proto::TensorInfo& message) {
  message.set_name(tensor.name);
  message.set_dtype(static_cast<tf::proto::DataType>(tf::encode_dtype(tensor.dtype)));
  encode_shape(tensor.shape, *message.mutable_tensor_shape());
}

}  // namespace

Signature::Signature(std::string name, const Model& model, const proto::SignatureDef& definition,
                     const frontends::Signature& keys, const SessionOptions& options, RandomState& random)
    : name_(std::move(name)), method_(definition.method_name()), pool_(model, options), random_(random) {
  for (const TensorInfo& input : model.inputs()) inputs_[input.name] = {input, default_for(input.name, definition)};
  for (const auto& entry : keys.inputs) inputs_.try_emplace(entry.first);
  for (const TensorInfo& output : model.outputs()) outputs_[output.name] = data_type_of(output, definition);
  can_batch_ = !has_state() && !model.inputs().empty() && std::ranges::all_of(model.inputs(), has_open_rows) &&
               std::ranges::all_of(model.outputs(), has_open_rows);
  pool_.start();
}

const Signature::Input& Signature::input(const std::string& key) const {
  if (const auto found = inputs_.find(key); found != inputs_.end()) return found->second;
  std::vector<std::string_view> keys;
  keys.reserve(inputs_.size());
  for (const auto& entry : inputs_) keys.push_back(entry.first);
  const std::string shown = key.substr(0, 200);
  refuse(Code::InvalidArgument, "the signature '{}' has no input '{}'. {}", name_, shown, nearest_names(shown, keys));
}

void Signature::complete(Tensors& feeds) const {
  for (const auto& [key, input] : inputs_) {
    if (!input.needed) continue;
    const Tensor& feed = feeds.try_emplace(key, input.default_value).first->second;
    expect(feed.has_value(), Code::InvalidArgument, "the request lacks the input '{}'", key);
    expect(feed.dtype() == input.needed->dtype, Code::InvalidArgument, "the input '{}' is {}, but the request has {}",
           key, input.needed->dtype, feed.dtype());
    fit_feed(*input.needed, feed, "the request's");
  }
}

Tensors Signature::run(const Tensors& feeds, const RunOptions& options, int demand) {
  try {
    Tensors results = pool_.run(feeds, options, random_, demand);
    observe_rows(feeds, results);
    return results;
  } catch (Error& error) {
    expect(!options.cancellation.stop_requested(), Code::Cancelled, "the request was cancelled");
    const std::string_view message = error.what();
    const std::string& origin = model().impl().origin;
    rethrow_as(error, std::string(message.substr(message.starts_with(origin) ? origin.size() : 0)));
  }
}

void Signature::observe_rows(const Tensors& feeds, const Tensors& results) {
  const int64_t rows = count_rows(feeds);
  if (rows == 0) return;
  if (count_rows(results) != rows) can_batch_ = false;
  if (int64_t first = 0; !first_count_.compare_exchange_strong(first, rows) && first != rows) has_second_count_ = true;
}

int64_t count_rows(const Tensors& tensors) {
  std::optional<int64_t> rows;
  for (const auto& [key, tensor] : tensors) {
    if (tensor.rank() == 0 || tensor.shape()[0] != rows.value_or(tensor.shape()[0])) return 0;
    rows = tensor.shape()[0];
  }
  return rows.value_or(0);
}

void describe_signature(const Model& model, proto::SignatureDef& definition) {
  for (const TensorInfo& input : model.inputs()) describe_tensor(input, (*definition.mutable_inputs())[input.name]);
  for (const TensorInfo& output : model.outputs())
    describe_tensor(output, (*definition.mutable_outputs())[output.name]);
  definition.set_method_name(std::string(kPredictMethod));
}

}  // namespace thaw::serve
