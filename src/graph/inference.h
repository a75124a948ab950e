#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace thaw {

/// Applies the shape rule, and tracks the elements of small integer results. Those that turn out to be all numbers
/// make the type constant.
OutputTypes infer_types(const Op& op, const Operands& operands);

/// Infers a node's types again from those of its inputs. The error names the node.
void refresh_types(Node& node);

/// The same for a node that may never run, such as one in a branch. If its inputs do not fit, its shapes become
/// unknown, so that the error is left to a run that gets there, and the result is false.
bool try_refresh_types(Node& node);

/// Gives a region's inputs these types, and infers all that follows.
void refresh_region(Graph& region, const std::vector<Type>& input_types);

/// The outputs of an op whose inputs are all constant. Absent where it fails, or would take much more memory.
std::optional<std::vector<Tensor>> fold(const Op& op, const Values& inputs, const OutputTypes& types);

/// For the handler that has caught `error`: throws it on, under the name of the node that it concerns.
[[noreturn]] void rethrow_at(const Node& node, Error& error);

/// For a pattern that computes a constant itself: whether the limit on folding has this many elements left.
bool may_fold(int64_t elements);

}  // namespace thaw
