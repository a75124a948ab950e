#include "ops/formatting.h"

#include <cmath>
#include <functional>
#include <limits>

#include "core/spending.h"
#include "ops/strings.h"

namespace thaw::ops {
namespace {

constexpr auto kAllTypes = kNumbers | kBool | Types<std::string>{};

/// `sign` is how many of the first characters stay ahead of any zeros.
std::string padded(std::string word, const AsString& op, std::optional<size_t> sign = std::nullopt) {
  const size_t gap = std::max<int64_t>(op.width - std::ssize(word), 0);
  if (op.flag == '0' && sign) return word.insert(*sign, gap, '0');
  return word.insert(op.flag == '-' ? word.size() : 0, gap, ' ');
}

std::string signed_and_padded(std::string number, const AsString& op, bool is_finite = true) {
  if ((op.flag == '+' || op.flag == ' ') && !number.starts_with('-')) number.insert(0, 1, op.flag);
  return is_finite ? padded(number, op, number.starts_with('-') ? 1 : 0) : padded(number, op);
}

/// printf's %#g. fmt's own adds a zero where the point comes last.
std::string with_all_digits(double number, int64_t digits) {
  const std::string scientific = text("{:#.{}e}", number, digits - 1);
  const auto exponent = parse_number<int64_t>(scientific.substr(scientific.find('e') + 1));
  return exponent < -4 || exponent >= digits ? scientific : text("{:#.{}f}", number, digits - 1 - exponent);
}

std::string as_string(double number, const AsString& op) {
  const int64_t precision = op.precision < 0 ? 6 : op.precision;
  if (op.flag == '#' && op.notation == 'g' && std::isfinite(number))
    return signed_and_padded(with_all_digits(number, std::max<int64_t>(precision, 1)), op);
  const std::string pattern = text("{{:{}.{}{}}}", op.flag == '#' ? "#" : "", precision, op.notation);
  return signed_and_padded(text(fmt::runtime(pattern), number), op, std::isfinite(number));
}

template <class T>
std::string element_as_string(const T& element, const AsString& op) {
  if constexpr (std::is_same_v<T, std::string>) {
    return op.width > 0 ? padded(element.substr(0, op.precision), op) : element;
  } else if constexpr (std::is_same_v<T, bool>) {
    return element ? "true" : "false";
  } else if constexpr (kIsComplex<T>) {
    return text("({},{})", as_string(element.real(), op), as_string(element.imag(), op));
  } else if constexpr (std::is_floating_point_v<T>) {
    return as_string(element, op);
  } else if constexpr (std::is_signed_v<T>) {
    return signed_and_padded(std::to_string(element), op);
  } else {
    return padded(std::to_string(element), op, 0);
  }
}

std::string quoted_as_in_c(std::string_view bytes) {
  constexpr std::string_view kEscaped = "\n\r\t\"'\\";
  constexpr std::string_view kLetters = "nrt\"'\\";
  std::string quoted = "\"";
  for (const char byte : bytes) {
    const auto code = static_cast<unsigned char>(byte);
    if (const size_t found = kEscaped.find(byte); found != std::string_view::npos) {
      quoted += {'\\', kLetters[found]};
    } else if (code < 0x20 || code == 0x7F) {
      quoted += text("\\{:03o}", code);
    } else {
      quoted += byte;
    }
  }
  return quoted + '"';
}

template <class T>
std::string element_in_summary(const T& element) {
  if constexpr (std::is_same_v<T, std::string>) {
    return quoted_as_in_c(element);
  } else if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(element)) return std::signbit(element) ? "-nan" : "nan";
    const std::string brief = text("{:.{}g}", element, std::numeric_limits<T>::digits10);
    return parse_number<T>(brief) == element ? brief : text("{:.{}g}", element, std::numeric_limits<T>::max_digits10);
  } else {
    return std::to_string(element);
  }
}

/// Nested brackets, with an ellipsis for the middle of a long axis.
class Summary {
 public:
  Summary(const Shape& shape, int64_t edge, std::function<std::string(int64_t)> element)
      : shape_(shape), edge_(edge), element_(std::move(element)) {}

  std::string written() && {
    write_block(0, 0);
    return std::move(text_);
  }

 private:
  void write(std::string_view part) {
    count_text(part.size());
    text_ += part;
  }

  void write_block(size_t axis, int64_t block) {
    if (axis == shape_.size()) return write(element_(block));
    const size_t inner = shape_.size() - axis - 1;
    const std::string gap = inner == 0 ? " " : std::string(inner, '\n') + std::string(axis + 1, ' ');
    const int64_t size = shape_[axis];
    write("[");
    for (int64_t i = 0; i < size; ++i) {
      const bool is_left_out = i == edge_ && size > 2 * edge_;
      if (i > 0 || is_left_out) write(gap);
      if (is_left_out) {
        write("...");
        i = size - edge_ - 1;
      } else {
        write_block(axis + 1, block * size + i);
      }
    }
    write("]");
  }

  const Shape& shape_;
  int64_t edge_;
  std::function<std::string(int64_t)> element_;
  std::string text_;
};

}  // namespace

OutputTypes AsString::infer(const Operands& in) const {
  constexpr int64_t kLongest = 4096;
  require(width <= kLongest && precision <= kLongest, "the width {} or the precision {} is too large", width,
          precision);
  return {in[0].with_dtype(DType::String)};
}

void AsString::evaluate(Inputs in, Outputs out) const {
  dispatch(kAllTypes, in[0].dtype(), [&]<class T>() {
    std::ranges::transform(in[0].values<T>(), out[0].data<std::string>(), [&](const T& element) {
      std::string word = element_as_string(element, *this);
      count_text(word.size());
      return word;
    });
  });
}

void Summarize::evaluate(Inputs in, Outputs out) const {
  const Tensor& x = in[0];
  std::function<std::string(int64_t)> element;
  dispatch(kReals | kBool | Types<std::string>{}, x.dtype(),
           [&]<class T>() { element = [all = x.data<T>()](int64_t i) { return element_in_summary(all[i]); }; });
  *out[0].data<std::string>() = Summary(x.shape(), edge < 0 ? x.size() : std::min(edge, x.size()), element).written();
}

}  // namespace thaw::ops
