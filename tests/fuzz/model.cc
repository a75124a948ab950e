// Loads, simplifies, runs, converts and inspects changed graphs. Only an Error may come of it.

#include <algorithm>

#include "api/model_impl.h"
#include "export/export.h"
#include "frontends/tensorflow/formats/tensor_proto.h"
#include "graph/verifier.h"
#include "harness.h"
#include "model/mutator.h"
#include "thaw/thaw.h"
#include "tools/drawing/dot.h"
#include "tools/inspect.h"
#include "tools/verify.h"

namespace thaw::fuzz {
namespace {

Tensors feeds_of(const tf::proto::Node& run) {
  Tensors feeds;
  for (const auto& feed : run.attr()) {
    if (!feed.value().has_tensor()) continue;
    const tf::proto::Tensor& message = feed.value().tensor();
    const Shape shape = tf::decode_shape(message.tensor_shape()).value_or(Shape{});
    feeds[feed.key()] = tf::decode_values(message, tf::decode_dtype(message.dtype()), shape);
  }
  return feeds;
}

void run_twice(const Model& model, const Tensors& feeds, const SessionOptions& options) {
  Session session(model, options);
  for (int run = 0; run < 2; ++run) session.run(feeds, {std::chrono::steady_clock::now() + kTimeForRun});
}

void convert_in_memory(const Model::Impl& model, size_t choice) {
  constexpr std::array kExporters{exporting::to_onnx, exporting::to_openvino, exporting::to_tflite};
  if (model.has_state()) return;
  exporting::Program program{model.graph->clone()};
  for (const TensorInfo& input : model.inputs) program.inputs.push_back(input.name);
  for (size_t i = 0; i < model.outputs.size(); ++i) program.outputs.push_back(text("output{}", i));
  model.budget().govern([&] { kExporters.at(choice % 3)(std::move(program), {choice % 4 == 0, choice % 5 == 0}); });
}

/// Without the _Run node, inspecting has to find the outputs itself.
void try_tools(tf::proto::MetaGraph trial, const LoadOptions& options, const Tensors& feeds, bool simplified) {
  run_node(*trial.mutable_graph_def()).Clear();
  const std::filesystem::path file = as_file("model.pb", trial.SerializeAsString());
  const auto attempt = [](const auto& action) {
    succeeds([&] { Budget(kLimits).govern(action, {std::chrono::steady_clock::now() + kTimeForRun}); });
  };
  attempt([&] {
    const tools::Overview overview =
        tools::inspect(file, {.checkpoint = options.checkpoint, .limits = kLimits}, simplified);
    return to_text(overview) + to_dot(overview.sketch);
  });
  attempt([&] { return to_text(tools::verify(file, options, {.threads = 1}, {feeds})); });
}

void try_model(std::span<const std::byte> bytes, tf::proto::MetaGraph& trial) {
  const tf::proto::Node& run = run_node(*trial.mutable_graph_def());
  const Tensors feeds = Budget(kLimits).govern([&] { return feeds_of(run); });
  LoadOptions options{.outputs = {run.input().begin(), run.input().end()}, .limits = kLimits};
  for (const auto& feed : feeds) options.inputs.push_back(feed.first);
  if (run.name().find("..") == std::string::npos && run.name().find('/') != std::string::npos)
    options.checkpoint = THAW_CASES "/" + run.name();
  // The size chooses among the options, so that an input always does the same.
  const size_t choice = bytes.size();
  if (choice % 7 == 0) options.limits.folding = 0;
  if (choice % 11 == 0) return try_tools(trial, options, feeds, choice % 2 == 0);

  const Model model = Model::load(bytes, options);
  if (!succeeds([&] { verify(*model.impl().graph); })) __builtin_trap();
  succeeds([&] { run_twice(model, feeds, {.threads = choice % 8 == 0 ? 2 : 1}); });
  if (choice % 2 == 0) succeeds([&] { run_twice(model, feeds, {.device = "reference"}); });
  convert_in_memory(model.impl(), choice);
}

size_t write(const tf::proto::MetaGraph& trial, std::uint8_t* data, size_t room) {
  const size_t size = trial.ByteSizeLong();
  return size <= room && trial.SerializeToArray(data, static_cast<int>(size)) ? size : 0;
}

}  // namespace
}  // namespace thaw::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  thaw::tf::proto::MetaGraph trial;
  if (!trial.ParseFromArray(data, static_cast<int>(size))) return -1;

  thaw::fuzz::succeeds([&] { thaw::fuzz::try_model(std::as_bytes(std::span(data, size)), trial); });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(std::uint8_t* data, size_t size, size_t room, unsigned seed) {
  thaw::tf::proto::MetaGraph trial;
  if (!trial.ParseFromArray(data, static_cast<int>(size))) trial.Clear();
  thaw::fuzz::Mutator(*trial.mutable_graph_def(), seed).mutate();
  const size_t written = thaw::fuzz::write(trial, data, room);
  return written > 0 ? written : size;
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, size_t first_size, const std::uint8_t* second,
                                            size_t second_size, std::uint8_t* out, size_t room, unsigned seed) {
  // A graft seldom runs, and makes every later trial slower.
  constexpr unsigned kOneIn = 4;
  constexpr size_t kLargestGraft = 6 << 10;
  thaw::tf::proto::MetaGraph trial;
  thaw::tf::proto::MetaGraph other;
  if (seed % kOneIn != 0 || first_size + second_size > kLargestGraft ||
      !trial.ParseFromArray(first, static_cast<int>(first_size)) ||
      !other.ParseFromArray(second, static_cast<int>(second_size)))
    return 0;
  thaw::fuzz::Mutator(*trial.mutable_graph_def(), seed).graft(other.graph_def());
  return thaw::fuzz::write(trial, out, room);
}
