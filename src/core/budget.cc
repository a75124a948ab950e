#include "core/budget.h"

#include <limits>
#include <utility>

#include "core/limits.h"
#include "core/out_of_memory.h"

namespace thaw {
namespace {

using std::int64_t;

Budget::Term*& current() {
  thread_local Budget::Term* term = nullptr;
  return term;
}

std::string above(std::string_view what, std::string_view limit, int64_t value) {
  return text("{}. The limit is {}={}; raise it if you trust the model", what, limit, value);
}

/// Adds to a count, and tells whether it is still within the limit.
bool add_within(int64_t& count, int64_t more, int64_t limit) {
  if (__builtin_add_overflow(count, more, &count)) count = std::numeric_limits<int64_t>::max();
  return count <= limit;
}

/// Work that is part of other work, as a run is of verifying, also ends with that.
template <class Test>
bool any_stop(const Test& test) {
  for (const Budget::Term* term = current(); term != nullptr; term = term->outer) {
    if (test(term->stop)) return true;
  }
  return false;
}

bool is_cancelled(const Stop& stop) { return stop.cancellation.stop_requested(); }
bool is_late(const Stop& stop) { return stop.deadline && std::chrono::steady_clock::now() >= *stop.deadline; }

void require_memory(const Budget::Term& term, size_t bytes) {
  // No process is given less, and finding out how much it has would take a small model's whole load time.
  constexpr int64_t kAlwaysThere = 64 << 20;
  int64_t total = *term.ledger;
  require(std::in_range<int64_t>(bytes), ErrorKind::Limit, "out of memory: cannot allocate {} bytes", bytes);
  const int64_t stated = term.limits.memory_bytes;
  if (add_within(total, static_cast<int64_t>(bytes), stated > 0 ? stated : kAlwaysThere)) return;
  const int64_t limit = stated > 0 ? stated : usable_memory() / 10 * 9;
  if (total > limit)
    throw Error(ErrorKind::Limit, above(text("the tensors need {} bytes of memory", total), "memory_bytes", limit));
}

}  // namespace

Budget::Budget(const Limits& limits, int64_t held)
    : limits_(limits), ledger_(std::make_shared<std::atomic<int64_t>>(held)) {
  check_limits(limits);
}

Budget::Term::Term(const Budget& budget, const Stop& stop)
    : limits(budget.limits_), ledger(budget.ledger_), stop(stop), outer(std::exchange(current(), this)) {}

Budget::Term::~Term() { current() = outer; }

bool fits_tensor_limit(int64_t bytes) { return current() == nullptr || bytes <= current()->limits.tensor_bytes; }

void refuse_tensor(std::string_view what, int64_t bytes) {
  throw Error(ErrorKind::Limit,
              above(text("{} is too large, at {} bytes", what, bytes), "tensor_bytes", current()->limits.tensor_bytes));
}

void out_of_memory(size_t bytes) {
  const std::string message = text("out of memory: cannot allocate {} bytes", bytes);
  if (current()) throw Halt(ErrorKind::Limit, message);
  throw Error(ErrorKind::Limit, message);
}

void require_room(size_t bytes) {
  if (current() == nullptr) return;
  if (std::in_range<int64_t>(bytes) && !fits_tensor_limit(static_cast<int64_t>(bytes)))
    refuse_tensor("the data", static_cast<int64_t>(bytes));
  require_memory(*current(), bytes);
}

Charge::Charge(size_t bytes) : bytes_(static_cast<int64_t>(bytes)) {
  const Budget::Term* term = current();
  if (term == nullptr) return;
  require_memory(*term, bytes);
  ledger_ = term->ledger;
  *ledger_ += bytes_;
}

TextTally::TextTally() : outer_(current() ? std::exchange(current()->text, this) : nullptr) {}

TextTally::~TextTally() {
  if (current()) current()->text = outer_;
}

void count_text(size_t bytes) {
  if (current() == nullptr || current()->text == nullptr) return;
  require_room(current()->text->bytes += bytes);
  count_work(static_cast<int64_t>(bytes));
}

void count_nodes(int64_t count) {
  Budget::Term* term = current();
  if (term && !add_within(term->nodes, count, term->limits.nodes))
    throw Halt(ErrorKind::Limit,
               above("the model has too many nodes, once its calls are inlined", "nodes", term->limits.nodes));
}

void count_revisit() {
  constexpr int64_t kRevisitsOfNode = 10;
  Budget::Term* term = current();
  throw_if_stopped();
  if (term && ++term->revisits / kRevisitsOfNode > term->limits.nodes)
    throw Halt(ErrorKind::Limit,
               above("the model's nested loops have too many nodes to analyse", "nodes", term->limits.nodes));
}

void count_loop_step() {
  Budget::Term* term = current();
  if (term && ++term->loop_steps > term->limits.loop_steps)
    throw Error(ErrorKind::Limit,
                above("the loop may be endless, as it takes too many steps", "loop_steps", term->limits.loop_steps));
}

void count_work(int64_t operations) {
  constexpr int64_t kWorkBetweenChecks = 1 << 16;
  Budget::Term* term = current();
  if (term == nullptr) return;
  if (term->is_folding && !add_within(term->folded, operations, term->limits.folding))
    throw Error(ErrorKind::Limit,
                above("there is too much to compute ahead of a run", "folding", term->limits.folding));
  if (add_within(term->work_since_check, operations, kWorkBetweenChecks)) return;
  term->work_since_check = 0;
  throw_if_stopped();
}

bool may_be_stopped() {
  return any_stop([](const Stop& stop) { return stop.deadline || stop.cancellation.stop_possible(); });
}

bool is_stopped() { return any_stop(is_cancelled) || any_stop(is_late); }

void throw_if_stopped() {
  if (any_stop(is_cancelled)) throw Halt(ErrorKind::Stopped, "the run was cancelled");
  if (any_stop(is_late)) throw Halt(ErrorKind::Stopped, "the run passed its deadline");
}

void require_nesting(int64_t levels) {
  const Budget::Term* term = current();
  if (term && term->depth + levels > term->limits.nesting)
    throw Halt(ErrorKind::Limit,
               above("calls, branches and loops are nested too deeply", "nesting", term->limits.nesting));
}

Nesting::Nesting() {
  require_nesting(0);  // The outermost level is the model itself.
  if (current()) ++current()->depth;
}

Nesting::~Nesting() {
  if (current()) --current()->depth;
}

Folding::Folding() : was_folding_(current() && std::exchange(current()->is_folding, true)) {}

Folding::~Folding() {
  if (current()) current()->is_folding = was_folding_;
}

}  // namespace thaw
