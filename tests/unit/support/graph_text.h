#pragma once

#include <memory>
#include <string_view>

#include "graph/graph.h"

namespace thaw {

/// Reads what to_string(Graph) writes, for the ops that op_text.cc lists. It infers the nodes' types itself.
///
///     input x : float32[n,?,?,3]                          # A letter stands for one size wherever it appears.
///     %0 = Conv<strides=[2,2] same>(x, float32[3,3,3,8])  # Such a constant holds random numbers.
///     %1 = Mul(%0, float32[8]{1})                         # Braces hold every element, or one that fills it.
///     %2 = ReduceMean<keep>(%1, [1,2])                    # The printer leaves some attributes out, as it does this.
///     return %2
///
/// `1` and `[[1,2],[3,4]]` are int64, `1.0` is float32, and `true` is bool. Each region follows its node in braces, and
/// lists its own inputs. A semicolon ends a line too.
std::unique_ptr<Graph> parse_graph(std::string_view source);

}  // namespace thaw
