// Stores a struct from the list of its fields:
//
//   void Fields(auto& field) { field(first_seen, flows); }
//
// The order is part of the stored format. Only the value of a table may gain fields, at its end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "driftgate/internal/detection.pb.h"
#include "lib/base/time.h"
#include "lib/flow/address.h"

namespace driftgate {

template <typename List>
concept StoredList =
    !std::is_same_v<List, std::string> && requires(List& items) { items.resize(0); };

class Packer {
 public:
  explicit Packer(internal::StateEntry& entry) : entry_(entry) { entry_.Clear(); }

  void operator()(auto&... fields) { (Put(fields), ...); }

 private:
  void Put(std::integral auto number) { entry_.add_numbers(static_cast<int64_t>(number)); }
  void Put(Time time) { Put(time.time_since_epoch().count()); }
  void Put(const std::string& text) { entry_.add_texts(text); }
  void Put(const IpAddress& address) {
    entry_.add_texts(address.bytes().data(), address.bytes().size());
  }
  template <StoredList List>
  void Put(List& items) {
    Put(items.size());
    for (auto& item : items) Put(item);
  }
  template <typename Struct>
    requires requires(Struct& value, Packer& packer) { value.Fields(packer); }
  void Put(Struct& value) {
    value.Fields(*this);
  }

  internal::StateEntry& entry_;
};

class Unpacker {
 public:
  explicit Unpacker(const internal::StateEntry& entry) : entry_(entry) {}

  void operator()(auto&... fields) { (Take(fields), ...); }

 private:
  template <std::integral Number>
  void Take(Number& number) {
    if (numbers_ < entry_.numbers_size()) number = static_cast<Number>(entry_.numbers(numbers_++));
  }
  void Take(Time& time) {
    int64_t ticks = time.time_since_epoch().count();
    Take(ticks);
    time = Time(Duration(ticks));
  }
  void Take(std::string& text) {
    if (texts_ < entry_.texts_size()) text = entry_.texts(texts_++);
  }
  void Take(IpAddress& address) {
    std::string bytes;
    Take(bytes);
    if (bytes.size() == 4 || bytes.size() == 16)
      address = IpAddress({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
  }
  template <StoredList List>
  void Take(List& items) {
    size_t size = 0;
    Take(size);
    items.resize(std::min<size_t>(size, entry_.numbers_size() + entry_.texts_size()));
    for (auto& item : items) Take(item);
  }
  template <typename Struct>
    requires requires(Struct& value, Unpacker& unpacker) { value.Fields(unpacker); }
  void Take(Struct& value) {
    value.Fields(*this);
  }

  const internal::StateEntry& entry_;
  // How many of each have been taken.
  int numbers_ = 0;
  int texts_ = 0;
};

}  // namespace driftgate
