#pragma once

#include <set>
#include <span>

#include "graph.h"

namespace thaw::capi {

/// What TensorFlow would run for some operations, as far as a session must treat it specially.
struct Reach {
  /// It looks through their inputs and their functions, and stops at what is fed. It takes the graph's mutex.
  Reach(NodeGraph& graph, std::span<const TF_Operation* const> roots, std::span<const TF_Output> fed);

  /// Their ids, so that the order is the graph's.
  std::set<size_t> variables;
  /// The places in `fed` of the tensors that it reads.
  std::set<size_t> feeds;
  /// Those that fill a table, themselves or in a function.
  std::vector<const TF_Operation*> table_initializers;
  bool has_mutable_table = false;
  bool reads_checkpoint = false;
  /// The type of an op that writes a file, if there is one.
  std::string file_writer;
};

}  // namespace thaw::capi
