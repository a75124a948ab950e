#pragma once

#include <map>
#include <vector>

#include "frontends/tensorflow/control_flow/guards.h"

namespace thaw::tf {

/// Which Merges make one If: those whose branches share work. Others stay apart even on one predicate, as a model's
/// layers may each switch on its training flag and read each other.
class MergeGroups {
 public:
  MergeGroups(const Body& body, const Guards& guards);

  /// In ascending order. Only for a Merge with several live inputs.
  const std::vector<size_t>& group_of(size_t merge) const { return members_.at(leaders_.at(merge)); }

 private:
  size_t leader(size_t merge);

  std::map<size_t, size_t> leaders_;
  std::map<size_t, std::vector<size_t>> members_;
};

}  // namespace thaw::tf
