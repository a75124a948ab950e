#pragma once

#include <exception>

#include "core/budget.h"
#include "graph/graph.h"
#include "thaw/custom_op.h"

namespace thaw::frontends {

/// What a user's function throws reaches the caller of thaw as an Error, under the node's name.
template <class Function>
auto guarded(const Function& function) {
  try {
    return function();
  } catch (const Error&) {
    throw;
  } catch (const Halt&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(error.what());
  }
}

/// The op that runs a user's definition on inputs such as these.
Op custom_op_for(const std::string& op_type, const CustomOp& definition, const Attributes& attributes,
                 const Values& inputs);

}  // namespace thaw::frontends
