#include "frontends/tensorflow/formats/graph_proto.h"

#include <algorithm>
#include <array>
#include <set>

#include "frontends/tensorflow/formats/graph.pb.h"
#include "frontends/tensorflow/formats/load_info.h"

namespace thaw::tf {
namespace {

using File = std::shared_ptr<const io::InputFile>;

template <class T, class Field, class Convert>
Attr list_of(const Field& field, const Convert& convert) {
  std::vector<T> values;
  for (const auto& item : field) values.push_back(convert(item));
  return {std::move(values), true};
}

Attr list_attr(const proto::AttrValue::List& list) {
  if (list.s_size() > 0) return list_of<std::string>(list.s(), std::identity());
  if (list.f_size() > 0) return list_of<float>(list.f(), std::identity());
  if (list.b_size() > 0) return list_of<bool>(list.b(), std::identity());
  if (list.type_size() > 0) return list_of<DataType>(list.type(), [](int number) { return DataType{number}; });
  if (list.shape_size() > 0) return list_of<PartialShape>(list.shape(), decode_shape);
  if (list.func_size() > 0)
    return list_of<FunctionRef>(list.func(), [](const auto& f) { return FunctionRef{f.name()}; });
  return list_of<int64_t>(list.i(), std::identity());
}

void take_attr(const std::string& name, proto::AttrValue& value, const File& file, Attrs& attrs) {
  switch (value.value_case()) {
    case proto::AttrValue::kList: return attrs.set(name, list_attr(value.list()));
    case proto::AttrValue::kS: return attrs.set_one(name, value.s());
    case proto::AttrValue::kI: return attrs.set_one<int64_t>(name, value.i());
    case proto::AttrValue::kF: return attrs.set_one(name, value.f());
    case proto::AttrValue::kB: return attrs.set_one(name, value.b());
    case proto::AttrValue::kType: return attrs.set_one(name, DataType{value.type()});
    case proto::AttrValue::kShape: return attrs.set_one(name, decode_shape(value.shape()));
    case proto::AttrValue::kFunc: return attrs.set_one(name, FunctionRef{value.func().name()});
    case proto::AttrValue::kTensor:
      return attrs.set_one<StoredTensor>(name, std::make_shared<const EncodedTensor>(
                                                   std::shared_ptr<const proto::Tensor>(value.release_tensor()), file));
    case proto::AttrValue::VALUE_NOT_SET: return;
  }
}

/// A NUL would end every message that quotes the name, and TensorFlow allows none, so it is escaped.
std::string take_name(std::string& name) {
  if (name.find('\0') == std::string::npos) return std::move(name);
  std::string escaped;
  for (const char letter : name) letter == '\0' ? escaped += "\\x00" : escaped += letter;
  return escaped;
}

std::vector<SourceNode> take_nodes(google::protobuf::RepeatedPtrField<proto::Node>& messages, const File& file) {
  std::vector<SourceNode> nodes;
  nodes.reserve(messages.size());
  for (proto::Node& message : messages) {
    auto attrs = std::make_shared<Attrs>();
    for (proto::Node::Attr& attr : *message.mutable_attr()) {
      // Those with an underscore are hints, such as _output_shapes, which are often stale.
      if (!attr.key().starts_with('_')) take_attr(attr.key(), *attr.mutable_value(), file, *attrs);
    }
    std::vector<std::string> inputs(message.input_size());
    std::ranges::transform(*message.mutable_input(), inputs.begin(), take_name);
    nodes.push_back(
        {take_name(*message.mutable_name()), take_name(*message.mutable_op()), std::move(inputs), std::move(attrs)});
  }
  return nodes;
}

template <class Attributes>
bool must_compile(const Attributes& attributes) {
  return std::ranges::any_of(attributes,
                             [](const auto& attr) { return attr.key() == "_XlaMustCompile" && attr.value().b(); });
}

/// The functions that a caller has XLA compile, whatever they say themselves.
std::set<std::string> compiled_callees(const proto::Graph& graph) {
  std::set<std::string> names;
  const auto search = [&](const auto& nodes) {
    for (const proto::Node& node : nodes) {
      if (!must_compile(node.attr())) continue;
      names.insert(node.op());
      for (const auto& attr : node.attr()) {
        if (attr.value().has_func()) names.insert(attr.value().func().name());
      }
    }
  };
  search(graph.node());
  for (const proto::Function& function : graph.library().function()) search(function.node_def());
  return names;
}

SourceFunction take_function(proto::Function& message, const File& file) {
  SourceFunction function{.nodes = take_nodes(*message.mutable_node_def(), file)};
  for (const auto& argument : message.signature().input_arg()) function.arguments.push_back(argument.name());
  std::map<std::string_view, std::string_view> returned;
  for (const auto& entry : message.ret()) returned[entry.key()] = entry.value();
  for (const auto& result : message.signature().output_arg()) {
    function.results.emplace_back(returned[result.name()]);
    function.result_names.push_back(result.name());
    function.result_types.push_back({result.type()});
  }
  for (const auto& entry : message.control_ret()) function.required.push_back(entry.value());
  function.is_compiled = must_compile(message.attr());
  return function;
}

std::vector<DeclaredOutput> outputs_of(const proto::OpList::Op& op) {
  std::map<std::string_view, int> default_types;
  for (const auto& attr : op.attr()) default_types[attr.name()] = attr.default_value().type();
  std::vector<DeclaredOutput> outputs;
  for (const auto& output : op.output_arg()) {
    const std::string& attribute = output.type_attr().empty() ? output.type_list_attr() : output.type_attr();
    outputs.push_back({output.name(),
                       attribute,
                       {attribute.empty() ? output.type() : default_types[attribute]},
                       output.number_attr()});
  }
  return outputs;
}

/// What follows the key in the name of a composite tensor's part.
std::string part_name(const proto::MetaGraph::TensorInfo::Composite& composite, int index) {
  using Spec = proto::MetaGraph::TensorInfo::Composite::Spec;
  const int count = composite.components_size();
  if (composite.type_spec().type_spec_class() == Spec::SPARSE_TENSOR_SPEC && count == 3)
    return std::array{"indices", "values", "dense_shape"}.at(index);
  if (composite.type_spec().type_spec_class() != Spec::RAGGED_TENSOR_SPEC) return std::to_string(index);
  return index == 0 ? "values" : count == 2 ? "row_splits" : text("row_splits_{}", index - 1);
}

/// A sparse or composite tensor has a key for each part.
void add_keys(const proto::MetaGraph::NamedTensor& named, std::map<std::string, std::string>& keys) {
  const auto& info = named.value();
  if (info.has_coo_sparse()) {
    keys.emplace(named.key() + ".indices", info.coo_sparse().indices_tensor_name());
    keys.emplace(named.key() + ".values", info.coo_sparse().values_tensor_name());
    keys.emplace(named.key() + ".dense_shape", info.coo_sparse().dense_shape_tensor_name());
  } else if (info.has_composite_tensor()) {
    const auto& composite = info.composite_tensor();
    for (int i = 0; i < composite.components_size(); ++i)
      keys.emplace(named.key() + "." + part_name(composite, i), composite.components(i).name());
  } else {
    keys[named.key()] = info.name();
  }
}

}  // namespace

Source take_source(proto::Graph& graph, const File& file) {
  const std::set<std::string> compiled = compiled_callees(graph);
  Source source{.nodes = take_nodes(*graph.mutable_node(), file), .producer = graph.versions().producer()};
  for (proto::Function& function : *graph.mutable_library()->mutable_function()) {
    const std::string& name = function.signature().name();
    source.library[name] = take_function(function, file);
    source.library[name].is_compiled |= compiled.contains(name);
  }
  return source;
}

Source take_source(proto::MetaGraph& meta_graph, const File& file) {
  Source source = take_source(*meta_graph.mutable_graph_def(), file);
  source.tensorflow_version = meta_graph.meta_info_def().tensorflow_version();
  for (const auto& op : meta_graph.meta_info_def().stripped_op_list().op())
    source.declared_ops[op.name()] = outputs_of(op);
  source.load_info = read_load_info(meta_graph);
  for (const auto& entry : meta_graph.signature_def()) {
    if (entry.key().starts_with("__saved_model_")) continue;  // The ops that initialize and train.
    Signature& signature = source.signatures[entry.key()];
    for (const auto& input : entry.value().inputs()) add_keys(input, signature.inputs);
    for (const auto& output : entry.value().outputs()) add_keys(output, signature.outputs);
    signature.definition = entry.value().SerializeAsString();
  }
  return source;
}

}  // namespace thaw::tf
