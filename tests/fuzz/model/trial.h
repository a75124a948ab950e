#pragma once

#include "frontends/tensorflow/formats/graph.pb.h"

// An input of the model fuzzer is a meta graph with one node more, of the op _Run, which says how to run it. That
// node's inputs are the fetches, its attributes are the feeds, and its name is the checkpoint among the cases.
namespace thaw::fuzz {

/// The _Run node, which is added if there is none.
inline tf::proto::Node& run_node(tf::proto::Graph& graph) {
  for (tf::proto::Node& node : *graph.mutable_node()) {
    if (node.op() == "_Run") return node;
  }
  tf::proto::Node& added = *graph.add_node();
  added.set_op("_Run");
  return added;
}

}  // namespace thaw::fuzz
