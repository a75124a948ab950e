#include "ops/ctc_loss.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/spending.h"
#include "ops/ctc.h"
#include "ops/ragged.h"
#include "ops/rules.h"

namespace thaw::ops {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();

/// [step][class or state]
using Logs = std::vector<std::vector<double>>;

std::vector<double> log_softmax(std::span<const double> logits) {
  double total = kNever;
  for (const double logit : logits) total = log_sum(total, logit);
  std::vector<double> logs(logits.begin(), logits.end());
  for (double& log : logs) log -= total;
  return logs;
}

/// The states of a path: the labels, with a blank before and after each.
Ints states_of(const CtcLoss& op, std::span<const int64_t> labels, int64_t classes) {
  const int64_t blank = op.blank_is_first ? 0 : classes - 1;
  // Labels from the blank on pad the end.
  while (!op.blank_is_first && !labels.empty() && labels.back() >= blank) labels = labels.first(labels.size() - 1);
  Ints states{blank};
  for (size_t i = 0; i < labels.size(); ++i) {
    require(labels[i] >= 0 && labels[i] < classes && labels[i] != blank, "{} is no label among {} classes", labels[i],
            classes);
    if (!op.collapses_labels || i == 0 || labels[i] != labels[i - 1]) states.insert(states.end(), {labels[i], blank});
  }
  return states;
}

/// For each step and state, the log probability of the paths that get there, without that step's own class.
Logs arrivals(const Logs& logs, const Ints& states, bool merges_repeats) {
  const int64_t count = std::ssize(states);
  Logs arrival(logs.size(), std::vector(count, kNever));
  std::fill_n(arrival[0].begin(), std::min<int64_t>(count, 2), 0);
  for (size_t step = 1; step < logs.size(); ++step) {
    count_work(count);
    const auto from = [&](int64_t state) {
      return state < 0 ? kNever : arrival[step - 1][state] + logs[step - 1][states[state]];
    };
    for (int64_t state = 0; state < count; ++state) {
      const bool is_blank = state % 2 == 0;
      const bool may_skip_blank = !is_blank && state > 1 && (!merges_repeats || states[state] != states[state - 2]);
      arrival[step][state] = log_sum(log_sum(merges_repeats || is_blank ? from(state) : kNever, from(state - 1)),
                                     may_skip_blank ? from(state - 2) : kNever);
    }
  }
  return arrival;
}

/// Gives the loss, and turns the log probabilities into its derivatives.
double loss_of(Logs& logs, const Ints& states, bool merges_repeats) {
  const Logs forward = arrivals(logs, states, merges_repeats);
  const Logs backward = arrivals({logs.rbegin(), logs.rend()}, {states.rbegin(), states.rend()}, merges_repeats);
  const auto through = [&](size_t step, size_t state) {
    return forward[step][state] + logs[step][states[state]] +
           backward[logs.size() - 1 - step][states.size() - 1 - state];
  };
  double total = kNever;
  for (size_t state = 0; state < states.size(); ++state) total = log_sum(total, through(0, state));
  for (size_t step = 0; step < logs.size(); ++step) {
    std::vector<double> derivatives(logs[step].size());
    std::ranges::transform(logs[step], derivatives.begin(), [](double log) { return std::exp(log); });
    for (size_t state = 0; total != kNever && state < states.size(); ++state)
      derivatives[states[state]] -= std::exp(through(step, state) - total);
    logs[step] = std::move(derivatives);
  }
  return -total;
}

}  // namespace

OutputTypes CtcLoss::infer(const Operands& in) {
  const Dims logits = in[0].dims_of_rank(3);
  require(is_float(in[0].dtype) && logits[2] != 0, "{} are no logits", in[0]);
  const Dim batch = agreed(logits[1], in[3].dims_of_rank(1)[0], "the batch size");
  agreed(batch + 1, in[1].dims_of_rank(1)[0], "the labels' splits");
  return {{in[0].dtype, Dims{batch}}, {in[0].dtype, logits}};
}

void CtcLoss::evaluate(Inputs in, Outputs out) const {
  const int64_t batch = in[0].shape()[1];
  const int64_t classes = in[0].shape()[2];
  const Tensor logits = converted(in[0], DType::Float64);
  const Ints splits = to_ints(in[1]);
  const Ints labels = to_ints(in[2]);
  const Ints lengths = to_ints(in[3]);
  check_splits(splits, std::ssize(labels));
  Tensor losses(DType::Float64, {batch});
  Tensor derivatives(DType::Float64, in[0].shape());
  for (int64_t example = 0; example < batch; ++example) {
    const int64_t steps = lengths[example];
    require(steps >= 0 && steps <= in[0].shape()[0], "a sequence cannot have {} steps", steps);
    const auto own = std::span(labels).subspan(splits[example], splits[example + 1] - splits[example]);
    if (steps == 0 || (skips_long_labels && std::ssize(own) > steps)) continue;
    require(std::ssize(own) <= steps, "example {} has {} labels, but only {} steps", example, own.size(), steps);
    const Ints states = states_of(*this, own, classes);
    require_room(2 * sizeof(double) * element_count(Shape{steps, std::ssize(states) + classes}));

    const auto at = [&](int64_t step) { return (step * batch + example) * classes; };
    Logs logs;
    for (int64_t step = 0; step < steps; ++step)
      logs.push_back(log_softmax(logits.values<double>().subspan(at(step), classes)));
    losses.data<double>()[example] = loss_of(logs, states, merges_repeats);
    for (int64_t step = 0; step < steps; ++step) std::ranges::copy(logs[step], derivatives.data<double>() + at(step));
  }
  convert(losses, out[0]);
  convert(derivatives, out[1]);
}

}  // namespace thaw::ops
