#include "frontends/keras/hdf5/reader.h"

#include <algorithm>

#include "core/error.h"

namespace thaw::keras::hdf5 {

void expect(bool condition, std::string_view part) { require(condition, "the HDF5 file is damaged in {}", part); }

std::string_view Fields::take(uint64_t count) {
  expect(count <= left(), "a record, which ends too early");
  position_ += count;
  return std::string_view(bytes_).substr(position_ - count, count);
}

Fields& Fields::skip(uint64_t count) {
  take(count);
  return *this;
}

Fields& Fields::signature(std::string_view expected) {
  require(take(4) == expected, "the HDF5 file is damaged where a {} record should be", expected);
  return *this;
}

uint64_t Fields::number(uint64_t bytes) {
  expect(bytes <= sizeof(uint64_t), "the width of a number");
  uint64_t value = 0;
  take(bytes).copy(reinterpret_cast<char*>(&value), bytes);
  return value;
}

Address Fields::address() {
  const Address value = number(widths_.address);
  return value == kNoAddress >> (64 - 8 * widths_.address) ? kNoAddress : value;
}

Reader::Reader(Bytes bytes, Widths widths)
    : bytes_(std::move(bytes)), widths_(widths), allowance_((1U << 20U) + 16 * bytes_.size()) {}

Fields Reader::at(Address address, uint64_t count) {
  // A read costs a call to the system, however small it is.
  constexpr uint64_t kLeastCost = 64;
  Fields fields(bytes_.read(address, count), widths_);
  const uint64_t cost = std::max(count, kLeastCost);
  expect(cost <= allowance_, "its structure, which leads in circles");
  allowance_ -= cost;
  return fields;
}

Fields Reader::at_most(Address address, uint64_t count) {
  return at(address, std::min(count, bytes_.size() - std::min(address, bytes_.size())));
}

}  // namespace thaw::keras::hdf5
