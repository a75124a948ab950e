#include "ops/ctc.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <map>

#include "core/work_meter.h"

namespace thaw::ops {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

OutputTypes decoded_types(const Operands& in, int64_t paths) {
  const Dims logits = in[0].dims_of_rank(3);
  require(!conflict(logits[1], in[1].dims_of_rank(1)[0]) && logits[2] != 0, "{} are not the lengths of the logits {}",
          in[1], in[0]);
  OutputTypes types(3 * paths, {DType::Int64, Dims{2}});
  for (int64_t path = 0; path < paths; ++path) {
    const Dim count = Dim::unknown();
    types[path].dims = Dims{count, 2};
    types[paths + path].dims = Dims{count};
  }
  types.push_back({in[0].dtype, Dims{logits[1], paths}});
  return types;
}

using Step = std::span<const double>;

/// The logits of each step of one sequence.
std::vector<Step> steps_of(const Tensor& logits, const Tensor& lengths, int64_t sequence) {
  const Shape& shape = logits.shape();
  const int64_t length = lengths.data<int32_t>()[sequence];
  require(length <= shape[0], "a length of {} exceeds the {} steps", length, shape[0]);
  std::vector<Step> steps(std::max<int64_t>(length, 0));
  for (int64_t time = 0; time < length; ++time) {
    steps[time] = logits.values<double>().subspan((time * shape[1] + sequence) * shape[2], shape[2]);
  }
  return steps;
}

void store_path(const std::vector<Ints>& sequences, int64_t path, Outputs out) {
  Ints indices;
  Ints values;
  int64_t longest = 0;
  for (int64_t row = 0; row < std::ssize(sequences); ++row) {
    for (int64_t i = 0; i < std::ssize(sequences[row]); ++i) indices.insert(indices.end(), {row, i});
    values.insert(values.end(), sequences[row].begin(), sequences[row].end());
    longest = std::max(longest, std::ssize(sequences[row]));
  }
  const size_t paths = out.size() / 3;
  out[path] = Tensor({std::ssize(values), 2}, indices);
  out[paths + path] = vector_tensor(values);
  convert(vector_tensor(Ints{std::ssize(sequences), longest}), out[2 * paths + path]);
}

/// The log probability of a prefix, and its parts by what the last step emitted.
struct Odds {
  double total = kImpossible;
  double blank = kImpossible;
  double label = kImpossible;
};

/// A node in the tree of label sequences.
struct Prefix {
  Prefix* parent = nullptr;
  int64_t label = -1;
  Odds before;
  Odds now;
  std::map<int64_t, Prefix*> children;

  bool in_beam() const { return now.total != kImpossible; }
  /// The same label again needs a blank in between.
  double odds_to_append(int64_t next) const { return next == label ? before.blank : before.total; }
};

bool likelier(const Prefix* a, const Prefix* b) { return a->now.total > b->now.total; }

class Beam {
 public:
  explicit Beam(int64_t width) : width_(width), beam_{&tree_.emplace_back()} { tree_[0].now = {0, 0, kImpossible}; }

  void advance(Step logits) {
    double norm = kImpossible;
    for (const double logit : logits) norm = log_sum(norm, logit);
    require(std::isfinite(norm), "the logits are not finite");

    const std::vector<Prefix*> old = ranked();
    for (Prefix* prefix : old) prefix->before = prefix->now;
    for (Prefix* prefix : old) {
      meter_.count();
      Odds& now = prefix->now;
      if (const Prefix* parent = prefix->parent) {
        if (parent->in_beam()) now.label = log_sum(now.label, parent->odds_to_append(prefix->label));
        now.label += logits[prefix->label] - norm;
      }
      now.blank = prefix->before.total + logits.back() - norm;
      now.total = log_sum(now.blank, now.label);
    }
    std::ranges::make_heap(beam_, meter_.counting(likelier));
    for (Prefix* prefix : old) {
      if (!would_enter(prefix->before.total)) continue;
      count_work(kWorkOfLabel * std::ssize(logits));
      require_room((tree_.size() + logits.size()) * 2 * sizeof(Prefix));
      for (int64_t label = 0; label + 1 < std::ssize(logits); ++label) grow(*prefix, label, logits[label] - norm);
    }
  }

  std::vector<Prefix*> ranked() {
    std::vector<Prefix*> prefixes = beam_;
    std::ranges::stable_sort(prefixes, meter_.counting(likelier));
    return prefixes;
  }

 private:
  static constexpr int64_t kWorkOfLabel = 64;

  bool is_full() const { return std::ssize(beam_) == width_; }
  bool would_enter(double total) const { return total > (is_full() ? beam_.front()->now.total : kImpossible); }

  void grow(Prefix& prefix, int64_t label, double odds) {
    const auto known = prefix.children.find(label);
    Prefix* child = known == prefix.children.end() ? nullptr : known->second;
    if (child && child->in_beam()) return;
    const double total = odds + prefix.odds_to_append(label);
    if (!would_enter(total)) {
      if (child) child->before = {};
      return;
    }
    if (!child) child = prefix.children[label] = &tree_.emplace_back(Prefix{&prefix, label});
    if (is_full()) {
      std::ranges::pop_heap(beam_, likelier);
      beam_.back()->now = {};
      beam_.pop_back();
    }
    child->now = {total, kImpossible, total};
    beam_.push_back(child);
    std::ranges::push_heap(beam_, likelier);
  }

  int64_t width_;
  std::deque<Prefix> tree_;
  std::vector<Prefix*> beam_;  // A heap, with the least likely in front.
  WorkMeter meter_;
};

}  // namespace

double log_sum(double a, double b) {
  if (a == kImpossible || b == kImpossible) return std::max(a, b);
  return std::max(a, b) + std::log1p(std::exp(-std::fabs(a - b)));
}

OutputTypes CtcGreedyDecode::infer(const Operands& in) { return decoded_types(in, 1); }

void CtcGreedyDecode::evaluate(Inputs in, Outputs out) const {
  const Tensor logits = converted(in[0], DType::Float64);
  const int64_t classes = logits.shape()[2];
  require(blank >= -classes && blank < classes, "the blank {} is none of the {} classes", blank, classes);
  std::vector<Ints> sequences(in[1].size());
  std::vector<double> costs(sequences.size());
  for (size_t row = 0; row < sequences.size(); ++row) {
    int64_t previous = -1;
    for (const Step step : steps_of(logits, in[1], row)) {
      const int64_t best = std::ranges::max_element(step) - step.begin();
      costs[row] -= step[best];
      if (best != (blank + classes) % classes && (!merge_repeated || best != previous)) sequences[row].push_back(best);
      previous = best;
    }
  }
  store_path(sequences, 0, out);
  convert(vector_tensor(costs), out.back());
}

OutputTypes CtcBeamSearch::infer(const Operands& in) const {
  constexpr int64_t kMostPaths = 1 << 16;
  require(paths >= 1 && paths <= std::min(width, kMostPaths), "a beam of {} cannot give {} paths", width, paths);
  return decoded_types(in, paths);
}

void CtcBeamSearch::evaluate(Inputs in, Outputs out) const {
  const Tensor logits = converted(in[0], DType::Float64);
  std::vector<std::vector<Ints>> sequences(paths, std::vector<Ints>(in[1].size()));
  std::vector<double> odds;
  for (int64_t row = 0; row < in[1].size(); ++row) {
    Beam beam(width);
    for (const Step step : steps_of(logits, in[1], row)) beam.advance(step);
    const std::vector<Prefix*> best = beam.ranked();
    require(std::ssize(best) >= paths, "a sequence has {} paths, not the {} asked for", best.size(), paths);
    for (int64_t path = 0; path < paths; ++path) {
      odds.push_back(best[path]->now.total);
      Ints& labels = sequences[path][row];
      for (const Prefix* prefix = best[path]; prefix->parent; prefix = prefix->parent) {
        if (!merge_repeated || prefix->label != prefix->parent->label) labels.push_back(prefix->label);
      }
      std::ranges::reverse(labels);
    }
  }
  for (int64_t path = 0; path < paths; ++path) store_path(sequences[path], path, out);
  convert(vector_tensor(odds), out.back());
}

}  // namespace thaw::ops
