#include "service/warm_up.h"

#include <algorithm>

#include "api/deadline.h"
#include "api/model_impl.h"
#include "frontends/tensorflow/formats/checksum.h"
#include "io/byte_reader.h"
#include "io/file.h"
#include "protocol/grpc_messages.h"
#include "protocol/serving.pb.h"

namespace thaw::serve {
namespace {

/// As in TensorFlow Serving.
constexpr int kMostRecords = 1000;

/// A TFRecord is a length and the bytes, each with a checksum after it.
std::string_view next_record(io::ByteReader& reader) {
  const auto checked = [&reader](std::uint64_t count) {
    const std::string_view bytes = reader.take(count);
    require(reader.fixed<std::uint32_t>() == tf::Checksum().add(bytes).masked(), "it is damaged, or no TFRecord file");
    return bytes;
  };
  return checked(io::ByteReader(checked(sizeof(std::uint64_t))).fixed<std::uint64_t>());
}

/// A logged request may name another model or none, and is meant for this one all the same.
Inference read_logged(std::string_view record, const std::shared_ptr<Servable>& servable) {
  using namespace grpc_messages;
  proto::PredictionLog log;
  require(log.ParseFromString(std::string(record)), "a record is no PredictionLog");
  const FindServable find = [&](const ModelChoice&) { return servable; };
  switch (log.log_type_case()) {
    case proto::PredictionLog::kPredictLog: return read_predict(log.predict_log().request(), find, Packing::Content);
    case proto::PredictionLog::kClassifyLog: return read_classify(log.classify_log().request(), find);
    case proto::PredictionLog::kRegressLog: return read_regress(log.regress_log().request(), find);
    case proto::PredictionLog::kMultiInferenceLog:
      return read_multi_inference(log.multi_inference_log().request(), find);
    default: fail(ErrorKind::Unsupported, "a record has no Predict, Classify, Regress or MultiInference request");
  }
}

Tensors zeros_for(const Model& model, int64_t open_size) {
  Tensors feeds;
  for (const TensorInfo& input : model.inputs()) {
    Shape shape = input.shape.value_or(Shape{1});
    if (!shape.empty() && shape[0] < 0) shape[0] = 1;
    std::ranges::replace(shape, -1, open_size);
    feeds[input.name] = Tensor(input.dtype, shape);
  }
  return feeds;
}

}  // namespace

void replay(std::string_view records, const std::shared_ptr<Servable>& servable, const RunOptions& options) {
  io::ByteReader reader(records);
  for (int count = 1; !reader.rest().empty(); ++count) {
    require(count <= kMostRecords, "it has over {} records", kMostRecords);
    const Inference inference = read_logged(next_record(reader), servable);
    for (const Inference::Run& run : inference.runs) run.signature->run(run.feeds, options, 1);
  }
}

std::optional<Tensors> run_on_zeros(Signature& signature, const SessionOptions& options,
                                    const std::stop_token& cancellation) {
  constexpr double kMostSeconds = 30;
  constexpr Limits kForZeros{.memory_bytes = 256 << 20};
  const RunOptions stop{deadline_after(kMostSeconds), cancellation};
  // A sequence may be too long for a model, and a picture too small.
  for (const int64_t open_size : {3, 16, 224}) {
    Tensors feeds;
    const auto run = [&] {
      feeds = Budget(kForZeros).govern([&] { return zeros_for(signature.model(), open_size); });
      signature.has_state() ? Session(signature.model(), options).run(feeds, stop) : signature.run(feeds, stop, 1);
    };
    if (attempt(run).is_ok()) return feeds;
  }
  return std::nullopt;
}

void warm_up(const std::shared_ptr<Servable>& servable, const std::filesystem::path& folder, const Loading& loading,
             const std::stop_token& cancellation) {
  const std::filesystem::path file = folder / "assets.extra/tf_serving_warmup_requests";
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
    for (auto& entry : servable->signatures()) run_on_zeros(entry.second, loading.session, cancellation);
    return;
  }
  const std::string records = io::read_file(file);
  const Status status = attempt([&] {
    for (int pass = 0; pass < std::max(loading.warm_up_passes, 1); ++pass)
      replay(records, servable, {.cancellation = cancellation});
  });
  expect(status.is_ok(), status.code, "{}: {}", file.native(), status.message);
}

}  // namespace thaw::serve
