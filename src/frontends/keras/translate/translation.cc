#include "frontends/keras/translate/translation.h"

#include "core/concerning.h"
#include "core/spending.h"
#include "frontends/keras/translate/context.h"
#include "frontends/keras/translate/custom.h"
#include "frontends/keras/translate/table.h"

namespace thaw::keras {
namespace {

/// A model casts what it is given, and adds or drops a last axis of size 1.
Signal conformed(Signal given, const Layer& input) {
  const Type wanted = declared_type(input, false);
  Expr& x = given.value;
  if (!input.config["dtype"].is_null() && is_plain(wanted.dtype) && is_plain(x.dtype()))
    x = cast(x, is_half(wanted.dtype) ? DType::Float32 : wanted.dtype);
  if (!wanted.has_rank() || !x.type().has_rank()) return given;
  if (x.type().rank() == wanted.rank() + 1 && x.type().dim(-1) == 1) {
    x = squeeze(x, {-1});
  } else if (x.type().rank() == wanted.rank() - 1 && wanted.dim(-1) == 1) {
    x = expand_dims(x, -1);
  }
  return given;
}

}  // namespace

const CustomOp* Translation::custom_op(const std::string& name) const {
  const CustomOps& ops = request_.options.custom_ops;
  auto found = ops.find(name);
  // A registered name is "package>name".
  if (found == ops.end()) found = ops.find(name.substr(name.rfind('>') + 1));
  return found == ops.end() ? nullptr : &found->second;
}

const CustomOp* Translation::custom_op(const Layer& layer) const {
  for (const std::string* name : {&layer.name, &layer.op, &layer.class_name}) {
    if (const CustomOp* op = custom_op(*name)) return op;
  }
  return nullptr;
}

const Layer* Translation::first_unknown(const Layer& layer) const {
  if (custom_op(layer)) return nullptr;
  if (layer.is_unknown()) return &layer;
  for (const Layer& child : layer.children()) {
    if (const Layer* unknown = first_unknown(child)) return unknown;
  }
  return nullptr;
}

Signals Translation::call(const Layer& layer, const Arguments& arguments, const Signals& tensors, bool is_training) {
  const Nesting nesting;
  count_nodes(1);
  if (layer.network) return call_model(*layer.network, tensors, is_training);
  Context context(*this, layer, arguments, tensors, is_training);
  if (const CustomOp* op = custom_op(layer)) return call_custom_op(context, *op, arguments, tensors);
  require(layer.definition != nullptr, ErrorKind::Unsupported, "{} is not supported here", layer.op);
  Signals results = layer.definition->translate(context).signals;
  require(!results.empty(), "it has no result");
  if (layer.definition->keeps_mask) results[0].mask = context.inputs()[0].mask;
  context.check_leftovers();
  return results;
}

Signals Translation::run(const Step& step, const Signals& reads, bool is_training) {
  if (step.kind == Step::Kind::Entry)
    return {conformed(reads.size() > 1 ? Signal{reads[0].value, reads[1].value} : reads[0], *step.layer)};
  // Until 3.16, predict() overruled the arguments of Keras 3's calls.
  const bool is_overruled = source_.version.is_since(3) && !source_.version.is_since(3, 16);
  return call(*step.layer, step.call->arguments, reads, (is_training || step.is_training) && !is_overruled);
}

Signals Translation::call_model(const Network& network, const Signals& inputs, bool is_training) {
  const Program program(network);
  require(inputs.size() == program.inputs.size(), "it takes {} inputs, but has {}", program.inputs.size(),
          inputs.size());
  std::vector<Signals> results(program.steps.size());
  const auto at = [&](Port port) {
    require(port.output < results[port.call].size(), "'{}' has no result {}", program.steps[port.call].name,
            port.output);
    return results[port.call][port.output];
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t step = program.inputs[i].port.call;
    results[step] = {conformed(inputs[i], *program.steps[step].layer)};
  }
  for (size_t i = 0; i < program.steps.size(); ++i) {
    const Step& step = program.steps[i];
    if (step.kind == Step::Kind::Input) continue;
    std::ranges::transform(step.reads, std::back_inserter(results[i]), at);
    if (step.kind == Step::Kind::Exit) continue;
    results[i] =
        concerning(text("'{}' ({})", step.name, step.layer->op), [&] { return run(step, results[i], is_training); });
  }
  Signals outputs;
  for (const End& end : program.outputs) outputs.push_back(at(end.port));
  return outputs;
}

Tensor Translation::read(const StoredWeight& weight) {
  Tensor& value = weights_[&weight];
  if (value.has_value()) return value;
  value = concerning(text("its weight '{}'", weight.name), [&] { return weight.data.read(); });
  largest_file_ = std::max(largest_file_, weight.data.bytes.size());
  bytes_read_ += value.bytes().size();
  require(bytes_read_ <= most_unpacked(largest_file_),
          "the file is damaged or a bomb: its weights unpack to over {} bytes", most_unpacked(largest_file_));
  if (request_.weights) value = request_.weights->share(value);
  parameters_ += value.size();
  return value;
}

Translation::State& Translation::state(const Layer& layer, size_t number, const Type& type) {
  const std::string name = text("{}#{}/state_{}", layer.name, layer.id, number);
  for (const std::unique_ptr<State>& state : states_) {
    if (state->name == name) return *state;
  }
  require(type.shape().has_value(), ErrorKind::BadInput,
          "it is stateful, so the size of its batch must be known. Give the shapes of the model's inputs (--shape).");
  require(builder_ == &outermost_, ErrorKind::Unsupported, "a stateful layer cannot lie inside a loop");
  Value* input = outermost_.graph().add_input(text("{}/state_{}", layer.name, number), type.without_content());
  return *states_.emplace_back(new State{name, Tensor(type.dtype, *type.shape()), {outermost_, input}});
}

Type declared_type(const Layer& input, bool keeps_batch) {
  const Json& stated = input.config[input.config.has("batch_shape") ? "batch_shape" : "batch_input_shape"];
  PartialShape shape = stated.is_list() ? PartialShape(stated.as_shape()) : std::nullopt;
  if (shape && !shape->empty() && !keeps_batch) shape->front() = -1;
  const Json& name = input.config[input.config.has("input_dtype") ? "input_dtype" : "dtype"];
  const std::optional<DType> dtype = name.is_null() ? DType::Float32 : dtype_named(name);
  require(dtype.has_value(), ErrorKind::Unsupported, "the input '{}' has the unknown dtype {}", input.name, name);
  return Type::of(*dtype, shape);
}

}  // namespace thaw::keras
