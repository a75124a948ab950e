// A list becomes one tensor, [length, element...]. Sizes that are not known when it is made start at 1, and are
// stretched by the first write. Where the model could tell elements of different shapes apart, they start at 0 instead,
// so that a later write of another shape fails the run.

#include <unordered_map>

#include "export/lower/rules.h"
#include "ops/control.h"
#include "ops/gather.h"
#include "ops/list.h"

namespace thaw::exporting {
namespace {

bool is_list_op(const Node& node) {
  return node.is<ops::ListReserve, ops::ListFromTensor, ops::ListLength, ops::ListResize, ops::ListGet, ops::ListSet,
                 ops::ListScatter, ops::ListConcat, ops::ListSplit>();
}

/// What holds for all the states of one list.
struct Family {
  std::optional<PartialShape> written;
  PartialShape declared;
  bool grows = false;
  bool is_set = false;
  /// Stacking fails unless the elements have one shape; reading them one by one, or joining them, does not.
  bool is_read_singly = false;
  bool is_joined = false;
  bool stays_a_list = false;

  PartialShape element() const { return written.value_or(declared); }
  bool fits_a_tensor() const {
    const PartialShape shape = element();
    if (!shape || stays_a_list) return false;
    const int64_t open_sizes = is_set ? std::ranges::count(*shape, -1) : 0;
    return open_sizes == 0 || (!is_joined && (open_sizes == 1 || !is_read_singly));
  }
};

class Lists {
 public:
  explicit Lists(Graph& graph) {
    connect(graph);
    for (Value* list : lists_) describe(*list, families_[root(list)]);
    for (Value* list : lists_) {
      const Family& family = families_[root(list)];
      if (is_list_op(list->producer())) node_families_[&list->producer()] = &family;
      for (const Use& use : list->uses()) {
        if (is_list_op(*use.node)) node_families_[use.node] = &family;
      }
      if (family.fits_a_tensor()) list->type = Type::of(list->type.list->dtype, ops::joined({-1}, *family.element()));
    }
  }

  void lower(Graph& graph) {
    for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
      Node& node = *position;
      if (node.is_erased()) continue;
      for (const auto& region : node.regions()) lower(*region);
      const auto found = node_families_.find(&node);
      if (found == node_families_.end() || !found->second->fits_a_tensor()) continue;
      Rewriter rewriter(graph, position);
      Exprs in;
      for (Value* input : node.inputs()) in.emplace_back(rewriter, input);
      Values results;
      for (const Expr& result : build(node, in, *found->second)) results.push_back(result.value());
      Rewriter::replace(node, results);
    }
  }

 private:
  const Value* root(const Value* list) {
    while (parents_.at(list) != list) list = parents_.at(list);
    return list;
  }

  void unite(const Values& a, const Values& b) {
    for (size_t i = 0; i < a.size(); ++i) {
      if (a[i]->type.list) parents_[root(a[i])] = root(b[i]);
    }
  }

  void note(const Values& values) {
    for (Value* value : values) {
      if (value->type.list && parents_.emplace(value, value).second) lists_.push_back(value);
    }
  }

  void connect(const Graph& graph) {
    note(graph.inputs());
    for (const Node& node : graph.nodes()) {
      note(node.outputs());
      for (const auto& region : node.regions()) {
        connect(*region);
        unite(region->inputs(), ops::part(node.inputs(), node.as<ops::If>() ? 1 : 0));
        if (node.as<ops::If>() || region == node.regions().back()) unite(node.outputs(), region->outputs());
      }
      if (node.as<ops::While>()) unite(node.outputs(), node.inputs());
      if (node.is<ops::ListSet, ops::ListScatter, ops::ListResize>()) unite(node.outputs(), node.inputs());
    }
  }

  static void describe(const Value& list, Family& family) {
    const Node& node = list.producer();
    const ListType& type = *list.type.list;
    family.grows = family.grows || type.grows;
    family.is_set = family.is_set || node.is<ops::ListSet, ops::ListScatter>();
    family.stays_a_list = family.stays_a_list || node.is<ops::ListSplit, ops::ListZeros, ops::ListAdd, ops::Refusal>();
    if (node.as<ops::ListReserve>()) family.declared = type.element_shape;
    if (node.is<ops::ListSet, ops::ListScatter, ops::ListFromTensor>()) {
      PartialShape shape = node.inputs().back()->type.partial_shape();
      if (shape && !node.as<ops::ListSet>()) shape = ops::part(*shape, 1);
      if (compatible(shape, type.element_shape)) shape = refined(shape, type.element_shape);
      family.written = family.written ? generalized(*family.written, shape) : shape;
    }
    for (const Use& use : list.uses()) {
      const bool is_single = use.node->as<ops::ListGet>() && !use.node->input(1)->type.has_rank(1);
      family.is_read_singly = family.is_read_singly || is_single;
      const bool is_joined = use.node->as<ops::ListConcat>() != nullptr;
      family.is_joined = family.is_joined || is_joined;
      family.stays_a_list =
          family.stays_a_list || (is_joined && use.node->inputs().size() > 2);  // Sizes for each element.
      family.stays_a_list = family.stays_a_list || use.node->is<ops::ListZeros, ops::ListAdd>();
    }
  }

  static Expr reserved(const Exprs& in, DType dtype, const Family& family) {
    const Shape element = *family.element();
    const double placeholder = family.is_read_singly ? 0 : 1;
    Exprs sizes{reshape(as_int64(in[0]), Ints{})};
    const bool has_hint = in[1].type().shape() == Shape{std::ssize(element)};
    for (int64_t axis = 0; axis < std::ssize(element); ++axis) {
      const Expr hint = has_hint ? item(as_int64(in[1]), axis) : in[0].integer(-1);
      sizes.push_back(element[axis] >= 0 ? in[0].integer(element[axis]) : select(less(hint, 0), placeholder, hint));
    }
    return broadcast_to(in[0].with(Tensor(dtype, {})), stack(sizes));
  }

  static Expr at_least(Expr list, Expr length) { return padded_after(list, 0, larger(length - dim_of(list, 0), 0)); }

  static Expr with_rows(Expr list, Expr indices, Expr rows, const Family& family) {
    indices = as_int64(indices);
    if (family.grows) list = at_least(list, reduce(R::Max, indices, {0}) + 1);
    const Shape element = *family.element();
    const int64_t open_axis = std::ranges::find(element, -1) - element.begin() + 1;
    if (open_axis <= std::ssize(element)) {
      const Expr shape = ops::concat({slice(shape_of(list), 0, 1), slice(shape_of(rows), 1)}, 0);
      const Expr lacking = select(equal(dim_of(list, open_axis), 0), dim_of(rows, open_axis), 0);
      list = family.is_read_singly ? reshape(padded_after(list, open_axis, lacking), shape) : broadcast_to(list, shape);
    }
    return emit(ops::ScatterNd{}, {list, expand_dims(indices, 1), rows});
  }

  static Exprs build(const Node& node, const Exprs& in, const Family& family) {
    const Expr& list = in[0];
    if (const auto* op = node.as<ops::ListReserve>()) return {reserved(in, op->dtype, family)};
    if (node.as<ops::ListFromTensor>()) return {list};
    if (node.as<ops::ListLength>()) return {as_int32(dim_of(list, 0))};
    if (node.as<ops::ListGet>()) return {gather(list, in[1])};
    if (node.as<ops::ListSet>()) return {with_rows(list, reshape(in[1], Ints{1}), expand_dims(in[2], 0), family)};
    if (node.as<ops::ListScatter>()) return {with_rows(list, in[1], in[2], family)};
    if (node.as<ops::ListResize>()) return {gather(at_least(list, as_int64(in[1])), range_to(in[1]))};
    const Expr shape = shape_of(list);  // What is left is ListConcat.
    return {reshape(list, ops::concat({slice(shape, 0, 1) * item(shape, 1), slice(shape, 2)}, 0)),
            broadcast_to(item(shape, 1), slice(shape, 0, 1))};
  }

  Values lists_;
  std::unordered_map<const Value*, const Value*> parents_;
  std::unordered_map<const Value*, Family> families_;
  std::unordered_map<const Node*, const Family*> node_families_;
};

// Lists that start out equal were merged, but may come to hold different shapes.
void give_each_reader_its_own_list(Graph& graph) {
  for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
    while (position->as<ops::ListReserve>() && position->output()->uses().size() > 1) {
      const Use use = position->output()->uses().back();
      use.node->set_input(use.input, Rewriter(graph, position).emit(position->op(), position->inputs()));
    }
  }
}

}  // namespace

void lower_lists(Graph& graph) {
  for_each_graph(graph, give_each_reader_its_own_list);
  Lists(graph).lower(graph);
}

}  // namespace thaw::exporting
