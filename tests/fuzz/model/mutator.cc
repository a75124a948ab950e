#include "mutator.h"

#include <algorithm>
#include <array>
#include <functional>
#include <limits>

#include "frontends/tensorflow/formats/tensor_proto.h"
#include "frontends/tensorflow/translate/table.h"

namespace thaw::fuzz {
namespace {

namespace proto = tf::proto;

constexpr int64_t kMostElementsKept = 4096;

const std::vector<std::string>& op_names() {
  static const std::vector<std::string> kNames = [] {
    std::vector<std::string> names{"Switch", "_SwitchN", "Merge", "Enter", "Exit", "NextIteration", "LoopCond"};
    for (const auto& entry : tf::builtin_translators().entries()) names.push_back(entry.first);
    return names;
  }();
  return kNames;
}

proto::AttrValue& attribute(proto::Node& node, const std::string& key) {
  for (proto::Node::Attr& attr : *node.mutable_attr()) {
    if (attr.key() == key) return *attr.mutable_value();
  }
  proto::Node::Attr& added = *node.add_attr();
  added.set_key(key);
  return *added.mutable_value();
}

void for_each_value(proto::Graph& graph, const std::function<void(proto::AttrValue&)>& action) {
  const auto visit = [&](auto& nodes) {
    for (proto::Node& node : nodes) {
      for (proto::Node::Attr& attr : *node.mutable_attr()) action(*attr.mutable_value());
    }
  };
  visit(*graph.mutable_node());
  for (proto::Function& function : *graph.mutable_library()->mutable_function()) visit(*function.mutable_node_def());
}

/// A vector of the elements. It has no value for strings, and for a tensor that is large or broken.
Tensor elements_of(const proto::Tensor& message) {
  try {
    const Shape shape = tf::decode_shape(message.tensor_shape()).value_or(Shape{});
    const DType dtype = tf::decode_dtype(message.dtype());
    if (element_count(shape) > kMostElementsKept || !is_plain(dtype)) return {};
    return tf::decode_values(message, dtype, shape).reshaped({element_count(shape)});
  } catch (const Error&) {
    return {};
  }
}

/// Repeats the elements, or cuts them off, to fit the message's shape and dtype. A large tensor becomes zeros.
void refill(proto::Tensor& message, const Tensor& elements) {
  proto::Tensor bare;
  bare.set_dtype(message.dtype());
  *bare.mutable_tensor_shape() = message.tensor_shape();
  if (message.dtype() == proto::DT_STRING)
    bare.add_string_val(message.string_val_size() > 0 ? message.string_val(0) : "1 a");
  message = bare;
  Tensor filled = elements_of(bare);
  if (filled.size() <= 0 || elements.size() <= 0) return;
  const Tensor source = converted(elements, filled.dtype());
  for (int64_t i = 0; i < filled.size(); ++i) copy_elements(source, i % source.size(), filled, i, 1);
  message.set_tensor_content(filled.bytes().data(), filled.bytes().size());
}

}  // namespace

int64_t Mutator::odd_integer(int64_t old) {
  using Limits = std::numeric_limits<int64_t>;
  constexpr auto kEdges = std::to_array<int64_t>({255, 4096, 65536, (1 << 30) - 1, 1 << 30, INT32_MAX, INT32_MIN,
                                                  1LL << 32, 1LL << 47, 1LL << 62, Limits::max(), Limits::min()});
  switch (below(5)) {
    case 0: return pick(kEdges);
    case 1: return static_cast<int64_t>(static_cast<uint64_t>(old) + below(3) - 1);
    case 2: return below(2);
    default: return below(12) - 4;
  }
}

int64_t Mutator::odd_size(int64_t old) {
  return below(8) == 0 ? odd_integer(old) : pick(std::array{0, 0, 1, 1, 2, 3, 4, 5, 7, 8, 16, 17, 33, 64, 97});
}

float Mutator::odd_float() {
  using Limits = std::numeric_limits<float>;
  return pick(std::array{0.0F, 1.0F, -1.0F, 0.5F, 2.0F, 6.0F, 1e-40F, 3e9F, -1e19F, Limits::max(), Limits::infinity(),
                         -Limits::infinity(), Limits::quiet_NaN()});
}

proto::DataType Mutator::any_dtype() {
  return below(2) == 0 ? pick(std::array{proto::DT_FLOAT, proto::DT_INT32, proto::DT_INT64})
                       : static_cast<proto::DataType>(below(proto::DT_UINT64 + 1));
}

std::string Mutator::any_tensor(const Nodes& nodes) {
  const proto::Node& node = nodes[below(nodes.size())];
  if (node.input_size() > 0 && below(2) == 0) return pick(node.input());
  return below(8) == 0 ? text("{}:{}", node.name(), below(4)) : node.name();
}

void Mutator::change_inputs(proto::Node& node, const Nodes& nodes) {
  auto& inputs = *node.mutable_input();
  switch (inputs.empty() ? 0 : below(8)) {
    case 0: return node.add_input((below(4) == 0 ? "^" : "") + any_tensor(nodes));
    case 1: return inputs.RemoveLast();
    case 2: return inputs.SwapElements(below(inputs.size()), below(inputs.size()));
    default: inputs[below(inputs.size())] = any_tensor(nodes);
  }
}

void Mutator::change_attribute(proto::Node& node) {
  constexpr std::array kIntegers{"axis",       "batch_dims", "num",           "num_split",     "block_size",
                                 "begin_mask", "end_mask",   "ellipsis_mask", "new_axis_mask", "shrink_axis_mask",
                                 "num_outs",   "k",          "channels"};
  const int choice = below(node.attr_size() > 0 ? 16 : 1);
  if (choice == 0) return attribute(node, pick(kIntegers)).set_i(odd_integer(0));
  if (choice == 1) return node.mutable_attr()->DeleteSubrange(below(node.attr_size()), 1);
  // Most type attributes go unread, so they get less of the time.
  proto::AttrValue* value = node.mutable_attr(below(node.attr_size()))->mutable_value();
  if (value->has_type()) value = node.mutable_attr(below(node.attr_size()))->mutable_value();
  change_value(*value);
}

void Mutator::change_value(proto::AttrValue& value) {
  constexpr std::array kWords{"",       "SAME",      "VALID",   "EXPLICIT", "NCHW",      "NHWC",    "NCDHW", "REFLECT",
                              "SCALED", "MIN_FIRST", "nearest", "ii->i",    "...a,a->a", "a,b->ab", "->",    "(.*)\\1"};
  const auto& functions = graph_.library().function();
  switch (value.value_case()) {
    case proto::AttrValue::kI: return value.set_i(odd_integer(value.i()));
    case proto::AttrValue::kF: return value.set_f(odd_float());
    case proto::AttrValue::kB: return value.set_b(!value.b());
    case proto::AttrValue::kType: return value.set_type(any_dtype());
    case proto::AttrValue::kShape: return change_shape(*value.mutable_shape());
    case proto::AttrValue::kTensor: return change_tensor(*value.mutable_tensor());
    case proto::AttrValue::kList: return change_list(*value.mutable_list());
    case proto::AttrValue::kS: return value.set_s(pick(kWords));
    default:
      if (!functions.empty()) value.mutable_func()->set_name(functions[below(functions.size())].signature().name());
  }
}

void Mutator::change_list(proto::AttrValue::List& list) {
  if (list.shape_size() > 0) return change_shape(*list.mutable_shape(below(list.shape_size())));
  if (list.type_size() > 0) return list.set_type(below(list.type_size()), any_dtype());
  if (list.f_size() > 0) return list.set_f(below(list.f_size()), odd_float());
  if (list.i_size() == 0 || below(12) == 0) return list.add_i(1);
  if (below(12) == 0) return list.mutable_i()->RemoveLast();
  const int index = below(list.i_size());
  list.set_i(index, below(2) == 0 ? odd_size(list.i(index)) : odd_integer(list.i(index)));
}

void Mutator::change_shape(proto::TensorShape& shape) {
  const int choice = below(shape.dim_size() > 0 ? 8 : 1);
  if (choice == 0) return shape.add_dim()->set_size(odd_size(1));
  if (choice == 1) return shape.mutable_dim()->DeleteSubrange(below(shape.dim_size()), 1);
  proto::TensorShape::Dim& dim = *shape.mutable_dim(below(shape.dim_size()));
  dim.set_size(odd_size(dim.size()));
}

void Mutator::change_tensor(proto::Tensor& tensor) {
  Tensor elements = elements_of(tensor);
  const int choice = below(elements.size() > 0 ? 8 : 4);
  if (choice == 0) {
    tensor.set_dtype(any_dtype());
  } else if (choice < 4 && tensor.string_val_size() > 0 && below(2) == 0) {
    std::string& bytes = *tensor.mutable_string_val(below(tensor.string_val_size()));
    if (!bytes.empty()) bytes[below(static_cast<int>(bytes.size()))] = static_cast<char>(odd_integer(0));
    return;
  } else if (choice < 4) {
    change_shape(*tensor.mutable_tensor_shape());
  } else {
    const int64_t index = below(static_cast<int>(elements.size()));
    const int64_t old = converted(elements, DType::Int64).data<int64_t>()[index];
    const Tensor odd = is_float(elements.dtype()) ? scalar_tensor(odd_float()) : scalar_tensor(odd_integer(old));
    copy_elements(converted(odd, elements.dtype()), 0, elements, index, 1);
  }
  refill(tensor, elements);
}

// Sizes that agreed before still do, so the kernels are reached.
void Mutator::change_size_everywhere() {
  Ints sizes{1};
  for_each_value(graph_, [&](const proto::AttrValue& value) {
    for (const auto& dim : value.tensor().tensor_shape().dim()) sizes.push_back(dim.size());
  });
  const int64_t from = pick(sizes);
  const int64_t to = odd_size(from);
  const auto replace = [&](proto::TensorShape& shape) {
    for (auto& dim : *shape.mutable_dim()) dim.set_size(dim.size() == from ? to : dim.size());
  };
  for_each_value(graph_, [&](proto::AttrValue& value) {
    if (value.has_shape()) replace(*value.mutable_shape());
    if (!value.has_tensor()) return;
    Tensor elements = elements_of(value.tensor());
    if (elements.has_value() && is_index(elements.dtype()) && value.tensor().tensor_shape().dim_size() < 2) {
      elements = converted(elements, DType::Int64);
      std::ranges::replace(elements.values<int64_t>(), from, to);
    } else {
      replace(*value.mutable_tensor()->mutable_tensor_shape());
    }
    if (elements.has_value()) refill(*value.mutable_tensor(), elements);
  });
}

void Mutator::change_dtype_everywhere() {
  const proto::DataType from = below(3) == 0 ? proto::DT_INT32 : proto::DT_FLOAT;
  const proto::DataType to = any_dtype();
  for_each_value(graph_, [&](proto::AttrValue& value) {
    if (value.has_type() && value.type() == from) value.set_type(to);
    if (!value.has_tensor() || value.tensor().dtype() != from) return;
    const Tensor elements = elements_of(value.tensor());
    value.mutable_tensor()->set_dtype(to);
    refill(*value.mutable_tensor(), elements);
  });
}

// What is fed takes other paths than what is constant: through plans, and through shape rules during the run.
void Mutator::swap_feed_and_constant(proto::Node& node) {
  if (node.op() == "Const") {
    const proto::Tensor value = attribute(node, "value").tensor();
    node.set_op("Placeholder");
    node.clear_attr();
    node.clear_input();
    attribute(node, "dtype").set_type(value.dtype());
    if (below(2) == 0) *attribute(node, "shape").mutable_shape() = value.tensor_shape();
    *attribute(run_node(graph_), node.name() + ":0").mutable_tensor() = value;
    return;
  }
  auto& feeds = *run_node(graph_).mutable_attr();
  const auto feed = std::ranges::find(feeds, node.name() + ":0", &proto::Node::Attr::key);
  if (feed == feeds.end() || node.op() == "_Run") return;
  node.set_op("Const");
  attribute(node, "value") = feed->value();
  feeds.erase(feed);
}

void Mutator::insert_before(proto::Node& node, Nodes& nodes) {
  if (node.input_size() == 0) return;
  std::string& input = *node.mutable_input(below(node.input_size()));
  proto::Node added = pick(nodes);
  if (added.op() == "_Run" || below(2) == 0) added.set_op(pick(op_names()));
  added.set_name(text("n{}", random_()));
  if (added.input_size() == 0) added.add_input();
  added.set_input(0, std::exchange(input, added.name()));
  while (below(2) == 0) added.add_input(any_tensor(nodes));
  *nodes.Add() = added;
}

void Mutator::mutate() {
  proto::Node& run = run_node(graph_);
  auto& functions = *graph_.mutable_library()->mutable_function();
  Nodes* nodes = functions.empty() || below(3) == 0 ? nullptr : functions[below(functions.size())].mutable_node_def();
  if (nodes == nullptr || nodes->empty()) nodes = graph_.mutable_node();
  proto::Node& node = (*nodes)[below(nodes->size())];
  switch (below(16)) {
    case 0: return node.op() == "_Run" ? void() : node.set_op(pick(op_names()));
    case 1:
    case 2: return change_inputs(node, *nodes);
    case 3: return insert_before(node, *nodes);
    case 4:
    case 5: return change_size_everywhere();
    case 6: return change_dtype_everywhere();
    case 7:
    case 8: return swap_feed_and_constant(node);
    case 9:
    case 10: return change_attribute(run);
    default: return change_attribute(node);
  }
}

void Mutator::graft(proto::Graph other) {
  const std::string prefix = text("g{}/", below(1000));
  const auto prefixed = [&](const std::string& name) {
    return name.starts_with('^') ? "^" + prefix + name.substr(1) : prefix + name;
  };
  proto::Node& run = run_node(graph_);
  const std::string joint = any_tensor(graph_.node());
  run.clear_input();
  bool is_joined = false;
  for (proto::Node& node : *other.mutable_node()) {
    for (std::string& input : *node.mutable_input()) input = prefixed(input);
    if (node.op() == "_Run") {
      *run.mutable_input() = node.input();
      for (const proto::Node::Attr& feed : node.attr()) attribute(run, prefix + feed.key()) = feed.value();
      continue;
    }
    if (!is_joined && node.op() == "Placeholder") {
      is_joined = true;
      for (proto::Node& reader : *other.mutable_node())
        std::ranges::replace(*reader.mutable_input(), node.name(), "joint/" + node.name());
      proto::Node& identity = *graph_.add_node();
      identity.set_name(prefixed("joint/" + node.name()));
      identity.set_op("Identity");
      identity.add_input(joint);
    }
    node.set_name(prefixed(node.name()));
    *graph_.add_node() = node;
  }
  graph_.mutable_library()->MergeFrom(other.library());
}

}  // namespace thaw::fuzz
