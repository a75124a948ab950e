#pragma once

#include <chrono>
#include <new>
#include <optional>
#include <stdexcept>
#include <stop_token>

#include "core/error.h"
#include "core/spending.h"
#include "thaw/limits.h"

namespace thaw {

/// Ends the governed work as a whole. It is no Error, since those are often caught and put off: a node that cannot be
/// translated or folded may never be needed.
struct Halt : std::runtime_error {
  Halt(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind(kind) {}

  ErrorKind kind;
};

/// When to give up.
struct Stop {
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::stop_token cancellation;
};

/// The account of one load or one session. The work that it governs reports to it through core/spending.h.
class Budget {
 public:
  /// `held` bytes are in use already.
  explicit Budget(const Limits& limits, std::int64_t held = 0);

  std::int64_t held() const { return *ledger_; }

  /// The result of `action`. Memory adds up over the calls, and all else is counted from zero in each.
  template <class Action>
  auto govern(const Action& action, const Stop& stop = {}) {
    const Term term(*this, stop);
    try {
      return action();
    } catch (const Halt& halt) {
      throw Error(halt.kind, halt.what());
    } catch (const std::bad_alloc&) {
      throw Error(ErrorKind::Limit, "out of memory");
    } catch (const std::length_error&) {
      throw Error(ErrorKind::Limit, "out of memory");
    }
  }

  /// One call of govern.
  struct Term {
    Term(const Budget& budget, const Stop& stop);
    Term(const Term&) = delete;
    Term& operator=(const Term&) = delete;
    ~Term();

    const Limits& limits;
    const Ledger& ledger;
    const Stop& stop;
    Term* outer;
    std::int64_t nodes = 0;
    std::int64_t revisits = 0;
    std::int64_t depth = 0;
    std::int64_t loop_steps = 0;
    std::int64_t folded = 0;
    std::int64_t work_since_check = 0;
    bool is_folding = false;
    TextTally* text = nullptr;
  };

 private:
  Limits limits_;
  Ledger ledger_;
};

}  // namespace thaw
