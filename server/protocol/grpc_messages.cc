#include "protocol/grpc_messages.h"

#include <limits>

#include "core/concerning.h"
#include "core/spending.h"
#include "protocol/examples.h"
#include "protocol/model_status.h"
#include "protocol/parsed_size.h"
#include "protocol/serving.pb.h"

namespace thaw::serve::grpc_messages {
namespace {

/// These are read where other requests would wait for them.
constexpr size_t kMostQueryBytes = 64 << 10;

template <class Message>
Message parse(std::string_view body, std::string_view name) {
  const Charge charge(parsed_size(body, *Message::descriptor()));
  Message message;
  expect(message.ParseFromArray(body.data(), static_cast<int>(body.size())), Code::InvalidArgument,
         "the request is no {}", name);
  return message;
}

proto::ModelRequest parse_query(std::string_view body, std::string_view name) {
  expect(body.size() <= kMostQueryBytes, Code::TooLarge, "a {} has at most {} bytes", name, kMostQueryBytes);
  return parse<proto::ModelRequest>(body, name);
}

std::string serialize(const google::protobuf::MessageLite& message) {
  expect(message.ByteSizeLong() < std::numeric_limits<int>::max(), Code::ResourceExhausted, "an answer ends at 2 GB");
  return message.SerializeAsString();
}

ModelChoice choice_of(const proto::ModelSpec& spec) {
  ModelChoice choice{spec.name()};
  if (spec.has_version()) choice.version = spec.version().value();
  if (spec.version_choice_case() == proto::ModelSpec::kVersionLabel) choice.label = spec.version_label();
  return choice;
}

proto::ModelSpec spec_of(const Servable& servable, const std::string& signature) {
  proto::ModelSpec spec;
  spec.set_name(servable.name());
  spec.mutable_version()->set_value(servable.version());
  spec.set_signature_name(signature);
  return spec;
}

Tensors feeds_of(const proto::PredictRequest& request, const Signature& signature) {
  Tensors feeds;
  for (const proto::NamedTensor& named : request.inputs()) {
    if (!signature.input(named.key()).needed) continue;
    feeds[named.key()] = concerning(text("the input '{}'", named.key()), [&] { return decode_tensor(named.value()); });
  }
  signature.complete(feeds);
  return feeds;
}

/// The DataType of each that is asked for.
std::map<std::string, int> outputs_of(const proto::PredictRequest& request, const Signature& signature) {
  std::map<std::string, int> outputs;
  for (const std::string& key : request.output_filter()) {
    const auto found = signature.outputs().find(key);
    expect(found != signature.outputs().end(), Code::InvalidArgument, "the signature '{}' has no output '{}'",
           signature.name(), key);
    expect(outputs.insert(*found).second, Code::InvalidArgument, "output_filter names '{}' twice", key);
  }
  return outputs.empty() ? signature.outputs() : outputs;
}

template <class Response, class Result>
Inference read_examples(std::string_view body, const FindServable& find, std::string_view method,
                        Result (*result_of)(const Tensors&, std::int64_t)) {
  const auto request = parse<proto::ExamplesRequest>(body, "request with examples");
  const std::shared_ptr<Servable> servable = find(choice_of(request.model_spec()));
  const Inference::Run run = run_on_examples(*servable, request.model_spec().signature_name(), method, request.input());
  const auto write = [spec = spec_of(*servable, run.signature->name()), examples = count_examples(run),
                      result_of](const std::vector<Tensors>& results) {
    Response response;
    *response.mutable_model_spec() = spec;
    *response.mutable_result() = result_of(results[0], examples);
    return serialize(response);
  };
  return {servable, {run}, write};
}

}  // namespace

Inference read_predict(std::string_view body, const FindServable& find, Packing packing) {
  const auto request = parse<proto::PredictRequest>(body, "PredictRequest");
  const std::shared_ptr<Servable> servable = find(choice_of(request.model_spec()));
  Signature& signature = servable->signature(request.model_spec().signature_name(), Code::FailedPrecondition);
  servable->check_method(signature, {kPredictMethod, kClassifyMethod, kRegressMethod});
  const auto write = [spec = spec_of(*servable, signature.name()), outputs = outputs_of(request, signature),
                      packing](const std::vector<Tensors>& results) {
    proto::PredictResponse response;
    *response.mutable_model_spec() = spec;
    for (const auto& [key, data_type] : outputs) {
      proto::NamedTensor& named = *response.add_outputs();
      named.set_key(key);
      encode_tensor(results[0].at(key), data_type, packing, *named.mutable_value());
    }
    return serialize(response);
  };
  return {servable, {{&signature, feeds_of(request, signature)}}, write};
}

Inference read_classify(std::string_view body, const FindServable& find) {
  return read_examples<proto::ClassificationResponse>(body, find, kClassifyMethod, classification_of);
}

Inference read_regress(std::string_view body, const FindServable& find) {
  return read_examples<proto::RegressionResponse>(body, find, kRegressMethod, regression_of);
}

Inference read_multi_inference(std::string_view body, const FindServable& find) {
  const auto request = parse<proto::MultiInferenceRequest>(body, "MultiInferenceRequest");
  expect(request.tasks_size() > 0, Code::InvalidArgument, "the request has no tasks");
  Inference inference{find(choice_of(request.tasks(0).model_spec()))};
  Servable& servable = *inference.servable;
  proto::MultiInferenceResponse frame;
  std::vector<bool> classifies;
  std::set<const Signature*> seen;
  for (const auto& task : request.tasks()) {
    const std::string& method = task.method_name();
    expect(task.model_spec().name() == request.tasks(0).model_spec().name(), Code::InvalidArgument,
           "all tasks must name the same model");
    expect(method == kClassifyMethod || method == kRegressMethod, Code::Unimplemented,
           "a task's method_name is {} or {}", kClassifyMethod, kRegressMethod);
    inference.runs.push_back(run_on_examples(servable, task.model_spec().signature_name(), method, request.input()));
    const Signature* signature = inference.runs.back().signature;
    expect(seen.insert(signature).second, Code::InvalidArgument, "two tasks name the signature '{}'",
           signature->name());
    *frame.add_results()->mutable_model_spec() = spec_of(servable, signature->name());
    classifies.push_back(method == kClassifyMethod);
  }
  inference.write = [frame, classifies, examples = count_examples(inference.runs[0])](const auto& results) {
    proto::MultiInferenceResponse response = frame;
    for (int i = 0; i < response.results_size(); ++i) {
      if (classifies[i]) {
        *response.mutable_results(i)->mutable_classification_result() = classification_of(results[i], examples);
      } else {
        *response.mutable_results(i)->mutable_regression_result() = regression_of(results[i], examples);
      }
    }
    return serialize(response);
  };
  return inference;
}

std::string answer_metadata(std::string_view body, const Repository& repository) {
  const proto::ModelRequest request = parse_query(body, "GetModelMetadataRequest");
  const auto& fields = request.metadata_field();
  expect(!fields.empty() && std::count(fields.begin(), fields.end(), "signature_def") == fields.size(),
         Code::InvalidArgument, "metadata_field must be 'signature_def'");
  const std::shared_ptr<const Servable> servable = repository.find(choice_of(request.model_spec()));
  proto::MetadataResponse response;
  *response.mutable_model_spec() = spec_of(*servable, "");
  proto::MetadataResponse::Entry& entry = *response.add_metadata();
  entry.set_key("signature_def");
  entry.mutable_value()->set_type_url("type.googleapis.com/tensorflow.serving.SignatureDefMap");
  *entry.mutable_value()->mutable_value() = servable->definitions();
  return serialize(response);
}

std::string answer_status(std::string_view body, const Repository& repository) {
  return serialize(model_status(repository, choice_of(parse_query(body, "GetModelStatusRequest").model_spec())));
}

std::string write_reload_answer() {
  proto::ReloadConfigResponse response;
  response.mutable_status()->set_error_code(proto::Status::OK);
  return serialize(response);
}

std::string write_health(bool is_ready) {
  proto::HealthResponse response;
  response.set_status(is_ready ? proto::HealthResponse::SERVING : proto::HealthResponse::NOT_SERVING);
  return serialize(response);
}

}  // namespace thaw::serve::grpc_messages
