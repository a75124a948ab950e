#include "frontends/tensorflow/formats/load_info.h"

#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "core/spending.h"
#include "frontends/tensorflow/formats/graph.pb.h"

namespace thaw::tf {
namespace {

constexpr std::string_view kInitSignature = "__saved_model_init_op";
constexpr auto kInitCollections = std::to_array<std::string_view>({"saved_model_main_op", "legacy_init_op"});
constexpr int kChildrenAsCostlyAsNode = 32;
constexpr const char* kObjectsKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

const proto::MetaGraph::Collection& collection(const proto::MetaGraph& meta_graph, std::string_view name) {
  const auto& all = meta_graph.collection_def();
  const auto found = std::find_if(all.begin(), all.end(), [&](const auto& entry) { return entry.key() == name; });
  return found != all.end() ? found->value() : proto::MetaGraph::Collection::default_instance();
}

std::vector<proto::CollectedVariable> variables_in(const proto::MetaGraph& meta_graph, std::string_view name) {
  std::vector<proto::CollectedVariable> variables;
  for (const std::string& bytes : collection(meta_graph, name).bytes_list().value())
    require(variables.emplace_back().ParseFromString(bytes), "the collection '{}' is damaged", name);
  return variables;
}

std::string init_op_of(const proto::MetaGraph& meta_graph) {
  for (const auto& signature : meta_graph.signature_def()) {
    for (const auto& output : signature.value().outputs()) {
      if (signature.key() == kInitSignature && output.key() == kInitSignature) return output.value().name();
    }
  }
  for (const std::string_view name : kInitCollections) {
    const auto& nodes = collection(meta_graph, name).node_list().value();
    require(nodes.size() <= 1, "the collection '{}' names {} ops, where a model has one", name, nodes.size());
    if (!nodes.empty()) return nodes[0];
  }
  return {};
}

std::map<std::string, std::string> asset_names_of(const proto::MetaGraph& meta_graph) {
  std::map<std::string, std::string> names;
  for (const auto& asset : meta_graph.asset_file_def()) names[asset.tensor_info().name()] = asset.filename();
  if (!names.empty()) return names;
  for (const auto& packed : collection(meta_graph, "saved_model_assets").any_list().value()) {
    proto::MetaGraph::Asset asset;
    require(asset.ParseFromString(packed.value()), "the list of assets is damaged");
    names[asset.tensor_info().name()] = asset.filename();
  }
  return names;
}

ObjectGraph object_graph_of(const proto::SavedObjects& message) {
  ObjectGraph graph;
  for (const auto& node : message.nodes()) {
    ObjectGraph::Object& object = graph.objects.emplace_back();
    object.is_one_tensor = !node.has_user_object();
    for (const auto& child : node.children()) object.children[child.local_name()] = child.node_id();
  }
  for (const auto& function : message.concrete_functions()) {
    const auto& captures = function.value().bound_inputs();
    graph.captures[function.key()].assign(captures.begin(), captures.end());
  }
  return graph;
}

}  // namespace

LoadInfo read_load_info(const proto::MetaGraph& meta_graph) {
  LoadInfo info{.restore_op = meta_graph.saver_def().restore_op_name(),
                .prefix_tensor = meta_graph.saver_def().filename_tensor_name(),
                .init_op = init_op_of(meta_graph),
                .object_graph = object_graph_of(meta_graph.object_graph_def()),
                .asset_names = asset_names_of(meta_graph)};
  for (const auto& variable : variables_in(meta_graph, "local_variables"))
    info.initializers.push_back(variable.initializer_name());
  for (const std::string& name : collection(meta_graph, "table_initializer").node_list().value())
    info.initializers.push_back(name);
  if (!info.restore_op.empty()) return info;
  for (const auto& variable : variables_in(meta_graph, "variables")) {
    if (!variable.has_save_slice_info_def()) continue;
    const auto& slice = variable.save_slice_info_def();
    const std::string& tensor = variable.variable_name();
    info.partitions[tensor.substr(0, tensor.rfind(':'))] = {slice.full_name(),
                                                            {slice.var_offset().begin(), slice.var_offset().end()},
                                                            {slice.var_shape().begin(), slice.var_shape().end()}};
  }
  return info;
}

void drop_init_ops(proto::MetaGraph& meta_graph) {
  for (auto& entry : *meta_graph.mutable_collection_def()) {
    if (std::ranges::count(kInitCollections, entry.key()) > 0) entry.clear_value();
  }
}

std::map<int, std::string> keys_of_objects(const ObjectGraph& graph, const Checkpoint& checkpoint) {
  if (!checkpoint.contains(kObjectsKey)) return {};
  const Tensor bytes = checkpoint.read(kObjectsKey);
  proto::TrackedObjects tracked;
  require(bytes.size() == 1 && tracked.ParseFromString(*bytes.data<std::string>()),
          "the list of objects in the checkpoint {} is damaged", checkpoint.prefix().string());

  std::map<int, std::string> keys;
  std::vector<bool> is_matched(graph.objects.size());
  for (std::deque pairs{std::pair{0, 0}}; !pairs.empty(); pairs.pop_front()) {
    const auto [own, saved] = pairs.front();
    if (own < 0 || own >= std::ssize(is_matched) || saved < 0 || saved >= tracked.nodes_size() || is_matched[own])
      continue;
    is_matched[own] = true;
    for (const auto& attribute : tracked.nodes(saved).attributes()) {
      if (attribute.name() == "VARIABLE_VALUE") keys[own] = attribute.checkpoint_key();
    }
    const std::map<std::string, int>& children = graph.objects[own].children;
    count_nodes(tracked.nodes(saved).children_size() / kChildrenAsCostlyAsNode);
    for (const auto& child : tracked.nodes(saved).children()) {
      if (const auto found = children.find(child.local_name()); found != children.end())
        pairs.emplace_back(found->second, child.node_id());
    }
  }
  return keys;
}

}  // namespace thaw::tf
