#pragma once

// The lowest level of the HDF5 reader: bounded access to the file, and the fields of its records.

#include <cstdint>
#include <string>
#include <string_view>

#include "frontends/keras/formats/bytes.h"

namespace thaw::keras::hdf5 {

using std::uint64_t;
using Address = uint64_t;
constexpr Address kNoAddress = ~Address{0};

/// Refuses the file as damaged unless the condition holds. `part` is what it concerns.
void expect(bool condition, std::string_view part);

/// How many bytes the superblock gives to an address and to a length.
struct Widths {
  uint64_t address = 8;
  uint64_t length = 8;
};

/// Takes the fields off the front of a record, and refuses to pass its end.
class Fields {
 public:
  Fields(std::string bytes, Widths widths) : bytes_(std::move(bytes)), widths_(widths) {}

  uint64_t position() const { return position_; }
  uint64_t left() const { return bytes_.size() - position_; }
  /// Valid for as long as this is.
  std::string_view take(uint64_t count);
  Fields record(uint64_t count) { return {std::string(take(count)), widths_}; }
  Fields& skip(uint64_t count);
  /// Refuses any other four bytes.
  Fields& signature(std::string_view expected);
  uint64_t number(uint64_t bytes);
  uint64_t length() { return number(widths_.length); }
  Address address();

 private:
  std::string bytes_;
  Widths widths_;
  uint64_t position_ = 0;
};

/// Reads records by their addresses. It ends after many times the file's size, which stops every cycle and every
/// structure that is shared over and over.
class Reader {
 public:
  /// `bytes` begin at the superblock.
  Reader(Bytes bytes, Widths widths);

  const Bytes& bytes() const { return bytes_; }
  const Widths& widths() const { return widths_; }
  Fields at(Address address, uint64_t count);
  /// For a record whose size only its content tells.
  Fields at_most(Address address, uint64_t count);

 private:
  Bytes bytes_;
  Widths widths_;
  uint64_t allowance_;
};

}  // namespace thaw::keras::hdf5
