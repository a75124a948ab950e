#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string>

#include "trial.h"

namespace thaw::fuzz {

/// Changes a graph so that it still parses, and often still runs.
class Mutator {
 public:
  Mutator(tf::proto::Graph& graph, unsigned seed) : graph_(graph), random_(seed) {}

  void mutate();
  /// Adds the other graph, and feeds one of its inputs from this one.
  void graft(tf::proto::Graph other);

 private:
  using Nodes = google::protobuf::RepeatedPtrField<tf::proto::Node>;

  int below(int count) { return static_cast<int>(random_() % count); }
  template <class Items>
  auto pick(const Items& items) {
    return *(std::begin(items) + below(static_cast<int>(std::size(items))));
  }
  std::int64_t odd_integer(std::int64_t old);
  std::int64_t odd_size(std::int64_t old);
  float odd_float();
  tf::proto::DataType any_dtype();
  std::string any_tensor(const Nodes& nodes);

  void change_inputs(tf::proto::Node& node, const Nodes& nodes);
  void change_attribute(tf::proto::Node& node);
  void change_value(tf::proto::AttrValue& value);
  void change_list(tf::proto::AttrValue::List& list);
  void change_shape(tf::proto::TensorShape& shape);
  void change_tensor(tf::proto::Tensor& tensor);
  void change_size_everywhere();
  void change_dtype_everywhere();
  void swap_feed_and_constant(tf::proto::Node& node);
  void insert_before(tf::proto::Node& node, Nodes& nodes);

  tf::proto::Graph& graph_;
  std::mt19937 random_;
};

}  // namespace thaw::fuzz
